#include "io/model/vector_file.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "io/data/read/number_text.hpp"
#include "io/data/read/row_reader.hpp"
#include "io/data/text.hpp"
#include "io/hdf5/file.hpp"
#include "io/results/csv.hpp"

namespace sparsedist {
namespace {

using TextCells = std::span<const std::string_view>;

bool is_all_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == text.npos;
}

/// Straight to a float, since a double on the way would round twice.
std::optional<float> to_float(std::string_view text) {
  float value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc() && end == text.data() + text.size()) return value;
  const auto wide = to_number(text);
  return wide ? std::optional(static_cast<float>(*wide)) : std::nullopt;
}

std::string wrong_width(const TableSpec& table, std::int64_t numbers) {
  return fmt::format("the vector has {} number(s), but tables.{}.dim is {}", numbers, table.name,
                     table.dim);
}

class TextVectors {
 public:
  explicit TextVectors(const VectorFile& file)
      : file_(file),
        dim_(file.table.dim),
        reader_(file.table.init, DataSpec()),
        start_(reader_.position()) {
    choose_delimiter();
    look_for_header();
  }

  void scan(const VectorFile::Visit& visit) {
    std::vector<float> vector(file_.skips_numbers ? 0 : dim_);
    reader_.seek(start_);
    reader_.visit_rows(1, [&](TextCells row) {
      const TextCells cells = without_last_space(row);
      if (std::exchange(has_header_, false)) return check_header(cells), true;
      check_width(std::ssize(cells) - id_cell_ - 1);
      for (std::size_t c = 0; c < vector.size(); ++c) vector[c] = number(cells, id_cell_ + 1 + c);
      try {
        visit(id_of(cells[id_cell_]), vector);
      } catch (const InputError& error) {
        throw InputError("column {}: {}", id_cell_ + 1, error.what());
      }
      return true;
    });
  }

 private:
  bool is_spaced() const { return reader_.delimiter() == " "; }

  /// word2vec ends each line with one.
  TextCells without_last_space(TextCells cells) const {
    return is_spaced() && cells.back().empty() ? cells.first(cells.size() - 1) : cells;
  }

  /// Empty if there is none, or it is not well formed.
  std::vector<std::string> next_cells() {
    while (reader_.next_row() == RowReader::Outcome::row) {
      if (reader_.row_is_blank()) continue;
      std::vector<std::string> cells;
      for (const auto cell : without_last_space(reader_.cells())) cells.emplace_back(trim(cell));
      return cells;
    }
    return {};
  }

  std::vector<std::string> first_cells_with(const char* delimiter) {
    reader_.set_delimiter(delimiter);
    reader_.set_quoting(is_spaced() ? Quoting::none : Quoting::csv);  // a quote may be a word
    reader_.seek(start_);
    return next_cells();
  }

  /// The one that gives the first row the table's width, or else the most cells.
  void choose_delimiter() {
    const auto fit = [&](const char* delimiter) {
      const std::int64_t cells = std::ssize(first_cells_with(delimiter));
      return std::pair(cells == dim_ + 1, cells);
    };
    first_ = first_cells_with(std::ranges::max({",", "\t", ";", " "}, {}, fit));
  }

  bool names_ids(const std::string& cell) const {
    const std::string key = name_key(cell);
    return key == "id" || key == name_key(file_.id_column) || key == name_key(file_.table.name);
  }

  /// A data frame's columns are 0, 1, 2, ... unless someone names them.
  bool is_numbered_header() {
    for (std::size_t c = 1; c < first_.size(); ++c) {
      if (first_[c] != std::to_string(c - 1)) return false;
    }
    if (first_[0].empty() || names_ids(first_[0])) return true;
    const std::vector<std::string> second = next_cells();
    const auto is_fraction = [](const std::string& cell) { return cell.find('.') != cell.npos; };
    return dim_ > 1 && second.size() > 1 &&
           std::any_of(&second[1], &second.back() + 1, is_fraction);
  }

  void look_for_header() {
    if (first_.size() < 2) return;
    is_count_header_ =
        is_spaced() && first_.size() == 2 && std::ranges::all_of(first_, is_all_digits);
    // pandas writes its own row numbers first, under no name.
    id_cell_ = first_[0].empty() && names_ids(first_[1]) ? 1 : 0;
    const auto is_name = [](const std::string& cell) { return !cell.empty() && !to_number(cell); };
    has_header_ = is_count_header_ || id_cell_ > 0 ||
                  std::all_of(first_.begin() + 1, first_.end(), is_name) || is_numbered_header();
  }

