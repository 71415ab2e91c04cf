// Failures throw, and each `extern "C"` entry point catches. An ordinary absence is a std::optional.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "plugin/core/api.h"

namespace doorbell {

/// Its text names the cause, and lacks the "doorbell: " that whoever prints it adds.
struct DOORBELL_API Error : std::runtime_error {
  using runtime_error::runtime_error;
};

/// A driver refused a call.
struct DOORBELL_API DriverError : Error {
  DriverError(std::string_view call, std::string_view reason) : Error(fmt::format("{}: {}", call, reason)) {}
};

/// The device stays usable.
struct DOORBELL_API OutOfMemory : Error {
  using Error::Error;
};

/// A kernel faulted or trapped. The device is lost, and may still write to whatever it was given.
struct DOORBELL_API DeviceFault : Error {
  using Error::Error;
};

template <class Kind = Error, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Kind(fmt::format(format, std::forward<Args>(args)...));
}

/// Prints "doorbell: MESSAGE" and ends the process with status 1. For failures that no caller can be told of.
[[noreturn]] DOORBELL_API void fatal(std::string_view message);
/// As `fatal`, for a caller that holds something which an exit handler might wait for.
[[noreturn]] DOORBELL_API void fatal_without_exit_handlers(std::string_view message);

}  // namespace doorbell
