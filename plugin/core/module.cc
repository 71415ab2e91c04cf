#include "plugin/core/module.h"

#include <fmt/core.h>

namespace doorbell {

std::string as_suspect(const Function& function) {
  if (function.stack_variable == nullptr) return "kernel " + function.name;
  return fmt::format("kernel {} (a stack overflow is possible, and {} raises the size)", function.name,
                     function.stack_variable);
}

}  // namespace doorbell
