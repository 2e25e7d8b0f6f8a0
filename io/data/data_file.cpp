#include "io/data/data_file.hpp"

#include <algorithm>
#include <set>

#include "io/data/limits.hpp"
#include "io/data/read/columns.hpp"
#include "io/data/read/input.hpp"
#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

/// The columns within a group.
class GroupIndex {
 public:
  GroupIndex(const h5::File& file, const std::string& group) : file_(file), group_(group) {
    if (file.is_group(group)) parts_ = file.children(group);
    for (const std::string& part : parts_) names_.push_back(h5::unescape(part));
  }

  bool has(const std::string& name) const { return std::ranges::count(names_, name) > 0; }

  bool matches(const std::string& name) const { return !match_name(names_, name).empty(); }

  const std::string& part_for(const std::string& name) const {
    const std::vector<int> found = match_name(names_, name);
    if (found.size() == 1) return parts_[found[0]];
    throw InputError("{}: {} has no column {}; it holds {}", file_.file_name(), group_,
                     in_quotes(name), names_.empty() ? "none" : list_in_quotes(names_));
  }

 private:
  const h5::File& file_;
  std::string group_;
  std::vector<std::string> parts_;
  std::vector<std::string> names_;
};

void expect_array(const h5::Dataset& dataset, bool of_integers, std::size_t most_axes) {
  if (!(of_integers ? h5::is_integer(dataset.type()) : h5::is_number(dataset.type()))) {
    throw InputError("{}: {} must hold {}, but its type is {}", dataset.file_name(), dataset.path(),
                     of_integers ? "integers" : "numbers", name_of(dataset.type()));
  }
  if (dataset.shape().empty() || dataset.shape().size() > most_axes) {
    throw InputError("{}: {} has {} dimensions, and must have {}", dataset.file_name(),
                     dataset.path(), dataset.shape().size(), most_axes == 1 ? "1" : "1 or 2");
  }
  if (dataset.elements() > std::int64_t{1} << 48) {
    throw InputError("{}: {} has an impossible shape", dataset.file_name(), dataset.path());
  }
}

}  // namespace

std::string stored_bag_name(const Recipe& recipe, std::size_t column) {
  const auto& features = recipe.spec.features;
  // Two tables may read one column in two ways.
  const FeatureSpec& feature = features[column];
  const bool is_first = std::none_of(features.begin(), features.begin() + column,
                                     [&](auto& other) { return other.column == feature.column; });
  return is_first ? feature.column : feature.column + "@" + feature.table;
}

std::string stored_target_name(const Recipe& recipe, std::size_t target) {
  const auto earlier = recipe.targets().first(target);
  const TargetSpec& own = recipe.targets()[target];
  const std::string& column = own.rule.column;
  const bool is_first = column != recipe.time && std::ranges::none_of(earlier, [&](auto& other) {
                          return other.rule.column == column;
                        });
  return is_first ? column : column + "@" + own.task.name;
}

std::vector<std::string> stored_columns(const h5::File& file) {
  std::vector<std::string> names;
  for (const char* group : {"/dense", "/ids", "/text"}) {
    if (!file.is_group(group)) continue;
    for (const std::string& part : file.children(group)) names.push_back(h5::unescape(part));
  }
  return names;
}

bool is_joined(const h5::File& file) {
  return file.has("/conversion") && file.object("/conversion").has_attribute("joins");
}

