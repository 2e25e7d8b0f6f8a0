#pragma once

// Guesses what each column is for. Every guess has a reason that the user can judge.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "io/data/data_spec.hpp"
#include "io/data/suggest/label_guess.hpp"

namespace sparsedist {

struct ColumnRole {
  bool is_used() const { return is_dense || rows > 0; }

  std::string reason;
  bool is_dense = false;
  int vector = 0;                    ///< if a cell holds several numbers, how many
  std::vector<std::string> missing;  ///< all its spellings, unless the default ones will do
  // Of its table, if it has one:
  std::int64_t rows = 0;
  IdKind kind = IdKind::hash;
  bool is_collision_free = false;
  std::string split;
  double ids = 0;      ///< how many the whole input is expected to have
  double penalty = 0;  ///< see set_penalties

  bool is_target = false;
  bool is_time = false;      ///< of the rows' events, so that it orders them
  bool is_doubtful = false;  ///< it is left out, and the user should check why
};

/// What the user has said of some columns, by their places.
enum class Said { nothing, target, ids, dense, drop, time, user, item };

/// Makes a role's table collision-free, with room for more ids than are expected.
void give_each_id_a_row(ColumnRole& role, const Profile& profile);

/// "userId" and "item_id", but not "paid".
bool is_called_id(const std::string& name);

/// So many that an id seldom meets another's row. That matters less where ids tell little.
std::int64_t rows_for(double ids, bool tell_much = true);

/// One for each column. Without targets, the time is not guessed.
std::vector<ColumnRole> guess_roles(const Profile& profile, std::span<const LabelGuess> targets,
                                    std::span<const Said> said);

}  // namespace sparsedist
