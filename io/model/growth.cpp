#include "io/model/growth.hpp"

#include "io/model/inheritance.hpp"
#include "lib/kernels/partitions.hpp"

namespace sparsedist {
namespace {

/// 0 if the file has no such array.
std::int64_t length_in(const ModelFile& file, const TableSpec& table, const char* array) {
  const std::string path = stored_path("/tables/" + table.name + '/' + array);
  if (!table.collision_free || !file.file().has(path)) return 0;
  const auto shape = file.file().dataset(path).shape();
  return shape.empty() ? 0 : shape[0];
}

bool has_grown(const ModelFile& file, const TableSpec& table) {
  const std::int64_t rows = length_in(file, table, "keys");
  return rows > 0 && rows < table.rows;
}

void shrink_to(StateArray& array, const Partitions& now, std::int64_t rows) {
  const Partitions then = Partitions::of_keys(now.count, rows, now.tail_rows);
  array.shape[0] = rows;
  for (const StateArray::Part& whole : std::exchange(array.parts, {})) {
    const std::int64_t end = now.starting_at(whole.first_row + whole.rows);
    for (std::int64_t p = now.starting_at(whole.first_row); p < end; ++p) {
      StateArray::Part& part = array.parts.emplace_back(whole);
      const std::int64_t offset = whole.runs(array.type, now.first_row(p), 0).offset;
      if (whole.backing) part.offset = offset;
      if (!whole.backing) part.data = static_cast<std::byte*>(whole.data) + offset;
      part.first_row = then.first_row(p);
      part.rows = then.first_row(p + 1) - part.first_row;
    }
  }
}

}  // namespace

void keep_partitions(std::span<TableSpec> tables, const ModelFile& file) {
  for (TableSpec& table : tables) {
    const std::int64_t count = length_in(file, table, "partitions");
    if (count > 0 && count <= std::min(table.rows, table.tail ? table.tail->rows : count))
      table.collision_free->partitions = count;
  }
}

std::vector<StateArray> state_as_stored(Model& model, const ModelFile& file) {
  std::vector<StateArray> state = model.state();
  for (const TableSpec& table : model.graph().tables) {
    if (!has_grown(file, table)) continue;
    const std::string group = "/tables/" + table.name + '/';
    std::erase_if(state, [&](const StateArray& array) {
      return array.path == group + "probes" || array.path == group + "waiting";
    });
    for (StateArray& array : state) {
      const bool is_by_row = table_of(array) == table.name && array.path != group + "partitions" &&
                             !array.path.starts_with(group + "tail");
      if (is_by_row) shrink_to(array, Partitions::of(table), length_in(file, table, "keys"));
    }
  }
  return state;
}

void index_grown_tables(Model& model, const ModelFile& file) {
  for (int t = 0; t < std::ssize(model.graph().tables); ++t) {
    if (!has_grown(file, model.graph().tables[t])) continue;
    for (const auto& index : model.tables().indexes()) index->grown(t);
  }
}

}  // namespace sparsedist
