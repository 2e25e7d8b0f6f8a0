#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace sparsedist {

struct Call;
class NodeKeys;
class Value;

struct Traits {
  bool joins_inputs = false;  ///< its output is its inputs side by side, so they may be made there
  bool can_widen = false;     ///< it can write fp32 from bf16, which spares an output the rounding
  bool is_lookup = false;     ///< it takes all ranks, so the exchange runs it
  bool is_committee = false;  ///< as a task's output, it hands that task's loss to each input
  bool sets_space = false;    ///< its rows need not be those of its inputs
};

/// How an op that depends on the global batch trains. Before either pass, each rank that has rows
/// offers some floats, and all ranks' are summed.
struct AcrossRanks {
  int (*slot_floats)(int width);  ///< forward, each rank has a slot; backward, all share one
  void (*offer_forward)(const Call&);
  void (*merge_forward)(const Call&);  ///< on every rank
  void (*offer_backward)(const Call&);
};

/// All that there is to an operation: a constant in lib/ops, and a line in op_list.cpp there.
struct OpDef {
  std::string_view name;  ///< as in model.graph
  /// Its keys, for error messages and the gradient check. They may name the vectors `x`, `y` and
  /// `pair`, the bag `ids`, `price`, which is one column of the batch, and the sequences `steps`
  /// and `marks`, which is one wide.
  std::string_view example;
  /// Checks the keys and shapes, and adds its node, or several.
  Value (*trace)(NodeKeys&) = nullptr;
  void (*forward)(const Call&) = nullptr;
  /// Overwrites its parameters' gradients, and gives its inputs theirs.
  void (*backward)(const Call&) = nullptr;
  Traits traits;
  const AcrossRanks* across_ranks = nullptr;
};

/// A table, a feature, a node or a choice: its name for people, and its number for the code.
struct Named {
  std::string name;
  int index = 0;

  auto operator<=>(const Named&) const = default;
};

struct Setting {
  std::string_view key;
  std::variant<std::int64_t, double, std::string, Named, std::vector<float>> value;

  auto operator<=>(const Setting&) const = default;
};

/// With its op, its inputs and its width, they say all that a node does.
using Settings = std::vector<Setting>;

}  // namespace sparsedist
