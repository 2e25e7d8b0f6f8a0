#pragma once

#include <functional>

#include "io/data/join/joins.hpp"

namespace sparsedist {

/// Reads rows as text through the conversion's own sources, and so in any format, with any joins.
class PieceRows {
 public:
  using Use = std::function<void(std::span<const std::string_view>)>;

  /// The first input names the columns.
  PieceRows(Crew& crew, const std::vector<Input>& inputs, const DataSpec& spec);

  const std::vector<std::string>& names() const { return recipe_.copy; }

  /// Visits about this share of the rows, and returns by how much all outnumber those.
  double visit(const Input& input, double share, const Use& use) const;

 private:
  Crew& crew_;
  Recipe recipe_;
  Joins joins_;
};

}  // namespace sparsedist
