#pragma once

// From rows in any order to samples that know their user's past:
//
//   UserEvents   sorts the rows by user and time, through the disk
//   ItemCensus   finds the catalogue, and settle_sides the columns that belong in it
//   SampleMaker  writes each user's events to the HistoryLog, and samples that name slices of it
//   SampleFile   sorts those back into the rows' order, and packs them for the loader

#include "io/data/recipes.hpp"

namespace sparsedist {

/// Collective. Replaces the converted rows in `data.train` and `data.eval` by samples, and gives
/// the schema its sides and catalogue. Their files stay in `cache` for as long as the samples live.
void make_event_samples(Crew& crew, const Recipes& recipes, const DataOptions& options,
                        const std::filesystem::path& cache, Data& data);

/// Gives the schema a stored model's catalogue, unless that has other columns.
void take_catalogue(const Schema& fitted, Schema& schema);

}  // namespace sparsedist
