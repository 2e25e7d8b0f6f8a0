#include "io/data/join/joins.hpp"

#include "io/data/data_file.hpp"
#include "io/data/join/joined_source.hpp"
#include "io/data/text.hpp"

namespace sparsedist {
namespace {

/// A reader's advice names the keys of `data`, but a side table has its own.
template <class Read>
auto with_side_advice(Read&& read) try {
  return read();
} catch (const InputError& error) {
  std::string message = error.what();
  for (const char* key : {"columns", "decimal", "delimiter", "encoding", "format", "quoting"})
    message = replaced(message, fmt::format(" data.{}", key), fmt::format(" the join's {}", key));
  throw InputError("{}", message);
}

}  // namespace

std::vector<std::string> columns_of(const DataSpec& spec, const JoinSpec& join) {
  Recipe keys(side_spec(spec, join), false);
  keys.spec.has_label = false;
  keys.spec.targets.clear();
  keys.spec.dense.clear();
  keys.spec.features.clear();
  for (const std::string& key : join.on) keys.spell(key);
  for (const Input& input : find_side_inputs(spec, join)) {
    std::vector<std::string> names = open_source(input, keys)->column_names();
    if (names.empty()) continue;
    for (const std::string& key : join.on) {
      if (!match_name(names, key).empty()) continue;
      throw InputError("{}: there is no column {}; the columns are {}", input.path, in_quotes(key),
                       list_in_quotes(names));
    }
    return names;
  }
  throw InputError("{}: the side table has no rows of {}", join.input.path, name_of(join.format));
}

bool needs_joins(const Input& input, const Recipe& recipe) {
  if (recipe.spec.joins.empty()) return false;
  return recipe.spec.format != DataFormat::hdf5 || !is_joined(h5::File::open(input.path));
}

Joins::Joins(Crew& crew, const Recipe& whole, std::span<const Input> inputs,
             const std::filesystem::path& folder)
    : recipe(whole) {
  const DataSpec& spec = whole.spec;
  if (spec.joins.empty()) return;
  const auto side_columns = crew.from_leader([&] {
    std::vector<std::vector<std::string>> all;
    if (std::ranges::none_of(inputs, [&](auto& input) { return needs_joins(input, whole); }))
      return all;
    for (const JoinSpec& join : spec.joins)
      all.push_back(with_side_advice([&] { return columns_of(spec, join); }));
    return all;
  });
  if (side_columns.empty()) return;

  parts_ = plan_joins(whole, side_columns);
  sides_.resize(spec.joins.size());
  sides_ = crew.from_leader([&] {
    open(inputs[0]);  // so that a wrong header does not wait for the side tables
    create_folder(folder);
    std::vector<WrittenSide> written(spec.joins.size());
    for (std::size_t j = 0; j < written.size(); ++j) {
      if (parts_[j + 1].own_keys.empty()) continue;
      const std::filesystem::path& path = drafts_.emplace_back(folder / "join").draft();
      written[j] = with_side_advice([&] {
        return write_side_table(crew, find_side_inputs(spec, spec.joins[j]), parts_[j + 1], path);
      });
    }
    return written;
  });
  refresh_folders_above(folder / "");
}

std::unique_ptr<Source> Joins::open(const Input& input) const {
  return needs_joins(input, recipe) ? open_joined(input, recipe, parts_, sides_)
                                    : open_source(input, recipe);
}

}  // namespace sparsedist
