#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace sparsedist {

using Field = std::pair<std::string, std::variant<bool, std::int64_t, double, std::string>>;
using Fields = std::vector<Field>;

/// Something that happened on one rank. The log fills in the time, step and rank.
struct LogEntry {
  std::string name;
  std::string table;  ///< empty unless it concerns one
  Fields fields;
  double time = 0;  ///< when it ended, in seconds since 1970
  std::int64_t step = 0;
  int rank = 0;
};

class EventSink {
 public:
  virtual ~EventSink() = default;
  /// May throw, after which it gets no more entries.
  virtual void write(const LogEntry& entry) = 0;
};

/// One rank's events. Logging never throws because of a sink, and involves no other rank.
class EventLog {
 public:
  explicit EventLog(int rank = 0) : rank_(rank) {}

  void add_sink(std::shared_ptr<EventSink> sink) { sinks_.push_back(std::move(sink)); }
  /// How many updates the model has had.
  void set_step(std::int64_t step) { step_ = step; }

  void log(LogEntry entry);

  /// Runs `work`, which may add fields, and logs the entry with the field `seconds`.
  /// If the work throws, the entry also gets the field `error`, and the exception goes on.
  void scope(LogEntry entry, const std::function<void(Fields&)>& work);

 private:
  int rank_;
  std::int64_t step_ = 0;
  std::vector<std::shared_ptr<EventSink>> sinks_;
};

}  // namespace sparsedist
