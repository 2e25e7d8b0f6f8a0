#include "apps/cli/init_retrieval.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "apps/cli/init_training.hpp"

namespace sparsedist {
namespace {

struct RetrievalChoices {
  int dim = 64;
  double scale = 0.035;
  double dense_lr = 0.002;  ///< at 0.005, a plain SASRec's layers soon drown its items
  double tables_lr;
  double dropout;
  int draws = 512;
  double temperature;
  double shortcut = 0;
  double events_a_step;  ///< fewer in a small log, and more in a huge one
  double epochs;         ///< more in a small log, and fewer in a large one
};

/// As in a shop, where users buy their items again.
bool has_repeats(const Findings& found) { return found.profile.repeats.items > 0.05; }

/// Within a basket the order means nothing, and the next event is a poor guide to the next visit.
bool has_baskets(const Findings& found) {
  return has_repeats(found) && found.profile.repeats.times > 2.0 / 3;
}

RetrievalChoices choices_for(const Findings& found, ModelType type) {
  if (reads_sequences(type)) {
    // The less there is to learn from the order, the more a query leans on the sum of its events.
    const bool is_small = found.profile.all_rows < 5e5;
    const auto [temperature, shortcut] = has_baskets(found) ? std::pair(0.2, 2.0)
                                         : is_small         ? std::pair(0.1, 1.0)
                                                            : std::pair(0.08, 0.5);
    return {.tables_lr = 0.004,
            .dropout = 0.15,
            .temperature = temperature,
            .shortcut = shortcut,
            .events_a_step = 2500,
            .epochs = 25};
  }
  return {
      .tables_lr = 0.005, .dropout = 0, .temperature = 0.18, .events_a_step = 1024, .epochs = 12};
}

constexpr int sequence_length = 200, din_length = 50;

/// After the last is held out, a sequence must still have an event that follows another.
bool has_sequences(const Findings& found) {
  return found.profile.all_rows > found.profile.rows ||
         std::ranges::any_of(found.profile.columns[found.user].values,
                             [](const auto& user) { return user.second.rows >= 3; });
}

std::string history_name(const Findings& found) {
  std::string name = found.column_name(found.item) + "_history";
  const auto is_it = [&](const ColumnProfile& column) { return is_same_column(column.name, name); };
  while (std::ranges::any_of(found.profile.columns, is_it)) name += '2';
  return name;
}

void suggest_retrieval_length(const Findings& found, ModelType type, JobDraft& train) {
  const RetrievalChoices choices = choices_for(found, type);
  const double events = found.profile.all_rows;
  const double samples = reads_sequences(type)
                             ? std::max(found.roles[found.user].ids, events / sequence_length)
                             : events;
  const double a_step = std::max(std::min(events / 100, choices.events_a_step), events / 2e4);
  const double batch = nearest_power_of_two(a_step * samples / events, 8, 8192);
  double epochs = std::clamp(std::ceil(1000 * batch / samples), choices.epochs, 100.0);
  epochs = std::clamp(std::round(2e8 / events), 1.0, epochs);
  train.add("batch", fmt::format("{}", batch), reads_sequences(type) ? "sequences" : "events");
  train.add("epochs", fmt::format("{}", epochs), "the one that does best on the holdout counts");
  train.add("refit", "true", "then train for that long again, on all events");
}

}  // namespace

ModelType model_for_log(const Findings& found, std::optional<ModelType> asked) {
  if (!found.retrieves()) return ModelType::din;
  if (asked && retrieves(*asked)) return *asked;
  return found.time >= 0 && has_sequences(found) ? ModelType::hstu : ModelType::two_tower;
}

void suggest_log(const Findings& found, ModelType type, JobDraft& data) {
  const auto name = [&](int column) { return as_yaml(found.column_name(column)); };
  data.add("events",
           fmt::format("{{user: {}, item: {}{}}}", name(found.user), name(found.item),
                       found.time < 0 ? "" : ", time: " + name(found.time)),
           found.time < 0 && type != ModelType::two_tower ? "in the file's order" : "");
  if (type != ModelType::two_tower) {
    data.add("history").add(history_name(found),
                            fmt::format("{{of: {}, length: {}}}", name(found.item),
                                        type == ModelType::din ? din_length : sequence_length),
                            "the user's earlier items");
  }
  const bool is_ordered = reads_sequences(type) || found.time >= 0;
  if (found.retrieves() && is_ordered && has_sequences(found) && !has_baskets(found)) {
    data.add("holdout_by", "last", "each user's last event is kept for evaluation");
  } else {
    suggest_holdout(found, data);
  }
}

void suggest_retrieval_task(const Findings& found, ModelType type, JobDraft& job) {
  const RetrievalChoices choices = choices_for(found, type);
  if (has_repeats(found)) {
    job.remark(
        fmt::format("In {:.0f}% of the events a user comes back to an item. To rank such items",
                    100 * found.profile.repeats.items));
    job.remark("too, set metrics.keep_seen, and give `recommend` --keep-seen.");
  }
  job.add("tasks").add(found.column_name(found.item),
                       fmt::format("{{type: retrieval, negatives: {}, temperature: {}}}",
                                   choices.draws, choices.temperature),
                       "tell each event's item from others, drawn at random");
  job.add("embedding", fmt::format("{{dim: {}, scale: {}}}", choices.dim, choices.scale));
}

std::optional<int> side_table_dim(const ColumnRole& role) {
  return role.ids > 1000 ? std::optional(16) : std::nullopt;
}

void suggest_retrieval_training(const Findings& found, ModelType type, JobDraft& job) {
  const RetrievalChoices choices = choices_for(found, type);
  JobDraft& model = job.add("model");
  model.add("type", name_of(type),
            reads_sequences(type) ? "attends to a user's events, to predict each next one"
            : found.time >= 0 && !has_sequences(found)
                ? "since no user has three events to make a sequence"
                : "a vector for each user, near those of their items");
  if (std::ranges::any_of(found.roles, &ColumnRole::is_dense))
    model.add("bins", "32", "so a number can act through any curve");
  if (reads_sequences(type) || has_repeats(found))
    model.add("popularity", "true", "scores start from the items' popularity");
  if (choices.shortcut > 0) {
    model.add("shortcut", fmt::format("{}", choices.shortcut),
              has_baskets(found)
                  ? "events come in baskets, so their sum tells more than their order"
                  : "and a query from the sum of its events");
  }
  model.add("dropout", fmt::format("{}", choices.dropout));

  JobDraft& optimizer = job.add("optimizer");
  optimizer.add("dense", fmt::format("{{type: adam, lr: {}}}", choices.dense_lr));
  optimizer.add("tables", fmt::format("{{type: adam, lr: {}}}", choices.tables_lr));
  optimizer.add("warmup_steps", "100");
  optimizer.add("decay", "{share: 0.5}", "the rates fall to nothing over the end of the run");
  suggest_retrieval_length(found, type, job.add("train"));
}

}  // namespace sparsedist
