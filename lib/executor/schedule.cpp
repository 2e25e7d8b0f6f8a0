#include "lib/executor/schedule.hpp"

#include <algorithm>

#include "mpi/error.hpp"

namespace sparsedist {
namespace {

bool follows_from(Phase phase, Phase source) {
  const auto leads_there = [&](auto needed) { return needed && follows_from(*needed, source); };
  return phase == source || std::ranges::any_of(row_of(phase).needs, leads_there);
}

}  // namespace

const ScheduleRow* find_row(const Schedule& schedule, Phase phase) {
  const auto row = std::ranges::find(schedule, phase, &ScheduleRow::phase);
  return row == schedule.end() ? nullptr : &*row;
}

Schedule with_implied_rows(Schedule schedule) {
  for (int index = 0; index < phase_count; ++index) {
    const Phase phase{index};
    const auto reader = std::ranges::find_if(
        schedule, [&](const ScheduleRow& row) { return row_of(row.phase).reads(phase); });
    if (row_of(phase).implied_lane && reader != schedule.end() && !find_row(schedule, phase))
      schedule.insert(reader, {phase, reader->batch, row_of(phase).implied_lane});
  }
  return schedule;
}

Schedule without_staleness(Schedule schedule) {
  const auto stale = std::ranges::find_if(schedule, &ScheduleRow::stale);
  if (stale == schedule.end()) return schedule;
  const int batch = stale->batch;
  std::stable_partition(stale, schedule.end(), [&](const ScheduleRow& row) {
    return row.batch != batch || !follows_from(row.phase, Phase::embedding_lookup);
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
