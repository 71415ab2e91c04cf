// The environment in which a program runs on Doorbell.
#pragma once

#include <array>
#include <map>
#include <string>

#include "tools/process.h"

namespace doorbell::tools {

/// A command-line option, which does no more than set its variable.
struct Option {
  const char* flag;
  const char* variable;
  const char* value_name;  ///< Null for a switch, which sets the variable to 1.
  const char* help;
};

inline constexpr auto options = std::to_array<Option>({
    {"--device", "DOORBELL_DEVICE", "DEVICE",
     "gpu (default)\n"
     "sim: a simulated AMD GPU of the program's own target\n"
     "sim:gfx906,gfx90a: one simulated GPU per name\n"
     "auto: gpu if there is one, else sim"},
    {"--runtime", "DOORBELL_RUNTIME", "RUNTIME",
     "full (default): the plugin and the shim\n"
     "plugin: the plugin alone, under libgomp\n"
     "stock: the compiler's own, for comparison"},
    {"--check", "DOORBELL_CHECK", nullptr, "Simulate, and stop at the first memory or mapping mistake"},
    {"--trace", "DOORBELL_TRACE", "FILE",
     "Write a timeline for Perfetto, or a page if FILE ends in .html;\n`tracy` streams it to Tracy"},
    {"--report", "DOORBELL_REPORT", nullptr, "Print where the time went, on stderr at exit"},
    {"--bind", "DOORBELL_BIND", "rank", "Give each MPI rank its own GPU"},
    {"--disable", "DOORBELL_DISABLE", "LIST",
     "Turn off the named optimisations, or all, to find which one is at fault"},
    {"--stack-size", "DOORBELL_STACK_SIZE", "BYTES",
     "Each thread's stack in NVIDIA kernels whose needs cannot be bounded (128K)"},
    {"--log", "DOORBELL_LOG", "LEVEL", "error, warn (default), info or debug"},
});

/// By variable.
using OptionValues = std::map<std::string, std::string>;

/// Sets this process's environment, for the programs that it starts. `values` win over the variables already there.
/// Throws if any is wrong. `command` is what will be run, if that is known.
void enter_environment(const OptionValues& values, const CommandLine& command = {});

/// For subcommands that look at devices themselves, after `enter_environment`. The simulator can only be preloaded, so
/// if it is wanted this command starts again, once, with `arguments`. Plain `sim` then means `own_target`, if any.
void restart_for_simulator(const CommandLine& arguments, const std::string& own_target);

enum class Syntax { shell, modulefile };

/// What `enter_environment` has set, as commands.
std::string describe_environment(Syntax syntax);

}  // namespace doorbell::tools
