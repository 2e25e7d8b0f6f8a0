#include "io/results/history.hpp"
#include "lib/pipeline/model.hpp"

namespace sparsedist {

PlanRows PlanRows::of(const Model& model) {
  PlanRows all;
  for (std::size_t t = 0; t < model.plan().size(); ++t) {
    const TablePlan& placed = model.plan()[t];
    for (const Shard& shard : placed.shards) {
      all.table.push_back(model.graph().tables[t].name);
      all.sharding.emplace_back(name_of(placed.sharding));
      all.rank.push_back(shard.rank);
      all.first_row.push_back(shard.first_row);
      all.rows.push_back(shard.rows);
      all.first_column.push_back(shard.first_column);
      all.columns.push_back(shard.columns);
      all.block_rows.push_back(placed.block_rows);
      all.bytes.push_back(model.bytes_of(model.graph().tables[t], shard));
    }
  }
  return all;
}

ShardingPlan PlanRows::to_plan() const {
  ShardingPlan plan;
  for (std::size_t i = 0; i < table.size(); ++i) {
    if (i == 0 || table[i] != table[i - 1]) {
      const auto kind = from_name<Sharding>(sharding.at(i));
      if (!kind) throw InputError("the saved plan has the unknown sharding '{}'", sharding[i]);
      plan.push_back({*kind, block_rows.at(i)});
    }
    plan.back().shards.push_back({static_cast<int>(rank.at(i)), first_row.at(i), rows.at(i),
                                  static_cast<int>(first_column.at(i)),
                                  static_cast<int>(columns.at(i))});
  }
  return plan;
}

}  // namespace sparsedist
