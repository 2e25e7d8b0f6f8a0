#include "lib/events/event_log.hpp"

#include <fmt/format.h>

#include <chrono>
#include <exception>

namespace sparsedist {

void EventLog::log(LogEntry entry) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  entry.time = std::chrono::duration<double>(now).count();
  entry.step = step_;
  entry.rank = rank_;
  std::erase_if(sinks_, [&](const std::shared_ptr<EventSink>& sink) {
    try {
      sink->write(entry);
      return false;
    } catch (const std::exception& error) {
      const std::string warning =
          fmt::format("warning: rank {} drops an event sink: {}\n", rank_, error.what());
      std::fputs(warning.c_str(), stderr);
      return true;
    }
  });
}

void EventLog::scope(LogEntry entry, const std::function<void(Fields&)>& work) {
  const auto begin = std::chrono::steady_clock::now();
  const auto finish = [&] {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - begin;
    entry.fields.emplace_back("seconds", elapsed.count());
    log(std::move(entry));
  };
  try {
    work(entry.fields);
  } catch (const std::exception& error) {
    entry.fields.emplace_back("error", std::string(error.what()));
    finish();
    throw;
  }
  finish();
}

}  // namespace sparsedist
