#include "io/job/plan_file.hpp"

#include <algorithm>
#include <numeric>

#include "io/files/formats.hpp"
#include "io/files/text_file.hpp"
#include "io/files/whole_file.hpp"
#include "io/job/section.hpp"
#include "lib/planner/cuts.hpp"
#include "lib/planner/layout.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

std::vector<int> every_rank(int ranks) {
  std::vector<int> all(ranks);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

void put(Yaml& map, std::string key, Yaml value) {
  map.items.emplace_back(std::move(value)).key = std::move(key);
}

Yaml entry_of(const TableSpec& table, const TablePlan& plan, const std::vector<int>& all_ranks) {
  Yaml entry{.kind = Yaml::Kind::map};
  put(entry, "rows", encode(table.rows));
  put(entry, "dim", encode(table.dim));
  put(entry, "sharding", encode(plan.sharding));
  std::vector<int> owners(plan.shards.size());
  std::ranges::transform(plan.shards, owners.begin(), &Shard::rank);
  if (owners != all_ranks) put(entry, "ranks", encode(owners));
  return entry;
}

Yaml load_plan_tree(const std::filesystem::path& path) {
  Yaml tree = load_yaml(path, "plan");
  if (const Yaml* format = tree.find("format"); !format || format->text != plan_format.name) {
    throw InputError("{}: this is no plan, since it lacks 'format: {}'; plan --out writes one",
                     path.string(), plan_format.name);
  }
  return tree;
}

/// What is wrong with these owners, if anything.
std::string fault_of(std::vector<int> owners, Sharding sharding, const Cluster& cluster) {
  if (owners.empty()) return "is empty";
  std::ranges::sort(owners);
  if (sharding == Sharding::table_wise && owners.size() > 1) return "must name one rank";
  if (sharding == Sharding::data_parallel && owners != every_rank(cluster.ranks())) {
    return "must name every rank, or be left out";
  }
  if (sharding != Sharding::table_row_wise) return "";
  const auto holds_all = [&](const auto& node) { return std::ranges::includes(node, owners); };
  return std::ranges::any_of(cluster.nodes, holds_all)
             ? ""
             : "must name different ranks of one node; plan again with the real --ranks-per-node";
}

TablePlan read_table(Section& entry, const TableSpec& table, const Workload& work,
                     const Cluster& cluster) {
  TableSpec planned;
  std::vector<int> owners = every_rank(cluster.ranks());
  entry.required("rows", planned.rows);
  entry.required("dim", planned.dim);
  entry.required("sharding", planned.sharding);
  entry.optional("ranks", owners, {0, cluster.ranks() - 1.0});
  entry.require("rows", planned.rows == table.rows, fmt::format("is {} in the job", table.rows));
  entry.require("dim", planned.dim == table.dim, fmt::format("is {} in the job", table.dim));
  entry.require("sharding", planned.sharding != Sharding::automatic, "cannot be auto in a plan");
  entry.require("sharding",
                table.sharding == Sharding::automatic || table.sharding == planned.sharding,
                fmt::format("is {} in the job", name_of(table.sharding)));
  const std::string obstacle = obstacle_to(planned.sharding, table, work);
  entry.require("sharding", obstacle.empty(), obstacle);
  const std::string fault = fault_of(owners, planned.sharding, cluster);
  entry.require("ranks", fault.empty(), fault);
  return fault.empty() ? lay_out(table, planned.sharding, owners) : TablePlan{};
}

}  // namespace

void write_plan(const std::filesystem::path& path, const Workload& work, const ShardingPlan& plan,
                int ranks) {
  const std::vector<int> all_ranks = every_rank(ranks);
  std::string text = fmt::format("format: {}\nformat_version: {}\nworld_size: {}\ntables:\n",
                                 plan_format.name, plan_format.version, ranks);
  for (std::size_t t = 0; t < plan.size(); ++t) {
    const TableSpec& table = work.tables[t].spec;
    text += fmt::format("  {}: {}\n", to_yaml(encode(table.name), true),
                        to_yaml(entry_of(table, plan[t], all_ranks), true));
  }
  parse_yaml(text, path.string());  // refuses a plan too large to be read back

  WholeFile whole(path);
  TextFile file(whole.draft());
  file.write(text);
  file.flush();
  whole.commit();
}

ShardingPlan read_plan(const std::filesystem::path& path, const Workload& work,
                       const Cluster& cluster) {
  ShardingPlan plan;
  JobReading reading;
  Section::read(reading, load_plan_tree(path), "", "", [&](Section& root) {
    std::string format;
    int version = plan_format.version;
    int ranks = 0;
    root.required("format", format);
    root.required("format_version", version);
    plan_format.expect_version(root.place("format_version"), version);
    root.required("world_size", ranks);
    if (root.has("world_size") && ranks != cluster.ranks()) {
      throw InputError(
          "{}: world_size is {}, but the job has {}; plan again, or drop the job's plan key",
          root.place("world_size"), ranks, cluster.ranks());
    }
    root.section("tables", [&](Section& tables) {
      for (const TableDemand& table : work.tables) {
        tables.require(table.spec.name, tables.has(table.spec.name), "is missing");
        tables.section(table.spec.name, [&](Section& entry) {
          plan.push_back(read_table(entry, table.spec, work, cluster));
        });
      }
    });
  });
  if (!reading.refusal.empty()) throw InputError("{}", reading.refusal);
  return plan;
}

bool is_plan_file(const std::filesystem::path& path) {
  try {
    load_plan_tree(path);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace sparsedist