DataFile::DataFile(const std::filesystem::path& path, const Recipe& recipe)
    : file(h5::File::open(path)) {
  file.expect_format(data_format);
  if (file.has("/conversion")) label_rule = file.dataset("/conversion/label_rule").read_string();
  if (recipe.reads_label()) labels = open_numbers("/label");
  if (recipe.weighted()) weights = open_numbers("/weight");

  const GroupIndex dense_index(file, "/dense");
  for (std::size_t d = 0; d < recipe.spec.dense.size(); d += recipe.cell_width(d)) {
    const std::string& part = dense_index.part_for(recipe.spec.dense[d].name);
    dense.push_back(open_numbers("/dense/" + part, recipe.cell_width(d)));
  }
  check_targets_are_hidden(recipe);
  for (const auto& [task, rule] : recipe.targets())
    targets.push_back(open_values(rule.column, rule.column + "@" + task.name));
  if (!recipe.time.empty()) times = open_values(recipe.time).values;
  const GroupIndex id_index(file, "/ids");
  for (const FeatureSpec& feature : recipe.spec.features) {
    const std::string own_name = feature.column + "@" + feature.table;
    bags.push_back(
        open_feature(id_index.part_for(id_index.has(own_name) ? own_name : feature.column),
                     feature.is_weighted));
  }
  for (const std::string& column : recipe.spelled) {
    const TextColumn& text = texts.emplace_back(open_text(column));
    const bool is_name = column == recipe.spec.user || column == recipe.spec.item;
    if (recipe.reads_events && is_name && text.bags && !text.is_text && text.bags->made_by) {
      throw InputError("{}: {} has lost the text of its ids; convert it again with data.events",
                       file.file_name(), text.bags->ids.path());
    }
  }
  samples = std::max<std::int64_t>(samples, 0);
}

h5::Dataset DataFile::open_numbers(const std::string& path, std::int64_t width) {
  h5::Dataset dataset = file.dataset(path);
  const bool has_width = dataset.shape().size() == 2 && dataset.shape()[1] == width;
  if (width > 1 && !has_width) {
    throw InputError("{}: {} must have the shape [n, {}], since data.dense says `vector: {}`",
                     file.file_name(), path, width, width);
  }
  expect_array(dataset, false, has_width ? 2 : 1);
  expect_samples(dataset, dataset.shape()[0]);
  return dataset;
}

DataFile::ValueColumn DataFile::open_values(const std::string& column,
                                            const std::string& own_name) {
  const GroupIndex dense_index(file, "/dense"), id_index(file, "/ids");
  const std::string& name = dense_index.has(own_name) ? own_name : column;
  if (!dense_index.matches(name) && id_index.matches(name)) {
    const std::string& part = id_index.part_for(name);
    const BagColumn ids = open_feature(part, false);
    if (!ids.offsets && !ids.is_hashed()) return {open_numbers("/ids/" + part)};
    throw InputError("{}: {} holds {}, where a number for each sample is needed", file.file_name(),
                     ids.ids.path(), ids.offsets ? "bags" : "hashes");
  }
  if (!dense_index.matches(name) && name == "label") return {open_numbers("/label"), label_rule};
  const std::string& part = dense_index.part_for(name);
  ValueColumn found{open_numbers("/dense/" + part)};
  if (const auto path = "/conversion/rules/" + part; file.has(path))
    found.rule = file.dataset(path).read_string();
  if (const auto path = "/classes/" + part; file.has(path))
    found.classes = file.dataset(path).read_strings();
  return found;
}

DataFile::TextColumn DataFile::open_text(const std::string& column) {
  const GroupIndex text_index(file, "/text"), id_index(file, "/ids");
  if (text_index.matches(column)) {
    const std::string group = "/text/" + text_index.part_for(column);
    return {.bags = open_bags(group + "/bytes", group + "/offsets"), .is_text = true};
  }
  if (id_index.matches(column)) return {.bags = open_feature(id_index.part_for(column), false)};
  return {.numbers = open_values(column)};
}

DataFile::BagColumn DataFile::open_feature(const std::string& part, bool is_weighted) {
  BagColumn column = open_bags("/ids/" + part, "/offsets/" + part);
  if (!is_weighted || !file.has("/id_weights/" + part)) return column;
  column.weights = file.dataset("/id_weights/" + part);
  expect_array(*column.weights, false, 2);
  if (column.weights->shape() == column.ids.shape()) return column;
  throw InputError("{}: {} must have the shape of {}", file.file_name(), column.weights->path(),
                   column.ids.path());
}

