#include "io/data/read/npy_array.hpp"

#include <charconv>
#include <vector>

#include "io/data/limits.hpp"
#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {
namespace {

/// In the Python dictionary that describes an array, what stands between `open` and `close`
/// after a key.
std::string_view npy_field(std::string_view description, std::string_view key, char open,
                           char close) {
  const std::size_t at = description.find(key);
  if (at == std::string_view::npos) return {};
  const std::size_t begin = description.find(open, at + key.size());
  if (begin == std::string_view::npos) return {};
  return trim(description.substr(begin + 1, description.find(close, begin + 1) - begin - 1));
}

h5::Type npy_type(std::string_view code) {
  constexpr std::array codes{"|i1", "<i2", "<i4", "<i8", "|u1", "<u2", "<u4", "<u8", "<f4", "<f8"};
  if (code == "|b1") return h5::Type::uint8;
  const auto found = std::ranges::find(codes, code);
  return found == codes.end() ? h5::Type::other : static_cast<h5::Type>(found - codes.begin());
}

/// Empty if the text is not a list of sizes.
std::vector<std::int64_t> npy_shape(std::string_view text) {
  std::vector<std::int64_t> shape;
  while (!text.empty()) {
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), shape.emplace_back());
    if (error != std::errc() || shape.back() < 0 || shape.back() >> 40) return {};
    text.remove_prefix(std::min(text.find_first_not_of(", ", end - text.data()), text.size()));
  }
  return shape;
}

}  // namespace

NpyArray::NpyArray(std::unique_ptr<ByteStream> stream) : stream_(std::move(stream)) {
  const std::string description = read_description();
  const std::string_view code = npy_field(description, "'descr':", '\'', '\'');
  type_ = npy_type(code);
  if (type_ == h5::Type::other) {
    throw InputError("{}: its type {} is not a little-endian integer, float32 or float64", name(),
                     in_quotes(code));
  }
  const std::string_view shape_text = npy_field(description, "'shape':", '(', ')');
  const std::vector<std::int64_t> shape = npy_shape(shape_text);
  if (shape.empty() || shape.size() > 2 || (shape.size() == 2 && shape[1] > max_bag_size)) {
    throw InputError("{}: its shape {} is not that of a vector, or a matrix of up to {} columns",
                     name(), in_quotes(shape_text), max_bag_size);
  }
  rows_ = shape[0];
  columns_ = shape.size() == 2 ? shape[1] : 1;
  is_column_major_ = columns_ > 1 && npy_field(description, "'fortran_order'", ':', ',') == "True";
  if (is_column_major_ && !can_seek()) {
    throw InputError("{}: it is in Fortran order; save it through numpy.ascontiguousarray", name());
  }
}

std::string NpyArray::read_description() {
  std::array<char, 8> magic{};
  stream_->read(0, magic.data(), magic.size());
  if (!std::string_view(magic.data(), magic.size()).starts_with("\x93NUMPY")) {
    throw InputError("{}: this is not a NumPy file", name());
  }
  const int length_bytes = magic[6] == 1 ? 2 : 4;
  std::uint32_t length = 0;
  read_exactly(magic.size(), &length, length_bytes);
  if (length >> 16) throw InputError("{}: its header is damaged", name());
  std::string description(length, ' ');
  read_exactly(magic.size() + length_bytes, description.data(), length);
  start_ = magic.size() + length_bytes + length;
  return description;
}

void NpyArray::read_exactly(std::int64_t position, void* bytes, std::int64_t count) {
  if (stream_->read(position, bytes, count) < count)
    throw InputError("{}: it is truncated", name());
}

void NpyArray::read_bytes(std::int64_t first, std::int64_t count) {
  const std::int64_t size = h5::size_of(type_);
  bytes_.resize(count * columns_ * size);
  if (!is_column_major_) {
    read_exactly(start_ + first * columns_ * size, bytes_.data(), bytes_.size());
    // A zip file's member meets its checksum only at its end.
    std::byte beyond{};
    if (first + count == rows_ && stream_->read(start_ + rows_ * columns_ * size, &beyond, 1) > 0 &&
        !can_seek()) {
      throw InputError("{}: it is damaged: there is more than its shape accounts for", name());
    }
    return;
  }
  std::vector<std::byte> column(count * size);
  for (std::int64_t c = 0; c < columns_; ++c) {
    read_exactly(start_ + (c * rows_ + first) * size, column.data(), count * size);
    for (std::int64_t i = 0; i < count; ++i) {
      std::memcpy(&bytes_[(i * columns_ + c) * size], &column[i * size], size);
    }
  }
}

}  // namespace sparsedist
