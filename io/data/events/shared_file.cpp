#include "io/data/events/shared_file.hpp"

#include <fstream>
#include <numeric>

#include "io/files/paged_writer.hpp"
#include "io/files/whole_file.hpp"
#include "mpi/error.hpp"

namespace sparsedist {

std::uint64_t sum_of(WordSpan words) {
  return std::accumulate(words.begin(), words.end(), std::uint64_t{0});
}

void create_for_all(Crew& crew, const std::filesystem::path& path) {
  if (crew.is_leader() && !std::ofstream(path))
    throw Error("{}: cannot write the file", path.string());
  crew.meet();
  refresh_folders_above(path);
}

SharedFile::SharedFile(Crew& crew, std::filesystem::path path) : path_(std::move(path)) {
  create_for_all(crew, path_);
  file_.emplace(path_, RawFile::Mode::update);
}

void SharedFile::append(Crew& crew, WordSpan run) {
  const std::uint64_t own = next_run(crew);
  const auto bytes = static_cast<std::int64_t>(run.size_bytes());
  for (const std::int64_t size : crew.exchange(bytes))
    starts_.push_back(
        std::exchange(end_, end_ + (size + page_bytes - 1) / page_bytes * page_bytes));
  file_->write(starts_[own], run.data(), bytes);
}

void SharedFile::finish(Crew& crew) {
  // Closing sends a host's writes to the server, and opening sees all that are there.
  file_.reset();
  crew.meet();
  file_.emplace(path_, RawFile::Mode::read);
  crew.meet();
}

void SharedFile::read(std::uint64_t run, std::uint64_t begin,
                      std::span<std::uint64_t> words) const {
  const auto bytes = static_cast<std::int64_t>(words.size_bytes());
  const auto position = static_cast<std::int64_t>(starts_[run] + begin * sizeof words[0]);
  if (file_->read_up_to(position, words.data(), bytes) < bytes) fail();
}

void SharedFile::read(const Slice& slice, Words& words) const {
  if (slice.size == 0) return;
  if (slice.size > end_ / sizeof(std::uint64_t)) fail();
  const std::span added(words.extend(slice.size), slice.size);
  read(slice.run, slice.begin, added);
  if (sum_of(added) != slice.sum) fail();
}

void SharedFile::fail() const {
  throw Error("{}: this scratch file is damaged, or its disk is full; run again", path_.string());
}

}  // namespace sparsedist
