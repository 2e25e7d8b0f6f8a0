#include "io/files/text_file.hpp"

#include <cerrno>
#include <cstring>

#include "mpi/error.hpp"

namespace sparsedist {

TextFile::TextFile(std::filesystem::path path, Mode mode)
    : path_(std::move(path)),
      file_(std::fopen(path_.c_str(), mode == Mode::append ? "a" : "w"), std::fclose) {
  check(file_ != nullptr);
}

void TextFile::write(std::string_view text) {
  check(std::fwrite(text.data(), 1, text.size(), file_.get()) == text.size());
}

void TextFile::flush() { check(std::fflush(file_.get()) == 0); }

void TextFile::check(bool succeeded) const {
  if (succeeded) return;
  throw Error("{}: cannot write the file: {}", path_.string(), std::strerror(errno));
}

}  // namespace sparsedist
