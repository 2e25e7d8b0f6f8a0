#include "io/data/convert/data_writer.hpp"

#include "io/data/limits.hpp"
#include "io/data/number_types.hpp"

namespace sparsedist {
namespace {

void create_bags(const h5::File& file, const std::string& part, std::int64_t samples,
                 std::int64_t ids, const Census::BagRange& range) {
  const h5::Type id_type = narrowest_unsigned(range.id_bits);
  if (samples == 0 || (range.smallest == 1 && range.largest == 1)) {
    file.create_dataset("/ids/" + part, id_type, {samples});
  } else if (range.smallest == range.largest && range.largest <= max_bag_size) {
    file.create_dataset("/ids/" + part, id_type, {samples, range.largest});
  } else {
    file.create_dataset("/ids/" + part, id_type, {ids});
    file.create_dataset("/offsets/" + part, narrowest_unsigned(ids), {samples + 1});
  }
}

void store_report(const h5::File& file, const Report& report) {
  const h5::Object group = file.create_group("/conversion");
  group.set_attribute("positives", report.positives);
  group.set_attribute("content_hash", report.content_hash);
  group.set_attribute("bad_rows", report.bad_rows);
  file.write_fixed_strings("/conversion/first_bad_rows", report.examples,
                           {std::ssize(report.examples)});
  file.write_fixed_strings("/conversion/notes", report.notes, {std::ssize(report.notes)});
}

}  // namespace

void create_data_file(const std::filesystem::path& path, const Recipe& recipe, const Extent& extent,
                      const Census& census, const Report& report) {
  h5::File file = h5::File::create(path);
  file.set_format(data_format);
  store_report(file, report);
  file.write_fixed_strings("/conversion/label_rule", std::array{recipe.label_rule()}, {});
  const h5::Shape shape{extent.samples};
  if (recipe.labelled) file.create_dataset("/label", h5::Type::uint8, shape);
  if (recipe.weighted()) file.create_dataset("/weight", h5::Type::float32, shape);
  for (std::size_t d = 0; d < census.dense_types.size(); ++d) {
    file.create_dataset("/dense/" + h5::escape(recipe.spec.dense[d].name), census.dense_types[d],
                        shape);
  }
  for (std::size_t f = 0; f < census.bags.size(); ++f) {
    create_bags(file, h5::escape(stored_bag_name(recipe, f)), extent.samples, extent.ids[f],
                census.bags[f]);
  }
  file.close();
}

Report stored_report(const DataFile& file) {
  const h5::Object group = file.file.object("/conversion");
  return {file.samples,
          group.attribute<std::int64_t>("positives"),
          group.attribute<std::uint64_t>("content_hash"),
          group.attribute<std::int64_t>("bad_rows"),
          file.file.dataset("/conversion/first_bad_rows").read_strings(),
          file.file.dataset("/conversion/notes").read_strings()};
}

DataWriter::DataWriter(const std::filesystem::path& path, const Recipe& recipe)
    : file_(path, RawFile::Mode::update),
      columns_(StoredColumns::of(DataFile(path, recipe)).value()) {}

template <class T>
void DataWriter::write_array(const StoredArray& array, std::int64_t first, const Array<T>& values) {
  bytes_.resize(values.size() * h5::size_of(array.type));
  pack_numbers(array.type, values.data(), values.size(), bytes_.data());
  file_.write(array.position(first), bytes_.data(), bytes_.size());
}

void DataWriter::write(Samples& samples, const Extent& before) {
  for (float& label : samples.labels) label = std::max(label, 0.0F);
  if (columns_.labels) write_array(*columns_.labels, before.samples, samples.labels);
  if (columns_.weights) write_array(*columns_.weights, before.samples, samples.weights);
  for (std::size_t d = 0; d < columns_.dense.size(); ++d) {
    write_array(columns_.dense[d], before.samples, samples.dense[d]);
  }
  for (std::size_t f = 0; f < columns_.bags.size(); ++f) {
    const StoredBags& stored = columns_.bags[f];
    auto& [offsets, ids] = samples.features[f];
    write_array(stored.ids, before.ids[f], ids);
    if (!stored.offsets) continue;
    // The last offset is also the next piece's first; both write the same value.
    for (std::int64_t& offset : offsets) offset += before.ids[f];
    write_array(*stored.offsets, before.samples, offsets);
  }
}

}  // namespace sparsedist
