#include "io/model/header.hpp"

#include "io/hdf5/checksum.hpp"
#include "io/model/catalogue_rows.hpp"
#include "io/model/fitted_rows.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

template <class Header, class Rows, class Visit>
void for_each_entry(Header& header, Rows& fitted, Visit&& visit) {
  visit("/job", header.job);
  visit("/progress/steps", header.steps);
  visit("/progress/updates", header.updates);
  visit("/progress/world_size", header.world_size);
  visit("/progress/initial_seed", header.initial_seed);
  for_each_start(header.starts, visit);
  visit("/best/step", header.best_step);
  visit("/best/logloss", header.best_logloss);
  visit("/best/basis", header.best_basis);
  visit("/best/by", header.best_by);
  visit("/best/value", header.best_value);
  visit("/best/since", header.best_since);
  visit("/data/train_samples", header.train_samples);
  visit("/data/fingerprint", header.fingerprint);
  for_each_statistic(fitted, visit);
  for_each_column(header.history, visit);
}

template <class T>
std::uint64_t checksum_of(std::span<const T> values) {
  if constexpr (h5::Number<T>) {
    return checksum(h5::type_of<T>, values.data(), 0, std::ssize(values));
  } else {
    return checksum(values);
  }
}

template <class Entry>
ColumnVisit for_any_column(const Entry& entry) {
  return [entry](const std::string& path, AnyColumn column) {
    std::visit([&](auto* values) { entry(path.c_str(), *values); }, column);
  };
}

struct EntryWriter {
  const h5::File& file;

  template <class T>
  void put(const char* path, std::span<const T> values, const h5::Shape& shape) const {
    if constexpr (h5::Number<T>) {
      set_checksum(file.write(path, values, shape), checksum_of(values));
    } else {
      set_checksum(file.write_fixed_strings(path, values, shape), checksum_of(values));
    }
  }
  template <class T>
  void operator()(const char* path, const std::vector<T>& column) const {
    put<T>(path, column, {std::ssize(column)});
  }
  template <class T>
  void operator()(const char* path, const std::optional<T>& scalar) const {
    if (scalar) (*this)(path, *scalar);
  }
  template <class T>
  void operator()(const char* path, const T& scalar) const {
    put<T>(path, {&scalar, 1}, {});
  }
};

struct EntryReader {
  const h5::File& file;

  template <class T>
  void operator()(const char* path, std::vector<T>& column) const {
    const h5::Dataset dataset = file.dataset(path);
    if constexpr (h5::Number<T>) {
      column = dataset.read_all<T>();
    } else {
      column = dataset.read_strings();
    }
    expect_checksum(dataset, checksum_of<T>(column));
  }
  template <class T>
  void operator()(const char* path, std::optional<T>& scalar) const {
    if (file.has(path)) (*this)(path, scalar.emplace());
  }
  template <class T>
  void operator()(const char* path, T& scalar) const {
    std::vector<T> column;
    (*this)(path, column);
    if (column.size() != 1) throw InputError("{}: {} is not one value", file.file_name(), path);
    scalar = std::move(column[0]);
  }
};

}  // namespace

void write_header(const h5::File& file, const ModelHeader& header) {
  const FittedRows fitted = FittedRows::of(header.fitted);
  file.set_format(model_format);
  if (header.compact_bits) file.set_attribute("compact_bits", header.compact_bits);
  for_each_entry(header, fitted, EntryWriter{file});
  write_task_columns(header.history.evals, for_any_column(EntryWriter{file}));
  if (!header.fitted.catalogue) return;
  const CatalogueRows catalogue = CatalogueRows::of(*header.fitted.catalogue);
  for_each_array(catalogue, EntryWriter{file});
}

ModelHeader read_header(const h5::File& file) {
  file.expect_format(model_format);
  ModelHeader header;
  FittedRows fitted;
  if (file.has_attribute("compact_bits")) header.compact_bits = file.attribute<int>("compact_bits");
  for_each_entry(header, fitted, EntryReader{file});
  read_task_columns(file, header.history.evals, for_any_column(EntryReader{file}));
  header.fitted = fitted.to_schema(file.file_name());
  if (file.has("/catalogue")) {
    CatalogueRows catalogue;
    for_each_array(catalogue, EntryReader{file});
    header.fitted.catalogue = std::make_shared<Catalogue>(catalogue.to_catalogue(file.file_name()));
  }
  return header;
}

}  // namespace sparsedist
