#pragma once

#include "io/data/suggest/roles.hpp"

namespace sparsedist {

/// What the user says of the columns, by their names.
struct Hints {
  struct Target {
    std::string column;
    TaskType type;  ///< `binary` stands for any kind of label
  };

  std::vector<Target> targets;
  std::vector<std::string> positive, ids, dense, drop;
  std::string time, user, item;
  std::vector<std::string> measures;  ///< known by the format to be no ids
};

/// What some files hold, and what each column is for.
struct Findings {
  /// Refusals name the first input.
  Findings(Crew& crew, const std::vector<Input>& inputs, const DataSpec& spec, const Hints& hints);

  /// Whether items are to be recommended.
  bool retrieves() const { return targets.empty(); }
  const std::string& column_name(int place) const { return profile.columns[place].name; }

  Profile profile;
  std::vector<LabelGuess> targets;
  std::vector<ColumnRole> roles;
  int time = -1, user = -1, item = -1;  ///< the places of those columns
};

}  // namespace sparsedist
