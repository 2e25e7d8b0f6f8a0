#include "io/model/inheritance.hpp"

#include <algorithm>

#include "io/model/host_window.hpp"

namespace sparsedist {
namespace {

constexpr std::string_view tables_group = "/tables/", dense_state_group = "/dense_state/";

bool has_alike(const ModelFile& model, const StateArray& array) {
  const std::string path = stored_path(array.path);
  if (!model.file().has(path)) return false;
  const h5::Dataset dataset = model.file().dataset(path);
  return dataset.shape() == array.shape && dataset.type() == stored_type(array.type);
}

/// The table or the dense parameter, whose arrays make sense only together.
std::string owner_of(const StateArray& array) {
  const std::string& path = array.path;
  if (path.starts_with(tables_group)) return path.substr(0, path.rfind('/'));
  if (!path.starts_with(dense_state_group)) return path;
  return "/dense" + path.substr(path.find('/', dense_state_group.size()));
}

bool is_adam_state(const StateArray& array) {
  const std::string& path = array.path;
  const std::size_t kind = table_of(array) ? path.rfind('/') + 1 : dense_state_group.size();
  const std::string name = path.substr(kind);
  return array.is_training_state && (name.starts_with("adam_") || name.starts_with("tail_adam_"));
}

}  // namespace

std::optional<std::string> table_of(const StateArray& array) {
  if (!array.path.starts_with(tables_group)) return std::nullopt;
  return array.path.substr(tables_group.size(), array.path.rfind('/') - tables_group.size());
}

Inheritance::Inheritance(const ModelFile& file, const std::vector<StateArray>& state,
                         const TableTest& partly_from)
    : updates(file.header().updates) {
  std::set<std::string> unmatched;
  for (const StateArray& array : state) {
    if (!partly_from || array.is_training_state) continue;
    const auto table = table_of(array);
    if (!has_alike(file, array) || (table && !partly_from(*table)))
      unmatched.insert(owner_of(array));
  }
  const auto is_there = [&](const StateArray& array) {
    return !unmatched.contains(owner_of(array)) &&
           (!array.is_training_state || has_alike(file, array));
  };
  // Adam corrects all its moments for one age, so if any are new then all must be.
  const bool renews_adam = std::ranges::any_of(
      state, [&](const StateArray& array) { return is_adam_state(array) && !is_there(array); });
  if (renews_adam) updates = 0;

  for (const StateArray& array : state) {
    const bool is_taken = is_there(array) && !(renews_adam && is_adam_state(array));
    (is_taken ? taken : fresh).push_back(array);
    if (const auto table = table_of(array); table && is_taken) tables.insert(*table);
  }
}

}  // namespace sparsedist
