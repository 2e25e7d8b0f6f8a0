#include <fmt/format.h>

#include "io/hdf5/file.hpp"
#include "io/hdf5/library.hpp"

namespace sparsedist::h5 {
namespace {

void expect_one_value(hid_t attribute, const Origin& origin, const std::string& name) {
  if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != 1) {
    refuse(origin, fmt::format("the attribute '{}' of {} is not one value", name, origin.path));
  }
}

}  // namespace

bool Object::has_attribute(const std::string& name) const {
  const auto lock = lock_library();
  return check(H5Aexists(handle_, name.c_str()), origin_, "read the attributes of") > 0;
}

std::vector<std::string> Object::attribute_names() const {
  const auto lock = lock_library();
  std::vector<std::string> found;
  const auto add = [](hid_t, const char* name, const H5A_info_t*, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  check(H5Aiterate2(handle_, H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &found), origin_,
        "read the attributes of");
  return found;
}

Handle Object::open_attribute(const std::string& name) const {
  if (!has_attribute(name)) {
    refuse(origin_, fmt::format("{} has no attribute '{}'", origin_.path, name));
  }
  return Handle(
      check(H5Aopen(handle_, name.c_str(), H5P_DEFAULT), origin_, "open an attribute of"));
}

Type Object::attribute_type(const std::string& name) const {
  const auto lock = lock_library();
  return classify(Handle(H5Aget_type(open_attribute(name))));
}

std::string Object::string_attribute(const std::string& name) const {
  const auto lock = lock_library();
  const Handle opened = open_attribute(name);
  expect_one_value(opened, origin_, name);
  const Handle stored(H5Aget_type(opened));
  if (classify(stored) != Type::string) {
    refuse(origin_, fmt::format("the attribute '{}' of {} is not text", name, origin_.path));
  }
  return read_text(stored, 1, [&](hid_t type, void* buffer) {
    check(H5Aread(opened, type, buffer), origin_, "read an attribute of");
  })[0];
}

void Object::read_attribute(const std::string& name, Type type, void* value) const {
  const auto lock = lock_library();
  const Handle opened = open_attribute(name);
  expect_one_value(opened, origin_, name);
  if (!is_number(attribute_type(name))) {
    refuse(origin_, fmt::format("the attribute '{}' of {} is not a number", name, origin_.path));
  }
  check(H5Aread(opened, memory_type(type), value), origin_, "read an attribute of");
}

void Object::set_attribute(const std::string& name, std::string_view text) const {
  const std::string terminated(text);
  const char* pointer = terminated.c_str();
  write_attribute(name, Type::string, &pointer);
}

void Object::write_attribute(const std::string& name, Type type, const void* value) const {
  constexpr std::string_view action = "write an attribute of";
  const auto lock = lock_library();
  if (has_attribute(name)) check(H5Adelete(handle_, name.c_str()), origin_, action);
  const Handle stored = memory_type(type);
  const Handle scalar(H5Screate(H5S_SCALAR));
  const Handle created(
      check(H5Acreate2(handle_, name.c_str(), stored, scalar, H5P_DEFAULT, H5P_DEFAULT), origin_,
            action));
  check(H5Awrite(created, stored, value), origin_, action);
}

}  // namespace sparsedist::h5
