#include "io/data/events/buckets.hpp"

#include <array>

namespace sparsedist {
namespace {

enum BucketEntry { bucket_begin, bucket_size, bucket_sum, bucket_entry_words };

}  // namespace

Buckets::Buckets(Crew& crew, const std::filesystem::path& path, std::int64_t count)
    : crew_(crew), file_(crew, path), count_(count) {}

LogRowWriter Buckets::add(std::int64_t bucket, const LogRowHead& head) {
  dealt_.push_back({bucket, words_.size()});
  return {words_, head};
}

void Buckets::end_round() {
  std::vector<std::uint64_t> run(count_ * bucket_entry_words + words_.size());
  const auto entry = [&](std::int64_t bucket) { return &run[bucket * bucket_entry_words]; };
  for (const auto& [bucket, begin] : dealt_)
    entry(bucket)[bucket_size] += LogRow(&words_[begin]).whole().size();
  for (std::int64_t bucket = 0, end = count_ * bucket_entry_words; bucket < count_; ++bucket) {
    entry(bucket)[bucket_begin] = end;
    end += std::exchange(entry(bucket)[bucket_size], 0);
  }
  for (const auto& [bucket, begin] : dealt_) {
    const WordSpan row = LogRow(&words_[begin]).whole();
    std::uint64_t* place = entry(bucket);
    std::ranges::copy(row, &run[place[bucket_begin] + place[bucket_size]]);
    place[bucket_size] += row.size();
    place[bucket_sum] += sum_of(row);
  }
  file_.append(crew_, run);
  words_.resize(0);
  dealt_.clear();
}

void Buckets::finish() {
  file_.finish(crew_);
  unload();
}

std::span<LogRow> Buckets::load(std::int64_t bucket) {
  words_.resize(0);
  for (std::uint64_t run = 0; run < file_.runs(); ++run) {
    std::array<std::uint64_t, bucket_entry_words> entry{};
    file_.read(run, bucket * bucket_entry_words, entry);
    file_.read({run, entry[bucket_begin], entry[bucket_size], entry[bucket_sum]}, words_);
    crew_.report_progress();
  }
  rows_.clear();
  for (std::int64_t begin = 0; begin < words_.size();)
    begin += std::ssize(rows_.emplace_back(&words_[begin]).whole());
  return rows_;
}

void Buckets::unload() {
  words_ = {};
  dealt_ = std::vector<Dealt>();
  rows_ = std::vector<LogRow>();
}

}  // namespace sparsedist
