// The only file that knows yaml-cpp. It listens to the parser's events, rather than loading its
// nodes, to refuse duplicates and runaway aliases before they cost anything.

#include <strings.h>
#include <yaml-cpp/emitter.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <utility>

#include "io/data/text.hpp"
#include "io/job/yaml.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

using Kind = Yaml::Kind;

class TreeBuilder : public YAML::EventHandler {
 public:
  TreeBuilder(std::string_view text, std::string source, bool from_command_line)
      : text_(text), source_(std::move(source)), from_command_line_(from_command_line) {
    root_ = make(Kind::null, YAML::Mark());
  }

  Yaml take() { return std::move(root_); }

  std::string place(const YAML::Mark& mark) const {
    return from_command_line_ ? source_ : fmt::format("{}:{}", source_, mark.line + 1);
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // yaml-cpp starts endless empty documents at some stray characters.
    if (mark.pos == document_start_) throw InputError("{}: not valid YAML", place(mark));
    document_start_ = mark.pos;
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Yaml value = make(Kind::null, mark);
    // As a name or a spelling of "missing", null is just a word.
    const std::string_view rest = text_.substr(std::min<std::size_t>(mark.pos, text_.size()));
    for (const char* word : {"null", "Null", "NULL", "~"}) {
      if (rest.starts_with(word)) value.text = word;
    }
    add(std::move(value), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    Yaml value = make(tag == "!" ? Kind::text : Kind::plain, mark);
    value.text = text;
    if (text.find('\0') != std::string::npos) {
      throw InputError("{}: the text holds a NUL character", value.place);
    }
    add(std::move(value), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw InputError("{}: an alias refers to itself", place(mark));
    for (const Yaml& item : found->second.items) charge_all(item, open_.size() + 1, place(mark));
    add(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open(make(Kind::list, mark), anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open(make(Kind::map, mark), anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Collection {
    Yaml value;
    YAML::anchor_t anchor;
    std::optional<Yaml> key;  ///< waiting for its value
    std::set<std::string> keys;
    std::vector<Yaml> merged;  ///< the maps named by `<<`
  };

  Yaml make(Kind kind, const YAML::Mark& mark) const {
    return {.kind = kind, .place = place(mark), .from_command_line = from_command_line_};
  }

  void charge(const Yaml& value, std::size_t depth, const std::string& where) {
    bytes_ += value.text.size() + value.key.size();
    if (depth > max_job_depth) {
      throw InputError("{}: nested more than {} deep", where, max_job_depth);
    }
    if (++values_ > max_job_values || bytes_ > max_job_bytes) {
      throw InputError("{}: with its aliases expanded, the job passes {} values or {} MiB", where,
                       max_job_values, max_job_bytes >> 20);
    }
  }

  void charge_all(const Yaml& value, std::size_t depth, const std::string& where) {
    charge(value, depth, where);
    for (const Yaml& item : value.items) charge_all(item, depth + 1, where);
  }

  void open(Yaml value, YAML::anchor_t anchor) {
    charge(value, open_.size() + 1, value.place);
    open_.push_back({std::move(value), anchor});
  }

  void close() {
    Collection done = std::move(open_.back());
    open_.pop_back();
    for (Yaml& map : done.merged) {
      if (map.kind != Kind::map) throw InputError("{}: '<<' needs a map to merge", map.place);
      for (Yaml& item : map.items) {
        if (done.keys.insert(item.key).second) done.value.items.push_back(std::move(item));
      }
    }
    add(std::move(done.value), done.anchor);
  }

  void add(Yaml value, YAML::anchor_t anchor) {
    charge(value, open_.size(), value.place);
    if (anchor != YAML::NullAnchor) {
      charge_all(value, 0, value.place);
      anchors_[anchor] = value;
    }
    if (open_.empty()) return set_root(std::move(value));
    Collection& parent = open_.back();
    if (parent.value.kind == Kind::list) return parent.value.items.push_back(std::move(value));
    if (parent.key) return add_entry(parent, *std::exchange(parent.key, {}), std::move(value));
    if (value.text.empty()) throw InputError("{}: a key must be a name", value.place);
    parent.key = std::move(value);
  }

  void set_root(Yaml value) {
    if (value.kind == Kind::null) return;
    if (root_.kind != Kind::null) {
      throw InputError("{}: a second YAML document begins; a job is one", value.place);
    }
    root_ = std::move(value);
  }

  static void add_entry(Collection& map, const Yaml& key, Yaml value) {
    if (key.kind == Kind::plain && key.text == "<<") {
      if (value.kind != Kind::list) return map.merged.push_back(std::move(value));
      for (Yaml& item : value.items) map.merged.push_back(std::move(item));
      return;
    }
    if (!map.keys.insert(key.text).second) {
      throw InputError("{}: the key '{}' is given twice, first at {}", key.place, key.text,
                       map.value.find(key.text)->place);
    }
    value.key = key.text;
    value.place = key.place;
    map.value.items.push_back(std::move(value));
  }

  std::string_view text_;
  std::string source_;
  bool from_command_line_;
  Yaml root_;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, Yaml> anchors_;
  std::size_t values_ = 0;
  std::size_t bytes_ = 0;
  int document_start_ = -2;
};

/// Whether every YAML reader, of version 1.1 too, takes this for text without quotes.
bool is_plain_word(const std::string& text) {
  const auto is_safe = [](unsigned char c) {
    return std::isalnum(c) || std::string_view("_./-").find(c) != std::string_view::npos;
  };
  for (const char* word : {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}) {
    if (strcasecmp(text.c_str(), word) == 0) return false;
  }
  return !text.empty() && (std::isalpha(static_cast<unsigned char>(text[0])) || text[0] == '/') &&
         std::all_of(text.begin(), text.end(), is_safe);
}

void emit_text(YAML::Emitter& out, const std::string& text) {
  if (!is_plain_word(text)) out << YAML::DoubleQuoted;
  out << text;
}

void emit(YAML::Emitter& out, const Yaml& value, int block_levels) {
  if (value.kind == Kind::null) {
    out << YAML::Null;
  } else if (value.kind == Kind::plain) {
    out << value.text;
  } else if (value.kind == Kind::text) {
    emit_text(out, value.text);
  } else {
    const bool is_map = value.kind == Kind::map;
    const bool is_short = value.items.empty() || (!is_map && value.items[0].is_scalar());
    if (block_levels <= 0 || is_short) out << YAML::Flow;
    out << (is_map ? YAML::BeginMap : YAML::BeginSeq);
    for (const Yaml& item : value.items) {
      if (is_map) emit_text(out, item.key);
      emit(out, item, block_levels - (item.kind != Kind::list));
    }
    out << (is_map ? YAML::EndMap : YAML::EndSeq);
  }
}

}  // namespace

Yaml parse_yaml(std::string_view text, const std::string& source, bool from_command_line) {
  if (text.size() > max_job_bytes) {
    throw InputError("{}: a job may hold at most {} MiB", source, max_job_bytes >> 20);
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const std::string lines = with_line_feeds(text);
  TreeBuilder builder(lines, source, from_command_line);
  std::istringstream stream(lines);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) continue;
  } catch (const YAML::Exception& error) {
    const char* rule = error.msg == YAML::ErrorMsg::MAP_VALUE
                           ? "; only plain spaces may indent or follow a key, not tabs or no-break "
                             "ones, and a value with ': ' needs quotes"
                           : "";
    throw InputError("{}: not valid YAML: {}{}", builder.place(error.mark), error.msg, rule);
  }
  return builder.take();
}

std::string to_yaml(const Yaml& value, bool one_line) {
  YAML::Emitter out;
  emit(out, value, one_line ? 0 : 2);
  return std::string(out.c_str()) + (one_line ? "" : "\n");
}

}  // namespace sparsedist
