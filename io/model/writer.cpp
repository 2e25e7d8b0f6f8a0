#include "io/model/writer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "io/model/checksum.hpp"
#include "mpi/collectives.hpp"

namespace sparsedist {
namespace {

/// A rank shows no progress while it syncs, so no one sync may take long.
constexpr std::int64_t max_unsynced_bytes = std::int64_t{1} << 30;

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

void lay_out_model(const std::filesystem::path& path, const ModelHeader& header,
                   const std::vector<ModelArray>& arrays) {
  h5::File file = h5::File::create(path);
  write_header(file, header);
  for (const ModelArray& array : arrays) {
    set_checksum(file.create_dataset(array.path, array.type, array.shape), 0);
  }
  file.close();
}

ModelWriter::ModelWriter(World& world, const std::filesystem::path& target,
                         const ModelHeader& header, std::vector<ModelArray> arrays)
    : world_(world), arrays_(std::move(arrays)), checksums_(arrays_.size()) {
  if (world.is_root()) {
    draft_ = whole_.emplace(target).draft();
    lay_out_model(draft_, header, arrays_);
    reserve_space(draft_, target);
  }
  broadcast(world, draft_);
  world.barrier();
  file_.emplace(h5::File::update_parallel(draft_));
  for (const ModelArray& array : arrays_) datasets_.push_back(file_->dataset(array.path));
}

void ModelWriter::write(std::size_t array, const h5::Slab& slab, const void* values) {
  const h5::Dataset& dataset = datasets_[array];
  checksums_[array] += checksum(dataset, slab, values);
  dataset.write(slab, dataset.type(), values);
  const std::int64_t columns = slab.columns < 0 ? h5::row_length(dataset.shape()) : slab.columns;
  unsynced_bytes_ += slab.rows * columns * size_of(dataset.type());
  if (unsynced_bytes_ >= max_unsynced_bytes) {
    sync_to_disk(draft_);
    unsynced_bytes_ = 0;
  }
  world_.poll();
}

void ModelWriter::commit() {
  sync_to_disk(draft_);  // each host has its own cache
  const auto totals = total_checksums(world_, checksums_);
  datasets_.clear();
  file_->close();
  world_.barrier();
  if (world_.is_root()) {
    h5::File file = h5::File::update(draft_);
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      set_checksum(file.dataset(arrays_[i].path), totals[i]);
    }
    file.close();
    whole_->commit();
  }
  world_.barrier();
}

std::vector<std::uint64_t> total_checksums(World& world, std::vector<std::uint64_t> shares) {
  return all_reduce(world, std::move(shares), [](auto& into, const auto& other) {
    for (std::size_t i = 0; i < into.size(); ++i) into[i] += other[i];
  });
}

}  // namespace sparsedist
