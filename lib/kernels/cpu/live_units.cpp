#include "lib/kernels/cpu/live_units.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "lib/kernels/cpu/prefetch.hpp"
#include "lib/kernels/cpu/registers.hpp"
#include "lib/kernels/limits.hpp"

namespace sparsedist::cpu {
namespace {

/// Calls f with an unsigned integer of an element's size.
template <class F>
void with_bits(Precision precision, const F& f) {
  precision == Precision::fp32 ? f(std::uint32_t{}) : f(std::uint16_t{});
}

std::byte* start_of_row(const Matrix& matrix, std::int64_t r) {
  return static_cast<std::byte*>(matrix.band(r, 1).data);
}

/// Room for any number of kept columns, so that the memory never grows with them.
Matrix matrix_in(DeviceBuffer<std::byte>& memory, const Matrix& largest, std::int64_t rows,
                 int columns) {
  memory.reset(largest.rows * aligned_stride(largest.columns) * element_bytes(largest.precision));
  return {memory.data(), rows, columns, aligned_stride(columns), largest.precision};
}

#ifdef __x86_64__
/// Kept columns ascend, so a register's worth mostly lies within two registers of a row, and takes
/// one shuffle. Returns how many it took from `column` on, which is 0 near the end.
template <class T>
[[gnu::target("avx512f,avx512bw")]] int shuffle_columns(const Matrix& to, const Matrix& from,
                                                        const std::int32_t* kept, int column) {
  constexpr int count = per_line<T>;
  const int first = lesser(kept[column], from.columns - 2 * count);
  if (first < 0 || column + count > to.columns) return 0;
  T places[count];
  int taken = 0;
  for (int i = 0; i < count; ++i) {
    places[i] = kept[column + i] - first;
    taken += kept[column + i] - first < 2 * count;
  }
  const __m512i order = _mm512_loadu_si512(places);
  const Cells<T> out(to), in(from);
  for (std::int64_t r = 0, rows = to.rows; r < rows; ++r) {
    const __m512i low = _mm512_loadu_si512(&in(r, first));
    const __m512i high = _mm512_loadu_si512(&in(r, first + count));
    _mm512_storeu_si512(&out(r, column), sizeof(T) == 2
                                             ? _mm512_permutex2var_epi16(low, order, high)
                                             : _mm512_permutex2var_epi32(low, order, high));
  }
  return taken;
}
#endif

template <class T>
void take_band(const Matrix& to, const Matrix& from, const std::int32_t* kept) {
  int column = 0;
#ifdef __x86_64__
  for (int taken = kernel_set() >= KernelSet::avx512; taken > 0 && column < to.columns;)
    column += taken = shuffle_columns<T>(to, from, kept, column);
#endif
  for (std::int64_t r = 0; r < to.rows; ++r) {
    const T* in = Cells<T>(from).row(r);
    T* out = Cells<T>(to).row(r);
    for (int c = column, end = to.columns; c < end; ++c) out[c] = in[kept[c]];
  }
}

void take_columns(const Matrix& to, const Matrix& from, const std::int32_t* kept) {
  constexpr std::int64_t band = 8;
#pragma omp parallel for
  for (std::int64_t top = 0; top < to.rows; top += band) {
    const std::int64_t rows = lesser(band, to.rows - top);
    with_bits(from.precision,
              [&]<class T>(T) { take_band<T>(to.band(top, rows), from.band(top, rows), kept); });
  }
}

void take_rows(const Matrix& to, const Matrix& from, const std::int32_t* kept) {
#pragma omp parallel for
  for (std::int64_t r = 0; r < to.rows; ++r) {
    std::memcpy(start_of_row(to, r), start_of_row(from, kept[r]),
                to.columns * element_bytes(to.precision));
  }
}

/// The reverse. The other rows become zero.
void return_rows(const Matrix& to, const Matrix& from, const std::int32_t* kept) {
  const std::size_t bytes = to.columns * element_bytes(to.precision);
#pragma omp parallel for
  for (std::int64_t r = 0; r < to.rows; ++r) {
    const std::int32_t* place = std::lower_bound(kept, kept + from.rows, r);
    if (place < kept + from.rows && *place == r) {
      std::memcpy(start_of_row(to, r), start_of_row(from, place - kept), bytes);
    } else {
      std::memset(start_of_row(to, r), 0, bytes);
    }
  }
}

/// ORs the rows into the marks, and returns how many columns then have more than a sign.
template <class T>
int mark_columns(T* marks, const Matrix& rows) {
  int live = 0;
  vectorized([&, columns = rows.columns](auto) {
    for (std::int64_t r = 0; r < rows.rows; ++r)
      SimdLanes{}.each(columns,
                       [marks, row = Cells<T>(rows).row(r)](int c) { marks[c] |= row[c]; });
    for (int c = 0; c < columns; ++c) live += static_cast<T>(marks[c] << 1) != 0;
  });
  return live;
}

}  // namespace

bool LiveUnits::find(const Matrix& units, int width) {
  const int columns = units.columns, least = kernel_limits.least_skipping_size;
  if (std::min<std::int64_t>({units.rows, columns, width}) < least) return false;
  // A few widths, since each has plans of its own.
  const int unit = round_up(divide_up(columns, 16), lesser(least, 16));
  const int most = (columns * 7 / 8) / unit * unit;
  marks_.reset(columns);
  kept_.reset(columns);
  narrow_ = matrix_in(narrow_memory_, units, 0, 0);

  int live = 0;
  with_bits(units.precision, [&]<class T>(T) {
    T* marks = reinterpret_cast<T*>(marks_.data());
    std::fill_n(marks, columns, 0);
    // The first rows mostly settle that too many are live.
    constexpr std::int64_t band = 64;
    for (std::int64_t top = 0; top < units.rows && live <= most; top += band)
      live = mark_columns(marks, units.band(top, lesser(band, units.rows - top)));
    int spare = round_up(std::max(live, 1), unit) - live;
    kept_.reset(live + spare);
    for (int c = 0, next = 0; c < columns && live <= most; ++c) {
      if (static_cast<T>(marks[c] << 1) != 0 || spare-- > 0) kept_.data()[next++] = c;
    }
  });
  if (kept_.size() > most) return false;
  narrow_ = matrix_in(narrow_memory_, units, units.rows, static_cast<int>(kept_.size()));
  take_columns(narrow_, units, kept_.data());
  return true;
}

void LiveUnits::multiply(Multiplier& multiplier, const Product& product) {
  const int kept = narrow_.columns;
  const auto& [a, b, c] = std::tie(product.a, product.b, product.c);
  Product narrow = product;
  narrow.a = {narrow_, a.transposed};
  if (a.transposed) {
    narrow.c = {matrix_in(other_memory_, c, kept, c.columns)};
  } else if (b.transposed) {
    narrow.b = transposed(matrix_in(other_memory_, b, b.rows, kept));
    take_columns(narrow.b, b, kept_.data());
  } else {
    narrow.b = {matrix_in(other_memory_, b, kept, b.columns)};
    take_rows(narrow.b, b, kept_.data());
  }
  multiplier.multiply({}, narrow);
  if (a.transposed) return_rows(c, narrow.c, kept_.data());
}

}  // namespace sparsedist::cpu
