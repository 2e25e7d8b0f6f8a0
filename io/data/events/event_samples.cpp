#include "io/data/events/event_samples.hpp"

#include <fmt/format.h>

#include "io/data/events/item_sides.hpp"
#include "io/data/events/sample_maker.hpp"
#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

std::vector<EventSource> event_sources(const Recipes& recipes, DataUse use, const Data& data) {
  const bool has_holdout = recipes.spec.has_holdout();
  return {{*data.train, recipes.train, 0, false, true, has_holdout},
          {*data.eval, has_holdout ? recipes.train : recipes.eval,
           has_holdout ? 0 : data.train->files().rows, use != DataUse::recommendation, has_holdout,
           true}};
}

void make_catalogue(Crew& crew, UserEvents& events, DataSpec spec, const LogLayout& layout,
                    Data& data) {
  const ItemCensus census(crew, events, layout,
                          std::ranges::any_of(data.schema.features, &Feature::is_user_id));
  if (census.items.empty() && data.train->size() > 0) {
    throw InputError("{}: column {}: every item is missing", spec.train[0].path,
                     in_quotes(spec.item));
  }
  settle_sides(crew, events, census, spec, data);
  spec.of_item = data.of_item;
  data.schema = declared_schema(spec);
  data.schema.catalogue = std::make_shared<Catalogue>(census.catalogue(data.schema, layout));
}

void review_log(const LogTally& tally, const DataSpec& spec, DataUse use, Data& data) {
  const bool is_labelled = use == DataUse::training || use == DataUse::evaluation;
  if (tally.without_user > 0) {
    data.warnings.push_back(fmt::format(
        "{} row(s) have no user in column {}, and so {}", tally.without_user, in_quotes(spec.user),
        use == DataUse::recommendation ? "are left out" : "have no history and are in none"));
  }
  if (tally.without_item > 0 && spec.retrieval() && is_labelled) {
    data.warnings.push_back(fmt::format("{} row(s) have no item in column {}, and so are no events",
                                        tally.without_item, in_quotes(spec.item)));
  }
  if (tally.unknown_items > 0) {
    data.notes.push_back(fmt::format("{} event(s) have an item outside the catalogue, which {}",
                                     tally.unknown_items,
                                     is_labelled ? "the model cannot find" : "no history holds"));
  }
  if (tally.repeats > 0) {
    data.warnings.push_back(fmt::format(
        "{} event(s) to evaluate repeat the user{} of one in data.train, which is read as their "
        "past; evaluate on new events only",
        tally.repeats, spec.time.empty() ? " and the item" : ", the item and the time"));
  }
  if (use == DataUse::prediction && !spec.histories.empty() &&
      4 * tally.without_history > data.eval->size()) {
    data.notes.push_back(fmt::format(
        "{} of {} rows have no history: it is made from the given files alone, so name the users' "
        "earlier events too",
        tally.without_history, data.eval->size()));
  }
}

std::vector<double> bag_sizes_with(const SampleSet& set,
                                   std::span<const std::int64_t> history_ids) {
  std::vector<double> sizes = set.files().mean_bag_sizes();
  for (std::size_t f = 0; f < history_ids.size(); ++f)
    sizes[f] += 1.0 * history_ids[f] / std::max<std::int64_t>(set.size(), 1);
  return sizes;
}

}  // namespace

void take_catalogue(const Schema& fitted, Schema& schema) {
  schema.catalogue = fitted.catalogue;
  if (!schema.catalogue) throw InputError("the model has no catalogue of items");
  const Catalogue& stored = *schema.catalogue;
  const bool has_dense = std::ranges::any_of(schema.dense, &DenseColumn::is_of_item);
  bool fits = std::ssize(stored.bags) == schema.retrieval()->relevant + 1 &&
              std::ssize(stored.dense) == (has_dense ? stored.size() * schema.row_width() : 0);
  for (std::size_t f = 0; fits && f < schema.features.size(); ++f)
    fits = schema.features[f].is_of_item != stored.bags[f].offsets.empty();
  if (!fits)
    throw InputError("the model's catalogue has other columns than the job gives the item");
}

void make_event_samples(Crew& crew, const Recipes& recipes, const DataOptions& options,
                        const std::filesystem::path& cache, Data& data) {
  const DataSpec& spec = recipes.spec;
  const bool is_training = options.use == DataUse::training;
  std::shared_ptr<const WholeFile> claim;
  const std::filesystem::path folder = crew.from_leader([&] {
    create_folder(cache);
    claim = std::make_shared<WholeFile>(cache / "events");
    create_folder(claim->scratch_folder());
    return claim->scratch_folder().string();
  });

  const LogLayout layout(spec, data.schema, options);
  const std::int64_t rows = data.train->size() + data.eval->size();
  UserEvents events(crew, spec, layout, event_sources(recipes, options.use, data), folder / "users",
                    options.sort_bytes);
  if (spec.of_item) data.of_item = *spec.of_item;
  if (spec.retrieval() && is_training) make_catalogue(crew, events, spec, layout, data);
  if (spec.retrieval() && !is_training) take_catalogue(options.fitted, data.schema);

  const auto log = std::make_shared<HistoryLog>(crew, folder / "histories", data.schema, claim);
  SampleFile train(crew, layout, folder / "train.pack", rows, 2 * events.buckets());
  SampleFile eval(crew, layout, folder / "eval.pack", rows, 2 * events.buckets());
  SampleMaker maker(crew, recipes, options.use, layout, *log, train, eval);
  events.for_each_user([&](std::span<const LogRow> of_user) { maker.add_user(of_user); },
                       [&] { maker.end_round(); });
  log->file.finish(crew);
  if (crew.is_leader()) std::filesystem::remove(folder / "users");
  data.train = train.pack(recipes.train.weighted(), log);
  data.eval = eval.pack(recipes.train.weighted(), log);

  LogTally tally;
  for (const LogTally& part : crew.exchange(maker.tally)) tally.add(part);
  review_log(tally, spec, options.use, data);
  data.samples_without_holdout = tally.samples_without_holdout;
  data.mean_bag_sizes = is_training ? bag_sizes_with(*data.train, tally.train_ids)
                                    : bag_sizes_with(*data.eval, tally.eval_ids);
}

}  // namespace sparsedist
