#pragma once

// Numbers as spreadsheets write them: "$2,533.42", "2.533,42 €", "(12)", "45%".

#include <optional>
#include <string>
#include <string_view>

namespace sparsedist {

/// A plain decimal number, which may be infinite or NaN.
std::optional<double> to_number(std::string_view text);

/// As text would have a stored number: whole ones with all their digits, and NaN as nothing.
std::string spelled_number(double value);

/// The digits of "12,345,678", "12 345 678" or India's "1,23,45,678".
std::optional<std::string> without_groups(std::string_view whole, char other_mark);

/// What a cell says under each decimal mark. "1,734" has both readings, and "0,5" only one.
struct NumberReadings {
  explicit NumberReadings(std::string_view text);

  std::optional<double> with_point;
  std::optional<double> with_comma;
};

}  // namespace sparsedist
