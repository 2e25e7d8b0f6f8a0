#include "io/data/read/parquet_cells.hpp"

#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/scalar.h>
#include <arrow/type.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "io/data/read/number_text.hpp"
#include "io/data/text.hpp"
#include "mpi/error.hpp"

namespace sparsedist {

template <class Typed>
void ParquetCell::take(const arrow::Array& column, std::int64_t row) {
  const auto& typed = static_cast<const Typed&>(column);
  if constexpr (requires { typed.value_slice(row); }) {
    kind_ = Kind::list;
    items_ = typed.values().get();
    first_item_ = typed.value_offset(row);
    item_count_ = typed.value_length(row);
  } else if constexpr (const auto value = typed.GetView(row); requires { value.size(); }) {
    // Sixteen bytes of a UUID may happen to be UTF-8, but hardly to be all printable.
    const bool is_text =
        arrow::is_string(column.type_id()) || column.type_id() == arrow::Type::STRING_VIEW ||
        (column.type_id() == arrow::Type::FIXED_SIZE_BINARY
             ? std::ranges::all_of(value, [](char c) { return c >= ' ' && c <= '~'; })
             : is_utf8(value));
    kind_ = is_text ? Kind::text : Kind::bytes;
    text_ = is_text ? trim(value) : value;
  } else if constexpr (std::is_floating_point_v<decltype(value)>) {
    kind_ = std::isnan(value) ? Kind::missing : Kind::real;
    real_ = value;
  } else {
    kind_ = std::is_signed_v<decltype(value)> ? Kind::signed_integer : Kind::unsigned_integer;
    integer_ = value;  // NOLINT(bugprone-signed-char-misuse): it is a number
  }
}

ParquetCell::ParquetCell(const arrow::Array& column, std::int64_t row)
    : column_(&column), row_(row) {
  using namespace arrow;
  if (column.type_id() == Type::NA || column.IsNull(row)) return;
  // clang-format off
  switch (column.type_id()) {
    case Type::BOOL: take<BooleanArray>(column, row); return;
    case Type::INT8: take<Int8Array>(column, row); return;
    case Type::INT16: take<Int16Array>(column, row); return;
    case Type::INT32: take<Int32Array>(column, row); return;
    case Type::INT64: take<Int64Array>(column, row); return;
    case Type::UINT8: take<UInt8Array>(column, row); return;
    case Type::UINT16: take<UInt16Array>(column, row); return;
    case Type::UINT32: take<UInt32Array>(column, row); return;
    case Type::UINT64: take<UInt64Array>(column, row); return;
    case Type::FLOAT: take<FloatArray>(column, row); return;
    case Type::DOUBLE: take<DoubleArray>(column, row); return;
    case Type::DATE32: take<Date32Array>(column, row); return;
    case Type::STRING: case Type::BINARY: take<BinaryArray>(column, row); return;
    case Type::LARGE_STRING: case Type::LARGE_BINARY: take<LargeBinaryArray>(column, row); return;
    case Type::STRING_VIEW: case Type::BINARY_VIEW: take<BinaryViewArray>(column, row); return;
    case Type::FIXED_SIZE_BINARY: take<FixedSizeBinaryArray>(column, row); return;
    case Type::LIST: take<ListArray>(column, row); return;
    case Type::LARGE_LIST: take<LargeListArray>(column, row); return;
    case Type::FIXED_SIZE_LIST: take<FixedSizeListArray>(column, row); return;
    default: break;
  }
  // clang-format on
  if (column.type_id() == Type::DICTIONARY) {
    const auto& coded = static_cast<const DictionaryArray&>(column);
    *this = ParquetCell(*coded.dictionary(), coded.GetValueIndex(row));
  } else if (column.type_id() == Type::EXTENSION) {
    *this = ParquetCell(*static_cast<const ExtensionArray&>(column).storage(), row);
  } else if (is_decimal(column.type_id())) {
    kind_ = Kind::real;
    real_ = to_number(text()).value();
  } else if (column.type_id() == Type::TIMESTAMP) {
    // In seconds, since files differ in their unit.
    const auto unit = static_cast<const TimestampType&>(*column.type()).unit();
    kind_ = Kind::real;
    real_ = static_cast<const TimestampArray&>(column).Value(row) /
            std::pow(1000, static_cast<int>(unit));
  } else {
    throw InputError("the type {} is not read; cast it to a number or a string",
                     in_quotes(column.type()->ToString()));
  }
}

double ParquetCell::number() const {
  switch (kind_) {
    case Kind::signed_integer:
      return static_cast<double>(static_cast<std::int64_t>(integer_));
    case Kind::unsigned_integer:
      return static_cast<double>(integer_);
    case Kind::real:
      return real_;
    case Kind::list:
    case Kind::bytes:
      throw InputError("a list or binary value is not a number");
    default:
      return std::numeric_limits<double>::quiet_NaN();
  }
}

float ParquetCell::label(const LabelReader& reader, LabelCounts& unlisted) const {
  return kind_ == Kind::text ? reader(text_, unlisted) : reader(number(), unlisted);
}

double ParquetCell::target(const TargetReader& reader, LabelCounts& seen) const {
  if (kind_ == Kind::text) return reader(text_, seen);
  const bool is_named = reader.reads_names() && kind_ != Kind::missing && kind_ != Kind::list;
  return is_named ? reader(text(), seen) : reader(number(), seen);
}

double ParquetCell::weight(const NumberReader& reader) const {
  return kind_ == Kind::text ? reader(text_) : checked_dense(number());
}

double ParquetCell::dense(const NumberReader& reader) const {
  if (kind_ == Kind::text) return reader.or_date(text_);
  const bool is_date = column_->type_id() == arrow::Type::DATE32;
  return checked_dense(number()) * (is_date && reader.takes_dates() ? 86400 : 1);
}

double ParquetCell::time(const NumberReader& reader) const {
  if (kind_ == Kind::text) return reader.time(text_);
  return reader.time(number()) * (column_->type_id() == arrow::Type::DATE32 ? 86400 : 1);
}

void ParquetCell::add_vector(const NumberReader& reader, std::span<Array<double>> columns) const {
  std::vector<std::string_view> items;
  if (kind_ == Kind::text) reader.split_vector(text_, items);
  const std::size_t size = kind_ == Kind::list   ? item_count_
                           : kind_ == Kind::text ? items.size()
                                                 : kind_ != Kind::missing;
  check_vector_size(size, columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[i].push_back(size == 0             ? NAN
                         : kind_ == Kind::list ? ParquetCell(*items_, first_item_ + i).dense(reader)
                         : kind_ == Kind::text ? reader(items[i])
                                               : dense(reader));
  }
}

std::string ParquetCell::text() const {
  if (kind_ == Kind::missing) return "";
  if (kind_ == Kind::list) {
    std::string all = "[";
    for (std::int64_t i = 0; i < item_count_; ++i)
      all.append(i > 0 ? "|" : "").append(ParquetCell(*items_, first_item_ + i).text());
    return all + ']';
  }
  const arrow::Type::type type = column_->type_id();
  if (type == arrow::Type::FLOAT && real_ != std::floor(real_)) {
    return fmt::format("{}", static_cast<float>(real_));
  }
  if (kind_ == Kind::bytes) {
    std::string hex;
    for (const unsigned char byte : text_) hex += fmt::format("{:02x}", byte);
    if (text_.size() != 16) return hex;
    for (const int dash : {20, 16, 12, 8}) hex.insert(dash, 1, '-');  // a UUID
    return hex;
  }
  if (type != arrow::Type::BOOL && !arrow::is_temporal(type) && !arrow::is_decimal(type)) {
    return number_text();
  }
  std::string spelled = column_->GetScalar(row_).ValueOrDie()->ToString();
  const std::size_t point = spelled.find('.');
  if (type == arrow::Type::TIMESTAMP && point != spelled.npos && real_ == std::floor(real_)) {
    spelled.erase(point, spelled.find_first_not_of('0', point + 1) - point);
  }
  return spelled;
}

std::string ParquetCell::number_text() const {
  switch (kind_) {
    case Kind::signed_integer:
      return std::to_string(static_cast<std::int64_t>(integer_));
    case Kind::unsigned_integer:
      return std::to_string(integer_);
    case Kind::real:
      // Integers become floats in a table with gaps, and must keep their digits.
      return real_ == std::floor(real_) ? fmt::format("{:.0f}", real_) : fmt::format("{}", real_);
    default:
      return std::string(text_);
  }
}

void ParquetCell::add_ids(const IdReader& reader, const Bag& bag) const {
  const FeatureSpec& feature = reader.feature;
  if (kind_ == Kind::list) {
    for (std::int64_t i = 0; i < item_count_; ++i) {
      ParquetCell(*items_, first_item_ + i).add_ids(reader, bag);
      bag.check_size();
    }
  } else if (kind_ == Kind::text) {
    reader.add(text_, bag);
  } else if (kind_ == Kind::bytes || arrow::is_decimal(column_->type_id()) ||
             (feature.ids == IdKind::hash && reader.normalizes)) {
    if (kind_ != Kind::missing) reader.add_id(text(), bag);
  } else if (kind_ == Kind::real && feature.ids == IdKind::hex) {
    if (real_ != std::floor(real_) || real_ < 0 || real_ >= 0x1p64) {
      throw InputError("the id {} is not a 64-bit integer", real_);
    }
    reader.add_integer(static_cast<std::uint64_t>(real_), false, bag);
  } else if (kind_ == Kind::real) {
    reader.add_id(number_text(), bag);
  } else if (kind_ != Kind::missing) {
    reader.add_integer(integer_, kind_ == Kind::signed_integer, bag);
  }
}

}  // namespace sparsedist
