// Where a batch's dense columns enter the graph.

#include "lib/kernels/numbers.hpp"

#include <algorithm>
#include <cmath>

#include "lib/dense/call.hpp"
#include "lib/ops/node_keys.hpp"

namespace sparsedist {
namespace {

RawNumbers raw_numbers(const Call& call) {
  return {call.batch().dense(), call.frame.graph().schema.row_width()};
}

Side side_key(NodeKeys& keys) { return keys.choice<Side>("side").value_or(Side::query); }

int space_of_side(Tracer& tracer, Side side) {
  return side == Side::item ? tracer.item_space() : sample_space;
}

Value both_sides_columns(Tracer& tracer, Side rows) {
  const std::vector<DenseColumn>& columns = tracer.schema().dense;
  return tracer.add({.op = &op_named("dense"),
                     .width = static_cast<int>(columns.size()),
                     .space = space_of_side(tracer, rows),
                     .constants = transform_table(columns)},
                    {});
}

Value trace_dense(NodeKeys& keys) {
  if (!keys.has("columns")) return dense_columns(keys.tracer(), side_key(keys));
  const auto& all = keys.tracer().schema().dense;
  std::vector<Value> columns;
  for (const std::string& name : keys.texts("columns")) {
    const auto first = std::ranges::find(all, name, &DenseColumn::name);
    if (first == all.end()) throw InputError("'{}' is not a column of data.dense", name);
    columns.push_back(slice(both_sides_columns(keys.tracer(), side_of(*first)),
                            static_cast<int>(first - all.begin()),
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
extern const OpDef ramps_op{"ramps", "bins: 2",
                            [](NodeKeys& keys) {
                              const int bins = keys.number<int>("bins");
                              return ramps(keys.tracer(), bins, side_key(keys));
                            },
                            ramps_forward};

Value dense_columns(Tracer& tracer, Side side) {
  const std::vector<DenseColumn>& columns = tracer.schema().dense;
  if (columns.empty()) throw InputError("the data has no dense columns");
  const auto is_wanted = [&](const DenseColumn& column) { return side_of(column) == side; };
  std::vector<Value> runs;
  for (auto first = columns.begin();
       (first = std::find_if(first, columns.end(), is_wanted)) != columns.end();) {
    const auto end = std::find_if_not(first, columns.end(), is_wanted);
    runs.push_back(slice(both_sides_columns(tracer, side),
                         static_cast<int>(first - columns.begin()), static_cast<int>(end - first)));
    first = end;
  }
  if (runs.empty()) throw InputError("no dense column describes the {}", name_of(side));
  return concat(runs);
}

Value ramps(Tracer& tracer, int bins, Side side) {
  expect_positive("`bins`", bins);
  std::vector<Ramp> all;
  for (int place = 0; const DenseColumn& column : tracer.schema().dense) {
    if (column.transform == DenseTransform::quantile && side_of(column) == side)
      add_ramps(column, place, bins, all);
    ++place;
  }
  if (all.empty()) throw InputError("ramps needs a `quantile` column in data.dense");
  return tracer.add({.op = &ramps_op,
                     .settings = {{"bins", bins}},
                     .width = static_cast<int>(all.size()),
                     .space = space_of_side(tracer, side),
                     .constants = ramp_table(all)},
                    {});
}

}  // namespace sparsedist
