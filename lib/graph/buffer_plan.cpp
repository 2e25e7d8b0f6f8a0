#include "lib/graph/buffer_plan.hpp"

#include <algorithm>
#include <climits>
#include <ranges>
#include <span>
#include <utility>

namespace sparsedist {
namespace {

/// A matrix that needs its memory from one moment of the step to another, inclusive.
struct Lease {
  int from = INT_MAX;
  int until = -1;
  std::int64_t bytes = 0;
  std::int64_t offset = 0;

  void cover(int moment) {
    from = std::min(from, moment);
    until = std::max(until, moment);
  }
};

/// Gives each lease the lowest offset that is free for all its life. Returns the arena's size.
std::int64_t pack(std::vector<Lease*> leases) {
  std::erase_if(leases, [](const Lease* lease) { return lease->until < 0; });
  std::ranges::stable_sort(leases, {}, &Lease::from);
  std::vector<Lease*> living;  // by offset
  std::int64_t size = 0;
  for (Lease* lease : leases) {
    std::erase_if(living, [&](const Lease* other) { return other->until < lease->from; });
    auto next = living.begin();
    for (; next != living.end() && lease->offset + lease->bytes > (*next)->offset; ++next) {
      lease->offset = (*next)->offset + (*next)->bytes;
    }
    living.insert(next, lease);
    size = std::max(size, lease->offset + lease->bytes);
  }
  return size;
}

class BufferPlanner {
 public:
  BufferPlanner(const Graph& graph, const Stages& stages, Precision precision)
      : graph_(graph),
        nodes_(graph.nodes),
        stages_(stages),
        precision_(precision),
        homes_(nodes_.size()),
        values_(nodes_.size()),
        gradients_(nodes_.size()),
        written_(nodes_.size()) {
    plan_.nodes.resize(nodes_.size());
    plan_.spaces.resize(graph.spaces.size());
  }

  BufferPlan plan(bool is_training) && {
    find_homes();
    walk_forward();
    if (is_training) {
      find_gradients();
      walk_backward();
    }
    assign_offsets();
    return std::move(plan_);
  }

 private:
  /// The outermost concatenation that holds a node, or the node itself.
  struct Home {
    int owner = -1;
    int first_column = 0;
    int joined_by = -1;
  };

  int last() const { return static_cast<int>(nodes_.size()) - 1; }
  bool is_in_arena(int index) const {
    return nodes_[index].kind == ValueKind::dense && !nodes_[index].is_early();
  }

  /// The last concatenation gets a shared input, since it is the first to write its gradient.
  void find_homes() {
    for (int index = last(); index >= 0; --index) {
      const Node& node = nodes_[index];
      if (!is_in_arena(index) || !node.op->traits.joins_inputs) continue;
      int column = 0;
      for (const int input : node.inputs) {
        if (homes_[input].joined_by < 0 && column % aligned_columns == 0) {
          homes_[input] = {-1, column, index};
        }
        column += nodes_[input].width;
      }
    }
    for (int index = last(); index >= 0; --index) {
      Home& home = homes_[index];
      home.owner = home.joined_by < 0 ? index : homes_[home.joined_by].owner;
      if (home.joined_by >= 0) home.first_column += homes_[home.joined_by].first_column;
    }
  }

  void use_values(int index, int moment) {
    if (is_in_arena(index)) values_[homes_[index].owner].cover(moment);
    for (const int input : nodes_[index].inputs) {
      if (is_in_arena(input)) values_[homes_[input].owner].cover(moment);
    }
  }

  void walk_forward() {
    for (const Stage& stage : stages_.forward) {
      for (const int index : nodes_of(stage)) use_values(index, moment_);
      ++moment_;
    }
    for (const Named& output : graph_.outputs) values_[homes_[output.index].owner].cover(moment_);
  }

  /// A node has a gradient if it is between a parameter and a loss, with no ids on the way.
  void find_gradients() {
    std::vector<bool> is_learned(nodes_.size());
    // A loss of one input gives it a gradient even if all before it is frozen.
    for (const Named& loss : graph_.losses) {
      const std::vector<int>& inputs = nodes_[loss.index].inputs;
      if (inputs.size() == 1) is_learned[inputs[0]] = true;
    }
    for (int index = 0; index <= last(); ++index) {
      const Node& node = nodes_[index];
      const bool reads_trained_rows = node.is_lookup() && !graph_.tables[node.table()].is_frozen;
      is_learned[index] =
          node.kind == ValueKind::dense &&
          (reads_trained_rows || is_learned[index] || !node.parameters.empty() ||
           std::ranges::any_of(node.inputs, [&](int input) { return is_learned[input]; }));
    }
    for (const Named& loss : graph_.losses) plan_.nodes[loss.index].has_gradient = true;
    for (int index = last(); index >= 0; --index) {
      if (!plan_.nodes[index].has_gradient) continue;
      for (const int input : nodes_[index].inputs)
        plan_.nodes[input].has_gradient |= is_learned[input];
    }
  }

