#include "io/results/csv.hpp"

#include <cstdlib>

#include "mpi/error.hpp"

namespace sparsedist {
namespace {

bool is_decimal_number(const std::string& text) {
  char* end = nullptr;
  std::strtod(text.c_str(), &end);
  return *end == '\0' && text.find_first_not_of("+-.0123456789eE") == std::string::npos;
}

}  // namespace

bool looks_like_formula(const std::string& text) {
  return text.find_first_of("=+-@\t\r") == 0 && !is_decimal_number(text);
}

std::string csv_cell(std::string text) {
  if (looks_like_formula(text)) text.insert(0, 1, '\'');
  if (text.find_first_of(",;\"\t\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

void check_csv_or_hdf5(const std::filesystem::path& path) {
  if (path.extension() == ".csv" || path.extension() == ".h5") return;
  throw InputError("--out {}: the name must end in .csv or .h5", path.string());
}

}  // namespace sparsedist
