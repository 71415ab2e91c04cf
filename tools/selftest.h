// `doorbell selftest`: checks and timings on each GPU, under Doorbell and the stock runtime, as Markdown.
#pragma once

#include <string>
#include <vector>

namespace doorbell::tools {

/// With no `compilers`, takes GCC and Clang from PATH. Returns 1 if anything failed under Doorbell, or nothing ran.
int selftest(std::vector<std::string> compilers);

}  // namespace doorbell::tools
