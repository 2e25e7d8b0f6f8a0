// Where a batch's dense columns enter the graph.

#include "lib/kernels/numbers.hpp"

#include <algorithm>
#include <cmath>

#include "lib/dense/call.hpp"
#include "lib/ops/node_keys.hpp"

namespace sparsedist {
namespace {

RawNumbers raw_numbers(const Call& call) {
  return {call.frame.batch().dense(), call.frame.graph().schema.row_width()};
}

Value trace_dense(NodeKeys& keys) {
  if (!keys.has("columns")) return dense_columns(keys.tracer());
  const auto& all = keys.tracer().schema().dense;
  std::vector<Value> columns;
  for (const std::string& name : keys.texts("columns")) {
    const auto first = std::ranges::find(all, name, &DenseColumn::name);
    if (first == all.end()) throw InputError("'{}' is not a column of data.dense", name);
    columns.push_back(slice(dense_columns(keys.tracer()), static_cast<int>(first - all.begin()),
                            static_cast<int>(std::ranges::count(all, name, &DenseColumn::name))));
  }
  return concat(columns);
}

void dense_forward(const Call& call) {
  transform_dense(call.stream, call.output(), raw_numbers(call), call.constants());
}

void add_ramps(const DenseColumn& column, int place, int bins, std::vector<Ramp>& all) {
  const auto gaps = static_cast<int>(column.knots.size()) - 1;
  bins = std::min(bins, gaps);
  for (int bin = 0; bin < bins; ++bin) {
    const int low = bin * gaps / bins, high = (bin + 1) * gaps / bins;
    all.push_back({1.0 * place, column.knots[low], column.knots[high],
                   1 - (column.ranks[low] + column.ranks[high]) / 2});
  }
  // Until the data is open there are no knots, and yet the node needs a width.
  if (column.missing > 0 || bins < 1) all.push_back({1.0 * place, NAN, NAN, column.missing});
}

void ramps_forward(const Call& call) {
  make_ramps(call.stream, call.output(), raw_numbers(call), call.constants());
}

}  // namespace

extern const OpDef dense_op{"dense", "columns: [price]", trace_dense, dense_forward};
extern const OpDef ramps_op{
    "ramps", "bins: 2",
    [](NodeKeys& keys) { return ramps(keys.tracer(), keys.number<int>("bins")); }, ramps_forward};

Value dense_columns(Tracer& tracer) {
  const std::vector<DenseColumn>& columns = tracer.schema().dense;
  if (columns.empty()) throw InputError("the data has no dense columns");
  return tracer.add({.op = &dense_op,
                     .width = static_cast<int>(columns.size()),
                     .constants = transform_table(columns)},
                    {});
}

Value ramps(Tracer& tracer, int bins) {
  expect_positive("`bins`", bins);
  std::vector<Ramp> all;
  for (int place = 0; const DenseColumn& column : tracer.schema().dense) {
    if (column.transform == DenseTransform::quantile) add_ramps(column, place, bins, all);
    ++place;
  }
  if (all.empty()) throw InputError("ramps needs a `quantile` column in data.dense");
  return tracer.add({.op = &ramps_op,
                     .settings = {{"bins", bins}},
                     .width = static_cast<int>(all.size()),
                     .constants = ramp_table(all)},
                    {});
}

}  // namespace sparsedist
