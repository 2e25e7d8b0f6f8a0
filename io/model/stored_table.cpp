#include "io/model/stored_table.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lib/batch/batch.hpp"
#include "lib/kernels/compact_lookup.hpp"

namespace sparsedist {

StoredTable::StoredTable(const ModelFile& model, std::string group)
    : group_(std::move(group)), weights_(model.file().dataset(group_ + "/weights")) {
  const h5::File& file = model.file();
  if (weights_.shape().size() != 2 || weights_.elements() == 0) {
    throw InputError("{}: {} is not a matrix", file.file_name(), weights_.path());
  }
  for (const char* state : {"/rowwise_adagrad_sum", "/adagrad_sum", "/adam_v"}) {
    if (file.has(group_ + state)) squares_.emplace(file.dataset(group_ + state));
  }
  if (squares_) record_ = file.has(group_ + "/adam_v") ? Record::running_mean : Record::sum;
  if (file.has(group_ + "/row_ids")) read_owners(file.dataset(group_ + "/row_ids"));
  if (file.has(group_ + "/keys")) read_keys(file);
  if (file.has(group_ + "/tail")) tail_.emplace(file.dataset(group_ + "/tail"));
  TableSpec spec{name(), rows()};
  if (weights_.type() == h5::Type::bfloat16) spec.precision = Precision::bf16;
  if (!is_remapped_) initial_ = model.initial_rows(spec);
}

std::string StoredTable::name() const { return h5::unescape(group_.substr(group_.rfind('/') + 1)); }

void StoredTable::read_owners(const h5::Dataset& row_ids) {
  constexpr std::int64_t fallback_mark = -2;
  is_remapped_ = true;
  const auto ids = row_ids.read_all<std::int64_t>();
  for (std::int64_t row = 0; row < std::ssize(ids); ++row) {
    if (ids[row] >= 0) owners_.emplace_back(ids[row], row);
    if (ids[row] == fallback_mark) fallback_rows_.push_back(row);
  }
  std::ranges::sort(owners_);
}

void StoredTable::read_keys(const h5::File& file) {
  is_remapped_ = true;
  const auto keys = file.dataset(group_ + "/keys").read_all<std::uint64_t>();
  const auto uses = file.dataset(group_ + "/uses").read_all<std::uint32_t>();
  for (std::int64_t row = 0; row < std::ssize(keys); ++row) {
    if (uses.at(row) != 0) owners_.emplace_back(keys[row], row);
  }
  const std::int64_t count = file.dataset(group_ + "/partitions").shape().at(0);
  const Partitions partitions = Partitions::of_keys(count, std::ssize(keys), 0);
  std::ranges::sort(owners_, [&](const auto& a, const auto& b) {
    return comes_before(partitions, a.first, b.first);
  });
}

std::vector<float> StoredTable::read_fallback(const h5::Slab& rows) const {
  std::vector<float> values(rows.rows * fallback_dim());
  if (tail_) tail_->read(rows, values.data());
  for (std::int64_t i = 0; !tail_ && i < rows.rows; ++i)
    weights_.read({fallback_rows_[rows.first_row + i], 1}, &values[i * dim()]);
  return values;
}

void StoredTable::scan(World& world, const Visit& visit) const {
  const std::int64_t first = share_begin(rows(), world.rank(), world.size());
  const std::int64_t end = share_begin(rows(), world.rank() + 1, world.size());
  for (const h5::Slab& piece : h5::pieces_of({first, end - first}, dim() * sizeof(float))) {
    if (is_remapped_) {
      for (const auto& [id, row] : std::span(owners_).subspan(piece.first_row, piece.rows)) {
        visit_run({row, 1}, id, visit);
      }
    } else {
      visit_run(piece, piece.first_row, visit);
    }
    world.poll();
  }
}

void StoredTable::visit_run(const h5::Slab& run, std::int64_t first_id, const Visit& visit) const {
  const std::int64_t squares_per_row = squares_ ? h5::row_length(squares_->shape()) : 1;
  std::vector<float> weights(run.rows * dim());
  std::vector<float> squares(run.rows * squares_per_row, 1);
  weights_.read(run, weights.data());
  if (squares_) squares_->read(run, squares.data());
  for (std::int64_t i = 0; i < run.rows; ++i) {
    const auto row = std::span(weights).subspan(i * dim(), dim());
    if (initial_) initial_->clear_if_untrained(first_id + i, row);
    const auto uses = std::span(squares).subspan(i * squares_per_row, squares_per_row);
    const double use =
        use_factor_ * std::accumulate(uses.begin(), uses.end(), 0.0) / squares_per_row;
    const double norm_squared = std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
    visit({first_id + i, row, static_cast<float>(std::sqrt(norm_squared * use)),
           norm_squared > 0 ? use : 0});
  }
}

}  // namespace sparsedist
