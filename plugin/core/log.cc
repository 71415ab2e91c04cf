#include "plugin/core/log.h"

#include <cstdio>

namespace doorbell {

void print_message(std::string_view message) {
  // One call, so that the lines of several threads or ranks do not mix.
  const std::string line = fmt::format("doorbell: {}\n", message);
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace doorbell
