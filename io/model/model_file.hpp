#pragma once

// Between a model's state, spread over the ranks' devices, and model.h5. Both directions move a
// few megabytes at a time, and neither depends on the layout that the other had.

#include <filesystem>
#include <set>
#include <span>
#include <string>

#include "io/hdf5/array_writer.hpp"
#include "io/model/header.hpp"
#include "lib/spec/state_array.hpp"
#include "lib/tables/trained_rows.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

/// Collective. Refuses a state that is not finite, and then leaves the target as it was.
void save_model(World& world, const std::filesystem::path& target, const ModelHeader& header,
                std::span<const StateArray> state,
                const ArrayWriter::BeforeCommit& before_commit = {});

/// A model file, open to read. Whatever is wrong with it throws InputError.
class ModelFile {
 public:
  explicit ModelFile(const std::filesystem::path& path);

  const std::string& name() const { return file_.file_name(); }
  std::filesystem::path folder() const { return std::filesystem::path(name()).parent_path(); }
  const h5::File& file() const { return file_; }
  const ModelHeader& header() const { return header_; }

  /// Throws if `sparsedist prune` wrote it.
  void refuse_compact(std::string_view advice) const;

  TableStart start_of(const TableSpec& table) const;
  /// What tells a table's untrained rows, unless all of them count.
  std::optional<InitialRows> initial_rows(const TableSpec& table) const;

  /// Collective. Fills every array of `state`, and verifies the whole file.
  void load(World& world, std::span<const StateArray> state) const;

  /// Collective. Checks the checksum of every array but those in `verified`.
  void verify(World& world, const std::set<std::string>& verified = {}) const;

 private:
  h5::File file_;
  ModelHeader header_;
};

/// Where a StateArray lies in the file: its path with the user's names escaped.
std::string stored_path(const std::string& state_path);

}  // namespace sparsedist
