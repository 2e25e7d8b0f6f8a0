#pragma once

#include <algorithm>
#include <bit>
#include <deque>

#include "io/job/job.hpp"
#include "lib/batch/batch.hpp"
#include "lib/graph/graph.hpp"
#include "lib/kernels/elementwise.hpp"
#include "lib/kernels/tables.hpp"
#include "lib/kernels/upload.hpp"
#include "lib/optim/optimizer.hpp"
#include "mpi/world.hpp"

namespace sparsedist::benchmarks {

/// The lookup, sort and update of this rank's samples on whole tables of its own. Nothing is routed
/// or copied, and it goes table by table, so that rows and gradients are still in cache for the
/// update, as in no real step.
class BareTables {
 public:
  BareTables(World& world, const Graph& graph, BatchSource& source, const Job& job)
      : precision_(job.train.precision),
        rule_(update_rule(job.optimizers, job.optimizers.tables, 1, 1)) {
    for (const Feature& feature : graph.schema.features) {
      const TableSpec& table = *std::ranges::find(graph.tables, feature.table, &TableSpec::name);
      const Trainable rows = tables_.emplace_back(table.rows, table.dim, rule_.type).view();
      fill({}, {rows.weights, table.rows, table.dim, table.dim}, 0.01F);
      views_.push_back(
          {.rows = rows, .dim = table.dim, .row_count = static_cast<std::uint32_t>(table.rows)});
    }
    device_views_ = uploaded(views_);
    const int widest = std::ranges::max(views_, {}, &ShardView::dim).dim;
    vectors_ = DeviceBuffer<float>(job.train.batch * widest);

    Batch batch;
    for (int i = 0; i < batches; ++i) {
      world.wait([&] { return source.try_take(batch); });
      for (int feature = 0; feature < std::ssize(views_); ++feature) stage(batch, feature);
    }
  }

  void run(World& world) {
    for (int feature = 0; feature < std::ssize(views_); ++feature) {
      const Segments& segments = staged_[next_++ % staged_.size()].segments;
      pairs_.items.reset(segments.ids);
      uses_.reset(segments.bags);
      pool_rows({}, segments);
      list_uses({}, segments, pairs_.items.data(), uses_.data(), 0);
      sort_pairs({}, pairs_, std::bit_width(views_[feature].row_count - 1));
      update_rows({}, rule_, {device_views_.data() + feature, 1, segments.shapes},
                  {pairs_.items.data(), uses_.data(), segments.ids, precision_}, scratch_);
    }
    world.wait([] { return is_idle({}); });
  }

 private:
  static constexpr int batches = 16;

  struct Staged {
    DeviceBuffer<std::uint32_t> ends, rows;
    DeviceBuffer<Segment> segment;
    Segments segments;
  };

  void stage(const Batch& batch, int feature) {
    std::vector<std::uint32_t> ends, rows;
    for (std::int64_t bag = feature * batch.samples; bag < (feature + 1) * batch.samples; ++bag) {
      for (std::int64_t i = batch.offsets[bag]; i < batch.offsets[bag + 1]; ++i) {
        rows.push_back(batch.id(i) % views_[feature].row_count);
      }
      ends.push_back(rows.size());
    }
    Staged& staged = staged_.emplace_back(Staged{uploaded(ends), uploaded(rows)});
    staged.segment = uploaded(std::vector{Segment{.shard = device_views_.data() + feature,
                                                  .bag_ends = staged.ends.data(),
                                                  .rows = staged.rows.data(),
                                                  .vectors = vectors_.data(),
                                                  .bags = batch.samples,
                                                  .ids = std::ssize(rows)}});
    staged.segments = {
        staged.segment.data(),         1, batch.samples, std::ssize(rows), false, precision_,
        RowShapes(views_[feature].dim)};
  }

  Precision precision_;
  UpdateRule rule_;
  std::deque<TrainableMatrix> tables_;
  std::vector<ShardView> views_;
  DeviceBuffer<ShardView> device_views_;
  std::deque<Staged> staged_;
  std::size_t next_ = 0;
  DeviceBuffer<float> vectors_;
  UpdateScratch scratch_;
  SortablePairs pairs_;
  DeviceBuffer<Use> uses_;
};

}  // namespace sparsedist::benchmarks
