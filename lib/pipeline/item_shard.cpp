#include "lib/pipeline/item_shard.hpp"

#include <cmath>
#include <numeric>

#include "lib/kernels/upload.hpp"
#include "lib/metrics/owners.hpp"
#include "lib/pipeline/pipeline.hpp"
#include "lib/tables/shard_sizes.hpp"

namespace sparsedist {
namespace {

/// For each rank. All ranks' together must fit in every cache.
std::int64_t items_at_once(const Model& model) {
  std::int64_t ids = 0, most = 8192;
  for (const auto& [offsets, all] : model.graph().schema.catalogue->bags) {
    std::int64_t longest = 0;
    for (std::size_t i = 1; i < offsets.size(); ++i)
      longest = std::max(longest, offsets[i] - offsets[i - 1]);
    ids += longest;
  }
  for (std::size_t t = 0; const TableSpec& table : model.graph().tables) {
    for (const Shard& shard : model.plan()[t++].shards) {
      const std::int64_t slots = rows_on_device(table, shard);
      if (slots < shard.rows)
        most = std::min(most, slots / (std::max<std::int64_t>(ids, 1) * model.world().size()));
    }
  }
  return std::max<std::int64_t>(most, 1);
}

/// Takes a run of the catalogue through the item tower, as the targets of samples that are blank.
class CatalogueBatches final : public BatchSource {
 public:
  CatalogueBatches(const Model& model, std::int64_t first, std::int64_t count)
      : schema_(model.graph().schema),
        size_(items_at_once(model)),
        next_(first),
        end_(first + count),
        batches_(divide_up(divide_up(schema_.catalogue->size(), model.world().size()), size_)) {}

  std::int64_t batches() const override { return batches_; }

  bool try_take(Batch& batch) override {
    const auto fill_with = [](auto& buffer, std::int64_t count, auto value) {
      buffer.reset(count);
      std::ranges::fill(buffer.span(), value);
    };
    const RetrievalSpec& spec = *schema_.retrieval();
    const int columns = std::max({spec.targets, spec.seen, spec.relevant}) + 1;
    const std::int64_t count = std::min(size_, end_ - next_);
    batch.samples = 1;
    fill_with(batch.rows, 1, 0);
    fill_with(batch.labels, 1, 0);
    fill_with(batch.weights, 1, 1);
    fill_with(batch.dense, schema_.row_width(), NAN);
    fill_with(batch.offsets, columns + 1, count);
    std::fill_n(batch.offsets.data(), spec.targets + 1, 0);
    batch.ids.reset(count);
    std::iota(batch.ids.data(), batch.ids.data() + count, std::exchange(next_, next_ + count));
    return true;
  }

 private:
  const Schema& schema_;
  std::int64_t size_, next_, end_, batches_;
};

/// On its way from an item's rank to its user's.
struct Contender {
  std::int32_t home;
  std::int32_t user;  ///< among that rank's
  Ranked ranked;
};

}  // namespace

struct ItemShard::Queries {
  auto members() { return std::tie(vectors, offsets, excluded); }

  std::int64_t size() const { return std::ssize(offsets) - 1; }
  void append(const Queries& others) {
    vectors.insert(vectors.end(), others.vectors.begin(), others.vectors.end());
    for (const std::int64_t end : std::span(others.offsets).subspan(1))
      offsets.push_back(std::ssize(excluded) + end);
    excluded.insert(excluded.end(), others.excluded.begin(), others.excluded.end());
  }

  std::vector<float> vectors;
  std::vector<std::int64_t> offsets{0};
  std::vector<std::uint32_t> excluded;
};

ItemShard::ItemShard(Model& model)
    : world_(model.world()), width_(model.graph().nodes[model.graph().outputs.back().index].width) {
  const Schema& schema = model.graph().schema;
  first_item_ = share_begin(schema.catalogue->size(), world_.rank(), world_.size());
  items_ = share_begin(schema.catalogue->size(), world_.rank() + 1, world_.size()) - first_item_;
  vectors_ = DeviceBuffer<float>(items_ * width_);

  std::vector<float> made;
  const auto keep = [&](const StepReport& step) {
    const auto of_items = step.outputs.subspan(1 + width_);
    made.assign(of_items.begin(), of_items.begin() + step.batch.ids.size() * width_);
  };
  CatalogueBatches source(model, first_item_, items_);
  Pipeline pipeline(model, source, {.schedule = evaluation_schedule(), .on_step = keep});
  for (float* next = vectors_.data(); pipeline.step(); next += made.size()) {
    pipeline.flush();
    copy_bytes({}, next, made.data(), made.size() * sizeof(float));
    world_.wait([] { return is_idle({}); });
  }
}

std::vector<float> ItemShard::vectors() const { return downloaded(vectors_); }

std::vector<Ranked> ItemShard::search(const Queries& queries, std::int64_t first,
                                      std::int64_t count, int k) {
  const auto offsets = std::span(queries.offsets).subspan(first, count + 1);
  const auto vectors = std::span(queries.vectors).subspan(first * width_, count * width_);
  std::vector<std::int64_t> own_offsets(offsets.size());
  std::ranges::transform(offsets, own_offsets.begin(),
                         [&](auto offset) { return offset - offsets[0]; });
  const auto seen_offsets = uploaded(own_offsets);
  const auto seen = uploaded(std::vector(queries.excluded.begin() + offsets.front(),
                                         queries.excluded.begin() + offsets.back()));
  auto on_device = uploaded(std::vector(vectors.begin(), vectors.end()));
  DeviceBuffer<Ranked> best(count * k);
  find_top_k({},
             {{on_device.data(), count, width_, width_},
              {vectors_.data(), items_, width_, width_},
              static_cast<std::uint32_t>(first_item_),
              seen_offsets.data(),
              seen.data(),
              k,
              best.data()},
             multiplier_, scratch_);
  world_.wait([] { return is_idle({}); });
  return downloaded(best);
}

void ItemShard::rank(std::span<Recommendation> users, std::vector<float> queries, int k) {
  Queries own{std::move(queries)}, all;
  for (const Recommendation& user : users) {
    own.excluded.insert(own.excluded.end(), user.excluded.begin(), user.excluded.end());
    own.offsets.push_back(std::ssize(own.excluded));
  }
  std::vector<Contender> askers;
  for (int home = 0; const Queries& part : all_gather(world_, std::move(own))) {
    all.append(part);
    for (int user = 0; user < part.size(); ++user) askers.push_back({home, user, {}});
    ++home;
  }

  constexpr std::int64_t queries_at_once = 1024;
  const auto kept = static_cast<int>(std::min<std::int64_t>(k, items_));
  std::vector<Contender> contenders;
  for (std::int64_t first = 0; first < all.size() && kept > 0; first += queries_at_once) {
    const auto best = search(all, first, std::min(queries_at_once, all.size() - first), kept);
    for (std::size_t i = 0; i < best.size(); ++i) {
      if (best[i].item != no_item)
        contenders.emplace_back(askers[first + i / kept]).ranked = best[i];
    }
  }

  const auto home_of = [](const Contender& one) { return one.home; };
  for (const Contender& one : send_to_owners(world_, std::move(contenders), home_of))
    users[one.user].best.push_back(one.ranked);
  for (Recommendation& user : users) {
    const auto end = user.best.begin() + std::min<std::int64_t>(k, std::ssize(user.best));
    std::partial_sort(user.best.begin(), end, user.best.end(), outranks);
    user.best.erase(end, user.best.end());
  }
}

}  // namespace sparsedist
