#include "io/data/convert/conversion.hpp"

#include "io/data/packed/packed_file.hpp"
#include "io/data/read/source.hpp"
#include "io/data/text.hpp"
#include "io/files/whole_file.hpp"
#include "lib/spec/byte_sizes.hpp"

namespace sparsedist {
namespace {

class Conversion {
 public:
  Conversion(Crew& crew, const Recipe& recipe, const std::string& draft)
      : crew_(crew),
        recipe_(recipe),
        file_(draft),
        packer_(recipe.weighted()),
        samples_(recipe.no_samples()),
        index_{.extent = Extent(samples_), .census = Census(samples_)} {
    index_.report.target_values = samples_.target_values;
    index_.report.unmatched.resize(recipe.spec.joins.size());
  }

  void read(const Input& input, std::unique_ptr<Source> source) {
    Report& report = index_.report;
    for (const std::string& note : source->notes) report.notes.push_back(note);
    Cursor cursor{input.path};
    own_ = {.census = Census(recipe_.no_samples())};
    own_.target_values.resize(recipe_.targets().size());
    for (std::int64_t first = 0; read_round(*source, first, cursor);) first += crew_.size();
    if (!cursor.unused.empty()) {
      const std::vector<std::string> names(cursor.unused.begin(), cursor.unused.end());
      report.notes.push_back("unused columns: " + list_in_quotes(names));
    }

    Census whole(recipe_.no_samples());
    for (const Findings& part : crew_.exchange(own_)) {
      whole += part.census;
      report.content_hash += part.content_hash;
      report.unlisted_labels.add(part.unlisted_labels);
      add_each(report.target_values, part.target_values);
    }
    source->verify(cursor.checksums, whole.positives);
    if (whole.zeros > 0 && whole.minus_ones > 0) {
      throw InputError("{}: the labels hold both 0 and -1; say which are positive in data.label",
                       input.path);
    }
    index_.census += whole;
    report.samples = index_.extent.samples;
    report.positives = index_.census.positives;
    const auto present = index_.census.present.begin();
    report.target_counts.assign(present + recipe_.spec.dense.size(),
                                present + recipe_.time_column());
  }

  Report finish() {
    file_.take_scraps();  // there are none, since groups are whole pages
    crew_.meet();
    if (crew_.is_leader()) {
      index_.write(file_);
      file_.finish();
    }
    return index_.report;
  }

 private:
  /// The end of the pieces accepted so far.
  struct Cursor {
    const std::string& path;
    std::optional<std::int64_t> position;
    std::int64_t lines = 0;
    std::vector<std::uint64_t> checksums;
    std::set<std::string> unused;
  };

  /// What a member tells the others of its piece, so that each knows where its own belongs.
  struct Claim {
    auto members() { return std::tie(piece, extent, page_rows); }

    Piece piece;
    Extent extent;
    PageRows page_rows;
  };

  /// Over a member's pieces of one input.
  struct Findings {
    auto members() { return std::tie(census, content_hash, unlisted_labels, target_values); }

    Census census;
    std::uint64_t content_hash = 0;
    LabelCounts unlisted_labels;
    std::vector<LabelCounts> target_values;
  };

  /// Returns whether the input goes on.
  bool read_round(Source& source, std::int64_t first_piece, Cursor& cursor) {
    Claim own;
    Census census;
    const auto read_own = [&](std::optional<std::int64_t> begin) {
      samples_.clear();
      const Piece piece = source.read(first_piece + crew_.rank(), begin, samples_);
      census = Census(samples_);
      packer_.pack(samples_, census);
      own = {piece, Extent(samples_), packer_.page_rows()};
    };
    read_own(crew_.is_leader() ? cursor.position : std::nullopt);
    auto claims = crew_.exchange(own);

    std::optional<std::pair<std::int64_t, std::int64_t>> own_place;
    bool goes_on = true;
    for (int member = 0; member < crew_.size() && goes_on; ++member) {
      if (cursor.position && claims[member].piece.begin != *cursor.position) {
        if (member == crew_.rank()) read_own(cursor.position);
        claims = crew_.exchange(own);
      }
      if (member == crew_.rank()) own_place = {index_.extent.samples, std::ssize(index_.page_rows)};
      accept(claims[member], cursor);
      goes_on = !claims[member].piece.is_last;
    }
    if (own_place) {
      const auto [row, page] = *own_place;
      file_.write(page * page_bytes, packer_.sealed(page));
      own_.census += census;
      own_.content_hash += hash_content(samples_, recipe_, row);
      own_.unlisted_labels.add(samples_.unlisted_labels);
      add_each(own_.target_values, samples_.target_values);
    }
    return goes_on;
  }

