#include "lib/metrics/group_scores.hpp"

#include "lib/metrics/owners.hpp"

namespace sparsedist {

std::vector<double> GroupScores::gaucs(World& world, std::span<const std::uint32_t> new_parts,
                                       std::size_t parts) && {
  for (Sample& sample : samples_) sample.bin.renumber(new_parts);
  const std::uint64_t ranks = world.size();
  std::vector<Sample> owned = send_to_owners(world, std::move(samples_), [=](const Sample& sample) {
    return static_cast<int>((sample.group >> 32) * ranks >> 32);
  });
  std::sort(owned.begin(), owned.end(), [](const Sample& a, const Sample& b) {
    return a.group != b.group ? a.group < b.group : a.bin.key < b.bin.key;
  });

  std::vector<double> weighted_aucs(parts), weights(parts);
  for (auto next = owned.begin(); next != owned.end();) {
    const std::uint64_t group = next->group;
    const std::uint32_t part = next->bin.part();
    const auto is_in_group = [&] {
      return next != owned.end() && next->group == group && next->bin.part() == part;
    };
    RocArea area;
    while (is_in_group()) {
      ScoreBin tied = next->bin;
      for (++next; is_in_group() && next->bin.key == tied.key; ++next) tied.add(next->bin);
      area.append(RocArea::of(tied));
    }
    if (!area.has_both_labels()) continue;
    weighted_aucs[part] += (area.positives + area.negatives) * area.auc();
    weights[part] += area.positives + area.negatives;
  }
  std::vector<double> means = all_reduce_each(world, std::move(weighted_aucs), std::plus());
  weights = all_reduce_each(world, std::move(weights), std::plus());
  for (std::size_t part = 0; part < parts; ++part)
    means[part] = weights[part] > 0 ? means[part] / weights[part] : NAN;
  return means;
}

}  // namespace sparsedist
