#include "io/results/vectors.hpp"

#include "io/files/text_file.hpp"
#include "io/files/whole_file.hpp"
#include "io/hdf5/file.hpp"
#include "io/results/csv.hpp"

namespace sparsedist {
namespace {

void write_csv_vectors(const std::filesystem::path& path, std::span<const std::string> ids, int dim,
                       const ReadVector& vector_of) {
  TextFile file(path);
  file.write("id");
  for (int column = 0; column < dim; ++column) file.write(fmt::format(",v{}", column));
  for (std::size_t i = 0; i < ids.size(); ++i) {
    file.write('\n' + csv_cell(ids[i]));
    for (const float value : vector_of(i)) file.write(fmt::format(",{}", value));
  }
  file.write("\n");
  file.flush();
}

void write_hdf5_vectors(const std::filesystem::path& path, std::span<const std::string> ids,
                        int dim, const ReadVector& vector_of) {
  const std::int64_t count = std::ssize(ids);
  h5::File file = h5::File::create(path);
  file.set_format(vectors_format);
  file.write_strings("/id", ids);
  {
    const h5::Dataset vectors = file.create_dataset("/vectors", h5::Type::float32, {count, dim});
    for (std::int64_t i = 0; i < count; ++i) vectors.write({i, 1}, vector_of(i).data());
  }
  file.close();
}

}  // namespace

void write_vectors(const std::filesystem::path& path, std::span<const std::string> ids, int dim,
                   const ReadVector& vector_of) {
  WholeFile whole(path);
  const auto write = path.extension() == ".csv" ? write_csv_vectors : write_hdf5_vectors;
  write(whole.draft(), ids, dim, vector_of);
  whole.commit();
}

}  // namespace sparsedist