DataFile::BagColumn DataFile::open_bags(const std::string& path, const std::string& offsets_path) {
  BagColumn column{file.dataset(path), std::nullopt, 0};
  const auto says = [&](const char* name) {
    return column.ids.has_attribute(name) && column.ids.attribute<int>(name) != 0;
  };
  if (says("hexadecimal")) column.made_by = IdKind::hex;
  if (says("hashed")) column.made_by = IdKind::hash;
  column.may_be_hashed = !column.ids.has_attribute("hashed") && file.has("/conversion") &&
                         column.ids.type() == h5::Type::uint64;
  if (file.has(offsets_path)) {
    column.offsets = file.dataset(offsets_path);
    expect_array(column.ids, true, 1);
    expect_array(*column.offsets, true, 1);
    const std::int64_t count = column.offsets->shape()[0];
    if (count == 0 || (samples >= 0 && count != samples + 1)) {
      const std::int64_t needed = std::max<std::int64_t>(samples, 0) + 1;
      throw InputError("{}: {}, position {}: it has {} offsets, but {} samples need {}",
                       file.file_name(), column.offsets->path(), std::min(count, needed), count,
                       needed - 1, needed);
    }
    expect_samples(*column.offsets, count - 1);
  } else {
    expect_array(column.ids, true, 2);
    column.width = column.ids.shape().size() == 2 ? column.ids.shape()[1] : 1;
    if (column.width > max_bag_size) {
      throw InputError("{}: {} has bags of {} ids; the limit is {}", file.file_name(),
                       column.ids.path(), column.width, max_bag_size);
    }
    expect_samples(column.ids, column.ids.shape()[0]);
  }
  return column;
}

void DataFile::expect_samples(const h5::Dataset& dataset, std::int64_t count) {
  if (samples < 0) {
    samples = count;
    first_column_ = dataset.path();
  } else if (count != samples) {
    throw InputError("{}: {} has {} rows, but {} has {}", file.file_name(), dataset.path(), count,
                     first_column_, samples);
  }
}

std::vector<std::string> DataFile::unused() const {
  std::set<std::string> used;
  for (const h5::Dataset& column : dense) used.insert(column.path());
  for (const BagColumn& column : bags) used.insert(column.ids.path());
  for (const ValueColumn& column : targets) used.insert(column.values.path());
  if (times) used.insert(times->path());
  for (const auto& [numbers, ids, is_text] : texts)
    used.insert(numbers ? numbers->values.path() : ids->ids.path());
  std::vector<std::string> paths;
  if (labels && !weights && file.has("/weight")) paths.emplace_back("/weight");
  for (const char* group : {"/dense", "/ids"}) {
    if (!file.is_group(group)) continue;
    for (const std::string& part : file.children(group)) {
      std::string path = fmt::format("{}/{}", group, part);
      if (!used.contains(path)) paths.push_back(std::move(path));
    }
  }
  return paths;
}

void read_ids_as_in(const std::vector<InputSpec>& entries, DataSpec& spec) {
  if (spec.format == DataFormat::synthetic) {
    for (FeatureSpec& feature : spec.features) {
      if (feature.ids == IdKind::hash) feature.ids = IdKind::modulo;
    }
    return;
  }
  const std::string path = find_inputs(spec, entries).at(0).path;
  Recipe recipe(spec, false);
  const std::vector<std::string> stored = stored_columns(h5::File::open(path));
  const auto is_in_side_table = [&](const std::string& column) {
    return !spec.joins.empty() && match_name(stored, column).empty();
  };
  std::erase_if(recipe.spec.dense, [&](auto& dense) { return is_in_side_table(dense.name); });
  std::erase_if(recipe.spec.features, [&](auto& ids) { return is_in_side_table(ids.column); });
  const DataFile data(path, recipe);
  for (FeatureSpec& feature : spec.features) {
    if (is_in_side_table(feature.source())) continue;
    const DataFile::BagColumn& column = data.bags[recipe.bag_of(feature)];
    IdKind& kind = feature.ids;
    if (column.made_by == IdKind::hash && kind != IdKind::index) {
      kind = IdKind::hash;
    } else if (kind == IdKind::hash && !column.may_be_hashed) {
      kind = column.made_by.value_or(IdKind::modulo);
    }
  }
  if (!data.file.has("/conversion")) return;
  const h5::Object conversion = data.file.object("/conversion");
  spec.normalize =
      conversion.has_attribute("normalized") && conversion.attribute<int>("normalized");
}

}  // namespace sparsedist
