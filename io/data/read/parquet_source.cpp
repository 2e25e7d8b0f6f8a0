#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>

#include "io/data/read/array_cells.hpp"
#include "io/data/read/columns.hpp"
#include "io/data/read/parquet_cells.hpp"
#include "io/data/read/source.hpp"
#include "io/data/text.hpp"

namespace sparsedist {
namespace {

void add_leaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const auto& child : field.children) add_leaves(child, leaves);
}

/// Streams only the wanted columns, in small batches, and skips the row groups that it can.
class ParquetSource final : public ArraySource {
 public:
  ParquetSource(const Input& input, const Recipe& recipe)
      : path_(input.path), recipe_(recipe), readers_(recipe) {
    open_file();
    locate_columns();
    double values = 0;
    for (int group = 0; group < metadata_->num_row_groups(); ++group) {
      const auto description = metadata_->RowGroup(group);
      for (const int leaf : leaves_) values += description->ColumnChunk(leaf)->num_values();
    }
    const std::int64_t rows = metadata_->num_rows();
    const double values_per_row = 1 + std::abs(values) / std::max<std::int64_t>(rows, 1);
    set_size(rows, 2 * values_per_row);
    file_->set_batch_size(1 + static_cast<std::int64_t>(0x1p17 / values_per_row));
  }

  bool can_seek() const override { return false; }

  std::vector<std::string> column_names() const override {
    std::vector<std::string> names;
    for (const auto& field : file_->manifest().schema_fields)
      names.emplace_back(trim(field.field->name()));
    return names;
  }

 private:
  void expect(const arrow::Status& status) const {
    if (status.ok()) return;
    throw InputError("{}: cannot read it as Parquet: {}", path_,
                     status.message().substr(0, status.message().find('\n')));
  }

  template <class T>
  T expect(arrow::Result<T> result) const {
    expect(result.status());
    return std::move(result).ValueUnsafe();
  }

  void open_file() {
    // Otherwise Arrow would hold a whole row group in memory.
    parquet::ReaderProperties storage;
    storage.enable_buffered_stream();
    storage.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties decoding;
    decoding.set_pre_buffer(false);

    parquet::arrow::FileReaderBuilder builder;
    expect(builder.OpenFile(path_, false, storage));
    file_ = expect(builder.properties(decoding)->Build());
    metadata_ = file_->parquet_reader()->metadata();
  }

  void locate_columns() {
    const auto& fields = file_->manifest().schema_fields;
    const std::vector<std::string> names = column_names();
    try {
      columns_ = Columns(names, recipe_);
    } catch (const InputError& error) {
      throw InputError("{}: {}", path_, error.what());
    }
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (columns_.is_used[i]) add_leaves(fields[i], leaves_);
    }
    notes = columns_.notes;
  }

  /// Makes `batch_` the one that holds `row`.
  void advance_to(std::int64_t row) {
    while (row >= group_end_) {
      if (++group_ >= metadata_->num_row_groups()) throw InputError("{}: it is truncated", path_);
      batch_end_ = group_end_;
      group_end_ += metadata_->RowGroup(group_)->num_rows();
      batches_.reset();
    }
    if (!batches_) batches_ = expect(file_->GetRecordBatchReader({group_}, leaves_));
    while (row >= batch_end_) {
      batch_ = expect(batches_->Next());
      if (!batch_) throw InputError("{}: it is truncated", path_);
      expect(batch_->ValidateFull());
      batch_end_ += batch_->num_rows();
    }
  }

  void read_rows(std::int64_t first, std::int64_t count, Samples& samples) override {
    for (std::int64_t done = 0; done < count;) {
      advance_to(first + done);
      const std::int64_t rows = std::min(count - done, batch_end_ - (first + done));
      read_from_batch(first + done, rows, done, samples);
      done += rows;
    }
  }

  /// The rows become `samples` from `position` on.
  void read_from_batch(std::int64_t first, std::int64_t count, std::int64_t position,
                       Samples& samples) const {
    const auto for_cells = [&](int index, auto&& use) {
      const std::string& name = file_->manifest().schema_fields[index].field->name();
      const auto column = batch_->GetColumnByName(name);
      const std::int64_t offset = first - (batch_end_ - batch_->num_rows());
      check_each(fmt::format("{}: column {}", path_, in_quotes(name)), first, count,
                 [&](std::int64_t i) { use(ParquetCell(*column, offset + i), position + i); });
    };
    const DataSpec& spec = recipe_.spec;
    if (recipe_.reads_label()) {
      for_cells(columns_.label, [&](const ParquetCell& cell, auto i) {
        samples.labels[i] = cell.label(readers_.label, samples.unlisted_labels);
      });
    }
    if (recipe_.weighted()) {
      for_cells(columns_.weight, [&](const ParquetCell& cell, auto i) {
        samples.weights[i] = checked_weight(cell.weight(readers_.weight));
      });
    }
    for (std::size_t d = 0; d < spec.dense.size(); d += recipe_.cell_width(d)) {
      const auto numbers = std::span(samples.dense).subspan(d, recipe_.cell_width(d));
      for_cells(columns_.dense[d], [&](const ParquetCell& cell, auto) {
        if (spec.dense[d].element == 0) return cell.add_vector(readers_.dense[d], numbers);
        numbers[0].push_back(cell.dense(readers_.dense[d]));
      });
    }
    for (std::size_t t = 0; t < columns_.targets.size(); ++t) {
      for_cells(columns_.targets[t], [&](const ParquetCell& cell, auto) {
        samples.dense[spec.dense.size() + t].push_back(
            cell.target(readers_.targets[t], samples.target_values[t]));
      });
    }
    if (columns_.time >= 0) {
      for_cells(columns_.time, [&](const ParquetCell& cell, auto) {
        samples.dense.back().push_back(cell.time(readers_.time));
      });
    }
    for (std::size_t f = 0; f < spec.features.size(); ++f) {
      const Bag bag = readers_.bag_of(f, samples);
      for_cells(columns_.bags[f], [&](const ParquetCell& cell, auto) {
        cell.add_ids(readers_.ids[f], bag);
        bag.close();
      });
    }
    auto text = samples.features.begin() + recipe_.batch_bags();
    for (std::size_t c = 0; c < recipe_.copy.size(); ++c, ++text) {
      for_cells(columns_.bags[spec.features.size() + c],
                [&](const ParquetCell& cell, auto) { text->add_text(cell.text()); });
    }
    for (std::size_t s = 0; s < columns_.spelled.size(); ++s, ++text) {
      for_cells(columns_.spelled[s], [&](const ParquetCell& cell, auto) {
        readers_.spelled[s].add(cell.text(), *text);
      });
    }
  }

  std::string path_;
  const Recipe& recipe_;
  CellReaders readers_;
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::shared_ptr<parquet::FileMetaData> metadata_;
  Columns columns_;
  std::vector<int> leaves_;

  int group_ = -1;
  std::int64_t group_end_ = 0;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  std::shared_ptr<arrow::RecordBatch> batch_;
  std::int64_t batch_end_ = 0;
};

}  // namespace

std::unique_ptr<Source> open_parquet(const Input& input, const Recipe& recipe) try {
  return std::make_unique<ParquetSource>(input, recipe);
} catch (const parquet::ParquetException& error) {
  throw InputError("{}: cannot read it as Parquet: {}", input.path, error.what());
}

}  // namespace sparsedist