  void walk_backward() {
    for (const Named& loss : graph_.losses) step_back(loss.index);
    for (const Stage& stage : std::views::reverse(stages_.forward)) {
      ++moment_;
      for (const int index : nodes_of(stage)) step_back(index);
    }
  }

  void step_back(int index) {
    if (!plan_.nodes[index].has_gradient) return;
    use_values(index, moment_);
    if (is_in_arena(index)) gradients_[homes_[index].owner].cover(moment_);
    int column = homes_[index].first_column;
    for (const int input : nodes_[index].inputs) {
      const bool is_in_place =
          homes_[input].joined_by == index && homes_[input].first_column == column;
      const bool is_wanted = plan_.nodes[input].has_gradient && !is_in_place;
      plan_.nodes[index].input_writes.push_back(is_wanted ? write_gradient(index, input)
                                                          : GradientWrite::none);
      column += nodes_[input].width;
    }
  }

  /// Tracks columns and not nodes, since a node and the concatenation that holds it share them.
  GradientWrite write_gradient(int writer, int input) {
    const Home& home = homes_[input];
    gradients_[home.owner].cover(moment_);
    std::vector<bool>& written = written_[home.owner];
    written.resize(nodes_[home.owner].width);
    const auto begin = written.begin() + home.first_column;
    const auto end = begin + nodes_[input].width;

    // A lookup only ever adds to its weights' gradient.
    const bool adds = nodes_[writer].is_lookup() || std::find(begin, end, true) != end;
    for (auto gap = std::find(begin, end, false); adds && gap != end;
         gap = std::find(gap, end, false)) {
      const auto gap_end = std::find(gap, end, true);
      plan_.nodes[writer].clears.push_back(
          {home.owner, static_cast<int>(gap - written.begin()), static_cast<int>(gap_end - gap)});
      gap = gap_end;
    }
    std::fill(begin, end, true);
    return adds ? GradientWrite::accumulate : GradientWrite::overwrite;
  }

  Precision value_precision(int index) const {
    const Node& node = nodes_[index];
    const auto of_tasks = std::span(graph_.outputs).first(graph_.schema.tasks.size());
    const bool is_wide =
        node.op->traits.can_widen && std::ranges::count(of_tasks, index, &Named::index) > 0;
    return node.is_early() || is_wide ? Precision::fp32 : precision_;
  }

  void assign_offsets() {
    std::vector<std::vector<Lease*>> leases(graph_.spaces.size());
    for (int index = 0; index <= last(); ++index) {
      const int stride = aligned_stride(nodes_[index].width);
      values_[index].bytes = stride * element_bytes(value_precision(index));
      gradients_[index].bytes = stride * element_bytes(precision_);
      const int space = nodes_[index].space;
      leases[space].insert(leases[space].end(), {&values_[index], &gradients_[index]});
      if (std::int64_t& early = plan_.spaces[space].early; nodes_[index].is_early())
        values_[index].offset = std::exchange(early, early + values_[index].bytes);
    }
    for (std::size_t space = 0; space < leases.size(); ++space)
      plan_.spaces[space].arena = pack(leases[space]);

    for (int index = 0; index <= last(); ++index) {
      const Home& home = homes_[index];
      const int stride = aligned_stride(nodes_[home.owner].width);
      const int width = nodes_[index].width, space = nodes_[index].space;
      NodeBuffers& buffers = plan_.nodes[index];
      buffers.value = {space, values_[home.owner].offset, stride, home.first_column, width};
      buffers.value.precision = value_precision(index);
      buffers.gradient = buffers.value;
      buffers.gradient.offset = gradients_[home.owner].offset;
      buffers.gradient.precision = precision_;
    }
  }

  const Graph& graph_;
  const std::vector<Node>& nodes_;
  const Stages& stages_;
  Precision precision_;
  BufferPlan plan_;
  std::vector<Home> homes_;
  // By owner:
  std::vector<Lease> values_, gradients_;
  std::vector<std::vector<bool>> written_;
  int moment_ = 0;
};

}  // namespace

BufferPlan plan_buffers(const Graph& graph, const Stages& stages, Precision precision,
                        bool is_training) {
  return BufferPlanner(graph, stages, precision).plan(is_training);
}

}  // namespace sparsedist
