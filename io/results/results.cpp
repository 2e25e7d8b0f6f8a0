#include "io/results/results.hpp"

#include <algorithm>
#include <limits>

#include "io/files/whole_file.hpp"
#include "io/hdf5/file.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

template <class T>
void write_column(const h5::File& file, const std::string& path, const std::vector<T>& values) {
  if constexpr (h5::Number<T>) {
    file.write(path, values);
  } else {
    file.write_strings(path, values);
  }
}

template <class T>
T padding() {
  if constexpr (std::is_floating_point_v<T>) return std::numeric_limits<T>::quiet_NaN();
  return T{};
}

template <class T>
const T* held_by(const Record& record, const std::string& name) {
  const auto found = record.find(name);
  return found == record.end() ? nullptr : &std::get<T>(found->second);
}

template <class T>
void write_rank_values(const h5::File& file, std::span<const Record> ranks, const std::string& name,
                       const std::string& path, const T& /*first*/) {
  std::vector<T> values;
  for (const Record& record : ranks) {
    const T* value = held_by<T>(record, name);
    values.push_back(value ? *value : padding<T>());
  }
  write_column(file, path, values);
}

template <class T>
void write_rank_values(const h5::File& file, std::span<const Record> ranks, const std::string& name,
                       const std::string& path, const std::vector<T>& /*first*/) {
  std::int64_t length = 0;
  for (const Record& record : ranks) {
    if (const auto* row = held_by<std::vector<T>>(record, name)) {
      length = std::max(length, std::ssize(*row));
    }
  }
  const h5::Dataset matrix = file.create_dataset(path, h5::type_of<T>, {std::ssize(ranks), length});
  for (std::int64_t rank = 0; rank < std::ssize(ranks); ++rank) {
    const auto* given = held_by<std::vector<T>>(ranks[rank], name);
    std::vector<T> row = given ? *given : std::vector<T>{};
    row.resize(length, padding<T>());
    matrix.write({rank, 1}, row.data());
  }
}

}  // namespace

void add_phases(Record& record, const Timeline& timeline, const Timeline& before) {
  for (int i = 0; i < phase_count; ++i) {
    const auto phase = static_cast<Phase>(i);
    const std::string name = name_of(phase);
    record["phase_seconds/" + name] = timeline.seconds[phase] - before.seconds[phase];
    record["exposed_seconds/" + name] =
        timeline.exposed_seconds[phase] - before.exposed_seconds[phase];
    record["bytes_sent/" + name] = timeline.bytes_sent[phase] - before.bytes_sent[phase];
  }
}

void write_ranks(const h5::File& file, const std::string& group, std::span<const Record> ranks) {
  std::map<std::string, const RecordValue*> firsts;
  for (const Record& record : ranks) {
    for (const auto& [name, value] : record) firsts.emplace(name, &value);
  }
  for (const auto& entry : firsts) {
    std::visit(
        [&](const auto& first) {
          write_rank_values(file, ranks, entry.first, group + entry.first, first);
        },
        *entry.second);
  }
}

void write_attributes(const h5::File& file, const Record& attributes) {
  for (const auto& [name, value] : attributes) {
    if (const auto* text = std::get_if<std::string>(&value)) {
      file.set_attribute(name, *text);
    } else if (const auto* real = std::get_if<double>(&value)) {
      file.set_attribute(name, *real);
    } else {
      file.set_attribute(name, std::get<std::int64_t>(value));
    }
  }
}

void write_results(const std::filesystem::path& path, const Results& results) {
  WholeFile whole(path);
  h5::File file = h5::File::create(whole.draft());
  file.set_format(results_format);
  write_attributes(file, results.attributes);
  file.write_string("/job", results.job);
  for_each_column(results.history,
                  [&](const char* name, const auto& column) { write_column(file, name, column); });
  write_task_columns(results.history.evals, [&](const std::string& name, AnyColumn column) {
    std::visit([&](const auto* values) { write_column(file, name, *values); }, column);
  });
  write_ranks(file, "/ranks/", results.ranks);
  file.close();
  whole.commit();
}

EvalRows read_evaluations(const h5::File& file) {
  const auto read = [&]<class T>(const std::string& name, std::vector<T>& values) {
    if constexpr (h5::Number<T>) {
      values = file.dataset(name).read_all<T>();
    } else {
      values = file.dataset(name).read_strings();
    }
  };
  EvalRows rows;
  for_each_common_column(rows, read);
  read_task_columns(file, rows, [&](const std::string& name, AnyColumn column) {
    std::visit([&](auto* values) { read(name, *values); }, column);
  });
  return rows;
}

std::string results_attribute(const std::filesystem::path& path, const std::string& name) {
  try {
    return h5::File::open(path).string_attribute(name);
  } catch (const InputError&) {
    return "";
  }
}

bool is_false_start(const std::filesystem::path& results) {
  return results_attribute(results, "status") == "failed" &&
         h5::File::open(results).dataset("/steps/loss").elements() == 0;
}

}  // namespace sparsedist
