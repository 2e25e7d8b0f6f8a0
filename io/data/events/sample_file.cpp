#include "io/data/events/sample_file.hpp"

namespace sparsedist {

SampleFile::SampleFile(Crew& crew, const LogLayout& layout, std::filesystem::path path,
                       std::int64_t rows, std::int64_t buckets)
    : crew_(crew),
      layout_(layout),
      path_(std::move(path)),
      rows_per_bucket_(rows / buckets + 1),
      buckets_(crew, path_.string() + ".unsorted", buckets) {}

LogRowWriter SampleFile::add(const LogRowHead& head) {
  return buckets_.add(head.row / rows_per_bucket_, head);
}

void SampleFile::unpack(std::span<LogRow> rows, Samples& samples) const {
  std::ranges::sort(rows, {}, &LogRow::row);
  samples.clear();
  for (const LogRow& row : rows) {
    samples.labels.push_back(row.label);
    samples.weights.push_back(row.weight);
    for (int d = 0; d < layout_.numbers; ++d)
      samples.dense[d].push_back(std::bit_cast<double>(row.numbers()[d]));
    for (int f = 0; f < layout_.sample_bags(); ++f) {
      const WordSpan bag = row.bag(f);
      samples.features[f].ids.append(bag.data(), std::ssize(bag));
      samples.features[f].close_bag();
    }
    for (int t = 0; t < layout_.texts(); ++t)
      samples.features[layout_.sample_bags() + t].add_text(row.text(layout_.sample_text(t)));
  }
}

std::shared_ptr<const SampleSet> SampleFile::pack(bool is_weighted,
                                                  std::shared_ptr<const HistoryLog> log) {
  const auto files = std::make_shared<DataFiles>();
  files->dense_columns = files->number_columns = layout_.numbers;
  files->features = layout_.sample_bags();
  files->bag_columns = files->features + layout_.texts();
  files->spelled = layout_.spelled;
  files->id_bytes = 8;  // for the bits of times
  files->log = std::move(log);

  buckets_.finish();
  create_for_all(crew_, path_);
  PagedWriter file(path_);
  Packer packer(is_weighted);
  Samples samples(files->number_columns, files->bag_columns);
  PackIndex index{.extent = Extent(samples), .census = Census(samples)};
  for (std::int64_t bucket = crew_.rank(); bucket < buckets_.count(); bucket += crew_.size()) {
    unpack(buckets_.load(bucket), samples);
    const Census census(samples);
    packer.pack(samples, census);
    const auto pieces = crew_.exchange(std::tuple(Extent(samples), census, packer.page_rows()));
    for (int member = 0; member < crew_.size(); ++member) {
      const auto& [its_extent, its_census, its_pages] = pieces[member];
      const std::int64_t page = std::ssize(index.page_rows);
      if (member == crew_.rank()) file.write(page * page_bytes, packer.sealed(page));
      index.extent += its_extent;
      index.census += its_census;
      index.page_rows.insert(index.page_rows.end(), its_pages.begin(), its_pages.end());
    }
  }
  buckets_.unload();
  file.take_scraps();  // there are none, since groups are whole pages
  crew_.meet();
  if (crew_.is_leader()) {
    index.write(file);
    file.finish();
    std::filesystem::remove(path_.string() + ".unsorted");
  }
  crew_.meet();
  files->add(path_);
  return std::make_shared<SampleSet>(files, Selection(files->rows));
}

}  // namespace sparsedist
