#include "io/data/read/sample_parser.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {

SampleParser::SampleParser(const Recipe& recipe, const std::vector<std::string>& names,
                           const Columns& columns)
    : recipe_(recipe),
      names_(names),
      columns_(columns),
      readers_(recipe),
      first_text_(recipe.batch_bags()) {}

void SampleParser::set_marks(const std::function<Mark(int column)>& mark_of) {
  if (columns_.label >= 0) readers_.label.numbers.set_mark(mark_of(columns_.label));
  if (columns_.weight >= 0) readers_.weight.set_mark(mark_of(columns_.weight));
  if (columns_.time >= 0) readers_.time.set_mark(mark_of(columns_.time));
  for (std::size_t d = 0; d < columns_.dense.size(); ++d) {
    if (recipe_.spec.dense[d].element < 0) readers_.dense[d].set_mark(mark_of(columns_.dense[d]));
  }
  for (std::size_t t = 0; t < columns_.targets.size(); ++t)
    readers_.targets[t].set_mark(mark_of(columns_.targets[t]));
  for (std::size_t f = 0; f < std::min(columns_.bags.size(), readers_.ids.size()); ++f)
    readers_.ids[f].mark = mark_of(columns_.bags[f]);
  for (std::size_t s = 0; s < columns_.spelled.size(); ++s)
    readers_.spelled[s].mark = mark_of(columns_.spelled[s]);
}

inline const SampleParser::List& SampleParser::list(int column) {
  static constinit const List none;
  column_ = column;
  return lists_.empty() ? none : lists_[column];
}

[[noreturn]] static void refuse_list() {
  throw InputError("it holds a list, where one value is needed");
}

inline std::string_view SampleParser::cell(int column) {
  if (list(column)) refuse_list();
  return trim(cells_[column]);
}

void SampleParser::add(std::span<const std::string_view> cells, Samples& samples,
                       std::span<const List> lists) try {
  cells_ = cells;
  lists_ = lists;
  add_numbers(samples);
  add_bags(samples);
  add_answers(samples);
} catch (const InputError& error) {
  throw InputError("column {}: {}", in_quotes(names_[column_]), error.what());
}

void SampleParser::add_numbers(Samples& samples) {
  const int weight = columns_.weight;
  samples.weights.push_back(weight < 0 ? 1 : checked_weight(readers_.weight(cell(weight))));
  for (std::size_t d = 0; d < columns_.dense.size(); ++d) {
    const int element = recipe_.spec.dense[d].element;
    if (element < 0) samples.dense[d].push_back(readers_.dense[d].or_date(cell(columns_.dense[d])));
    if (element == 0) add_vector(d, samples);
  }
  if (columns_.time >= 0) samples.dense.back().push_back(readers_.time.time(cell(columns_.time)));
}

void SampleParser::add_vector(std::size_t first, Samples& samples) {
  const NumberReader& reader = readers_.dense[first];
  if (const List& items = list(columns_.dense[first])) {
    items_.assign(items->begin(), items->end());
  } else {
    reader.split_vector(cell(column_), items_);
  }
  const std::size_t width = recipe_.cell_width(first);
  check_vector_size(items_.size(), width);
  for (std::size_t i = 0; i < width; ++i)
    samples.dense[first + i].push_back(items_.empty() ? NAN : reader(items_[i]));
}

void SampleParser::add_bags(Samples& samples) {
  const std::size_t features = readers_.ids.size();
  for (std::size_t f = 0; f < features; ++f) {
    const Bag bag = readers_.bag_of(f, samples);
    if (const List& items = list(columns_.bags[f])) {
      for (const std::string& item : *items) readers_.ids[f].add(trim(item), bag);
      bag.check_size();
    } else {
      readers_.ids[f].add(trim(cells_[column_]), bag);
    }
    bag.close();
  }
  auto text = samples.features.begin() + first_text_;
  for (const int column : std::span(columns_.bags).subspan(features)) {
    const List& items = list(column);
    (text++)->add_text(items ? fmt::format("[{}]", fmt::join(*items, "|")) : cell(column));
  }
  for (std::size_t s = 0; s < columns_.spelled.size(); ++s)
    readers_.spelled[s].add(cell(columns_.spelled[s]), *text++);
}

/// Last, so that a malformed row's values are not counted.
void SampleParser::add_answers(Samples& samples) {
  const auto label = [&](LabelCounts& counts) {
    return columns_.label < 0 ? 0 : readers_.label(cell(columns_.label), counts);
  };
  const auto target = [&](std::size_t t, LabelCounts& counts) {
    return readers_.targets[t](cell(columns_.targets[t]), counts);
  };
  const std::size_t targets = columns_.targets.size();
  for (std::size_t t = 0; t < targets && recipe_.spec.max_bad_rows > 0; ++t) {
    LabelCounts trial;
    target(t, trial);
  }
  samples.labels.push_back(label(samples.unlisted_labels));
  for (std::size_t t = 0; t < targets; ++t)
    samples.dense[columns_.dense.size() + t].push_back(target(t, samples.target_values[t]));
}

}  // namespace sparsedist
