#include <fmt/format.h>

#include "io/data/read/input.hpp"
#include "io/data/read/row_reader.hpp"
#include "io/job/keys.hpp"

namespace sparsedist {
namespace {

constexpr int criteo_dense_columns = 13;

bool is_text(DataFormat format) {
  return format == DataFormat::csv || format == DataFormat::criteo;
}

bool has_lines(DataFormat format) {
  return is_text(format) || format == DataFormat::libsvm || format == DataFormat::jsonl;
}

std::string with_format(DataFormat format) {
  return fmt::format("with data.format: {}", name_of(format));
}

void delimiter_key(Section& section, std::optional<std::string>& delimiter) {
  section.key("delimiter", delimiter);
  section.require(
      "delimiter",
      !delimiter || (!delimiter->empty() && delimiter->size() <= RowReader::longest_delimiter &&
                     delimiter->find_first_of("\"\r\n") == delimiter->npos),
      "must be tab, space, or up to 64 characters with no double quote or line break");
}

/// A list for all columns, or a map of lists.
Yaml read_missing(const Given& given, DataSpec& spec) {
  if (given.value.kind == Yaml::Kind::null) return {};
  if (given.value.kind != Yaml::Kind::map) {
    decode(given, spec.missing[all_others]);
    return encode(spec.missing[all_others]);
  }
  Yaml as_run{.kind = Yaml::Kind::map};
  for (const Yaml& entry : given.value.items) {
    decode(Given{entry, given.key + '.' + entry.key}, spec.missing[entry.key]);
    as_run.items.emplace_back(encode(spec.missing[entry.key])).key = entry.key;
  }
  return as_run;
}

void input_entry_keys(Section& entry, DataFormat format, const std::string& otherwise,
                      InputSpec& input) {
  entry.only_if(has_lines(format), otherwise, [&] { entry.key("skip_rows", input.skip_rows); });
  entry.only_if(is_text(format), otherwise, [&] {
    delimiter_key(entry, input.delimiter);
    entry.key("columns", input.columns);
  });
}

Yaml read_input(const Section& data, const Given& given, DataFormat format, InputSpec& input) {
  std::filesystem::path path;
  Yaml as_run;
  if (given.value.kind == Yaml::Kind::map) {
    as_run = data.nested(given.value, given.key, "data.INPUT", [&](Section& entry) {
      entry.required("path", path);
      input_entry_keys(entry, format, with_format(format), input);
    });
  } else {
    decode(given, path);
    as_run = encode(path);
  }
  input.path = path.string();
  return as_run;
}

void input_key(Section& data, const std::string& name, DataFormat format,
               std::vector<InputSpec>& inputs) {
  data.custom(name, [&](const Given& given) {
    if (given.value.kind == Yaml::Kind::null) return Yaml{};
    if (given.value.kind != Yaml::Kind::list) {
      return read_input(data, given, format, inputs.emplace_back());
    }
    Yaml list{.kind = Yaml::Kind::list};
    for (const Yaml& item : given.value.items) {
      list.items.push_back(read_input(data, given.item(item), format, inputs.emplace_back()));
    }
    return list;
  });
}

/// What `join` holds beforehand comes from `data`. The job as run spells it out, since the side
/// table stays as it is when a model reads other files in another way.
void join_keys(Section& entry, JoinSpec& join) {
  std::filesystem::path path;
  entry.required("path", path);
  join.input.path = path;
  entry.required("on", join.on);
  entry.require("on", !join.on.empty(), "must name a column");
  join.format = format_named(join.input.path).value_or(DataFormat::csv);
  entry.key("format", join.format);
  entry.require("format",
                join.format == DataFormat::csv || join.format == DataFormat::jsonl ||
                    join.format == DataFormat::parquet,
                "must be csv, jsonl or parquet");
  const std::string otherwise = fmt::format("with format: {}", name_of(join.format));
  input_entry_keys(entry, join.format, otherwise, join.input);
  if (!is_text(join.format)) join.quoting.reset(), join.decimal.reset();
  entry.only_if(is_text(join.format), otherwise, [&] {
    entry.key("quoting", join.quoting);
    entry.key("decimal", join.decimal);
  });
  entry.only_if(has_lines(join.format), otherwise, [&] { entry.key("encoding", join.encoding); });
}

Yaml read_joins(const Section& data, const Given& given, DataSpec& spec) {
  if (given.value.kind == Yaml::Kind::null) return {};
  Yaml as_run{.kind = Yaml::Kind::list};
  for (Yaml item :
       given.value.kind == Yaml::Kind::list ? given.value.items : std::vector{given.value}) {
    // A job that has been through a reader of YAML 1.1, such as PyYAML, has `true` for `on`.
    if (Yaml* on = item.find("true"); on && !item.find("on")) on->key = "on";
    JoinSpec& join = spec.joins.emplace_back();
    join.quoting = spec.quoting;
    join.decimal = spec.decimal;
    join.encoding = spec.encoding.empty() ? "utf-8" : spec.encoding;
    as_run.items.push_back(
        data.nested(item, given.key, "data.JOIN", [&](Section& entry) { join_keys(entry, join); }));
  }
  return as_run;
}

void label_keys(Section& label, DataFormat format, LabelSpec& spec) {
  if (format != DataFormat::csv && format != DataFormat::parquet && format != DataFormat::jsonl)
    spec.column = "label";
  label.key("column", spec.column);
  label.require("column", !spec.column.empty(), "is missing");
  label_rule_keys(label, spec);
}

/// Adds the entry's columns, and returns it as run.
Yaml read_dense_entry(const Section& data, const Given& given, std::vector<DenseColumn>& columns) {
  constexpr int longest_vector = 10'000;
  DenseColumn column{given.value.key};
  int size = 0;
  Yaml as_run;
  if (given.value.kind == Yaml::Kind::map) {
    as_run = data.nested(given.value, given.key, "data.dense.NAME", [&](Section& entry) {
      entry.optional("vector", size, {1, longest_vector});
      entry.key("transform", column.transform);
    });
  } else if (given.value.kind != Yaml::Kind::null) {
    decode(given, column.transform);
  }
  if (size == 0) {
    columns.push_back(column);
    as_run = encode(column.transform);
  }
  for (column.element = 0; column.element < size; ++column.element) columns.push_back(column);
  as_run.key = column.name;
  return as_run;
}

Yaml read_dense(const Section& data, const Given& given, DataSpec& spec) {
  std::vector<DenseColumn>& columns = spec.dense;
  Yaml as_run{.kind = Yaml::Kind::map};
  for (const Yaml& entry : named_entries(given))
    as_run.items.push_back(read_dense_entry(data, {entry, given.key + '.' + entry.key}, columns));
  const auto preset = [&](int count, DenseTransform transform) {
    for (int i = 1; i <= count; ++i) {
      columns.push_back({fmt::format("I{}", i), transform});
      as_run.items.emplace_back(encode(transform)).key = columns.back().name;
    }
  };
  if (spec.format == DataFormat::synthetic && columns.empty()) {
    preset(spec.synthetic.dense, DenseTransform::none);
  } else if (has_criteo_columns(spec.format) && given.value.kind == Yaml::Kind::null) {
    preset(criteo_dense_columns,
           spec.format == DataFormat::npy ? DenseTransform::none : DenseTransform::log);
  }
  return as_run;
}

}  // namespace

void data_keys(Section& data, DataSpec& spec) {
  data.key("format", spec.format);
  spec.has_label = spec.targets.empty() || data.has("label");
  data.require("label", !spec.has_label || !spec.retrieval(),
               "cannot stand beside a retrieval task");
  const bool is_synthetic = spec.format == DataFormat::synthetic;
  const std::string otherwise = with_format(spec.format);

  data.only_if(is_synthetic, otherwise, [&] {
    data.section("synthetic", [&](Section& synthetic) {
      synthetic.required("samples", spec.synthetic.samples, from_one);
      synthetic.key("dense", spec.synthetic.dense, {.high = 10'000});
      synthetic.key("zipf", spec.synthetic.zipf, {.high = 100});
    });
  });
  data.only_if(!is_synthetic, otherwise, [&] {
    input_key(data, "train", spec.format, spec.train);
    data.require("train", !spec.train.empty(), "is missing: name the training data");
    input_key(data, "eval", spec.format, spec.eval);
    data.only_if(spec.has_label, "", [&] {
      data.section("label", [&](Section& label) { label_keys(label, spec.format, spec.label); });
    });
    data.optional("weight", spec.weight);
    data.only_if(data.has("events"), "", [&] {
      data.section("events", [&](Section& events) { event_keys(events, spec); });
    });
  });
  history_key(data, spec);
  data.custom("dense", [&](const Given& given) { return read_dense(data, given, spec); });

  data.key("holdout", spec.holdout, below_one);
  data.require("holdout", spec.holdout == 0 || spec.eval.empty(),
               "stands in place of data.eval; give only one of them");
  data.key("holdout_by", spec.holdout_by);
  if (spec.holdout_by == HoldoutBy::last) {
    data.require("holdout_by", !spec.user.empty(),
                 "is last, which needs a column in data.events.user");
    data.require("holdout_by", spec.eval.empty(),
                 "is last, which stands in place of data.eval; give only one of them");
    if (spec.holdout > 0) data.warn("holdout", "data.holdout has no effect with holdout_by: last");
  }
  data.require("holdout_by",
               spec.holdout_by != HoldoutBy::time || spec.holdout == 0 || !spec.time.empty(),
               "is time, which needs a column in data.events.time");
  data.key("shuffle", spec.shuffle);
  data.optional("cache", spec.cache);

  data.only_if(is_text(spec.format), otherwise, [&] {
    delimiter_key(data, spec.delimiter);
    data.key("quoting", spec.quoting);
    data.key("decimal", spec.decimal);
    data.optional("columns", spec.columns);
  });
  data.only_if(has_lines(spec.format), otherwise, [&] {
    data.optional("encoding", spec.encoding);
    data.key("skip_rows", spec.skip_rows);
    data.key("max_bad_rows", spec.max_bad_rows);
  });
  data.only_if(has_lines(spec.format) || spec.format == DataFormat::parquet, otherwise, [&] {
    data.custom("missing", [&](const Given& given) { return read_missing(given, spec); });
  });
  const bool may_join = !is_synthetic && spec.format != DataFormat::npy;
  data.only_if(may_join, otherwise, [&] {
    data.custom("join", [&](const Given& given) { return read_joins(data, given, spec); });
  });
  data.key("normalize", spec.normalize);
}

}  // namespace sparsedist
