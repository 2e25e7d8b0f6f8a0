#include "io/data/suggest/piece_rows.hpp"

#include <cmath>

#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

Recipe copying_all(const Input& input, const DataSpec& spec) {
  Recipe label_alone(spec, false, {spec.label.column});
  if (!spec.joins.empty()) label_alone.copy = {spec.joins[0].on[0]};
  std::vector<std::string> names = open_source(input, label_alone)->column_names();
  for (const JoinSpec& join : spec.joins) {
    for (const std::string& name : columns_of(spec, join)) {
      if (match_name(join.on, name).empty()) names.push_back(name);
    }
  }
  std::erase(names, "");
  if (names.empty()) throw InputError("{}: it holds no samples", input.path);
  return {spec, false, names};
}

}  // namespace

PieceRows::PieceRows(Crew& crew, const std::vector<Input>& inputs, const DataSpec& spec)
    : crew_(crew),
      recipe_(copying_all(inputs[0], spec)),
      joins_(crew, recipe_, inputs, std::filesystem::temp_directory_path()) {}

double PieceRows::visit(const Input& input, double share, const Use& use) const {
  const std::unique_ptr<Source> source = joins_.open(input);
  source->piece_divisor = std::max(source->piece_divisor, 8);  // a byte of text takes eight
  const auto stride = std::max<std::int64_t>(1, std::llround(1 / share));
  Samples samples = recipe_.no_samples();
  std::vector<std::string> texts(names().size());
  std::vector<std::string_view> cells(texts.size());
  std::optional<std::int64_t> begin;
  std::int64_t lines = 0;
  for (std::int64_t index = 0;; index += stride) {
    samples.truncate(0);
    const Piece piece = source->read(index, begin, samples);
    // A piece whose start was guessed may begin within quotes, so its faults say nothing.
    if (stride == 1) {
      if (const auto bad = piece.examples.empty() ? piece.fatal : piece.examples[0])
        throw InputError("{}:{}: {}", input.path, lines + bad->line, bad->cause);
      lines += piece.lines;
      begin = piece.end;
    }
    for (std::int64_t row = 0; row < samples.size(); ++row) {
      for (std::size_t c = 0; c < texts.size(); ++c) {
        const auto& [offsets, bytes] = samples.features[c];
        cells[c] = texts[c].assign(bytes.begin() + offsets[row], bytes.begin() + offsets[row + 1]);
      }
      use(cells);
    }
    crew_.report_progress();
    if (piece.is_last) return static_cast<double>(stride);
  }
}

}  // namespace sparsedist
