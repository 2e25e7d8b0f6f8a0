#include "io/model/prune_model.hpp"

#include <algorithm>

#include "io/data/text.hpp"
#include "io/model/compact_rows.hpp"
#include "io/model/selection.hpp"
#include "io/results/sinks.hpp"
#include "mpi/collectives.hpp"

namespace sparsedist {
namespace {

class ModelPruner {
 public:
  ModelPruner(World& world, const ModelFile& source, int bits)
      : world_(world), source_(source), bits_(bits), header_(source.header()) {
    header_.history = {};          // a long run's would outweigh the tables
    header_.initial_seed.reset();  // untrained rows become zeros
    header_.starts = {};
    header_.compact_bits = bits;
    for (const std::string& name : source.file().children("/tables")) {
      tables_.emplace_back(source, "/tables/" + name);
    }
    std::vector<std::string> copied;
    if (source.file().has("/dense")) copied = source.file().datasets_under("/dense");
    for (const StoredTable& table : tables_) {
      if (source.file().has(table.group() + "/partitions"))
        copied.push_back(table.group() + "/partitions");
    }
    for (const std::string& path : copied) {
      const h5::Dataset dataset = source.file().dataset(path);
      copied_.push_back({path, dataset.type(), dataset.shape()});
    }
    make_uses_comparable(world, tables_);
  }

  std::vector<std::string> tables_without_record() const {
    std::vector<std::string> found;
    for (const StoredTable& table : tables_) {
      if (table.record() == StoredTable::Record::none) found.push_back(table.name());
    }
    return found;
  }

  RowSelection select_share(double keep) const {
    std::int64_t rows = 0;
    for (const StoredTable& table : tables_) rows += table.rows();
    // The margin keeps 0.29 of 100 rows from being 28.
    const auto budget = static_cast<std::int64_t>(keep * rows * (1 + 1e-15));
    if (budget == 0) throw InputError("--keep {} keeps none of the model's {} rows", keep, rows);
    return {world_, tables_, std::vector<std::int64_t>(tables_.size(), 1), budget};
  }

  RowSelection select_bytes(std::int64_t bytes, const std::filesystem::path& target) const {
    std::vector<std::int64_t> costs;
    costs.reserve(tables_.size());
    for (const StoredTable& table : tables_) {
      costs.push_back(CompactRowWriter::row_bytes(table, bits_));
    }
    std::int64_t fixed = world_.is_root() ? fixed_bytes(target) : 0;
    broadcast(world_, fixed);
    if (const std::int64_t least = fixed + std::ranges::max(costs); bytes < least) {
      throw InputError("--bytes {} is too few: the dense weights and the file's own need {}", bytes,
                       least);
    }
    return {world_, tables_, costs, bytes - fixed};
  }

  void write(const RowSelection& selection, const std::filesystem::path& target, EventLog& log) {
    std::vector<std::int64_t> kept;
    for (std::size_t t = 0; t < tables_.size(); ++t) kept.push_back(selection.kept(t));
    if (world_.is_root()) header_.history.events = log_results(kept, log);

    ArrayWriter writer(world_, target, arrays_for(kept),
                       [&](const h5::File& file) { write_header(file, header_); });
    if (world_.is_root()) copy_arrays(writer);
    std::size_t array = copied_.size();
    for (std::size_t t = 0; t < tables_.size(); ++t) {
      CompactRowWriter rows(writer, array, selection.kept_before(t), bits_);
      selection.scan(t, [&](const StoredTable::Row& row) { rows.add(row); });
      rows.flush();
      array += CompactRowWriter::arrays(tables_[t], 0, bits_).size();
    }
    for (const StoredTable& table : tables_) {
      if (table.fallback_rows() == 0 || !world_.is_root()) continue;
      for (const h5::Slab& slab :
           h5::pieces_of({0, table.fallback_rows()}, table.fallback_dim() * sizeof(float)))
        writer.write(array, slab.first_row, slab.rows, table.read_fallback(slab).data());
      ++array;
    }
    writer.commit();
  }

