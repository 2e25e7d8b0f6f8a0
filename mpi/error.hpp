#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace sparsedist {

/// The program's exit statuses.
enum class Status { done = 0, failed = 1, bad_input = 2, stopped = 75 };

/// A failure whose message is fit to show to the user.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}

  virtual Status status() const { return Status::failed; }
};

/// Bad flags, job or data. The message names the place and the cause.
class InputError : public Error {
 public:
  using Error::Error;
  Status status() const override { return Status::bad_input; }
};

}  // namespace sparsedist
