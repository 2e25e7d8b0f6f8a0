// The built-in models, written out for one sample.

#include "tests/lib/support/reference_layers.hpp"

namespace sparsedist::testing {
namespace {

Vector plus(Vector a, const Vector& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = a[i] + b[i];
  return a;
}

struct BuiltInPass : SamplePass {
  const ModelSpec& model = experiment.model;
  const std::vector<TaskSpec>& tasks = experiment.schema.tasks;

  int all_outputs() const {
    int width = 0;
    for (const TaskSpec& task : tasks) width += task.width();
    return width;
  }

  Vector hidden(const std::string& name, Vector x, std::span<const int> widths,
                bool drops_last = true) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      const std::string layer = name + '.' + std::to_string(i);
      x = model.batch_norm ? batch_norm(layer + ".norm", times(layer + ".weight", x, widths[i]))
                           : linear(layer, x, widths[i]);
      x = activated(x, "relu");
      if (drops_last || i + 1 < widths.size()) x = dropout(layer + ".dropout", x, model.dropout);
    }
    return x;
  }

  std::span<const int> hidden_top() const { return {model.top.begin(), model.top.end() - 1}; }

  Vector top(const Vector& input) {
    const Vector x = hidden("top", input, hidden_top());
    std::vector<Vector> outputs;
    for (const TaskSpec& task : tasks) {
      const std::string last = "top." + std::to_string(model.top.size() - 1);
      outputs.push_back(linear(task.column < 0 ? last : "tasks." + task.name, x, task.width()));
    }
    return joined(outputs);
  }

  Vector numbers() const { return model.bins > 0 ? joined({ramps(), dense()}) : dense(); }

  std::vector<Vector> pooled(bool is_first_order = false) {
    std::vector<Vector> x;
    for (const Feature& feature : experiment.schema.features) {
      TableSpec spec = table(feature.table);
      if (is_first_order) spec.name += ".linear", spec.dim = all_outputs();
      x.push_back(pool(spec, sample().bags[x.size()]));
    }
    return x;
  }

  Vector first_order_and_pairs(const std::string& name, const std::vector<Vector>& x) {
    Vector sum = all_outputs() == 1 ? Vector{total(dots(x))}
                                    : times(name + ".weight", dots(x), all_outputs());
    for (const Vector& term : pooled(true)) sum = plus(sum, term);
    return sum;
  }

  Vector gated(const std::string& name, const Vector& x, const std::vector<Vector>& experts) {
    Vector gates = linear(name, x, experts.size()), y(experts[0].size());
    for (Real& gate : gates) gate = exponential(gate);
    for (std::size_t e = 0; e < experts.size(); ++e) {
      for (std::size_t i = 0; i < y.size(); ++i)
        y[i] = y[i] + experts[e][i] * gates[e] * power(total(gates), -1);
    }
    return y;
  }

  std::vector<Vector> experts(const std::string& name, const Vector& x, int count) {
    std::vector<Vector> all(count);
    for (int e = 0; e < count; ++e)
      all[e] = hidden(name + '.' + std::to_string(e), x, model.experts.layers);
    return all;
  }

  Vector with_experts(Vector x) {
    std::vector<Vector> own(tasks.size(), x);
    if (model.type == ModelType::mmoe) {
      const auto all = experts("experts", x, model.experts.shared);
      for (std::size_t t = 0; t < tasks.size(); ++t)
        own[t] = gated("gates." + tasks[t].name, x, all);
    }
    for (int level = 0; model.type == ModelType::ple && level < model.experts.levels; ++level) {
      const std::string at = "levels." + std::to_string(level);
      const auto shared = experts(at + ".shared", x, model.experts.shared);
      auto all = shared;
      for (std::size_t t = 0; t < tasks.size(); ++t) {
        auto offered = experts(at + ".experts." + tasks[t].name, own[t], model.experts.own);
        all.insert(all.end(), offered.begin(), offered.end());
        offered.insert(offered.end(), shared.begin(), shared.end());
        own[t] = gated(at + ".gates." + tasks[t].name, own[t], offered);
      }
      if (level + 1 < model.experts.levels) x = gated(at + ".gate", x, all);
    }
    for (std::size_t t = 0; t < tasks.size(); ++t) {
      const std::string name = "tasks." + tasks[t].name;
      own[t] = linear(name, hidden(name + ".tower", own[t], hidden_top()), tasks[t].width());
    }
    return joined(own);
  }

  Vector deep(const std::vector<Vector>& vectors) {
    const Vector x0 = hidden("bottom", numbers(), model.bottom, false);
    std::vector<Vector> x = vectors;
    if (!x0.empty()) x.insert(x.begin(), x0);
    if (model.type == ModelType::dlrm) return top(joined({x0, dots(x)}));
    if (model.type == ModelType::dcnv2) {
      Vector z = joined(x);
      for (int l = 0; l < model.cross.layers; ++l)
        z = cross("cross." + std::to_string(l), joined(x), z, model.cross.rank);
      return top(z);
    }
    if (model.type == ModelType::deepfm) {
      return plus(plus(linear("linear", numbers(), all_outputs()), top(joined(x))),
                  first_order_and_pairs("pairs", x));
    }
    const Vector input = joined({joined(vectors), x0, dots(vectors)});
    return model.type == ModelType::pnn || model.type == ModelType::din ? top(input)
                                                                        : with_experts(input);
  }

