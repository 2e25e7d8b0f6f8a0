#include "io/model/host_window.hpp"

#include <array>

namespace sparsedist {

h5::Type stored_type(StateType type) {
  constexpr std::array types{h5::Type::float32, h5::Type::int32,  h5::Type::int64,
                             h5::Type::uint8,   h5::Type::uint32, h5::Type::uint64,
                             h5::Type::bfloat16};
  return types.at(static_cast<std::size_t>(type));
}

DeviceRows::DeviceRows(const StateArray& array, const StateArray::Part& part, const h5::Slab& slab)
    : count(slab.rows),
      row_bytes(part.columns * element_bytes(array.type)),
      stride_bytes(row_bytes + part.padding * element_bytes(array.type)),
      data(static_cast<std::byte*>(part.data)),
      backing(part.backing),
      runs(part.runs(array.type, slab.first_row, slab.rows)) {
  if (!backing) data += runs.offset;
}

std::vector<h5::Slab> pieces_of(const StateArray& array, const StateArray::Part& part) {
  return h5::pieces_of({part.first_row, part.rows, part.first_column, part.columns},
                       part.columns * element_bytes(array.type));
}

std::span<const std::byte> HostWindow::read(const DeviceRows& rows) {
  if (rows.are_at_hand()) return {rows.data, rows.data + rows.bytes()};
  buffer_.reset(rows.bytes());
  copy(rows, To::host);
  return buffer_.span();
}

void HostWindow::write(const DeviceRows& rows, const std::function<void(std::byte*)>& fill) {
  if (rows.are_at_hand()) return fill(rows.data);
  buffer_.reset(rows.bytes());
  fill(buffer_.data());
  copy(rows, To::device);
}

void HostWindow::copy(const DeviceRows& rows, To where) {
  if (rows.backing) {
    return where == To::host ? rows.backing->read(rows.runs, buffer_.data())
                             : rows.backing->write(rows.runs, buffer_.data());
  }
  const std::int64_t runs = rows.are_packed() ? 1 : rows.count;
  const std::int64_t bytes = rows.are_packed() ? rows.bytes() : rows.row_bytes;
  for (std::int64_t i = 0; i < runs; ++i) {
    std::byte *to = buffer_.data() + i * bytes, *from = rows.data + i * rows.stride_bytes;
    if (where == To::device) std::swap(to, from);
    copy_bytes(stream_.get(), to, from, bytes);
  }
  world_.wait([&] { return is_idle(stream_.get()); });
}

}  // namespace sparsedist
