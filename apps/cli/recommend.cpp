#include "lib/pipeline/recommend.hpp"

#include "apps/cli/commands.hpp"
#include "apps/run/console.hpp"
#include "apps/run/outputs.hpp"
#include "apps/run/run.hpp"
#include "io/data/read/input.hpp"
#include "io/data/scratch_folder.hpp"
#include "io/results/csv.hpp"
#include "io/results/recommendations.hpp"
#include "mpi/collectives.hpp"

namespace sparsedist {
namespace {

/// One rank's part of a batch, on its way to the writer.
struct UsersLists {
  auto members() { return std::tie(lists, popular); }

  std::vector<std::vector<Ranked>> lists;
  std::int64_t popular = 0;
};

UsersLists gather_lists(World& world, std::span<const Recommendation> users) {
  UsersLists own, all;
  own.lists.reserve(users.size());
  for (const Recommendation& user : users) {
    own.lists.push_back(user.best);
    own.popular += user.is_popular;
  }
  for (UsersLists& part : gather(world, std::move(own))) {
    std::ranges::move(part.lists, std::back_inserter(all.lists));
    all.popular += part.popular;
  }
  return all;
}

}  // namespace

Status recommend_command(World& world, const RecommendOptions& options) {
  check_csv_or_hdf5(options.out);
  const Start start(Start::inference, options.model);
  const Job job = start.job_with(options.settings, options.data);
  if (!declared_schema(job.data).retrieval()) {
    throw InputError(
        "{}: the model has no retrieval task, so it can only score given rows, with predict",
        options.model);
  }
  if (world.is_root()) {
    std::vector<std::string> inputs = {options.model};
    for (const Input& input : find_inputs(job.data, job.data.eval)) inputs.push_back(input.path);
    prepare_output(options.out, OutputKind::recommendations, options.overwrite, inputs);
  }

  Session session(world, job);
  const ScratchFolder cache(world, options.out);
  session.table_folder = cache.path();
  const Data data = session.open(
      job.data,
      {DataUse::recommendation, cache.path(), start.file->header().fitted, {job.data.user}});
  Run run(session, job, data, start);

  const Catalogue& catalogue = *data.schema.catalogue;
  const RankingOptions ranking{static_cast<int>(std::min(options.k, catalogue.size())),
                               options.keep_seen};
  const EvaluationRange range{users_at_once(job.train.batch, ranking.k)};
  const std::int64_t rows =
      count_recommendations(world, data.schema, *evaluation_batches(data, range), ranking);
  const auto writer =
      world.is_root() ? make_recommendation_writer(options.out, rows, catalogue) : nullptr;

  std::int64_t written = 0, popular = 0;
  const auto write_batch = [&](std::span<const Recommendation> users) {
    const UsersLists all = gather_lists(world, users);
    if (!writer) return;
    writer->append(copied_cells(data, 0, written, std::ssize(all.lists)), all.lists);
    written += std::ssize(all.lists);
    popular += all.popular;
  };
  recommend(run.model(), *evaluation_batches(data, range), ranking, write_batch);

  if (writer) writer->commit();
  say(world, fmt::format("{} recommendations for {} users: {}", rows, written, options.out));
  if (popular > 0)
    say(world,
        fmt::format("{} user(s) of whom the model knows nothing got popular items", popular));
  if (writer) report_guarded_cells(world, writer->guarded_cells());
  return Status::done;
}

}  // namespace sparsedist
