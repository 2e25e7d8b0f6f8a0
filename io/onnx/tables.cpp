#include "io/onnx/tables.hpp"

#include <algorithm>

#include "io/model/compact_specs.hpp"
#include "io/model/growth.hpp"

namespace sparsedist::exporting {

Tensor stored_array(OnnxFile& file, const h5::Dataset& dataset) {
  return constant(file, dataset.read_all<float>(), dataset.shape());
}

IdSet::IdSet(OnnxFile& file, Integers ids) : count_(std::ssize(ids)) {
  ids.push_back(0);  // so that there is always something to read
  ids_ = constant(file, ids);
}

IdSet::Found IdSet::find(const Tensor& ids) const {
  const Tensor below = count_at_most(ids_, count_, ids), place = most(below - 1, 0);
  return {compared("Equal", ids_[place], ids).op("And", {compared("Greater", below, 0)}), place};
}

ExportedTable::ExportedTable(OnnxFile& file, World& world, const ModelFile& model, TableSpec table)
    : file_(file), world_(world), model_(model), table_(std::move(table)) {
  const std::optional<InitialRows> initial = model.initial_rows(table_);
  keep_partitions({&table_, 1}, model);
  if (model.header().compact_bits) make_compact({&table_, 1}, model);
  partitions_ = table_.compact ? Partitions::of(table_, *table_.compact) : Partitions::of(table_);

  if (table_.compact && table_.compact->bits < 32) {
    scale_bias_ = copy_rows("scale_bias");
    weights_ = copy_rows("codes");
  } else {
    weights_ = copy_rows("weights", initial ? &*initial : nullptr);
  }
  if (partitions_.tail_rows > 0) {
    const char* name = table_.compact ? "fallback" : "tail";
    const std::int64_t own_rows = stored_rows_;
    shared_ = copy_rows(name);
    shared_dim_ = open(name).shape().at(1);
    stored_rows_ = own_rows;
  }
  if (table_.compact || table_.has_partitions()) read_index();
}

h5::Dataset ExportedTable::open(const char* name) const {
  return model_.file().dataset(fmt::format("/tables/{}/{}", h5::escape(table_.name), name));
}

void ExportedTable::read_index() {
  std::vector<std::pair<std::int64_t, std::int64_t>> owners;
  if (table_.compact) {
    for (const auto id : open("ids").read_all<std::int64_t>())
      owners.emplace_back(id, owners.size());
  } else if (table_.collision_free) {
    const auto uses = open("uses").read_all<std::uint32_t>();
    for (std::int64_t row = 0; const auto key : open("keys").read_all<std::uint64_t>()) {
      if (uses.at(row++) != 0) owners.emplace_back(key, row - 1);
    }
  } else {
    for (std::int64_t row = 0; const auto id : open("row_ids").read_all<std::int64_t>()) {
      if (++row; id >= 0) owners.emplace_back(id, row - 1);
    }
  }
  std::ranges::sort(owners);
  Integers ids, rows;
  for (const auto& [id, row] : owners) ids.push_back(id), rows.push_back(row);
  rows.push_back(stored_rows_);
  ids_.emplace(file_, std::move(ids));
  rows_of_ids_ = constant(file_, rows);
}

Tensor ExportedTable::copy_rows(const char* name, const InitialRows* untrained) {
  const h5::Dataset stored = open(name);
  const std::int64_t rows = stored_rows_ = stored.shape().at(0), width = stored.shape().at(1);
  const bool is_bf16 = stored.type() == h5::Type::bfloat16;
  const bool is_code = stored.type() == h5::Type::uint8;
  const Element type = is_bf16 ? Element::bf16 : is_code ? Element::uint8 : Element::float32;
  const std::int64_t row_bytes = width * (is_bf16 ? 2 : is_code ? 1 : 4);
  const auto fill = [&](const OnnxFile::Write& write) {
    const auto write_as = [&]<class T>(const std::vector<float>& values, T) {
      const std::vector<T> cells(values.begin(), values.end());
      write(std::as_bytes(std::span(cells)));
    };
    const auto write_rows = [&](const std::vector<float>& values) {
      is_bf16   ? write_as(values, Bf16{})
      : is_code ? write_as(values, std::uint8_t{})
                : write(std::as_bytes(std::span(values)));
    };
    std::vector<float> values;
    for (const h5::Slab& piece : h5::pieces_of({0, rows}, width * sizeof(float))) {
      values.resize(piece.rows * width);
      stored.read(piece, values.data());
      for (std::int64_t i = 0; untrained && i < piece.rows; ++i) {
        const auto row = std::span(values).subspan(i * width, width);
        is_trained_.push_back(!untrained->clear_if_untrained(piece.first_row + i, row));
      }
      write_rows(values);
      world_.poll();
    }
    write_rows(std::vector<float>(width));
  };
  return {&file_, file_.constant(type, {rows + 1, width}, (rows + 1) * row_bytes, fill), type};
}

Tensor ExportedTable::decode(const Tensor& rows) const {
  Tensor cells = weights_[rows].as(Element::float32);
  if (!scale_bias_) return cells;
  if (table_.compact->bits == 4) {
    const Tensor high = (cells / 16).op("Floor"), low = cells - high * 16;
    const int bytes = (table_.dim + 1) / 2;
    Integers order;
    for (int c = 0; c < table_.dim; ++c) order.push_back(c / 2 + c % 2 * bytes);
    cells = joined({low, high}).op("Gather", {rows.integers(order)}, {{"axis", std::int64_t{-1}}});
  }
  const Tensor line = (*scale_bias_)[rows];
  return cells * line.sliced(0, 1) + line.sliced(1, 1);
}

/// Partitions::tail_row.
Tensor ExportedTable::shared_row_of(const Tensor& id) const {
  const Partitions& all = partitions_;
  const Tensor partition =
      remainder(all.has_keys() ? id + mixed(shifted_right(id, all.key_bits)) : id, all.count);
  Integers firsts;
  for (std::int64_t p = 0; p <= all.count; ++p)
    firsts.push_back(all.tail_rows > 0 ? all.first_tail_row(p) : all.first_row(p));
  const Tensor starts = constant(file_, firsts);
  Tensor first = starts[partition];
  if (all.tail_rows == 0) return first;
  const Tensor rows = starts[partition + 1] - first;
  const Tensor turn = all.has_keys() ? shifted_right(id, all.key_bits) : id / all.count;
  return first + remainder(turn + mixed(quotient(turn, rows)), rows);
}

ExportedTable::Rows ExportedTable::look_up(const Tensor& ids, bool wants_counted) {
  const Tensor folded = table_.collision_free ? ids : remainder(ids, table_.rows);
  if (!ids_) {
    if (!wants_counted || is_trained_.empty()) return {decode(folded)};
    if (!trained_) trained_ = constant(file_, is_trained_);
    return {decode(folded), (*trained_)[folded].as(Element::boolean)};
  }
  const auto [has_row, place] = ids_->find(folded);
  // A table that was pruned in training keeps a fallback row among its own, unless it has a tail.
  const bool falls_back = table_.prune && !shared_;
  const Tensor own = decode(where(has_row, (*rows_of_ids_)[place],
                                  falls_back ? Term(shared_row_of(folded)) : Term(stored_rows_)));
  if (!shared_) return {own};
  const Tensor shared = (*shared_)[shared_row_of(folded)].as(Element::float32);
  const Tensor widened = shared.op("Pad", {ids.integers({0, table_.dim - shared_dim_}),
                                           Term(0).beside(shared), ids.integers({-1})});
  return {where(has_row.unsqueezed(), own, widened)};
}

}  // namespace sparsedist::exporting
