#include <utility>

#include "lib/executor/schedule.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

constexpr int furthest_batch = 8;

class ScheduleCheck {
 public:
  ScheduleCheck(const Schedule& rows, PhaseRow::Role last_role) : rows_(rows) {
    for (const ScheduleRow& row : rows) check_row(row, last_role);
    check_complete(last_role);
    for (const ScheduleRow& reader : rows) {
      for (const ScheduleRow& writer : rows) check_order(writer, reader);
    }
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

  void check_row(const ScheduleRow& row, PhaseRow::Role last_role) const {
    const PhaseRow::Role role = row_of(row.phase).role;
    if (role == PhaseRow::follows) {
      refuse(row, fmt::format("is no row of its own: it follows {}",
                              name_of(row_of(row.phase).needs[0].value())));
    }
    if (role > last_role) refuse(row, "has no place in a schedule that does not train");
    if (const ScheduleRow* first = find_row(rows_, row.phase); first != &row)
      refuse(row, "repeats " + label(*first));
    if (row.batch < 0 || row.batch > furthest_batch) {
      refuse(row,
             fmt::format("has batch {}, which must be from 0 to {}", row.batch, furthest_batch));
    }
    if (role != PhaseRow::runs_ahead && row.batch != 0) {
      refuse(row,
             "must have batch 0, the one being trained: only the phases before dense_forward run "
             "ahead");
    }
    if (row.stale && row.phase != Phase::embedding_lookup)
      refuse(row, "cannot be stale: only embedding_lookup can");
  }

  void check_complete(PhaseRow::Role last_role) const {
    for (int index = 0; index < phase_count; ++index) {
      const Phase phase{index};
      if (row_of(phase).role > last_role || row_of(phase).implied_lane || find_row(rows_, phase))
        continue;
      for (const ScheduleRow& row : rows_) {
        if (row_of(row.phase).reads(phase))
          refuse(row, fmt::format("needs {}, which is missing", name_of(phase)));
      }
      throw InputError("{}the schedule is missing {}", rows_.empty() ? "" : prefix(rows_.back()),
                       name_of(phase));
    }
  }

  void check_order(const ScheduleRow& writer, const ScheduleRow& reader) const {
    const bool is_earlier =
        writer.batch > reader.batch || (writer.batch == reader.batch && &writer < &reader);
    if (row_of(reader.phase).reads(writer.phase) && !is_earlier)
      refuse(reader, fmt::format("reads a batch before {} has written it", label(writer)));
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
  ScheduleCheck{schedule, PhaseRow::trains};
}
void check_evaluation_schedule(const Schedule& schedule) {
  ScheduleCheck{schedule, PhaseRow::forward};
}

}  // namespace sparsedist
