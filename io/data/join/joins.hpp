#pragma once

#include <deque>

#include "io/data/join/side_writer.hpp"
#include "io/data/read/source.hpp"
#include "io/files/whole_file.hpp"

namespace sparsedist {

/// Whether `data.join` has anything to add to an input.
bool needs_joins(const Input& input, const Recipe& recipe);

/// Those of its first file that has any. Refuses a table that lacks a key.
std::vector<std::string> columns_of(const DataSpec& spec, const JoinSpec& join);

/// Opens inputs with the columns of their side tables, if they have any.
class Joins {
 public:
  /// Collective. The leader writes the side tables into `folder`, where they stay for as long as
  /// this lives. It refers to the recipe.
  Joins(Crew& crew, const Recipe& whole, std::span<const Input> inputs,
        const std::filesystem::path& folder);

  /// The source refers to this.
  std::unique_ptr<Source> open(const Input& input) const;

  const Recipe& recipe;

 private:
  std::vector<JoinPart> parts_;
  std::vector<WrittenSide> sides_;  ///< those of parts 1 and up
  std::deque<WholeFile> drafts_;    ///< on the leader; never committed
};

}  // namespace sparsedist
