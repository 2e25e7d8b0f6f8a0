#include "io/data/read/source.hpp"

#include "mpi/error.hpp"

namespace sparsedist {

void ArraySource::set_size(std::int64_t rows, double values_per_row) {
  constexpr double values_per_piece = 1 << 19;
  rows_ = rows;
  piece_rows_ = 1 + static_cast<std::int64_t>(values_per_piece / (values_per_row + 2));
}

Piece ArraySource::read(std::int64_t index, std::optional<std::int64_t>, Samples& samples) {
  std::ranges::fill(checksums_, 0);
  const std::int64_t most = std::max<std::int64_t>(1, piece_rows_ / piece_divisor);
  const std::int64_t first = index * most;
  if (const std::int64_t count = std::min(most, rows_ - first); count > 0) {
    std::fill_n(samples.labels.extend(count), count, 0.0F);
    std::fill_n(samples.weights.extend(count), count, 1.0F);
    read_rows(first, count, samples);
  }
  return {.is_last = first + most >= rows_, .first_row = first, .checksums = checksums_};
}

std::unique_ptr<Source> open_source(const Input& input, const Recipe& recipe) {
  const DataFormat format = recipe.spec.format;
  if (format == DataFormat::csv || format == DataFormat::criteo) return open_text(input, recipe);
  if (format == DataFormat::parquet) return open_parquet(input, recipe);
  if (format == DataFormat::jsonl) return open_jsonl(input, recipe);
  if (format == DataFormat::libsvm) return open_libsvm(input, recipe);
  if (!recipe.copy.empty()) {
    throw InputError("--copy takes columns of text or Parquet, but data.format is {}",
                     name_of(format));
  }
  if (format == DataFormat::hdf5) return open_hdf5(input, recipe);
  if (format == DataFormat::npy) return open_npy(input, recipe);
  return open_synthetic(recipe);
}

}  // namespace sparsedist
