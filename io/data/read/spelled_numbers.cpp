#include "io/data/read/spelled_numbers.hpp"

#include "io/data/read/number_text.hpp"
#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {

void spell_bags(const IdColumn& bags, bool is_signed, IdColumn& texts) {
  for (std::int64_t i = 0; i + 1 < bags.offsets.size(); ++i) {
    std::string text;
    for (std::int64_t k = bags.offsets[i]; k < bags.offsets[i + 1]; ++k) {
      if (!text.empty()) text += '|';
      text += is_signed ? std::to_string(static_cast<std::int64_t>(bags.ids[k]))
                        : std::to_string(bags.ids[k]);
    }
    texts.add_text(text);
  }
}

void spell_inputs(const Recipe& recipe, Samples& samples) {
  if (recipe.spelled.empty()) return;
  std::vector<std::string> names;
  names.reserve(recipe.spec.dense.size() + recipe.spec.features.size());
  for (const DenseColumn& column : recipe.spec.dense) names.push_back(column.name);
  const std::size_t dense = names.size();
  for (const FeatureSpec& feature : recipe.spec.features) names.push_back(feature.column);

  auto texts = samples.features.begin() + recipe.first_spelled();
  for (const std::string& column : recipe.spelled) {
    const std::vector<int> found = match_name(names, column);
    if (found.empty()) {
      throw InputError("metrics: with data.format: {}, {} must be among the job's columns: {}",
                       name_of(recipe.spec.format), in_quotes(column), list_in_quotes(names));
    }
    const std::size_t place = found[0];
    if (place < dense) {
      for (const double number : samples.dense[place]) texts->add_text(spelled_number(number));
    } else {
      spell_bags(samples.features[place - dense], true, *texts);
    }
    ++texts;
  }
}

}  // namespace sparsedist
