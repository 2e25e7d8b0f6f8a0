#include "io/results/sinks.hpp"

#include <algorithm>

#include "io/results/json.hpp"
#include "mpi/collectives.hpp"

namespace sparsedist {

void ConsoleSink::write(const LogEntry& entry) {
  fmt::print("event {}{}{} (step {}, rank {}): {}\n", entry.name, entry.table.empty() ? "" : " of ",
             entry.table, entry.step, entry.rank, to_json(entry.fields));
  if (std::fflush(stdout) != 0) throw Error("cannot write to standard output");
}

void JsonLinesSink::write(const LogEntry& entry) {
  std::string head = to_json({{"time", entry.time},
                              {"step", entry.step},
                              {"rank", std::int64_t{entry.rank}},
                              {"name", entry.name},
                              {"table", entry.table}});
  head.pop_back();  // reopens the object
  if (!file_) file_.emplace(path_, TextFile::Mode::append);
  file_->write(fmt::format("{},\"fields\":{}}}\n", head, to_json(entry.fields)));
  file_->flush();
}

void ResultsSink::write(const LogEntry& entry) {
  waiting_.push_back(
      {entry.time, entry.step, entry.rank, entry.name, entry.table, to_json(entry.fields)});
}

void ResultsSink::gather_into(World& world, EventRows& rows) {
  for (const auto& of_rank : gather(world, std::exchange(waiting_, {}))) {
    waiting_.insert(waiting_.end(), of_rank.begin(), of_rank.end());
  }
  std::stable_sort(waiting_.begin(), waiting_.end(),
                   [](const EventRow& a, const EventRow& b) { return a.time < b.time; });
  move_into(rows);
}

void ResultsSink::move_into(EventRows& rows) {
  for (const EventRow& row : waiting_) rows.add(row);
  waiting_.clear();
}

}  // namespace sparsedist
