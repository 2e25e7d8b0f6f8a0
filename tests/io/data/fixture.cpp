#include "tests/io/data/fixture.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <bit>
#include <cmath>
#include <fstream>
#include <sstream>
#include <thread>

namespace sparsedist {

std::ostream& operator<<(std::ostream& out, const Sample& sample) {
  return out << testing::PrintToString(const_cast<Sample&>(sample).members());
}

std::vector<std::uint64_t> bits_of(const std::vector<float>& weights) {
  std::vector<std::uint64_t> bits(weights.size());
  std::ranges::transform(weights, bits.begin(), std::bit_cast<std::uint32_t, float>);
  return bits;
}

std::vector<GlobalBatch> drain(BatchSource& source) {
  std::vector<GlobalBatch> batches(source.batches());
  Batch batch;
  for (GlobalBatch& samples : batches) {
    while (!source.try_take(batch)) std::this_thread::yield();
    const std::int64_t count = batch.samples;
    for (std::int64_t i = 0; i < count; ++i) {
      Sample& sample =
          samples.emplace_back(Sample{batch.rows[i], batch.labels[i], batch.weights[i]});
      const std::int64_t columns = batch.dense.size() / count;
      for (const double value : batch.dense.span().subspan(i * columns, columns)) {
        sample.dense.push_back(std::isnan(value) ? absent : value);
      }
      for (std::int64_t bag = i; bag + 1 < batch.offsets.size(); bag += count) {
        auto& ids = sample.bags.emplace_back();
        for (auto k = batch.offsets[bag]; k < batch.offsets[bag + 1]; ++k)
          ids.push_back(batch.id(k));
      }
    }
  }
  return batches;
}

std::vector<GlobalBatch> global_batches(const std::unique_ptr<BatchSource>& source) {
  std::vector<GlobalBatch> batches(source->batches());
  for (const auto& parts : all_gather(test_world(), drain(*source))) {
    for (std::size_t i = 0; i < batches.size(); ++i) {
      batches[i].insert(batches[i].end(), parts.at(i).begin(), parts.at(i).end());
    }
  }
  return batches;
}

std::vector<Sample> joined(const std::vector<GlobalBatch>& batches) {
  std::vector<Sample> samples;
  for (const GlobalBatch& batch : batches)
    samples.insert(samples.end(), batch.begin(), batch.end());
  return samples;
}

std::vector<std::int64_t> rows_of(const std::vector<Sample>& samples) {
  std::vector<std::int64_t> rows(samples.size());
  std::ranges::transform(samples, rows.begin(), &Sample::row);
  return rows;
}

std::string compressed(const std::string& text, const char* filter) {
  std::string bytes(text.size() + 4096, '\0');
  std::size_t size = 0;
  archive* writer = archive_write_new();
  archive_write_add_filter_by_name(writer, filter);
  archive_write_set_options(writer, "compression-level=1");
  archive_write_set_format_raw(writer);
  archive_write_set_bytes_in_last_block(writer, 1);
  archive_write_open_memory(writer, bytes.data(), bytes.size(), &size);
  archive_entry* entry = archive_entry_new();
  archive_entry_set_filetype(entry, AE_IFREG);
  archive_write_header(writer, entry);
  archive_write_data(writer, text.data(), text.size());
  archive_entry_free(entry);
  archive_write_free(writer);
  return bytes.substr(0, size);
}

std::string content_of(const std::string& path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

testing::AssertionResult mentions(const std::string& message,
                                  const std::vector<std::string>& parts) {
  for (const std::string& part : parts) {
    if (message.find(part) == std::string::npos) {
      return testing::AssertionFailure() << "no \"" << part << "\" in: " << message;
    }
  }
  return testing::AssertionSuccess();
}

DataTest::DataTest() {
  spec.label.column = "y";
  spec.dense = {{"x"}};
  spec.features = {{.table = "t", .column = "id", .ids = IdKind::modulo, .rows = 10}};
}

std::string DataTest::write(const std::string& name, const std::string& content) const {
  test_world().barrier();
  if (test_world().is_root()) {
    std::filesystem::create_directories((folder / name).parent_path());
    // Files written within one tick of the clock would look the same to the cache.
    static auto time = std::filesystem::file_time_type::clock::now();
    std::ofstream(folder / name) << content;
    std::filesystem::last_write_time(folder / name, time -= std::chrono::seconds(1));
  }
  test_world().barrier();
  return folder / name;
}

std::string DataTest::write_data_set(const std::string& name,
                                     const std::function<void(const h5::File&)>& fill) const {
  test_world().barrier();
  if (test_world().is_root()) {
    h5::File file = h5::File::create(folder / name);
    file.set_format(data_format);
    fill(file);
    file.close();
  }
  test_world().barrier();
  return folder / name;
}

std::string DataTest::counting(int rows, int first) {
  std::string text = "y,x,id\n";
  for (int i = first; i < first + rows; ++i) text += fmt::format("{},{},{}\n", i % 2, i, i);
  return text;
}

Data DataTest::open(DataOptions options) const {
  options.default_cache = folder / "cache";
  return open_data(test_world(), spec, options);
}

std::vector<Sample> DataTest::samples() const {
  Data data = open();
  data.shuffle = false;
  constexpr std::int64_t batch = 1500;
  return joined(global_batches(
      training_batches(data, {batch, 0, 0, steps_per_epoch(data.train_samples, batch)})));
}

void DataTest::train_on_converted() {
  convert_data(test_world(), spec, folder / "converted.h5");
  spec.format = DataFormat::hdf5;
  spec.train = {{folder / "converted.h5"}};
  spec.joins.clear();
}

std::vector<std::string> DataTest::cells_of(const Data& data, const std::string& column) {
  return EvaluationCells(data).read(column,
                                    rows_of(joined(global_batches(evaluation_batches(data, {2})))));
}

std::string DataTest::refusal() const {
  return message_of([&] { open(); });
}

}  // namespace sparsedist
