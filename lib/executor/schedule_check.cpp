#include <algorithm>
#include <utility>

#include "lib/executor/schedule.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

constexpr int furthest_batch = 8;

/// Within one batch, the second phase reads what the first writes.
constexpr std::pair<Phase, Phase> data_flow[] = {
    {Phase::load_batch, Phase::copy_batch_to_device},
    {Phase::copy_batch_to_device, Phase::input_post_proc},
    {Phase::input_post_proc, Phase::input_splits_dist},
    {Phase::input_splits_dist, Phase::input_data_dist},
    {Phase::input_data_dist, Phase::embedding_lookup},
    {Phase::embedding_lookup, Phase::embedding_output_dist},
    {Phase::embedding_output_dist, Phase::dense_forward},
    {Phase::dense_forward, Phase::dense_backward},
    {Phase::dense_forward, Phase::embedding_backward},  // the ids of inline lookups
    {Phase::dense_backward, Phase::embedding_grad_dist},
    {Phase::dense_backward, Phase::dense_all_reduce},
    {Phase::dense_backward, Phase::dense_optimizer_step},
    {Phase::embedding_grad_dist, Phase::embedding_update},
    {Phase::embedding_backward, Phase::embedding_update},
    {Phase::dense_all_reduce, Phase::dense_optimizer_step},
};

class ScheduleCheck {
 public:
  ScheduleCheck(const Schedule& rows, Phase last_phase) : rows_(rows) {
    for (const ScheduleRow& row : rows) check_row(row, last_phase);
    check_complete(last_phase);
    for (const auto& [writer, reader] : data_flow)
      check_order(find_row(rows, writer), find_row(rows, reader));
    if (const ScheduleRow* update = find_row(rows, Phase::embedding_update))
      check_staleness(*update);
  }

 private:
  std::string label(const ScheduleRow& row) const {
    return fmt::format("row {} ({})", &row - rows_.data() + 1, name_of(row.phase));
  }

  static std::string prefix(const ScheduleRow& row) {
    return row.place.empty() ? "" : row.place + ": ";
  }

  [[noreturn]] void refuse(const ScheduleRow& row, const std::string& cause) const {
    throw InputError("{}schedule {} {}", prefix(row), label(row), cause);
  }

  void check_row(const ScheduleRow& row, Phase last_phase) const {
    if (row.phase == Phase::embedding_prune)
      refuse(row, "is no row of its own: it follows embedding_update");
    if (row.phase > last_phase) refuse(row, "has no place in a schedule that does not train");
    if (const ScheduleRow* first = find_row(rows_, row.phase); first != &row)
      refuse(row, "repeats " + label(*first));
    if (row.batch < 0 || row.batch > furthest_batch) {
      refuse(row,
             fmt::format("has batch {}, which must be from 0 to {}", row.batch, furthest_batch));
    }
    if (row.phase >= Phase::dense_forward && row.batch != 0) {
      refuse(row,
             "must have batch 0, the one being trained: only the phases before dense_forward run "
             "ahead");
    }
    if (row.stale && row.phase != Phase::embedding_lookup)
      refuse(row, "cannot be stale: only embedding_lookup can");
  }

  void check_complete(Phase last_phase) const {
    for (int index = 0; index <= static_cast<int>(last_phase); ++index) {
      const auto phase = static_cast<Phase>(index);
      if (phase == Phase::load_batch || phase == Phase::dense_all_reduce || find_row(rows_, phase))
        continue;
      for (const auto& [writer, reader] : data_flow) {
        const ScheduleRow* row = find_row(rows_, reader);
        if (writer == phase && row)
          refuse(*row, fmt::format("needs {}, which is missing", name_of(phase)));
      }
      throw InputError("{}the schedule is missing {}", rows_.empty() ? "" : prefix(rows_.back()),
                       name_of(phase));
    }
  }

  void check_order(const ScheduleRow* writer, const ScheduleRow* reader) const {
    if (!writer || !reader) return;
    if (writer->batch > reader->batch || (writer->batch == reader->batch && writer < reader))
      return;
    refuse(*reader, fmt::format("reads a batch before {} has written it", label(*writer)));
  }

  void check_staleness(const ScheduleRow& update) const {
    const ScheduleRow& lookup = *find_row(rows_, Phase::embedding_lookup);
    if (lookup.batch > 1)
      refuse(lookup, "would read stale tables: it may run at most one batch ahead");
    const bool is_stale = lookup.batch == 1 && &lookup < &update;
    if (is_stale && !lookup.stale) {
      refuse(lookup,
             fmt::format("reads stale tables, since {} has not yet applied the batch before; "
                         "move it below that row, or ask for this with `stale: true`",
                         label(update)));
    }
    if (!is_stale && lookup.stale)
      refuse(lookup, fmt::format("is marked stale, but it follows {}", label(update)));
  }

  const Schedule& rows_;
};

}  // namespace

void check_training_schedule(const Schedule& schedule) {
  ScheduleCheck{schedule, Phase::dense_optimizer_step};
}
void check_evaluation_schedule(const Schedule& schedule) {
  ScheduleCheck{schedule, Phase::dense_forward};
}

}  // namespace sparsedist
