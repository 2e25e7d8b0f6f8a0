#include "lib/executor/schedule.hpp"

#include <algorithm>

#include "mpi/error.hpp"

namespace sparsedist {

const ScheduleRow* find_row(const Schedule& schedule, Phase phase) {
  const auto row = std::ranges::find(schedule, phase, &ScheduleRow::phase);
  return row == schedule.end() ? nullptr : &*row;
}

Schedule with_implied_rows(Schedule schedule) {
  const auto imply = [&](Phase phase, const char* lane, Phase needed_by) {
    const auto row = std::ranges::find(schedule, needed_by, &ScheduleRow::phase);
    if (row != schedule.end() && !find_row(schedule, phase))
      schedule.insert(row, {phase, row->batch, lane});
  };
  imply(Phase::load_batch, "loader", Phase::copy_batch_to_device);
  imply(Phase::dense_all_reduce, "dense", Phase::dense_optimizer_step);
  return schedule;
}

Schedule without_staleness(Schedule schedule) {
  const auto stale = std::ranges::find_if(schedule, &ScheduleRow::stale);
  if (stale == schedule.end()) return schedule;
  const int batch = stale->batch;
  std::stable_partition(stale, schedule.end(), [&](const ScheduleRow& row) {
    return row.batch != batch || row.phase < Phase::embedding_lookup;
  });
  return schedule;
}

std::string chart(const Schedule& schedule) {
  const Schedule rows = with_implied_rows(schedule);
  const int lead = std::ranges::max(rows, {}, &ScheduleRow::batch).batch;
  std::string text = fmt::format("{:23}", "phase");
  for (int batch = 0; batch <= lead; ++batch)
    text += fmt::format("{:^5}", batch ? fmt::format("i+{}", batch) : "i");
  text += " lane\n";
  for (const ScheduleRow& row : rows) {
    text += fmt::format("{:23}", name_of(row.phase));
    for (int batch = 0; batch <= lead; ++batch) text += batch == row.batch ? " ### " : "  .  ";
    text += fmt::format(" {}{}\n", row.lane, row.stale ? " (stale)" : "");
  }
  return text;
}

}  // namespace sparsedist
