#include "io/data/join/joined_source.hpp"

#include <cmath>

#include "io/data/read/targets.hpp"
#include "io/data/text.hpp"

namespace sparsedist {
namespace {

/// Reads each table's columns into Samples of its own, row for row, and then hands them over.
class JoinedSource final : public Source {
 public:
  JoinedSource(const Input& input, const Recipe& whole, const std::vector<JoinPart>& parts,
               const std::vector<WrittenSide>& sides)
      : path_(input.path),
        whole_(whole),
        parts_(parts),
        sides_(sides),
        main_(open_source(input, parts[0].recipe)),
        tables_(parts.size()) {
    notes = main_->notes;
    const std::vector<std::string> own_columns = main_->column_names();
    for (const JoinPart& part : parts) columns_.push_back(part.recipe.no_samples());
    double added_values = 0;
    for (std::size_t p = 1; p < parts.size(); ++p) {
      for (const std::string& column : parts[p].given) {
        if (!match_name(own_columns, column).empty())
          refuse_column_in_both(column, path_, path_of(p));
      }
      const WrittenSide& side = sides[p - 1];
      notes.insert(notes.end(), side.notes.begin(), side.notes.end());
      if (side.layout.slots > 0) tables_[p].emplace(side.layout, RawFile::Mode::read);
      added_values += side.values_per_row;
    }
    // A piece should take about as much memory however wide its rows become.
    constexpr double usual_values = 4, most_divisor = 16384;
    main_->piece_divisor =
        static_cast<int>(std::min(1 + added_values / usual_values, most_divisor));
  }

  bool can_seek() const override { return main_->can_seek(); }

  void verify(std::span<const std::uint64_t> checksums, std::int64_t positives) const override {
    main_->verify(checksums, positives);
  }

  Piece read(std::int64_t index, std::optional<std::int64_t> begin, Samples& samples) override {
    for (Samples& part : columns_) part.clear();
    Piece piece = main_->read(index, begin, columns_[0]);
    piece.unmatched.resize(parts_.size() - 1);
    for (std::size_t p = 1; p < parts_.size(); ++p) {
      if (!tables_[p]) continue;
      look_up(p, piece);
      count_classes(p);
    }
    for (std::size_t p = 0; p < parts_.size(); ++p) hand_over(p, samples);
    return piece;
  }

 private:
  const std::string& path_of(std::size_t p) const { return whole_.spec.joins[p - 1].input.path; }

  void look_up(std::size_t p, Piece& piece) {
    std::vector<const IdColumn*> keys;
    for (const auto& [part, column] : parts_[p].sought_keys)
      keys.push_back(&columns_[part].features[column]);
    Samples& found = columns_[p];
    std::uint64_t last_hash = 0;
    SideTable::Slot slot;
    for (std::int64_t i = 0; i < columns_[0].size(); ++i) {
      // A log often has a user's rows together.
      if (const std::uint64_t hash = hash_of_key(keys, i); hash != std::exchange(last_hash, hash)) {
        slot = hash == 0 ? SideTable::Slot{} : tables_[p]->find(hash).first;
        if (slot.hash != 0) tables_[p]->read(slot, record_);
      }
      if (slot.hash != 0) {
        SideTable::unpack(record_, found);
        continue;
      }
      if (piece.unmatched[p - 1]++ == 0) check_may_be_missing(p, i, piece);
      found.labels.push_back(0);
      found.weights.push_back(1);
      for (Array<double>& column : found.dense) column.push_back(NAN);
      for (IdColumn& bags : found.features) bags.close_bag();
    }
  }

  void check_may_be_missing(std::size_t p, std::int64_t i, Piece& piece) const {
    const Recipe& side = parts_[p].recipe;
    const std::string& needed = side.reads_label() ? side.spec.label.column
                                : side.weighted()  ? side.spec.weight
                                                   : side.time;
    if (needed.empty() || piece.fatal) return;
    const std::string cause =
        fmt::format("column {}: it may not be missing, but {} has no row for this key",
                    in_quotes(needed), path_of(p));
    if (piece.first_row)
      throw InputError("{}, position {}: {}", path_, *piece.first_row + i, cause);
    piece.fatal = BadRow{columns_[0].lines[i], cause};
  }

  /// A side table's class counts only if some sample has it.
  void count_classes(std::size_t p) {
    const Recipe& side = parts_[p].recipe;
    for (std::size_t t = 0; t < side.targets().size(); ++t) {
      if (side.targets()[t].task.type != TaskType::multiclass) continue;
      std::map<double, std::int64_t> counts;
      for (const double code : columns_[p].dense[side.spec.dense.size() + t]) {
        if (!std::isnan(code)) ++counts[code];
      }
      const LabelCounts& all = sides_[p - 1].target_values[t];
      LabelCounts& seen = columns_[p].target_values[t];
      seen.most = all.most;
      for (const auto& [name, rows] : all.counts) {
        if (const auto count = counts.find(class_code(name)); count != counts.end())
          seen.add(name, count->second);
      }
    }
  }

  void hand_over(std::size_t p, Samples& samples) {
    const JoinPart& part = parts_[p];
    Samples& own = columns_[p];
    if (p == 0 || part.recipe.reads_label()) {
      std::swap(samples.labels, own.labels);
      std::swap(samples.unlisted_labels, own.unlisted_labels);
    }
    if (p == 0 || part.recipe.weighted()) std::swap(samples.weights, own.weights);
    for (std::size_t c = 0; c < part.numbers.size(); ++c)
      std::swap(samples.dense[part.numbers[c]], own.dense[c]);
    for (std::size_t c = 0; c < part.bags.size(); ++c) {
      if (part.bags[c] >= 0) std::swap(samples.features[part.bags[c]], own.features[c]);
    }
    for (std::size_t t = 0; t < own.target_values.size(); ++t) {
      const std::size_t column = part.numbers[part.recipe.spec.dense.size() + t];
      samples.target_values[column - whole_.spec.dense.size()] = own.target_values[t];
    }
  }

  std::string path_;
  const Recipe& whole_;
  const std::vector<JoinPart>& parts_;
  const std::vector<WrittenSide>& sides_;
  std::unique_ptr<Source> main_;
  // For each part:
  std::vector<std::optional<SideTable>> tables_;
  std::vector<Samples> columns_;
  Array<std::byte> record_;
};

}  // namespace

std::unique_ptr<Source> open_joined(const Input& input, const Recipe& whole,
                                    const std::vector<JoinPart>& parts,
                                    const std::vector<WrittenSide>& sides) {
  return std::make_unique<JoinedSource>(input, whole, parts, sides);
}

}  // namespace sparsedist
