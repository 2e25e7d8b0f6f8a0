#include "io/data/convert/conversion.hpp"

#include "io/data/convert/data_writer.hpp"
#include "io/data/convert/spill.hpp"
#include "io/data/read/source.hpp"
#include "io/files/whole_file.hpp"

namespace sparsedist {
namespace {

/// The first pass: parses the inputs, and learns where each piece belongs.
class Survey {
 public:
  /// Without a spill, the samples are dropped.
  Survey(Crew& crew, const Recipe& recipe, Spill* spill)
      : crew_(crew),
        recipe_(recipe),
        spill_(spill),
        samples_(recipe.no_samples()),
        extent_(samples_),
        census_(samples_, 0) {}

  void read(const Input& input) {
    const std::unique_ptr<Source> source = open_source(input, recipe_);
    for (const std::string& note : source->notes) report_.notes.push_back(note);
    Cursor cursor{input.path};
    own_census_ = Census(recipe_.no_samples(), 0);
    for (std::int64_t first = 0; read_round(*source, first, cursor);) first += crew_.size();

    Census whole(recipe_.no_samples(), 0);
    for (const Census& part : crew_.exchange(own_census_)) whole += part;
    if (whole.zeros > 0 && whole.minus_ones > 0) {
      throw InputError("{}: the labels hold both 0 and -1; say which are positive in data.label",
                       input.path);
    }
    census_ += whole;
    report_.samples = extent_.samples;
    report_.positives = census_.positives;
    report_.content_hash = census_.content_hash;
  }

  const Extent& extent() const { return extent_; }
  const Census& census() const { return census_; }
  const Report& report() const { return report_; }

 private:
  /// The end of the pieces accepted so far.
  struct Cursor {
    const std::string& path;
    std::optional<std::int64_t> position;
    std::int64_t lines = 0;
  };

  /// Returns whether the input goes on.
  bool read_round(Source& source, std::int64_t first_piece, Cursor& cursor) {
    Piece own;
    const auto read_own = [&](std::optional<std::int64_t> begin) {
      samples_.truncate(0);
      own = source.read(first_piece + crew_.rank(), begin, samples_);
    };
    read_own(crew_.is_leader() ? cursor.position : std::nullopt);
    auto pieces = crew_.exchange(std::pair(own, Extent(samples_)));

    std::optional<Extent> before_own;
    bool goes_on = true;
    for (int member = 0; member < crew_.size() && goes_on; ++member) {
      if (cursor.position && pieces[member].first.begin != *cursor.position) {
        if (member == crew_.rank()) read_own(cursor.position);
        pieces = crew_.exchange(std::pair(own, Extent(samples_)));
      }
      const auto& [piece, extent] = pieces[member];
      accept(piece, cursor);
      if (member == crew_.rank()) before_own = extent_;
      extent_ += extent;
      goes_on = !piece.is_last;
    }
    if (before_own && samples_.size() > 0) {
      const Census census(samples_, before_own->samples);
      if (spill_) spill_->push(samples_, *before_own, census);
      own_census_ += census;
    }
    return goes_on;
  }

  void accept(const Piece& piece, Cursor& cursor) {
    const auto locate = [&](const BadRow& row) {
      return fmt::format("{}:{}: {}", cursor.path, cursor.lines + row.line, row.cause);
    };
    for (const BadRow& row : piece.examples) {
      if (report_.examples.size() < bad_rows_shown) report_.examples.push_back(locate(row));
    }
    report_.bad_rows += piece.bad_rows;
    check_bad_rows(report_.bad_rows, report_.examples, recipe_);
    if (piece.fatal) throw InputError("{}", locate(*piece.fatal));
    cursor.position = piece.end;
    cursor.lines += piece.lines;
  }

  Crew& crew_;
  const Recipe& recipe_;
  Spill* spill_;
  Samples samples_;
  Extent extent_;
  Census census_;
  Census own_census_;
  Report report_;
};

/// The second pass: every member moves its samples to their place.
void write_spilled(Crew& crew, Spill& spill, const Recipe& recipe, const std::string& path) {
  DataWriter writer(path, recipe);
  Samples samples = recipe.no_samples();
  for (Extent before; spill.pop(samples, before); crew.report_progress()) {
    writer.write(samples, before);
  }
  writer.sync();
}

}  // namespace

Report convert_inputs(Crew& crew, std::span<const Input> inputs, const Recipe& recipe,
                      const std::filesystem::path& output) {
  WholeFile whole(output);
  Spill spill(whole.draft().string() + fmt::format("-{}", crew.rank()));
  Survey survey(crew, recipe, &spill);
  for (const Input& input : inputs) survey.read(input);

  const std::string draft = crew.from_leader([&] {
    create_data_file(whole.draft(), recipe, survey.extent(), survey.census(), survey.report());
    return whole.draft().string();
  });
  if (std::error_code ignored; !std::filesystem::exists(draft, ignored)) {
    throw Error("{}: not every rank sees this file; its folder must be shared by all nodes", draft);
  }
  write_spilled(crew, spill, recipe, draft);
  crew.meet();
  if (crew.is_leader()) whole.commit();
  crew.meet();
  return survey.report();
}

Report check_input(Crew& crew, const Input& input, const Recipe& recipe) {
  Survey survey(crew, recipe, nullptr);
  survey.read(input);
  return survey.report();
}

void check_bad_rows(std::int64_t count, std::span<const std::string> examples,
                    const Recipe& recipe) {
  const std::int64_t allowed = recipe.spec.max_bad_rows;
  if (count <= allowed) return;
  const std::string_view first =
      examples.empty() ? "a row is malformed" : std::string_view(examples[0]);
  if (allowed == 0) throw InputError("{}", first);
  throw InputError(
      "{} (the first of more malformed rows than the {} that data.max_bad_rows allows)", first,
      allowed);
}

}  // namespace sparsedist
