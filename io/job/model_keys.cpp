#include <fmt/format.h>

#include "io/job/keys.hpp"

namespace sparsedist {
namespace {

constexpr Bounds layer_width{1, 1 << 20};

/// The tracer knows each operation's keys, so a node's pass through as they were typed.
Yaml read_graph(const Given& given, std::vector<NodeSpec>& nodes) {
  if (given.value.kind == Yaml::Kind::null) return {};
  if (given.value.kind != Yaml::Kind::map) given.refuse("a map of named nodes");
  for (const Yaml& entry : given.value.items) {
    const std::string path = given.key + '.' + entry.key;
    if (entry.kind != Yaml::Kind::map) Given{entry, path}.refuse("a map, as in {op: relu, in: x}");
    NodeSpec& node = nodes.emplace_back(NodeSpec{entry.key, entry.place});
    for (const Yaml& item : entry.items) {
      decode(Given{item, path + '.' + item.key}, node.keys[item.key]);
    }
  }
  return given.value;
}

Yaml read_calibration(const Section& model, const Given& given, ModelSpec& spec) {
  Yaml as_run;
  for (const Yaml& entry : named_entries(given)) {
    as_run.kind = Yaml::Kind::map;
    as_run.items.push_back(
        model.nested(entry, given.key + '.' + entry.key, given.key + ".NAME", [&](Section& task) {
          task.key("slope", spec.calibration[entry.key].slope, {0, 1e6, true});
          task.key("shift", spec.calibration[entry.key].shift, {-1e6, 1e6});
        }));
  }
  return as_run;
}

Yaml read_schedule(const Section& pipeline, const Given& given, Schedule& schedule) {
  if (given.value.kind != Yaml::Kind::list) {
    const auto known = schedule_names();
    std::string name = "sparse_dist";
    if (given.value.kind != Yaml::Kind::null) {
      name = known[decode_choice(given, {known.begin(), known.end()})];
    }
    schedule = named_schedule(name);
    return encode(name);
  }
  if (given.value.items.empty()) given.refuse("a name or a list of rows");
  Yaml rows{.kind = Yaml::Kind::list};
  for (const Yaml& item : given.value.items) {
    ScheduleRow& row = schedule.emplace_back(ScheduleRow{.phase = {}, .place = item.place});
    rows.items.push_back(pipeline.nested(item, given.key, given.key, [&](Section& section) {
      section.required("phase", row.phase);
      section.key("batch", row.batch, {.high = 64});
      section.key("lane", row.lane);
      section.key("stale", row.stale);
    }));
  }
  return rows;
}

}  // namespace

void model_keys(Section& model, ModelSpec& spec) {
  spec.place = model.place();
  model.key("type", spec.type);
  const std::string otherwise = fmt::format("with model.type: {}", name_of(spec.type));
  const bool has_experts = spec.type == ModelType::mmoe || spec.type == ModelType::ple;
  const bool is_built_in = spec.type != ModelType::custom;
  model.only_if(is_built_in && !retrieves(spec.type), otherwise, [&] {
    model.key("bottom", spec.bottom, layer_width);
    if (has_experts || spec.type == ModelType::pnn || spec.type == ModelType::din) {
      model.key("top", spec.top = {64, 1}, layer_width);
    } else {
      model.required("top", spec.top, layer_width);
    }
    model.key("batch_norm", spec.batch_norm);
    model.key("copies", spec.copies, {1, 64});
    model.key("wide", spec.wide);
  });
  model.only_if(is_built_in, otherwise, [&] {
    model.key("dropout", spec.dropout, below_one);
    model.key("bins", spec.bins, {.high = 128});
  });
  model.only_if(retrieves(spec.type), otherwise, [&] {
    model.key("tower", spec.tower, layer_width);
    model.key("popularity", spec.popularity);
  });
  model.only_if(spec.type == ModelType::din, otherwise,
                [&] { model.key("attention", spec.attention, layer_width); });
  model.only_if(reads_sequences(spec.type), otherwise, [&] {
    model.key("blocks", spec.blocks, {1, 256});
    model.key("heads", spec.heads, {1, 1024});
    model.key("shortcut", spec.shortcut, {.high = 1000});
  });
  model.only_if(has_experts, otherwise, [&] {
    model.section("experts", [&](Section& experts) {
      experts.key("layers", spec.experts.layers, layer_width);
      experts.require("layers", !spec.experts.layers.empty(), "must list a width");
      if (spec.type == ModelType::ple) spec.experts.shared = 2;
      experts.key("shared", spec.experts.shared, {1, 256});
      experts.only_if(spec.type == ModelType::ple, otherwise, [&] {
        experts.key("own", spec.experts.own, {1, 256});
        experts.key("levels", spec.experts.levels, {1, 16});
      });
    });
  });
  model.only_if(!retrieves(spec.type), otherwise, [&] {
    model.custom("calibration",
                 [&](const Given& given) { return read_calibration(model, given, spec); });
  });
  model.only_if(spec.type == ModelType::dcnv2, otherwise, [&] {
    model.section("cross", [&](Section& cross) {
      cross.key("layers", spec.cross.layers, {1, 1000});
      cross.required("rank", spec.cross.rank, layer_width);
    });
  });
  model.only_if(spec.type == ModelType::custom, otherwise, [&] {
    model.custom("graph", [&](const Given& given) { return read_graph(given, spec.graph); });
    model.require("graph", !spec.graph.empty(), "is missing");
  });
}

void one_optimizer(Section& section, OptimizerSpec& spec) {
  section.key("type", spec.type);
  section.key("lr", spec.lr, {.high = std::numeric_limits<float>::max()});
  section.key("weight_decay", spec.weight_decay);
  section.only_if(spec.type != OptimizerType::sgd, "with sgd",
                  [&] { section.key("damping", spec.damping, {.high = 1e12}); });
  section.only_if(spec.type == OptimizerType::rowwise_adagrad, "unless the type is rowwise_adagrad",
                  [&] { section.key("l2", spec.l2, {.high = 1e12}); });
}

void optimizer_keys(Section& optimizer, Optimizers& spec) {
  optimizer.section("dense", [&](Section& dense) {
    one_optimizer(dense, spec.dense);
    dense.require("type", spec.dense.type != OptimizerType::rowwise_adagrad,
                  "must be sgd, adagrad or adam; rowwise_adagrad is for tables");
  });
  optimizer.section("tables", [&](Section& tables) { one_optimizer(tables, spec.tables); });
  if (optimizer.has("wide")) spec.wide = spec.tables;
  optimizer.optional_section("wide", spec.wide, one_optimizer);
  optimizer.key("warmup_steps", spec.warmup_steps);
  optimizer.optional_section("decay", spec.decay, [](Section& section, RateDecay& decay) {
    section.optional("share", decay.share, {.high = 1, .excludes_low = true});
    section.only_if(decay.share == 0, "beside share", [&] {
      section.key("start", decay.start);
      section.required("steps", decay.steps, from_one);
    });
  });
  optimizer.key("clip_norm", spec.clip_norm, above_zero);
}

void pipeline_keys(Section& pipeline, PipelineSpec& spec) {
  pipeline.custom("schedule", [&](const Given& given) {
    return read_schedule(pipeline, given, spec.schedule);
  });
  pipeline.key("stale_after", spec.stale_after);
  pipeline.key("trace", spec.trace);
}

}  // namespace sparsedist