 private:
  std::vector<ArrayLayout> arrays_for(const std::vector<std::int64_t>& kept) const {
    std::vector<ArrayLayout> arrays = copied_;
    for (std::size_t t = 0; t < tables_.size(); ++t) {
      for (ArrayLayout& array : CompactRowWriter::arrays(tables_[t], kept[t], bits_)) {
        arrays.push_back(std::move(array));
      }
    }
    for (const StoredTable& table : tables_) {
      if (table.fallback_rows() == 0) continue;
      arrays.push_back({table.group() + "/fallback",
                        h5::Type::float32,
                        {table.fallback_rows(), table.fallback_dim()}});
    }
    return arrays;
  }

  EventRows log_results(const std::vector<std::int64_t>& kept, EventLog log) const {
    const auto sink = std::make_shared<ResultsSink>();
    log.add_sink(sink);
    for (std::size_t t = 0; t < tables_.size(); ++t) {
      const StoredTable& table = tables_[t];
      log.log({"prune",
               table.name(),
               {{"rows", table.rows()},
                {"kept", kept[t]},
                {"bytes_before", table.rows() * table.dim() * std::int64_t{sizeof(float)}},
                {"bytes_after", kept[t] * CompactRowWriter::row_bytes(table, bits_)}}});
    }
    EventRows rows;
    sink->move_into(rows);
    return rows;
  }

  /// An upper bound on the output's size less its rows, found by laying out a file without them.
  std::int64_t fixed_bytes(const std::filesystem::path& target) const {
    constexpr std::int64_t block = 2048;  // HDF5 hands out small pieces from blocks of this size
    std::vector<std::int64_t> all_rows;
    all_rows.reserve(tables_.size());
    for (const StoredTable& table : tables_) all_rows.push_back(table.rows());
    ModelHeader header = header_;
    header.history.events = log_results(all_rows, EventLog());
    const auto arrays = arrays_for(std::vector<std::int64_t>(tables_.size(), 0));
    const WholeFile trial(target);
    lay_out_arrays(trial.draft(), arrays,
                   [&](const h5::File& file) { write_header(file, header); });
    return file_size(trial.draft()) + block * (2 + std::ssize(arrays) - std::ssize(copied_));
  }

  void copy_arrays(ArrayWriter& writer) const {
    Bytes values;
    for (std::size_t i = 0; i < copied_.size(); ++i) {
      const auto& [path, type, shape] = copied_[i];
      const h5::Dataset dataset = source_.file().dataset(path);
      const std::int64_t row_bytes = h5::row_length(shape) * size_of(type);
      for (const h5::Slab& slab : h5::pieces_of({0, shape.at(0)}, row_bytes)) {
        values.resize(slab.rows * row_bytes);
        dataset.read(slab, type, values.data());
        writer.write(i, slab.first_row, slab.rows, values.data());
      }
    }
  }

  World& world_;
  const ModelFile& source_;
  int bits_;
  ModelHeader header_;
  std::vector<StoredTable> tables_;
  std::vector<ArrayLayout> copied_;  ///< as they are
};

}  // namespace

std::vector<std::string> prune_model(World& world, const ModelFile& source,
                                     const PruneRequest& request,
                                     const std::filesystem::path& target, EventLog& log) {
  world.enter_phase("pruning");
  source.refuse_compact("prune the full model instead");
  if (!source.file().has("/tables")) {
    throw InputError("{} has no tables, and so nothing to prune: it reads dense columns only",
                     source.name());
  }
  source.verify(world);
  ModelPruner pruner(world, source, request.bits);
  pruner.write(request.keep ? pruner.select_share(*request.keep)
                            : pruner.select_bytes(request.bytes.value(), target),
               target, log);
  const std::vector<std::string> unrecorded = pruner.tables_without_record();
  if (unrecorded.empty()) return {};
  return {
      fmt::format("SGD keeps no record of a row's use, nor does a frozen table, so the rows of {} "
                  "were ranked by their norm alone",
                  list_in_quotes(unrecorded))};
}

}  // namespace sparsedist