  void accept(const Claim& claim, Cursor& cursor) {
    const Piece& piece = claim.piece;
    Report& report = index_.report;
    const auto locate = [&](const BadRow& row) {
      return fmt::format("{}:{}: {}", cursor.path, cursor.lines + row.line, row.cause);
    };
    for (const BadRow& row : piece.examples) {
      if (report.examples.size() < bad_rows_shown) report.examples.push_back(locate(row));
    }
    for (const BadRow& row : piece.summaries) {
      constexpr std::size_t most_notes = 20;
      if (report.notes.size() < most_notes) {
        report.notes.push_back(
            fmt::format("skipped line {}: {}", cursor.lines + row.line, row.cause));
      } else if (report.notes.size() == most_notes) {
        report.notes.emplace_back("skipped more such lines");
      }
    }
    report.bad_rows += piece.bad_rows;
    check_bad_rows(report.bad_rows, report.examples, recipe_);
    if (piece.fatal) throw InputError("{}", locate(*piece.fatal));
    cursor.position = piece.end;
    cursor.lines += piece.lines;
    cursor.checksums.resize(piece.checksums.size());
    for (std::size_t i = 0; i < piece.checksums.size(); ++i)
      cursor.checksums[i] += piece.checksums[i];
    constexpr std::size_t most_unused = 1000;
    if (cursor.unused.size() < most_unused)
      cursor.unused.insert(piece.unused.begin(), piece.unused.end());
    for (const auto& [name, is_present] : piece.is_present) report.is_present[name] |= is_present;
    for (std::size_t j = 0; j < piece.unmatched.size(); ++j)
      report.unmatched[j] += piece.unmatched[j];
    index_.extent += claim.extent;
    index_.page_rows.insert(index_.page_rows.end(), claim.page_rows.begin(), claim.page_rows.end());
  }

  Crew& crew_;
  const Recipe& recipe_;
  PagedWriter file_;
  Packer packer_;
  Samples samples_;
  PackIndex index_;
  Findings own_;
};

/// Other inputs are on a disk already, and so of a size that a disk can hold.
void check_room_for_synthetic(const DataSpec& spec, const std::filesystem::path& file) {
  double row_bytes = 1 + 4.0 * spec.dense.size() + 8.0 * spec.targets.size();
  for (const FeatureSpec& feature : spec.features) {
    row_bytes += feature.ids_per_sample * size_of(narrowest_unsigned(feature.rows - 1));
  }
  const double needed = row_bytes * spec.synthetic.samples, free = space(file).available;
  if (needed <= free) return;
  throw InputError("data.synthetic.samples: {} samples take {}, but {} has {} free",
                   spec.synthetic.samples, format_bytes(needed), file.parent_path().string(),
                   format_bytes(free));
}

}  // namespace

Report convert_inputs(Crew& crew, std::span<const Input> inputs, const Joins& joins,
                      const std::filesystem::path& output) {
  const Recipe& recipe = joins.recipe;
  std::optional<WholeFile> whole;
  const std::string draft = crew.from_leader([&] {
    create_folder(output.parent_path());
    whole.emplace(output);
    if (recipe.spec.format == DataFormat::synthetic)
      check_room_for_synthetic(recipe.spec, whole->draft());
    return whole->draft().string();
  });
  Conversion conversion(crew, recipe, draft);
  for (const Input& input : inputs) conversion.read(input, joins.open(input));
  Report report = conversion.finish();
  if (whole) whole->commit();
  crew.meet();
  return report;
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
