#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "io/data/read/input.hpp"

namespace sparsedist {

/// How often each text occurs.
using TextCounts = std::unordered_map<std::string, std::int64_t>;

struct ColumnProfile {
  std::string name;
  TextCounts values;         ///< but for the missing ones
  std::int64_t present = 0;  ///< cells that are not missing
};

/// What the first rows of some text files hold.
struct Profile {
  std::vector<ColumnProfile> columns;
  int label = 0;
  std::int64_t rows = 0;
  double all_rows = 0;            ///< estimated, unless it equals `rows`
  std::set<std::string> missing;  ///< spellings of a missing value beyond the default ones
};

/// Reads a bounded sample from the top of the first input.
Profile profile_inputs(const std::vector<Input>& inputs, const std::string& label);

/// Whether the first row is a label, 13 numbers and 26 ids between tabs, with no header.
bool looks_like_criteo(const Input& input);

}  // namespace sparsedist
