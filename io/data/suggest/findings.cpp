#include "io/data/suggest/findings.hpp"

#include <algorithm>

#include "io/data/suggest/log_roles.hpp"
#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

int place_of_column(const Profile& profile, const std::string& name) {
  const std::vector<std::string> names = profile.column_names();
  const std::vector<int> found = match_name(names, name);
  if (found.size() == 1) return found[0];
  throw InputError("there is {} column {}; the columns are {}",
                   found.empty() ? "no" : "more than one", in_quotes(name), list_in_quotes(names));
}

/// With several labels, those of the positive values that this one has.
std::vector<std::string> positives_for(const ColumnProfile& column, const Hints& hints) {
  std::vector<std::string> own = hints.positive;
  std::erase_if(own, [&](const std::string& positive) {
    return hints.targets.size() > 1 && std::ranges::none_of(column.values, [&](const auto& value) {
             return label_key(value.first) == label_key(trim(positive));
           });
  });
  return own;
}

}  // namespace

Findings::Findings(Crew& crew, const std::vector<Input>& inputs, const DataSpec& spec,
                   const Hints& hints)
    : profile(profile_inputs(crew, inputs, spec)) {
  try {
    std::vector<Said> said(profile.columns.size());
    const auto note = [&](const std::string& name, Said role) {
      const int place = place_of_column(profile, name);
      if (std::exchange(said[place], role) != Said::nothing)
        throw InputError("the flags name the column {} twice", in_quotes(name));
      return place;
    };
    for (const auto& [name, type] : hints.targets) {
      const ColumnProfile& column = profile.columns[note(name, Said::target)];
      try {
        targets.push_back(guess_label(column, profile.rows, type, positives_for(column, hints)));
      } catch (const InputError& error) {
        throw InputError("the {} {}: {}", type == TaskType::regression ? "target" : "label",
                         in_quotes(name), error.what());
      }
    }
    if (!hints.user.empty()) {
      user = note(hints.user, Said::user);
      item = note(hints.item, Said::item);
    }
    for (const std::string& name : hints.ids) {
      const int place = place_of_column(profile, name);
      if (place != user && place != item) note(name, Said::ids);
    }
    for (const std::string& name : hints.dense) note(name, Said::dense);
    for (const std::string& name : hints.drop) note(name, Said::drop);
    if (!hints.time.empty()) {
      const ColumnProfile& column = profile.columns[note(hints.time, Said::time)];
      if (column.numbers < profile.rows) {
        const auto& words = column.words.counts;
        throw InputError(
            "--time {}: every row needs a number or a date such as 2024-01-31 09:30:00, but one "
            "has {}",
            hints.time, words.empty() ? "nothing" : in_quotes(words.begin()->first));
      }
    }
    for (const std::string& name : hints.measures) {
      const int place = place_of_column(profile, name);
      if (said[place] == Said::nothing && profile.columns[place].numbers > 0)
        said[place] = Said::dense;
    }
    roles = guess_roles(profile, targets, said);
    if (retrieves()) adapt_to_retrieval(profile, said, roles);
    if (const auto found = std::ranges::find_if(roles, &ColumnRole::is_time); found != roles.end())
      time = static_cast<int>(found - roles.begin());
    if (std::ranges::none_of(roles, &ColumnRole::is_used))
      throw InputError("no column but the label can be learned from");
  } catch (const InputError& error) {
    throw InputError("{}: {}", inputs[0].path, error.what());
  }
}

}  // namespace sparsedist
