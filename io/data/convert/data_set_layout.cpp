#include "io/data/convert/data_set_layout.hpp"

#include <fmt/format.h>

#include "io/data/data_file.hpp"

namespace sparsedist {
namespace {

std::string bag_path(const char* group, const Recipe& recipe, std::size_t feature) {
  return fmt::format("/{}/{}", group, h5::escape(stored_bag_name(recipe, feature)));
}

void add_number_arrays(const PackIndex& index, const Recipe& recipe,
                       std::vector<StoredArray>& arrays) {
  const DataSpec& spec = recipe.spec;
  const auto types = index.census.dense_types.begin();
  const auto add = [&](const std::string& name, std::size_t column, std::int64_t width = 0) {
    ArrayLayout layout{"/dense/" + h5::escape(name), types[column], {index.extent.samples}};
    if (width > 0) {
      layout.type = *std::max_element(types + column, types + column + width);
      layout.shape.push_back(width);
    }
    arrays.push_back({layout, StoredArray::Kind::numbers, column});
  };
  for (std::size_t d = 0; d < spec.dense.size(); d += recipe.cell_width(d))
    add(spec.dense[d].name, d, spec.dense[d].element < 0 ? 0 : recipe.cell_width(d));
  for (std::size_t t = 0; t < spec.targets.size(); ++t) {
    add(stored_target_name(recipe, t), spec.dense.size() + t);
    if (spec.targets[t].task.type == TaskType::multiclass)
      arrays.back().layout.type = h5::Type::float32;
  }
  if (!recipe.time.empty() && std::ranges::count(spec.dense, recipe.time, &DenseColumn::name) == 0)
    add(recipe.time, recipe.time_column());
}

void add_bag_arrays(const PackIndex& index, const Recipe& recipe,
                    std::vector<StoredArray>& arrays) {
  using enum StoredArray::Kind;
  const std::int64_t samples = index.extent.samples;
  const auto add_offsets = [&](const std::string& path, std::size_t column) {
    arrays.push_back(
        {{path, narrowest_unsigned(index.extent.ids[column]), {samples + 1}}, offsets, column});
  };
  const std::vector<int> weight_columns = recipe.weight_columns();
  for (std::size_t f = 0; f < recipe.spec.features.size(); ++f) {
    const Census::BagRange& range = index.census.bags[f];
    const bool needs_offsets = range.smallest < range.largest;
    const bool is_flat = needs_offsets || samples == 0 || range.largest == 1;
    const auto shape = is_flat ? h5::Shape{index.extent.ids[f]} : h5::Shape{samples, range.largest};
    arrays.push_back(
        {{bag_path("ids", recipe, f), narrowest_unsigned(range.id_bits), shape}, ids, f});
    if (needs_offsets) add_offsets(bag_path("offsets", recipe, f), f);
    if (weight_columns[f] < 0) continue;
    arrays.push_back({{bag_path("id_weights", recipe, f), h5::Type::float32, shape},
                      id_weights,
                      static_cast<std::size_t>(weight_columns[f])});
  }
  for (std::size_t s = 0; s < recipe.spelled.size(); ++s) {
    const std::size_t column = recipe.first_spelled() + s;
    const std::string group = "/text/" + h5::escape(recipe.spelled[s]);
    arrays.push_back(
        {{group + "/bytes", h5::Type::uint8, {index.extent.ids[column]}}, ids, column});
    add_offsets(group + "/offsets", column);
  }
}

}  // namespace

std::vector<StoredArray> stored_arrays(const PackIndex& index, const Recipe& recipe) {
  const h5::Shape shape{index.extent.samples};
  std::vector<StoredArray> arrays;
  if (recipe.reads_label())
    arrays.push_back({{"/label", h5::Type::uint8, shape}, StoredArray::Kind::labels});
  if (recipe.weighted())
    arrays.push_back({{"/weight", h5::Type::float32, shape}, StoredArray::Kind::weights});
  add_number_arrays(index, recipe, arrays);
  add_bag_arrays(index, recipe, arrays);
  return arrays;
}

void describe_conversion(const h5::File& file, const Report& report, const Recipe& recipe) {
  file.set_format(data_format);
  const h5::Object group = file.create_group("/conversion");
  group.set_attribute("positives", report.positives);
  group.set_attribute("content_hash", report.content_hash);
  group.set_attribute("bad_rows", report.bad_rows);
  group.set_attribute("normalized", std::int64_t{recipe.spec.normalize});
  if (!recipe.spec.joins.empty())
    group.set_attribute("joins", std::int64_t{std::ssize(recipe.spec.joins)});
  file.write_fixed_strings("/conversion/first_bad_rows", report.examples,
                           {std::ssize(report.examples)});
  file.write_fixed_strings("/conversion/notes", report.notes, {std::ssize(report.notes)});
  file.write_fixed_strings("/conversion/label_rule", std::array{label_rule(recipe.spec.label)}, {});
  for (std::size_t f = 0; f < recipe.spec.features.size(); ++f) {
    const h5::Object ids = file.object(bag_path("ids", recipe, f));
    ids.set_attribute("hashed", std::int64_t{recipe.spec.features[f].ids == IdKind::hash});
    ids.set_attribute("hexadecimal", std::int64_t{recipe.spec.features[f].ids == IdKind::hex});
  }
  for (std::size_t t = 0; t < recipe.targets().size(); ++t) {
    const auto& [task, rule] = recipe.targets()[t];
    const std::string part = h5::escape(stored_target_name(recipe, t));
    if (!task.classes.empty())
      file.write_fixed_strings("/classes/" + part, task.classes, {std::ssize(task.classes)});
    if (const std::string applied = label_rule(rule); !applied.empty())
      file.write_fixed_strings("/conversion/rules/" + part, std::array{applied}, {});
  }
}

}  // namespace sparsedist
