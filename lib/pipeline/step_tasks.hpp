#pragma once

#include <deque>
#include <vector>

#include "lib/exchange/table_update.hpp"
#include "lib/executor/schedule.hpp"
#include "lib/executor/task.hpp"
#include "lib/executor/timeline.hpp"
#include "lib/pipeline/context.hpp"
#include "lib/pipeline/model.hpp"

namespace sparsedist {

/// Expands each row of a schedule into the tasks that it means for one model, and owns the memory
/// that they work on. The order of the rows is the caller's business.
class StepTasks {
 public:
  /// `schedule` has all its rows, and `contexts` batches may be in flight. Names the timeline's
  /// lanes and counts its bytes.
  StepTasks(Model& model, BatchSource& source, const Schedule& schedule, int contexts,
            Timeline& timeline);

  std::vector<Task>& of(Phase row) { return tasks_[row]; }
  Context& context(std::int64_t step) { return contexts_[step % contexts_.size()]; }
  int resource_copies() const { return resource_copies_; }
  bool is_training() const { return workspace_.is_training; }

 private:
  using Resources = std::vector<Resource>;
  using Work = std::function<void(Context&, Stream)>;
  using Pass = void (Frame::*)(Stream, int node);

  struct Group {
    RoutePlan routes;
    Resource messages;  ///< its splits, its ids, and where each lies
    Resource vectors;
    std::vector<VectorParcels> vector_copies;
  };

  Resource new_resource(int copies);
  Task& add_work(Phase phase, Resources reads, Resources writes, Work work);
  Task& add_exchange(Phase phase, Resource written, std::function<Request(Context&, Stream)> start);
  void add_work(Phase phase, const Group& group, void (LookupExchange::*work)(Stream),
                Resources reads, Resources writes);
  Task& add_all_to_all(Phase phase, const Group& group, Transfer (LookupExchange::*transfer)(),
                       Resource written);
  Task& add_all_to_all(Phase phase, Channel channel, Resource written,
                       std::function<Transfer(Context&)> transfer);
  void add_all_reduce(Phase phase, Resource resource, std::span<float> values);
  /// For values whose size changes from step to step.
  void add_all_reduce(Phase phase, Resource resource, std::function<std::span<float>()> values);

  void enter_lane(const std::string& name);
  void expand(Phase row);
  Resources of_groups(Resource Group::*resource) const;
  bool has_learned_weights(const Group& group) const;

  // In sparse_tasks.cpp.
  void add_routing(Group& group);
  void add_splits_dist(Group& group);
  void add_data_dist(Group& group);
  void add_lookup(Group& group);
  void add_output_dist(Group& group);
  void add_arrival(Group& group);
  void add_departure(Group& group);
  void add_grad_dist(Group& group);
  void add_sort();
  void add_admission();
  void add_table_update();
  void add_learning();

  // In cache_tasks.cpp.
  enum class Wanted { ahead, found_now, found_before };
  void add_hold(std::vector<const Group*> groups, Wanted wanted);
  void add_replica_hold();
  void add_disk_trip();
  void add_prefetch(const Schedule& schedule);

  // In dense_tasks.cpp.
  void add_load();
  void add_copy();
  void add_early_nodes();
  void add_pass(std::vector<int>& nodes, const Resources& writes, Pass pass);
  void add_offer(int node, void (*offer)(const Call&), std::span<float> shared);
  void add_forward();
  void add_outputs();
  void add_negatives();
  void add_losses();
  void add_return_of_negatives();
  void add_backward();
  void add_dense_update();

  UpdateRule rule_for(const OptimizerSpec& optimizer, const Context& context) const;

  Model& model_;
  BatchSource& source_;
  Timeline& timeline_;
  Workspace workspace_;
  std::shared_ptr<TrainedRows> trained_rows_;
  std::deque<Group> groups_;
  std::deque<Context> contexts_;
  TableUpdate table_update_;
  std::vector<FoundKeys> found_keys_;  ///< scratch
  bool is_holding_ = false;            ///< false while the tasks of a needless hold go by
  DeviceBuffer<float> outputs_;

  int resource_copies_ = 0;
  Resource batch_;  ///< with the early values
  Resource activations_ = new_resource(1);
  Resource dense_weights_ = new_resource(1);
  Resource dense_gradients_ = new_resource(1);
  Resource tables_ = new_resource(1);
  Resource sorted_uses_ = new_resource(1);
  Resource replica_gradients_ = new_resource(1);

  PerPhase<std::vector<Task>> tasks_;
  // The row being expanded:
  Phase row_{};
  int lane_ = 0;
};

}  // namespace sparsedist
