#include "io/data/join/side_writer.hpp"

#include "io/data/read/source.hpp"
#include "io/data/read/targets.hpp"
#include "io/data/text.hpp"
#include "io/files/whole_file.hpp"

namespace sparsedist {
namespace {

class SideWriter {
 public:
  SideWriter(Crew& crew, const std::vector<Input>& inputs, const JoinPart& part,
             const std::filesystem::path& path)
      : crew_(crew),
        inputs_(inputs),
        part_(part),
        file_(path, RawFile::Mode::update),
        slots_draft_(path.parent_path() / "join-keys"),
        slots_file_(slots_draft_.draft(), RawFile::Mode::update),
        samples_(part.recipe.no_samples()),
        written_{{path}, samples_.target_values} {
    for (const std::size_t column : part.own_keys) keys_.push_back(&samples_.features[column]);
  }

  WrittenSide write() {
    for (std::int64_t i = 0; i < std::ssize(inputs_); ++i) write_records(i);
    check_answers();
    write_index();
    file_.sync();
    written_.values_per_row = samples_.dense.size() + samples_.features.size() +
                              1.0 * ids_ / std::max<std::int64_t>(records_, 1);
    return std::move(written_);
  }

 private:
  using Slot = SideTable::Slot;

  void write_records(std::int64_t input) {
    const std::string& path = inputs_[input].path;
    const auto source = open_source(inputs_[input], part_.recipe);
    Piece piece;
    for (std::int64_t index = 0, lines = 0; !piece.is_last; ++index, lines += piece.lines) {
      samples_.clear();
      piece = source->read(index, piece.end, samples_);
      if (const auto bad = piece.examples.empty() ? piece.fatal : piece.examples[0])
        throw InputError("{}:{}: {}", path, lines + bad->line, bad->cause);
      for (const BadRow& row : piece.summaries)
        source->notes.push_back(fmt::format("skipped line {}: {}", lines + row.line, row.cause));
      append_piece({input, lines, piece.first_row.value_or(0)});
      unlisted_labels_.add(samples_.unlisted_labels);
      add_each(written_.target_values, samples_.target_values);
      for (const auto& [name, is_present] : piece.is_present) is_present_[name] |= is_present;
      crew_.report_progress();
    }
    constexpr std::size_t most_notes = 20;
    for (const std::string& note : source->notes) {
      if (written_.notes.size() < most_notes)
        written_.notes.push_back(fmt::format("joining {}: {}", path, note));
    }
  }

  void append_piece(const RowOrigin& start) {
    bytes_.resize(0);
    slots_.resize(0);
    std::int64_t& end = written_.layout.index_start;
    for (std::int64_t i = 0; i < samples_.size(); ++i) {
      const std::uint64_t hash = hash_of_key(keys_, i);
      if (hash == 0) continue;
      const std::int64_t before = bytes_.size();
      const std::int64_t line = samples_.lines.size() > 0 ? start.line + samples_.lines[i] : 0;
      pack_record(samples_, i, {start.input, line, start.position + i}, bytes_);
      slots_.push_back({hash, end + before, bytes_.size() - before});
    }
    file_.write(end, bytes_.data(), bytes_.size());
    end += bytes_.size();
    slots_file_.write(records_ * sizeof(Slot), slots_.data(), slots_.size() * sizeof(Slot));
    records_ += slots_.size();
    for (const IdColumn& bags : samples_.features) ids_ += bags.ids.size();
  }

  void check_answers() const {
    const std::string& place = inputs_[0].path;
    for (const auto& [name, is_present] : is_present_) {
      if (!is_present) throw InputError("{}: no line has the column {}", place, in_quotes(name));
    }
    check_unlisted_labels(part_.recipe.spec.label, unlisted_labels_, place);
    for (std::size_t t = 0; t < written_.target_values.size(); ++t) {
      const TargetSpec& target = part_.recipe.targets()[t];
      check_binary_values(target, written_.target_values[t], place);
      check_class_count(target, written_.target_values[t], place);
    }
  }

  void write_index() {
    constexpr std::int64_t slots_at_once = 1 << 14;
    SideTable::Layout& layout = written_.layout;
    layout.slots = 2 * records_ + 1;
    const Slot unused_slot;
    file_.write(layout.index_start + (layout.slots - 1) * sizeof(Slot), &unused_slot, sizeof(Slot));
    const SideTable table(layout, RawFile::Mode::update);
    for (std::int64_t first = 0; first < records_; first += slots_at_once) {
      slots_.resize(std::min(slots_at_once, records_ - first));
      slots_file_.read(first * sizeof(Slot), slots_.data(), slots_.size() * sizeof(Slot));
      for (const Slot& slot : slots_) {
        if (const Slot earlier = table.insert(slot); earlier.hash != 0)
          refuse_repeat(table, earlier, slot);
      }
      crew_.report_progress();
    }
  }

  [[noreturn]] void refuse_repeat(const SideTable& table, const Slot& earlier, const Slot& later) {
    samples_.clear();
    const auto place_of = [&](const Slot& slot) {
      table.read(slot, bytes_);
      const auto [input, line, position] = SideTable::unpack(bytes_, samples_);
      return line > 0 ? fmt::format("{}:{}", inputs_[input].path, line)
                      : fmt::format("{}, position {}", inputs_[input].path, position);
    };
    const std::string first = place_of(earlier), second = place_of(later);
    std::vector<std::string> columns, key;
    for (const std::size_t column : part_.own_keys) {
      columns.push_back(part_.recipe.spelled[column - part_.recipe.first_spelled()]);
      key.push_back(samples_.features[column].text(0));
    }
    throw InputError("{}: column {}: the key {} repeats that of {}; a side table has one row a key",
                     second, list_in_quotes(columns), list_in_quotes(key), first);
  }

  Crew& crew_;
  const std::vector<Input>& inputs_;
  const JoinPart& part_;
  RawFile file_;
  /// The slots wait here, in the file's order, until their number tells the index's size.
  WholeFile slots_draft_;
  RawFile slots_file_;
  std::int64_t records_ = 0;
  std::int64_t ids_ = 0;

  Samples samples_;
  std::vector<const IdColumn*> keys_;
  Array<std::byte> bytes_;
  Array<Slot> slots_;

  WrittenSide written_;
  LabelCounts unlisted_labels_;
  std::map<std::string, bool> is_present_;
};

}  // namespace

WrittenSide write_side_table(Crew& crew, const std::vector<Input>& inputs, const JoinPart& part,
                             const std::filesystem::path& path) {
  return SideWriter(crew, inputs, part, path).write();
}

}  // namespace sparsedist