  void check_header(TextCells cells) const {
    if (!is_count_header_) return check_width(std::ssize(cells) - id_cell_ - 1);
    if (first_[1] == std::to_string(dim_)) return;
    throw InputError("column 2: the vectors have {:.20} number(s), but tables.{}.dim is {}",
                     first_[1], file_.table.name, dim_);
  }

  void check_width(std::int64_t numbers) const {
    if (numbers == dim_) return;
    throw InputError("column {}: {}", id_cell_ + 2 + std::min(numbers, dim_),
                     wrong_width(file_.table, std::max<std::int64_t>(numbers, 0)));
  }

  static float number(TextCells cells, std::size_t column) {
    const std::string_view text = trim(cells[column]);
    const auto value = to_float(text);
    if (value && std::isfinite(*value)) return *value;
    throw InputError("column {}: {} is not a finite number", column + 1, in_quotes(text));
  }

  /// Less the mark by which csv_cell keeps it from being a formula.
  std::string_view id_of(std::string_view cell) const {
    const std::string_view text = trim(cell);
    const bool is_guarded =
        !is_spaced() && text.starts_with('\'') && looks_like_formula(std::string(text.substr(1)));
    return text.substr(is_guarded);
  }

  const VectorFile& file_;
  std::int64_t dim_;
  RowReader reader_;
  std::int64_t start_;
  std::vector<std::string> first_;
  int id_cell_ = 0;
  bool has_header_ = false;
  bool is_count_header_ = false;  ///< word2vec's: the number of words, and the width
};

template <class T>
std::vector<std::string> integers_as_text(const h5::Dataset& ids, const h5::Slab& slab) {
  std::vector<T> numbers(slab.rows);
  ids.read(slab, numbers.data());
  std::vector<std::string> texts(numbers.size());
  std::ranges::transform(numbers, texts.begin(), [](T id) { return std::to_string(id); });
  return texts;
}

std::vector<std::string> ids_as_text(const h5::Dataset& ids, const h5::Slab& slab) {
  if (ids.type() == h5::Type::uint64) return integers_as_text<std::uint64_t>(ids, slab);
  if (h5::is_integer(ids.type())) return integers_as_text<std::int64_t>(ids, slab);
  return ids.read_strings(slab);
}

void scan_hdf5_vectors(const VectorFile& source, const VectorFile::Visit& visit) {
  const TableSpec& table = source.table;
  const h5::File file = h5::File::open(table.init);
  if (file.format_name() == vectors_format.name) file.expect_version(vectors_format);
  if (!file.has("/id") || !file.has("/vectors")) {
    throw InputError(
        "{}: a file of vectors has the datasets /id and /vectors; to start from a model, use "
        "train.init_from",
        table.init);
  }
  const h5::Dataset ids = file.dataset("/id"), vectors = file.dataset("/vectors");
  const h5::Shape& shape = vectors.shape();
  if (shape.size() != 2 || ids.shape() != h5::Shape{shape[0]}) {
    throw InputError("{}: /vectors is {} and /id is {}, but each id needs one row", table.init,
                     h5::describe_array(vectors.type(), shape),
                     h5::describe_array(ids.type(), ids.shape()));
  }
  if (shape[1] != table.dim)
    throw InputError("{}: /vectors, row 0: {}", table.init, wrong_width(table, shape[1]));

  constexpr std::int64_t id_bytes = 64;
  const std::int64_t width = source.skips_numbers ? 0 : table.dim;
  std::vector<float> numbers;
  for (const h5::Slab& slab : h5::pieces_of({0, shape[0]}, id_bytes + width * sizeof(float))) {
    numbers.resize(slab.rows * width);
    if (width > 0) vectors.read(slab, numbers.data());
    for (std::int64_t i = 0; const std::string& id : ids_as_text(ids, slab)) {
      const std::int64_t row = slab.first_row + i;
      const auto vector = std::span(numbers).subspan(i++ * width, width);
      const auto bad = std::ranges::find_if(vector, [](float x) { return !std::isfinite(x); });
      if (bad != vector.end()) {
        throw InputError("{}: /vectors, row {}, column {}: {} is not a finite number", table.init,
                         row, bad - vector.begin(), *bad);
      }
      try {
        visit(trim(id), vector);
      } catch (const InputError& error) {
        throw InputError("{}: /id, row {}: {}", table.init, row, error.what());
      }
    }
  }
}

}  // namespace

void VectorFile::scan(const Visit& visit) const {
  if (table.init.ends_with(".h5") || table.init.ends_with(".hdf5"))
    return scan_hdf5_vectors(*this, visit);
  TextVectors(*this).scan(visit);
}

}  // namespace sparsedist
