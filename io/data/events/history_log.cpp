#include "io/data/events/history_log.hpp"

namespace sparsedist {

HistoryLog::HistoryLog(Crew& crew, const std::filesystem::path& path, Schema of,
                       std::shared_ptr<const WholeFile> folder_claim)
    : schema(std::move(of)),
      has_items(schema.retrieval() && schema.retrieval()->every_place),
      claim(std::move(folder_claim)),
      file(crew, path) {
  for (int f = 0; f < std::ssize(schema.features); ++f) {
    if (!schema.features[f].is_history()) continue;
    histories.push_back(f);
    longest = std::max(longest, schema.features[f].history.length);
    has_times |= schema.features[f].history.times >= 0;
  }
}

HistoryWriter::HistoryWriter(Crew& crew, HistoryLog& log) : crew_(crew), log_(log) { restart(); }

void HistoryWriter::restart() {
  marks_.assign(1, {words_.size(), 0});
  ids_before_.assign(log_.histories.size(), 0);
}

void HistoryWriter::add_ids(WordSpan ids) {
  words_.push_back(ids.size());
  append(ids);
  ids_before_.push_back(ids_before_[ids_before_.size() - log_.histories.size()] + std::ssize(ids));
}

std::uint64_t HistoryWriter::sum_from(std::int64_t begin) const {
  return sum_of({words_.begin() + begin, words_.end()});
}

LogSlice HistoryWriter::latest(std::span<std::int64_t> ids) const {
  const std::size_t events = marks_.size() - 1, histories = log_.histories.size();
  const auto first_of = [&](std::size_t length) { return events - std::min(events, length); };
  for (std::size_t h = 0; h < histories; ++h) {
    const int f = log_.histories[h];
    const std::size_t first = first_of(log_.schema.features[f].history.length);
    ids[f] += ids_before_[events * histories + h] - ids_before_[first * histories + h];
  }
  const Mark &from = marks_[first_of(log_.longest)], &to = marks_.back();
  return {{log_.file.next_run(crew_), static_cast<std::uint64_t>(from.end),
           static_cast<std::uint64_t>(to.end - from.end), to.sum - from.sum},
          events - first_of(log_.longest)};
}

LogSlice HistoryWriter::add_lists(WordSpan seen, WordSpan relevant) {
  const std::int64_t begin = words_.size();
  append(seen);
  append(relevant);
  restart();
  return {{log_.file.next_run(crew_), static_cast<std::uint64_t>(begin),
           seen.size() + relevant.size(), sum_from(begin)},
          seen.size()};
}

void HistoryWriter::end_round() {
  log_.file.append(crew_, words_);
  words_.resize(0);
  restart();
}

}  // namespace sparsedist
