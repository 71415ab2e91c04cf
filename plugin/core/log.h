#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>

#include "plugin/core/api.h"
#include "plugin/core/settings.h"

namespace doorbell {

/// Writes "doorbell: MESSAGE" to stderr as one line.
DOORBELL_API void print_message(std::string_view message);

template <class... Args>
void log(LogLevel level, fmt::format_string<Args...> format, Args&&... args) {
  if (level <= settings().log_level) print_message(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace doorbell
