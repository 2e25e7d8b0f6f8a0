#include "lib/pipeline/recommend.hpp"

#include "lib/pipeline/item_shard.hpp"
#include "lib/pipeline/pipeline.hpp"
#include "mpi/collectives.hpp"

namespace sparsedist {
namespace {

std::vector<std::uint32_t> items_in(const Batch& batch, int column, std::int64_t b) {
  std::vector<std::uint32_t> items(batch.length(column, b));
  for (std::int64_t j = 0; j < std::ssize(items); ++j) items[j] = batch.id(column, b, j);
  return items;
}

/// The bag columns of which a query needs one, if it is to say anything. A model that reads who a
/// user is, or what they did, has never been trained to do without both.
std::vector<int> telling_columns(const Graph& graph) {
  std::vector<int> columns;
  for (const Node& node : graph.nodes) {
    if (node.op->name != "ids") continue;
    const int column = node.setting<Named>("feature").index;
    if (column >= std::ssize(graph.schema.features)) continue;  // of weights
    const Feature& feature = graph.schema.features[column];
    if (feature.is_user_id) columns.push_back(column);
    if (feature.is_history()) columns.push_back(feature.history.counts);
  }
  return columns;
}

std::int64_t items_left(const Schema& schema, RankingOptions options, std::int64_t seen) {
  return std::min<std::int64_t>(options.k,
                                schema.catalogue->size() - (options.keeps_seen ? 0 : seen));
}

/// The batches whose queries wait to be ranked together.
class WaitingUsers {
 public:
  WaitingUsers(Model& model, RankingOptions options)
      : schema_(model.graph().schema),
        options_(options),
        telling_(telling_columns(model.graph())),
        popular_(*schema_.catalogue),
        shard_(model) {}

  bool is_full() const { return of_all_ranks_ >= users_at_once(1024, options_.k); }

  void add(const StepReport& step) {
    const Batch& batch = step.batch;
    const RetrievalSpec& spec = *schema_.retrieval();
    for (std::int64_t b = 0; b < batch.samples; ++b) {
      Recommendation& user = users_.emplace_back(Recommendation{batch.rows[b]});
      if (!options_.keeps_seen) user.excluded = items_in(batch, spec.seen, b);
      user.relevant = items_in(batch, spec.relevant, b);
      user.is_popular = !telling_.empty() && std::ranges::none_of(telling_, [&](int column) {
        return batch.length(column, b) > 0;
      });
    }
    const auto vectors = step.outputs.subspan(batch.samples, batch.samples * shard_.width());
    queries_.insert(queries_.end(), vectors.begin(), vectors.end());
    batch_sizes_.push_back(batch.samples);
    of_all_ranks_ += step.global_samples;
  }

  void answer(const std::function<void(std::span<const Recommendation>)>& use) {
    shard_.rank(users_, std::exchange(queries_, {}), options_.k);
    for (Recommendation& user : users_) {
      if (user.is_popular) user.best = popular_.best(options_.k, user.excluded);
      if (std::ssize(user.best) < items_left(schema_, options_, std::ssize(user.excluded)))
        throw Error("the model gives scores that are not finite; look for extreme dense values");
    }
    for (std::size_t first = 0; const std::size_t size : batch_sizes_)
      use(std::span(users_).subspan(std::exchange(first, first + size), size));
    users_.clear();
    batch_sizes_.clear();
    of_all_ranks_ = 0;
  }

 private:
  const Schema& schema_;
  RankingOptions options_;
  std::vector<int> telling_;
  PopularItems popular_;
  ItemShard shard_;
  std::vector<Recommendation> users_;
  std::vector<float> queries_;
  std::vector<std::size_t> batch_sizes_;
  std::int64_t of_all_ranks_ = 0;
};

}  // namespace

void recommend(Model& model, BatchSource& queries, RankingOptions options,
               const std::function<void(std::span<const Recommendation>)>& use) {
  WaitingUsers waiting(model, options);
  const auto keep = [&](const StepReport& step) { waiting.add(step); };
  Pipeline pipeline(model, queries, {.schedule = evaluation_schedule(), .on_step = keep});
  for (bool has_more = true; has_more;) {
    while (has_more && !waiting.is_full()) has_more = pipeline.step();
    pipeline.flush();
    waiting.answer(use);
  }
}

std::int64_t count_recommendations(World& world, const Schema& schema, BatchSource& queries,
                                   RankingOptions options) {
  std::vector<std::int64_t> count{0};
  Batch batch;
  for (std::int64_t left = queries.batches(); left > 0; --left) {
    world.wait([&] { return queries.try_take(batch); });
    for (std::int64_t b = 0; b < batch.samples; ++b)
      count[0] += items_left(schema, options, batch.length(schema.retrieval()->seen, b));
  }
  return all_reduce_each(world, std::move(count), std::plus())[0];
}

}  // namespace sparsedist
