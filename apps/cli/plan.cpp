#include <algorithm>

#include "apps/cli/commands.hpp"
#include "apps/run/console.hpp"
#include "apps/run/job_plan.hpp"
#include "apps/run/outputs.hpp"
#include "io/data/scratch_folder.hpp"
#include "io/job/plan_file.hpp"
#include "lib/models/models.hpp"
#include "lib/planner/forecast.hpp"
#include "lib/tables/shard_sizes.hpp"
#include "mpi/run_on_ranks.hpp"

namespace sparsedist {
namespace {

/// With the data's own bag sizes if it can be read here. Synthetic data has those that it declares.
Graph trace_for_planning(World& world, const Job& job, const PlanOptions& options) {
  Graph declared = trace_model(job.model, declared_schema(job.data), job.tables);
  if (!options.no_data && job.data.format != DataFormat::synthetic) {
    std::string cache =
        job.data.cache.empty() ? cache_of_run(default_run_folder(options.job), "") : job.data.cache;
    broadcast(world, cache);
    std::optional<ScratchFolder> scratch;
    if (cache.empty()) cache = scratch.emplace(world, "sparsedist-plan").path();
    std::optional<Data> data;
    try {
      data = open_data(world, job.data, {.default_cache = cache});
    } catch (const InputError& error) {
      warn(world, fmt::format("{}; so the plan takes each bag to hold one id", error.what()));
    }
    if (data) return trace_job(job, *data);
  }
  return declared;
}

std::string placement_of(const TablePlan& table) {
  const Shard& first = table.shards.front();
  if (table.shards.size() == 1) return fmt::format("rank {}", first.rank);
  if (table.sharding == Sharding::data_parallel) return "every rank";
  std::vector<int> owners(table.shards.size());
  std::ranges::transform(table.shards, owners.begin(), &Shard::rank);
  const bool by_columns = table.sharding == Sharding::column_wise;
  return fmt::format(
      "{} shards of up to {} {}, on ranks {}", owners.size(),
      by_columns ? first.columns : std::ranges::max(table.shards, {}, &Shard::rows).rows,
      by_columns ? "columns" : "rows", format_cores(owners));
}

std::string store_of(const TableSpec& table, const TablePlan& plan) {
  if (!table.is_cached()) return "";
  return fmt::format("; on the {}, with {} rows a shard in a cache", name_of(table.store),
                     rows_on_device(table, plan.shards.front()));
}

void print_tables(const World& world, const Graph& graph, const ShardingPlan& plan) {
  constexpr const char* row = "{:<20} {:>12} {:>5} {:>7}  {:<14} {}";
  say(world, fmt::format(row, "table", "rows", "dim", "ids/bag", "sharding", "placement"));
  for (std::size_t t = 0; t < plan.size(); ++t) {
    const TableSpec& table = graph.tables[t];
    say(world, fmt::format(row, table.name, table.rows, table.dim,
                           fmt::format("{:.2f}", table.ids_per_sample), name_of(plan[t].sharding),
                           placement_of(plan[t]) + store_of(table, plan[t])));
  }
}

std::string in_milliseconds(double seconds) { return fmt::format("{:.3f}", seconds * 1e3); }

void print_ranks(const World& world, const std::vector<RankForecast>& ranks) {
  constexpr const char* row = "{:>5} {:>5} {:>7} {:>11} {:>11} {:>9} {:>9} {:>12} {:>12}";
  say(world, fmt::format(row, "rank", "node", "shards", "tables", "memory", "tables ms", "step ms",
                         "bytes sent", "off the node"));
  for (int r = 0; r < std::ssize(ranks); ++r) {
    const RankForecast& rank = ranks[r];
    say(world, fmt::format(row, r, rank.node, rank.shards, format_bytes(rank.table_bytes),
                           format_bytes(rank.memory_bytes),
                           in_milliseconds(rank.table_seconds + rank.exchange_seconds),
                           in_milliseconds(rank.step_seconds()), std::llround(rank.sent_bytes),
                           std::llround(rank.network_bytes)));
  }
}

void print_slowest(const World& world, const std::vector<RankForecast>& ranks) {
  const auto slowest = std::ranges::max_element(ranks, {}, &RankForecast::seconds);
  double mean = 0;
  for (const RankForecast& rank : ranks) mean += rank.seconds() / ranks.size();
  say(world,
      fmt::format("\nslowest: rank {}, {:.1f}% above the mean; in ms, dense {}, tables {} (the "
                  "hottest row {}), "
                  "all-to-all {} (up to {} messages), all-reduce {}; beside them, the loader {}",
                  slowest - ranks.begin(), std::max(0.0, 100 * (slowest->seconds() / mean - 1)),
                  in_milliseconds(slowest->dense_seconds), in_milliseconds(slowest->table_seconds),
                  in_milliseconds(slowest->hot_seconds), in_milliseconds(slowest->exchange_seconds),
                  slowest->messages, in_milliseconds(slowest->reduction_seconds),
                  in_milliseconds(slowest->load_seconds)));
}

Cluster imagined_cluster(const PlanOptions& options, DeviceKind device) {
  Cluster cluster = Cluster::uniform(options.ranks, options.ranks_per_node);
  cluster.hardware = Hardware::typical(device);
  if (options.memory > 0) cluster.memory = options.memory;
  return cluster;
}

/// The planner keeps to the limit by itself, but a plan from a file may not.
void check_memory(const Job& job, const std::vector<RankForecast>& ranks, double memory) {
  const auto fullest = std::ranges::max_element(ranks, {}, &RankForecast::memory_bytes);
  if (fullest->memory_bytes <= memory) return;
  throw InputError("{}: rank {} needs {}, which is {} more than its {}", job.plan.string(),
                   fullest - ranks.begin(), format_bytes(fullest->memory_bytes),
                   format_bytes(fullest->memory_bytes - memory), format_bytes(memory));
}

}  // namespace

Status plan_command(World& world, const PlanOptions& options) {
  Job job = load_job(options.job, options.settings);
  warn(world, job.warnings);
  const bool saves = !options.out.empty();
  if (saves) {
    job.plan.clear();  // which may well be the file that is about to be written
    run_on_ranks(world, [&] {
      prepare_output(options.out, OutputKind::plan, options.overwrite, {&options.job, 1});
    });
  }

  Graph graph = trace_for_planning(world, job, options);
  const DeviceKind device = from_name<DeviceKind>(options.device).value_or(built_for());
  const Cluster cluster = imagined_cluster(options, device);
  const Workload work = workload_of(job, graph, job.optimizers, cluster);
  const ShardingPlan plan = plan_for(job, work, cluster);
  const std::vector<RankForecast> ranks = forecast(work, cluster, plan);
  if (!job.plan.empty()) check_memory(job, ranks, cluster.memory);

  say(world, describe(graph));
  say(world, chart(job.pipeline.schedule));
  print_tables(world, graph, plan);
  say(world, fmt::format("\npredicted for one step on a typical {}, with nothing overlapped:",
                         name_of(device)));
  print_ranks(world, ranks);
  print_slowest(world, ranks);
  if (saves && world.is_root()) {
    write_plan(options.out, work, plan, options.ranks);
    say(world, "plan: " + options.out);
  }
  return Status::done;
}

}  // namespace sparsedist