  Vector wide(const std::vector<Vector>& vectors) {
    std::vector<Vector> own;
    for (const TaskSpec& task : tasks) {
      const std::string name = "wide.tasks." + task.name;
      own.push_back(numbers().empty() ? times(name + ".weight", {1}, task.width())
                                      : linear(name, numbers(), task.width()));
    }
    return plus(joined(own), first_order_and_pairs("wide.pairs", vectors));
  }
};

Real sample_loss(const TaskSpec& task, const Vector& output, double target) {
  const Real& x = output[0];
  if (task.type == TaskType::multiclass) {
    Real sum;
    for (const Real& logit : output) sum = sum + exponential(logit);
    return logarithm(sum) - output[static_cast<int>(target)];
  }
  if (task.type != TaskType::regression)
    return (target - 1) * logarithm(sigmoid(0 - x)) - target * logarithm(sigmoid(x));
  if (task.loss == RegressionLoss::poisson) {
    const Real mean = task.mean * exponential(x);
    const Real surprise = target > 0 ? target * (std::log(target) - logarithm(mean)) : Real();
    return (surprise + mean - target) * (1 / task.mean);
  }
  const Real miss = (task.mean + task.deviation * x - target) * (1 / task.deviation);
  if (task.loss == RegressionLoss::mse || std::abs(miss.value) <= 1) return 0.5 * miss * miss;
  return relu(miss) + relu(0 - miss) - 0.5;
}

/// All tasks' outputs side by side, of each member.
std::vector<Vector> members_of(const SamplePass& sample) {
  if (sample.experiment.model.type == ModelType::custom) return {custom_model(sample)};
  BuiltInPass pass{sample};
  std::vector<Vector> vectors = pass.pooled();
  if (pass.model.type == ModelType::din) attend_to_history(pass, vectors);
  std::vector<Vector> members{pass.deep(vectors)};
  if (pass.model.wide) members.push_back(pass.wide(vectors));
  for (int copy = 1; copy < pass.model.copies; ++copy) {
    pass.prefix = "copies." + std::to_string(copy) + '.';
    members.push_back(pass.deep(vectors));
  }
  return members;
}

void settle(BatchMoments& moments, Snapshot* statistics) {
  const std::string name = std::exchange(moments.sought, "");
  const std::vector<Vector> inputs = std::exchange(moments.inputs, {});
  const auto count = static_cast<double>(inputs.size());
  for (std::size_t i = 0; i < inputs[0].size(); ++i) {
    Real& mean = moments.known[name].mean.emplace_back();
    Real& variance = moments.known[name].variance.emplace_back();
    for (const Vector& x : inputs) mean = mean + x[i] * (1 / count);
    for (const Vector& x : inputs)
      variance = variance + (x[i] - mean) * (x[i] - mean) * (1 / count);
    if (!statistics || count < 2) continue;
    const auto move = [&](const char* array, double value) {
      double& running = statistics->at("/dense/" + name + array)[i];
      running = 0.9 * running + 0.1 * value;
    };
    move(".mean", mean.value);
    move(".variance", variance.value * count / (count - 1));
  }
}

}  // namespace

Real reference_loss(const Experiment& experiment, std::int64_t step, const Snapshot& current,
                    const Snapshot& early_tables, Variables& variables, IdCounts* counts,
                    Snapshot* statistics) {
  const auto [first, count] = experiment.rows_of(step);
  BatchMoments moments;
  if (experiment.schema.retrieval()) {
    return retrieval_loss(
        {experiment, step, first, current, early_tables, variables, counts, moments}, count);
  }
  std::vector<std::vector<Vector>> outputs;
  do {
    if (!moments.sought.empty()) settle(moments, statistics);
    outputs.clear();
    if (counts) counts->clear();
    for (std::int64_t row = first; row < first + count; ++row)
      outputs.push_back(
          members_of({experiment, step, row, current, early_tables, variables, counts, moments}));
  } while (!moments.sought.empty());

  Real all;
  for (int at = 0; const TaskSpec& task : experiment.schema.tasks) {
    Real loss;
    double weight = 0;
    for (std::int64_t b = 0; b < count; ++b) {
      const Sample& sample = experiment.samples[first + b];
      const double target = task.column < 0 ? sample.label : sample.dense[task.column];
      if (std::isnan(target)) continue;
      weight += sample.weight;
      for (const Vector& member : outputs[b]) {
        const Vector own(member.begin() + at, member.begin() + at + task.width());
        loss = loss + sample_loss(task, own, target) * (1.0 * sample.weight / outputs[b].size());
      }
    }
    all = all + loss * (weight > 0 ? task.weight / weight : 0);
    at += task.width();
  }
  return all;
}

}  // namespace sparsedist::testing
