#include <bit>

#include "io/data/recipes.hpp"
#include "io/files/whole_file.hpp"
#include "io/onnx/export.hpp"
#include "io/onnx/inputs.hpp"

namespace sparsedist::exporting {
namespace {

/// So that a history of a column of the items can be made from the items alone.
void write_item_columns(const h5::File& file, const Subject& subject) {
  const Schema& schema = subject.graph.schema;
  for (int f = 0; const FeatureSpec& feature : subject.data.features) {
    const std::string name = h5::escape(input_name(subject.data, f++));
    const int source = feature.is_history() ? catalogued_source(subject.data, feature) : -1;
    if (source < 0 || file.has("/ids/" + name)) continue;
    file.write("/ids/" + name, schema.catalogue->bags[source].ids);
    file.write("/offsets/" + name, schema.catalogue->bags[source].offsets);
    if (!feature.is_weighted) continue;
    std::vector<float> weights;
    for (const std::uint32_t bits : schema.catalogue->bags[schema.features[source].weights].ids)
      weights.push_back(std::bit_cast<float>(bits));
    file.write("/id_weights/" + name, weights);
  }
}

}  // namespace

void write_items(const Subject& subject, const std::string& stamp,
                 const std::filesystem::path& path) {
  const Catalogue& catalogue = *subject.graph.schema.catalogue;
  WholeFile whole(path);
  h5::File file = h5::File::create(whole.draft());
  file.set_format(vectors_format);
  file.set_attribute("model", stamp);
  file.write_strings("/id", catalogue.names);
  file.write("/vectors", subject.item_vectors,
             {catalogue.size(), std::ssize(subject.item_vectors) / catalogue.size()});
  file.write("/keys", catalogue.keys);
  file.write("/counts", catalogue.counts);
  file.write("/users", catalogue.users);
  write_item_columns(file, subject);
  file.close();
  whole.commit();
}

}  // namespace sparsedist::exporting
