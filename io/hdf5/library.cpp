#include "io/hdf5/library.hpp"

#include <cstring>

#include "mpi/error.hpp"

namespace sparsedist::h5 {
namespace {

/// The innermost error's description, or just the system's words where it quotes them.
std::string innermost_cause() {
  std::string cause;
  const auto keep_first = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth > 0 || !error->desc) return 0;
    *static_cast<std::string*>(text) =
        error->maj_num == H5E_PLUGIN ? "its compression needs a plug-in; use gzip" : error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
  H5Eclear2(H5E_DEFAULT);

  constexpr std::string_view quote = "error message = '";
  if (const auto at = cause.find(quote); at != std::string::npos) {
    const auto begin = at + quote.size();
    return cause.substr(begin, cause.find('\'', begin) - begin);
  }
  if (cause == "file signature not found") return "it is not an HDF5 file";
  if (cause.starts_with("truncated file")) return "it is truncated";
  return cause;
}

hid_t native_type(Type type) {
  const std::array types{H5T_NATIVE_INT8,  H5T_NATIVE_INT16,  H5T_NATIVE_INT32,  H5T_NATIVE_INT64,
                         H5T_NATIVE_UINT8, H5T_NATIVE_UINT16, H5T_NATIVE_UINT32, H5T_NATIVE_UINT64,
                         H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE, H5T_NATIVE_FLOAT,  H5T_C_S1};
  return types.at(static_cast<std::size_t>(type));
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock_library() {
  static std::recursive_mutex mutex;
  std::unique_lock lock(mutex);
  // At exit HDF5 would close abandoned files, which hangs or crashes.
  [[maybe_unused]] static const herr_t no_clean_up = H5dont_atexit();
  // A thread-safe build keeps this setting for each thread.
  [[maybe_unused]] thread_local const herr_t silent = H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  return lock;
}

Handle::~Handle() {
  if (id_ < 0) return;
  const auto lock = lock_library();
  H5Idec_ref(id_);
}

std::string library_version() {
  return fmt::format("{}.{}.{}", H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE);
}

void refuse(const Origin& origin, std::string_view message) {
  if (origin.is_input) throw InputError("{}: {}", origin.file, message);
  throw Error("{}: {}", origin.file, message);
}

void fail(const Origin& origin, std::string_view action) {
  const std::string_view object = origin.path == "/" ? std::string_view("the file") : origin.path;
  refuse(origin, fmt::format("cannot {} {}: {}", action, object, innermost_cause()));
}

Handle memory_type(Type type) {
  Handle copy(H5Tcopy(native_type(type)));
  if (type == Type::string) {
    H5Tset_size(copy, H5T_VARIABLE);
    H5Tset_cset(copy, H5T_CSET_UTF8);
  }
  if (type == Type::bfloat16) {  // any reader can convert it, and h5py gives float32
    H5Tset_fields(copy, 15, 7, 8, 0, 7);
    H5Tset_precision(copy, 16);
    H5Tset_size(copy, 2);
  }
  return copy;
}

Type classify(hid_t stored_type) {
  const std::size_t bytes = H5Tget_size(stored_type);
  const bool is_usual_size = bytes <= 8 && std::has_single_bit(bytes);
  switch (H5Tget_class(stored_type)) {
    case H5T_ENUM:  // how h5py stores booleans
      return classify(Handle(H5Tget_super(stored_type)));
    case H5T_INTEGER:
      if (!is_usual_size) return Type::other;
      return integer_type(H5Tget_sign(stored_type) != H5T_SGN_NONE, bytes);
    case H5T_FLOAT:
      if (!is_usual_size) return Type::other;
      if (bytes == 2 && H5Tget_ebias(stored_type) == 127) return Type::bfloat16;
      return bytes <= 4 ? Type::float32 : Type::float64;
    case H5T_STRING:
      return Type::string;
    default:
      return Type::other;
  }
}

std::vector<std::string> read_text(hid_t stored_type, std::size_t count,
                                   const std::function<void(hid_t, void*)>& read) {
  std::vector<std::string> texts;
  if (count == 0) return texts;
  if (H5Tis_variable_str(stored_type) > 0) {
    const Handle type = memory_type(Type::string);
    H5Tset_cset(type, H5Tget_cset(stored_type));
    std::vector<char*> pointers(count);
    read(type, pointers.data());
    for (char* text : pointers) {
      texts.emplace_back(text ? text : "");
      H5free_memory(text);
    }
  } else {
    const std::size_t width = H5Tget_size(stored_type);
    std::vector<char> padded(count * width);
    read(stored_type, padded.data());
    for (std::size_t i = 0; i < count; ++i) {
      texts.emplace_back(&padded[i * width], strnlen(&padded[i * width], width));
    }
  }
  return texts;
}

}  // namespace sparsedist::h5
