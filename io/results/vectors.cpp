#include "io/results/vectors.hpp"

#include <fmt/compile.h>

#include <optional>

#include "io/files/text_file.hpp"
#include "io/files/whole_file.hpp"
#include "io/hdf5/file.hpp"
#include "io/results/csv.hpp"

namespace sparsedist {
namespace {

class CsvVectors : public VectorWriter {
 public:
  CsvVectors(const std::filesystem::path& path, int dim)
      : whole_(path), file_(whole_.draft()), dim_(dim) {
    file_.write("id");
    for (int column = 0; column < dim; ++column) file_.write(fmt::format(",v{}", column));
    file_.write("\n");
  }

  void append(std::span<const std::string> ids, std::span<const float> vectors) override {
    fmt::memory_buffer lines;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      lines.append(csv_cell(ids[i]));
      for (const float value : vectors.subspan(i * dim_, dim_)) {
        fmt::format_to(fmt::appender(lines), FMT_COMPILE(",{}"), value);
      }
      lines.push_back('\n');
    }
    file_.write({lines.data(), lines.size()});
  }

  void commit() override {
    file_.flush();
    whole_.commit();
  }

 private:
  WholeFile whole_;
  TextFile file_;
  int dim_;
};

class Hdf5Vectors : public VectorWriter {
 public:
  Hdf5Vectors(const std::filesystem::path& path, std::int64_t rows, int dim)
      : whole_(path),
        file_(h5::File::create(whole_.draft())),
        ids_(file_.create_dataset("/id", h5::Type::string, {rows})),
        vectors_(file_.create_dataset("/vectors", h5::Type::float32, {rows, dim})) {
    file_.set_format(vectors_format);
  }

  void append(std::span<const std::string> ids, std::span<const float> vectors) override {
    const h5::Slab slab{written_, std::ssize(ids)};
    ids_->write_strings(slab, ids);
    vectors_->write(slab, vectors.data());
    written_ += slab.rows;
  }

  void commit() override {
    ids_.reset();
    vectors_.reset();
    file_.close();
    whole_.commit();
  }

 private:
  WholeFile whole_;
  h5::File file_;
  std::optional<h5::Dataset> ids_, vectors_;
  std::int64_t written_ = 0;
};

}  // namespace

std::unique_ptr<VectorWriter> make_vector_writer(const std::filesystem::path& path,
                                                 std::int64_t rows, int dim) {
  if (path.extension() == ".csv") return std::make_unique<CsvVectors>(path, dim);
  return std::make_unique<Hdf5Vectors>(path, rows, dim);
}

}  // namespace sparsedist
