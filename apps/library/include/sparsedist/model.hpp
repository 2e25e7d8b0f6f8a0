#pragma once

// A model is a function over symbolic values, which a Pipeline runs once to record its graph. It
// needs no gradients and no communication. These are the operations of a job's `model.graph`.
//
// One that does not fit its inputs throws. A `name` is unique within the model; it prefixes a
// layer's parameters and keys its randomness.

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <sparsedist/version.hpp>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace sparsedist::v1 {

class Recording;

/// A symbol for what each sample will have: a vector, or a bag of ids.
class Value {
 public:
  /// Of the vector; 0 for ids.
  int width() const;

 private:
  friend class Recording;
  Value(std::shared_ptr<Recording> recording, std::string node)
      : recording_(std::move(recording)), node_(std::move(node)) {}

  std::shared_ptr<Recording> recording_;
  std::string node_;
};

/// A column of ids, as one table reads it.
struct Feature {
  std::string table;
  std::string column;
  bool is_history = false;  ///< whether it is of `data.history`
  bool is_of_item = false;  ///< under a retrieval task, whether it belongs in the item's tower
};

/// Something to predict. That of `data.label` is named `prediction`.
struct TaskInfo {
  std::string name;
  int width = 1;  ///< of its output: its classes if it is multiclass
};

/// What the job's data offers to a model.
class Tracer {
 public:
  std::vector<std::string> dense_names() const;
  /// In the order of the job's tables, and then of each table's columns.
  std::vector<Feature> features() const;
  /// In the job's order.
  std::vector<TaskInfo> tasks() const;

 private:
  friend class Recording;
  explicit Tracer(std::shared_ptr<Recording> recording) : recording_(std::move(recording)) {}

  std::shared_ptr<Recording> recording_;
};

/// Returns each sample's logit, or the outputs of all tasks side by side, in their order. It does
/// the same on every rank. For a retrieval task it returns `op("match", {query, item})`.
using ModelFunction = std::function<Value(Tracer&)>;

enum class Activation { none, relu, sigmoid, tanh };
enum class Pooling { sum, mean };

// The batch.

/// All dense columns, transformed as the job says.
Value dense_columns(Tracer& tracer);
Value dense_column(Tracer& tracer, const std::string& name);
Value feature_ids(Tracer& tracer, const Feature& feature);

// Ids.

Value fold(const Value& ids, std::int64_t modulus);
/// The first `length` ids of each bag.
Value truncate(const Value& ids, std::int64_t length);
/// A hashed id for every pair of ids.
Value cross_ids(const Value& a, const Value& b);
/// How many of the ascending boundaries are at most x, which is one wide. Passes no gradient.
Value bucketize(const Value& x, const std::vector<float>& boundaries);

// Tables.

struct LookupOptions {
  /// A bag's j-th id is weighted by column j, or by the last column if there are too few.
  std::optional<Value> weights = {};
  std::optional<Pooling> pooling = {};  ///< the table's, if not given
};

/// Folds the ids to the rows of one of the job's tables, and pools those rows.
Value lookup(const std::string& table, const Value& ids, const LookupOptions& options = {});
/// One lookup for each feature.
std::vector<Value> lookup_features(Tracer& tracer);
/// A learned weight for each place in a bag, starting at 1.
Value position_weights(Tracer& tracer, const std::string& name, int length);

// Layers.

Value linear(const std::string& name, const Value& x, int width,
             Activation function = Activation::none);
/// x0 * (U V x + bias) + x, where V has `rank` rows.
Value cross(const std::string& name, const Value& x0, const Value& x, int rank);
Value layer_norm(const std::string& name, const Value& x);
Value dropout(const std::string& name, const Value& x, double rate);
Value activation(const Value& x, Activation function);

// Combinations.

Value concat(const std::vector<Value>& parts);
Value slice(const Value& x, int first_column, int width);
Value sum(const std::vector<Value>& terms);
Value product(const std::vector<Value>& factors);
/// The dot product of every pair, in the order (0,1), (0,2), ..., (1,2), ...
Value dot_interaction(const std::vector<Value>& vectors);
/// The sum of those dot products.
Value fm_interaction(const std::vector<Value>& vectors);

// Any operation, by its name and keys in a job's `model.graph`.

/// The value of a key: text, a number, a Value, or a list of those.
class OpSetting {
 public:
  OpSetting(const char* text) : items_{std::string(text)} {}
  OpSetting(std::string text) : items_{std::move(text)} {}
  OpSetting(Value value) : items_{std::move(value)} {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  OpSetting(Number number) {
    if constexpr (std::is_same_v<Number, bool>) {
      items_.emplace_back(std::string(number ? "true" : "false"));
    } else if constexpr (std::is_integral_v<Number>) {
      items_.emplace_back(std::to_string(number));
    } else {
      items_.emplace_back(static_cast<double>(number));
    }
  }
  OpSetting(std::initializer_list<OpSetting> list) {
    for (const OpSetting& one : list) append(one);
  }
  template <class T>
  OpSetting(const std::vector<T>& list) {
    for (const T& one : list) append(one);
  }

 private:
  friend class Recording;
  void append(const OpSetting& more) {
    items_.insert(items_.end(), more.items_.begin(), more.items_.end());
  }

  std::vector<std::variant<std::string, double, Value>> items_;
};

using OpKeys = std::map<std::string, OpSetting>;

/// As in `op("linear", {x}, {{"name", "hidden"}, {"width", 64}})`. The inputs are the key `in`.
/// Without the key `name`, a layer is named after its place in the function.
Value op(const std::string& name, const std::vector<Value>& inputs, const OpKeys& keys = {});
/// For one without inputs.
Value op(const std::string& name, Tracer& tracer, const OpKeys& keys = {});

}  // namespace sparsedist::v1
