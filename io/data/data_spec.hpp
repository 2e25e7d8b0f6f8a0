#pragma once

// How a job reads its data: the `data` keys, and those keys of each table that concern reading.

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/spec/names.hpp"
#include "lib/spec/schema.hpp"

namespace sparsedist {

enum class DataFormat { csv, criteo, synthetic, hdf5, npy, parquet, libsvm, jsonl };
constexpr auto names(DataFormat) {
  return std::array{"csv", "criteo", "synthetic", "hdf5", "npy", "parquet", "libsvm", "jsonl"};
}

/// These come with their ids as integers, and so have a say in how a new model reads ids.
constexpr bool has_ready_ids(DataFormat format) {
  return format == DataFormat::hdf5 || format == DataFormat::synthetic;
}

enum class HoldoutBy { hash, tail, time, last };
constexpr auto names(HoldoutBy) { return std::array{"hash", "tail", "time", "last"}; }

/// How a cell's text becomes an id. Every id is later folded modulo its table's rows.
enum class IdKind { hash, index, modulo, hex };
constexpr auto names(IdKind) { return std::array{"hash", "index", "modulo", "hex"}; }

enum class Quoting { csv, none, backslash };
constexpr auto names(Quoting) { return std::array{"csv", "none", "backslash"}; }

enum class Decimal { point, comma };
constexpr auto names(Decimal) { return std::array{"point", "comma"}; }

/// In `data.missing`, every other column; in `data.label.negative`, every other value.
inline constexpr const char* all_others = "*";

/// An entry of `data.train` or `data.eval`. What it leaves unset comes from the DataSpec.
struct InputSpec {
  std::string path;  ///< or a glob; absolute, or relative to the current folder
  std::optional<std::int64_t> skip_rows;
  std::optional<std::string> delimiter;
  std::optional<std::vector<std::string>> columns;
};

/// An entry of `data.join`: a side table, with one row for each key.
struct JoinSpec {
  InputSpec input;
  std::vector<std::string> on;
  DataFormat format = DataFormat::csv;
  std::optional<Quoting> quoting;
  std::optional<Decimal> decimal;
  std::string encoding;
};

struct LabelSpec {
  std::string column;
  std::optional<double> at_least;
  std::vector<std::string> positive;
  std::vector<std::string> negative;  ///< if empty, the labels may hold one other value
};

/// An entry of `tasks`. The rule's threshold and values are for a binary one.
struct TargetSpec {
  TaskSpec task;
  LabelSpec rule;
};

/// An entry of `data.history`.
struct HistorySpec {
  std::string name;
  std::string of;
  int length = 0;
};

struct FeatureSpec {
  bool is_history() const { return history.length > 0; }
  /// The input's column that has its ids.
  const std::string& source() const { return is_history() ? history.of : column; }

  std::string table;
  std::string column;
  IdKind ids = IdKind::hash;
  std::string split;                ///< empty if a cell holds one id
  std::int64_t rows = 0;            ///< the table's
  int ids_per_sample = 1;           ///< of synthetic data
  std::vector<std::string> ignore;  ///< ids that stand for nothing
  bool is_weighted = false;         ///< each id is written `id:weight`
  Feature::History history;         ///< without its bag columns
  bool skips_bad_ids = false;       ///< an id that `ids` cannot read is merely unknown
};

struct SyntheticSpec {
  std::int64_t samples = 0;
  int dense = 0;  ///< the columns are I1, I2, ...
  double zipf = 1;
};

struct DataSpec {
  bool has_holdout() const {
    return eval.empty() && (holdout > 0 || holdout_by == HoldoutBy::last);
  }
  /// Null unless that is the task.
  const RetrievalSpec* retrieval() const;
  /// Under a retrieval task, whether a column is known to describe the item.
  bool is_of_item(const std::string& column) const;

  DataFormat format = DataFormat::csv;
  std::vector<InputSpec> train;
  std::vector<InputSpec> eval;
  double holdout = 0;
  HoldoutBy holdout_by = HoldoutBy::hash;
  std::filesystem::path cache;  ///< empty for the command's default
  std::optional<std::string> delimiter;
  std::optional<Quoting> quoting;  ///< unless it is given, a quote that swallows rows is refused
  std::optional<Decimal> decimal;
  std::string encoding;  ///< as iconv names it; empty for UTF-8
  /// For files with no header. Left empty, `criteo` files have label, I1...I13, C1...C26.
  std::vector<std::string> columns;
  std::int64_t skip_rows = 0;
  std::map<std::string, std::vector<std::string>> missing;  ///< by column
  bool normalize = true;  ///< whether the spellings of one hashed id are made the same
  /// Whether a model has settled how ids are read. Otherwise a data set's own way counts.
  bool follows_model = false;
  std::int64_t max_bad_rows = 0;
  LabelSpec label;        ///< `synthetic` needs none; for `hdf5` an empty column means "label"
  bool has_label = true;  ///< false if `tasks` stands in its place
  std::vector<TargetSpec> targets;
  std::string weight;  ///< a column, or empty
  // The columns that `metrics` names:
  std::string group_by;
  std::vector<std::string> segments;
  // The columns that `data.events` names, or empty:
  std::string user, item, time;
  std::optional<std::vector<std::string>> of_item;  ///< unless it is given, the data tells
  std::vector<HistorySpec> histories;
  bool model_reads_times = false;  ///< of a history's events
  bool may_lack_times = false;     ///< since a row may only name a user
  std::vector<JoinSpec> joins;
  std::vector<DenseColumn> dense;     ///< names and transforms
  std::vector<FeatureSpec> features;  ///< in the Schema's order
  bool shuffle = true;
  SyntheticSpec synthetic;
};

inline std::vector<IdKind> id_kinds(const DataSpec& spec) {
  std::vector<IdKind> kinds;
  kinds.reserve(spec.features.size());
  for (const FeatureSpec& feature : spec.features) kinds.push_back(feature.ids);
  return kinds;
}

/// Whether two names that a job gives would find the same column.
bool is_same_column(const std::string& one, const std::string& other);

/// The columns as a job declares them, before any statistics are fitted. A batch's bag columns are
/// the features, their weights, the histories' counts and times, and a retrieval task's.
Schema declared_schema(const DataSpec& spec);

}  // namespace sparsedist
