#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "io/model/model_file.hpp"
#include "mpi/world.hpp"

namespace sparsedist {

/// A table in a model's file, read a few rows at a time.
class StoredTable {
 public:
  struct Row {
    std::int64_t id;
    std::span<const float> weights;  ///< zeros if it is untrained
    /// Its norm, times the root of its optimiser's sum of squared gradients if there is one. That
    /// sum grows with use, and a large row that is seldom read matters little.
    float importance;
    double use;  ///< that sum, or 1; for a row of zeros, 0
  };

  /// `group` is "/tables/NAME", escaped.
  StoredTable(const ModelFile& model, std::string group);

  const std::string& group() const { return group_; }
  std::string name() const;
  /// Those that belong to one id each.
  std::int64_t rows() const { return is_remapped_ ? std::ssize(owners_) : weights_.shape()[0]; }
  std::int64_t dim() const { return weights_.shape()[1]; }
  /// The kind of its optimiser's record of a row's use. Only those of one kind compare.
  enum class Record { none, sum, running_mean };
  Record record() const { return record_; }
  /// Multiplies every row's use.
  void scale_use(double factor) { use_factor_ = factor; }

  /// The rows that all other ids share: a tail's, or else those of a table pruned in training.
  std::int64_t fallback_rows() const {
    return tail_ ? tail_->shape()[0] : std::ssize(fallback_rows_);
  }
  std::int64_t fallback_dim() const { return tail_ ? h5::row_length(tail_->shape()) : dim(); }
  std::vector<float> read_fallback(const h5::Slab& rows) const;

  /// Visits this rank's share of the rows, in the order of a compact table. The ranks' shares are
  /// in rank order.
  void scan(World& world, const std::function<void(const Row&)>& visit) const;

 private:
  using Visit = std::function<void(const Row&)>;

  void read_owners(const h5::Dataset& row_ids);
  void read_keys(const h5::File& file);
  /// Visits a run of stored rows, whose ids count up from `first_id`.
  void visit_run(const h5::Slab& run, std::int64_t first_id, const Visit& visit) const;

  std::string group_;
  h5::Dataset weights_;
  std::optional<h5::Dataset> squares_, tail_;
  Record record_ = Record::none;
  double use_factor_ = 1;
  std::optional<InitialRows> initial_;

  bool is_remapped_ = false;
  std::vector<std::pair<std::int64_t, std::int64_t>> owners_;  ///< (id, its row)
  std::vector<std::int64_t> fallback_rows_;
};

}  // namespace sparsedist
