#include "tests/lib/support/reference.hpp"

#include <algorithm>

namespace sparsedist::testing {

double Reference::rate(const OptimizerSpec& optimizer, std::int64_t step) const {
  const Optimizers& all = experiment_.optimizers;
  if (step < all.warmup_steps) return optimizer.lr * step / all.warmup_steps;
  if (!all.decay || step < all.decay->start) return optimizer.lr;
  const std::int64_t end = all.decay->start + all.decay->steps;
  const double left = 1.0 * (end - std::min(step, end - 1)) / all.decay->steps;
  return std::max(1e-7, optimizer.lr * left * left);
}

void Reference::clip(Gradients& gradients) const {
  double squares = 0;
  for (const auto& [path, gradient] : gradients) {
    for (const auto& [i, g] : gradient) squares += path.starts_with("/dense/") ? g * g : 0;
  }
  const double scale = std::min(1.0, *experiment_.optimizers.clip_norm / std::sqrt(squares));
  for (auto& [path, gradient] : gradients) {
    for (auto& [i, g] : gradient) g *= path.starts_with("/dense/") ? scale : 1;
  }
}

void Reference::update(const std::string& path, const std::map<std::int64_t, double>& gradient,
                       std::int64_t step) {
  const bool is_dense = path.starts_with("/dense/");
  OptimizerSpec optimizer = is_dense ? experiment_.optimizers.dense : experiment_.optimizers.tables;
  for (const TableSpec& table : experiment_.tables) {
    if (table.is_frozen && path.starts_with("/tables/" + table.name + '/')) return;
    if (table.wide_optimizer && path.starts_with("/tables/" + table.name + ".linear/"))
      optimizer = *table.wide_optimizer;
    if (table.optimizer && path.starts_with("/tables/" + table.name + '/'))
      optimizer = *table.optimizer;
  }
  const auto state = [&](const std::string& name) -> std::vector<double>& {
    return state_.at(is_dense ? "/dense_state/" + name + path.substr(6)
                              : path.substr(0, path.rfind('/') + 1) + name);
  };
  std::vector<double>& weights = state_.at(path);
  std::int64_t dim = 0;
  std::map<std::int64_t, double> added;
  if (optimizer.type == OptimizerType::rowwise_adagrad) {
    dim = std::ssize(weights) / std::ssize(state("rowwise_adagrad_sum"));
    for (const auto& [i, g] : gradient) added[i / dim] += g * g / dim;
    for (const auto& [row, square] : added) state("rowwise_adagrad_sum")[row] += square;
  }
  const double lr = rate(optimizer, step);
  const Optimizers& all = experiment_.optimizers;
  const double epsilon = 1e-8 + optimizer.damping / all.batch;
  for (const auto& [i, g] : gradient) {
    double direction = g;
    if (optimizer.type == OptimizerType::rowwise_adagrad) {
      // The new weight minimises the gradient's term, this use's penalty and the step's cost.
      const double sum = state("rowwise_adagrad_sum")[i / dim];
      const double uses_an_epoch = sum / added[i / dim] / std::max(1.0, step / all.steps_per_epoch);
      const double penalty = sum > 0 ? optimizer.l2 / all.batch / uses_an_epoch : 0;
      direction = (g + penalty * weights[i]) / (std::sqrt(sum) + epsilon + lr * penalty);
    } else if (optimizer.type == OptimizerType::adagrad) {
      direction /= std::sqrt(state("adagrad_sum")[i] += g * g) + epsilon;
    } else if (optimizer.type == OptimizerType::adam) {
      const double m = state("adam_m")[i] = 0.9 * state("adam_m")[i] + 0.1 * g;
      const double v = state("adam_v")[i] = 0.999 * state("adam_v")[i] + 0.001 * g * g;
      direction =
          m / (1 - std::pow(0.9, step)) / (std::sqrt(v / (1 - std::pow(0.999, step))) + epsilon);
    }
    weights[i] = (1 - lr * optimizer.weight_decay) * weights[i] - lr * direction;
  }
}

Outcome Reference::train() {
  const bool has_stale_lookup =
      std::ranges::any_of(experiment_.pipeline.schedule, &ScheduleRow::stale);
  Outcome outcome{.before = state_};
  Snapshot previous = state_;
  for (std::int64_t step = 0; step < experiment_.steps; ++step) {
    tape.clear();
    Variables variables;
    IdCounts counts;
    const bool is_stale = has_stale_lookup && step > experiment_.pipeline.stale_after;
    const Real loss = reference_loss(experiment_, step, state_, is_stale ? previous : state_,
                                     variables, &counts, &state_);
    outcome.losses.push_back(loss.value);

    const std::vector<double> slopes = differentiate(loss);
    Gradients gradients;
    for (const auto& [path, values] : state_) {
      if (!path.starts_with("/dense/") || path.ends_with(".mean") || path.ends_with(".variance"))
        continue;
      for (std::int64_t i = 0; i < std::ssize(values); ++i) gradients[path][i] = 0;
    }
    for (const auto& [path, elements] : variables) {
      for (const auto& [i, variable] : elements) gradients[path][i] = slopes[variable.entry];
    }
    if (experiment_.optimizers.clip_norm) clip(gradients);
    previous = state_;
    for (const auto& [path, gradient] : gradients) update(path, gradient, step + 1);
    bool is_next_exact = false;
    for (const TableSpec& table : experiment_.tables) {
      if (table.prune)
        is_next_exact |= prune_after(experiment_, table, step + 1, counts[table.name], state_);
    }
    if (is_next_exact) previous = state_;
  }
  outcome.after = state_;
  return outcome;
}

}  // namespace sparsedist::testing
