#pragma once

// What the reports of all the inputs add up to: refusals, warnings and notes.

#include <span>
#include <string>
#include <vector>

#include "io/data/convert/cache.hpp"
#include "io/data/data.hpp"

namespace sparsedist {

/// "a.csv, b.csv and 3 more".
std::string list_inputs(std::span<const Prepared> files);

/// Applies `data.max_bad_rows` to all inputs together, and tells the user what reading showed.
void review_inputs(std::span<const Prepared> files, const Recipe& recipe, Data& data);
/// Counts the samples that found no row. If none did, that is refused, or in predicting warned of.
void review_joins(std::span<const Prepared> files, const Recipe& recipe, Data& data);
/// Refuses training data that lacks what the job needs in every row.
void review_training(std::span<const Prepared> files, const Recipe& recipe);
void note_cache(std::span<const Prepared> files, const std::filesystem::path& folder, Data& data);
void warn_of_one_class(std::span<const Prepared> files, Data& data);

/// Leaves out of training the files whose samples would also be evaluated: those among `eval`, and
/// under a holdout, repeats.
std::vector<Prepared> without_leaks(std::span<const Prepared> train, std::span<const Prepared> eval,
                                    bool has_holdout, Data& data);

}  // namespace sparsedist
