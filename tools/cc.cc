#include "tools/cc.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "plugin/core/error.h"
#include "tools/compiler.h"

namespace doorbell::tools {
namespace {

bool has_any(const CommandLine& arguments, std::initializer_list<std::string_view> flags) {
  return std::ranges::find_first_of(arguments, flags) != arguments.end();
}

/// Programs that take the compiler as their first argument.
bool is_launcher(const std::string& program) {
  return has_any({program.substr(program.rfind('/') + 1)}, {"ccache", "sccache", "distcc"});
}

}  // namespace

int compile(const std::vector<std::string>& targets, const CommandLine& command, bool verbose) {
  const auto first_argument = command.begin() + (is_launcher(command.front()) && command.size() > 1 ? 2 : 1);
  const CommandLine arguments(first_argument, command.end());
  const Compiler compiler({command.begin(), first_argument});
  const bool links = !has_any(arguments, {"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "-r"});
  if (!compiler.is_clang() && std::ranges::count_if(targets, is_amd_target) > 1) fail("GCC takes one AMD target");

  CommandLine full = command;
  append(full, compiler.offload_flags(targets, links));
  if (verbose) {
    for (const std::string& word : full) fmt::print(stderr, "{} ", shell_quoted(word));
    fmt::print(stderr, "\n");
  }
  return run(full);
}

}  // namespace doorbell::tools
