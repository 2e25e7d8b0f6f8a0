#include "io/results/history.hpp"

namespace sparsedist {

void EventRows::add(const EventRow& row) {
  time.push_back(row.time);
  step.push_back(row.step);
  rank.push_back(row.rank);
  name.push_back(row.name);
  table.push_back(row.table);
  fields.push_back(row.fields);
}

}  // namespace sparsedist
