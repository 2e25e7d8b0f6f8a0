#include "io/hdf5/array_writer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "io/hdf5/checksum.hpp"
#include "mpi/collectives.hpp"

namespace sparsedist {
namespace {

void reserve_space(const std::string& draft, const std::filesystem::path& target) {
  const auto bytes = static_cast<off_t>(std::filesystem::file_size(draft));
  const int descriptor = open(draft.c_str(), O_WRONLY | O_CLOEXEC);
  const int error = descriptor < 0 || fallocate(descriptor, 0, 0, bytes) != 0 ? errno : 0;
  if (descriptor >= 0) close(descriptor);
  if (error == ENOSPC || error == EDQUOT) {  // others mean that the file system cannot reserve
    throw Error("{}: cannot write {} bytes: {}", target.string(), bytes, std::strerror(error));
  }
}

}  // namespace

std::vector<std::int64_t> lay_out_arrays(const std::filesystem::path& path,
                                         const std::vector<ArrayLayout>& arrays,
                                         const Describe& describe) {
  h5::File file = h5::File::create(path);
  std::vector<std::int64_t> starts;
  for (const ArrayLayout& array : arrays) {
    const h5::Dataset dataset = file.create_dataset(array.path, array.type, array.shape);
    set_checksum(dataset, 0);
    starts.push_back(dataset.file_offset());
  }
  describe(file);
  file.close();
  return starts;
}

ArrayWriter::ArrayWriter(World& world, const std::filesystem::path& target,
                         std::vector<ArrayLayout> arrays, const Describe& describe)
    : world_(world), target_(target), arrays_(std::move(arrays)), checksums_(arrays_.size()) {
  std::string draft;
  if (world.is_root()) {
    draft = whole_.emplace(target).draft();
    starts_ = lay_out_arrays(draft, arrays_, describe);
    reserve_space(draft, target);
  }
  broadcast(world, draft);
  broadcast(world, starts_);
  pages_.emplace(draft);
}

void ArrayWriter::write(std::size_t array, std::int64_t first_row, std::int64_t rows,
                        const void* values) {
  const h5::Type type = arrays_[array].type;
  const std::int64_t length = h5::row_length(arrays_[array].shape), size = size_of(type);
  checksums_[array] += checksum(type, values, first_row * length, rows * length);
  pages_->write(starts_[array] + first_row * length * size,
                std::span(static_cast<const std::byte*>(values), rows * length * size));
  world_.poll();
}

/// Rank 0 writes the pages that ranks share, with each other or with the file's structure.
void ArrayWriter::finish_pages() {
  if (world_.is_root()) {
    for (int rank = 1; rank < world_.size(); ++rank) {
      for (const auto& [position, bytes] : deserialize<PagedWriter::Scraps>(world_.receive(rank))) {
        pages_->write(position, bytes);
      }
    }
    pages_->finish();
  } else {
    world_.send(0, serialize(pages_->take_scraps()));
  }
  pages_.reset();
}

void ArrayWriter::commit(const BeforeCommit& before) {
  finish_pages();
  const auto totals = all_reduce_each(world_, checksums_, std::plus());
  if (world_.is_root()) {
    h5::File file = h5::File::update(whole_->draft());
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      set_checksum(file.dataset(arrays_[i].path), totals[i]);
    }
    file.close();
    sync_to_disk(whole_->draft());
    if (before) before(whole_->draft());
    whole_->commit();
  }
  world_.barrier();
  refresh_folders_above(target_);
}

}  // namespace sparsedist
