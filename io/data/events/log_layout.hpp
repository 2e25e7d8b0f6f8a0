#pragma once

#include <algorithm>

#include "io/data/data.hpp"

namespace sparsedist {

/// The fields of the two kinds of LogRow. An event has its numbers, its features and their weights,
/// its item's name, and its texts; in a history's place are the ids that the event adds to it. A
/// sample has its numbers, all bags of a batch, two slices of the HistoryLog, and its texts.
struct LogLayout {
  LogLayout(const DataSpec& spec, const Schema& schema, const DataOptions& options)
      : numbers(schema.row_width()), copied(options.copy) {
    event_bags = batch_bags = static_cast<int>(schema.features.size());
    for (const Feature& feature : schema.features) {
      event_bags = std::max(event_bags, feature.weights + 1);
      batch_bags =
          std::max({batch_bags, event_bags, feature.history.counts + 1, feature.history.times + 1});
    }
    if (schema.retrieval()) batch_bags = schema.retrieval()->relevant + 1;
    if (options.use != DataUse::training && options.use != DataUse::evaluation) return;
    spelled = spec.segments;
    if (!spec.group_by.empty()) spelled.push_back(spec.group_by);
  }

  int texts() const { return static_cast<int>(copied.size() + spelled.size()); }
  int item_name() const { return 1 + event_bags; }
  int event_text(int t) const { return item_name() + 1 + t; }
  int sample_bags() const { return batch_bags + 2; }
  int sample_text(int t) const { return 1 + sample_bags() + t; }

  int numbers;
  int event_bags, batch_bags;
  // The columns of the texts, which only samples to evaluate or predict have:
  std::vector<std::string> copied, spelled;
};

}  // namespace sparsedist
