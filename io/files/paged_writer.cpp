#include "io/files/paged_writer.hpp"

#include <algorithm>
#include <utility>

#include "io/files/whole_file.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

/// A rank shows no progress while it syncs, so no one sync may take long.
constexpr std::int64_t max_unsynced_bytes = std::int64_t{1} << 30;

const std::filesystem::path& visible(const std::filesystem::path& path) {
  refresh_folders_above(path);
  if (std::error_code ignored; exists(path, ignored)) return path;
  throw Error("{}: not every rank sees this file; its folder must be shared by all nodes",
              path.string());
}

}  // namespace

PagedWriter::PagedWriter(const std::filesystem::path& path)
    : file_(visible(path), RawFile::Mode::update) {}

void PagedWriter::write(std::int64_t position, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const std::int64_t left = std::ssize(bytes);
    const bool has_page = position % page_bytes == 0 && left >= page_bytes;
    const std::int64_t count =
        has_page ? left - left % page_bytes : std::min(left, page_bytes - position % page_bytes);
    has_page ? put(position, bytes.first(count)) : keep(position, bytes.first(count));
    position += count;
    bytes = bytes.subspan(count);
  }
}

void PagedWriter::put(std::int64_t position, std::span<const std::byte> bytes) {
  file_.write(position, bytes.data(), std::ssize(bytes));
  unsynced_bytes_ += std::ssize(bytes);
  if (unsynced_bytes_ < max_unsynced_bytes) return;
  file_.sync();
  unsynced_bytes_ = 0;
}

void PagedWriter::keep(std::int64_t position, std::span<const std::byte> bytes) {
  auto scrap = scraps_.lower_bound(position);
  const bool continues = position % page_bytes != 0 && scrap != scraps_.begin() &&
                         std::prev(scrap)->first + std::ssize(std::prev(scrap)->second) == position;
  scrap = continues ? std::prev(scrap) : scraps_.try_emplace(scrap, position);
  auto& [start, kept] = *scrap;
  kept.insert(kept.end(), bytes.begin(), bytes.end());
  if (std::ssize(kept) < page_bytes) return;
  put(start, kept);
  scraps_.erase(scrap);
}

PagedWriter::Scraps PagedWriter::take_scraps() {
  file_.sync();
  return std::exchange(scraps_, {});
}

void PagedWriter::finish() {
  for (const auto& [position, bytes] : std::exchange(scraps_, {})) put(position, bytes);
  file_.sync();
}

}  // namespace sparsedist
