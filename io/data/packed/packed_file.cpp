#include "io/data/packed/packed_file.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "mpi/error.hpp"
#include "mpi/serialize.hpp"

namespace sparsedist {
namespace {

/// A file's last bytes.
struct PackFooter {
  std::int64_t pages;
  std::uint64_t index_hash;
};

}  // namespace

std::uint64_t hash_at(std::int64_t page, std::span<const std::byte> bytes) {
  return XXH3_64bits(bytes.data(), bytes.size()) + page;
}

void PackIndex::write(PagedWriter& file) const {
  const std::int64_t pages = std::ssize(page_rows);
  const Bytes bytes = serialize(*this);
  const PackFooter footer{pages, hash_at(pages, bytes)};
  file.write(pages * page_bytes, bytes);
  file.write(pages * page_bytes + std::ssize(bytes), std::as_bytes(std::span(&footer, 1)));
}

PackedFile::PackedFile(const std::filesystem::path& path) : path_(path) {
  const RawFile file(path, RawFile::Mode::read);
  const auto expect = [&](bool holds) {
    if (!holds) throw InputError("{}: the converted file is damaged", path.string());
  };
  PackFooter footer{};
  const std::int64_t end = file.size() - std::int64_t{sizeof footer};
  expect(end >= 0);
  file.read(end, &footer, sizeof footer);
  expect(footer.pages >= 0 && footer.pages <= end / page_bytes);
  constexpr std::int64_t most_besides_pages = 64 << 20;
  const std::int64_t size = end - footer.pages * page_bytes;
  expect(size <= 2 * footer.pages + most_besides_pages);
  Bytes bytes(size);
  file.read(footer.pages * page_bytes, bytes.data(), size);
  expect(hash_at(footer.pages, bytes) == footer.index_hash);
  index_ = deserialize<PackIndex>(bytes);

  for (std::int64_t page = 0, rows = 0; page < footer.pages; rows += index_.page_rows[page++]) {
    if (page % pages_per_mark == 0) marks_.push_back(rows);
  }
}

GroupPlace PackedFile::group_of(std::int64_t row) const {
  const PageRows& rows = index_.page_rows;
  const auto mark = std::ranges::upper_bound(marks_, row) - 1;
  GroupPlace place{(mark - marks_.begin()) * pages_per_mark, 1, *mark};
  while (place.first_row + rows[place.page] <= row) place.first_row += rows[place.page++];
  place.rows = rows[place.page];
  while (place.page + place.pages < std::ssize(rows) && rows[place.page + place.pages] == 0)
    ++place.pages;
  return place;
}

bool PackedFile::is_intact(const GroupPlace& place, const std::byte* group) {
  const GroupHead head = Group(group).head();
  return head.bytes >= std::int64_t{sizeof head} && head.bytes <= place.pages * page_bytes &&
         head.hash == hash_at(place.page, {group + sizeof head.hash, group + head.bytes});
}

bool PackedFile::is_intact() const {
  const RawFile file(path_, RawFile::Mode::read);
  Array<std::byte> group;
  for (std::int64_t row = 0; row < index_.extent.samples;) {
    const GroupPlace place = group_of(row);
    group.resize(place.pages * page_bytes);
    file.read(place.page * page_bytes, group.data(), group.size());
    if (!is_intact(place, group.data())) return false;
    row += place.rows;
  }
  return true;
}

}  // namespace sparsedist
