#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "io/files/text_file.hpp"
#include "io/results/history.hpp"
#include "lib/events/event_log.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

/// A line on standard output for each event.
class ConsoleSink : public EventSink {
 public:
  void write(const LogEntry& entry) override;
};

/// Appends a JSON object for each event, with the members of a row of `/events`.
class JsonLinesSink : public EventSink {
 public:
  explicit JsonLinesSink(std::filesystem::path path) : path_(std::move(path)) {}
  void write(const LogEntry& entry) override;

 private:
  std::filesystem::path path_;
  std::optional<TextFile> file_;  ///< opened by the first event
};

/// Keeps events for `/events`.
class ResultsSink : public EventSink {
 public:
  void write(const LogEntry& entry) override;

  /// Collective. Moves every rank's new events to rank 0's `rows`, in the order of their times.
  void gather_into(World& world, EventRows& rows);
  /// Moves only this rank's, as when the job has failed.
  void move_into(EventRows& rows);

 private:
  std::vector<EventRow> waiting_;
};

}  // namespace sparsedist
