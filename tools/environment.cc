#include "tools/environment.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "plugin/core/error.h"
#include "plugin/core/log.h"
#include "plugin/core/settings.h"
#include "tools/gpus.h"
#include "tools/installation.h"
#include "tools/process.h"
#include "tools/rpath.h"
#include "tools/text.h"

namespace doorbell::tools {
namespace {

constexpr const char* simulator = "libdoorbell-sim.so";
constexpr const char* shim = "libdoorbell-gomp.so";
constexpr const char* clang_front = "libdoorbell-clang.so";
constexpr const char* informant = "libdoorbell-check.so";
constexpr const char* sanitizer_options = "ASAN_OPTIONS";
/// Holds the ID of a process that has restarted, which its children do not share.
constexpr const char* restarted_mark = "_DOORBELL_RESTARTED";

/// One of the loader's lists.
struct LoaderList {
  const char* name;
  const char* separators;
};
constexpr LoaderList library_path{"LD_LIBRARY_PATH", ":;"};
constexpr LoaderList preloads{"LD_PRELOAD", ": "};

bool is_ours(const std::string& entry) {
  return entry.ends_with(simulator) || entry.ends_with(shim) || entry.ends_with(clang_front) ||
         entry.ends_with(informant) || entry == dropin_folder() || entry.starts_with(dropin_folder() + "/");
}

/// Puts `entries` first, in place of any that an enclosing `doorbell run` or `doorbell env` put there.
void set_list(const LoaderList& list, std::vector<std::string> entries) {
  for (std::string& entry : split(variable(list.name), list.separators))
    if (!is_ours(entry)) entries.push_back(std::move(entry));
  if (entries.empty())
    unsetenv(list.name);
  else
    setenv(list.name, join(entries, ":").c_str(), 1);
}

/// Settles `auto` and `--check` into DOORBELL_DEVICE, which the simulator reads.
bool choose_simulation(const Settings& chosen) {
  bool simulate = chosen.device == DeviceChoice::sim || chosen.check;
  if (chosen.device == DeviceChoice::automatic && !simulate) {
    simulate = !has_real_gpu();
    if (simulate) print_message("no GPU found, so simulating one");
  }
  if (!chosen.simulated_targets.empty())
    setenv("DOORBELL_DEVICE", ("sim:" + join(chosen.simulated_targets, ",")).c_str(), 1);
  else if (simulate || chosen.device == DeviceChoice::automatic)
    setenv("DOORBELL_DEVICE", simulate ? "sim" : "gpu", 1);
  return simulate;
}

/// GCC's AddressSanitizer refuses to start after any preloaded library, and NVIDIA's driver maps memory where the
/// sanitizer would have nothing mapped. The user's own options come later, and so win.
void admit_address_sanitizer() {
  const std::string ours = "verify_asan_link_order=0:protect_shadow_gap=0:", present = variable(sanitizer_options);
  if (!present.starts_with(ours)) setenv(sanitizer_options, (ours + present).c_str(), 1);
}

std::string tcl_quoted(const std::string& word) { return '"' + backslashed(word, "\"\\$[]{}") + '"'; }

}  // namespace

void enter_environment(const OptionValues& values, const CommandLine& command) {
  for (const auto& [name, value] : values) setenv(name.c_str(), value.c_str(), 1);
  const Settings chosen = parse_settings(environ);

  const std::string folder = dropin_folder();
  if (folder.find_first_of(library_path.separators) != std::string::npos)
    fail("the loader cannot search {}, because its name has a colon or semicolon; move Doorbell elsewhere", folder);
  // LD_PRELOAD cannot hold a space, so in such a folder the libraries go by name and the search path finds them.
  const bool by_name = folder.find(' ') != std::string::npos;
  const auto preload = [&](const char* library) {
    const std::string path = folder + '/' + library;
    if (access(path.c_str(), R_OK) != 0) fail("{} is missing", path);
    return by_name ? library : path;
  };

  if (chosen.runtime == RuntimeChoice::stock && (chosen.report || !chosen.trace.empty()) &&
      chosen.log_level >= LogLevel::warn)
    print_message("--report and --trace need Doorbell's runtime, and do nothing under the stock one");

  std::vector<std::string> folders;
  std::vector<std::string> libraries;
  if (chosen.runtime != RuntimeChoice::stock) folders.push_back(folder);
  if (chosen.runtime == RuntimeChoice::full) libraries.push_back(preload(shim));
  // Any word may be the program, as after `mpirun`. LLVM's library is then loaded too, and nothing binds to it.
  const auto evades = [](const std::string& word) { return rpath_holds_llvm_runtime(find_program(word)); };
  if (chosen.runtime != RuntimeChoice::stock && std::ranges::any_of(command, evades))
    libraries.push_back(preload(clang_front));
  if (chosen.runtime != RuntimeChoice::stock && chosen.check) libraries.push_back(preload(informant));
  if (choose_simulation(chosen)) {
    libraries.push_back(preload(simulator));
    if (by_name && folders.empty()) folders.push_back(folder + "/simulator");
  }
  admit_address_sanitizer();
  set_list(library_path, std::move(folders));
  set_list(preloads, std::move(libraries));
}

void restart_for_simulator(const CommandLine& arguments, const std::string& own_target) {
  const std::string device = variable("DOORBELL_DEVICE");
  if (!device.starts_with("sim")) return;
  // The simulator would look for a target in this command, not in the program that it was asked about.
  const bool lacks_target = device == "sim" && !own_target.empty();
  if (lacks_target) setenv("DOORBELL_DEVICE", ("sim:" + own_target).c_str(), 1);
  if (!lacks_target && variable(restarted_mark) == std::to_string(getpid())) return;

  setenv(restarted_mark, std::to_string(getpid()).c_str(), 1);
  CommandLine command{command_path()};
  append(command, arguments);
  execute(command);
}

std::string describe_environment(Syntax syntax) {
  std::string text;
  const auto assign = [&](const char* name) {
    const std::string value = variable(name);
    text += syntax == Syntax::shell ? fmt::format("export {}={}\n", name, shell_quoted(value))
                                    : fmt::format("setenv {} {}\n", name, tcl_quoted(value));
  };

  if (syntax == Syntax::modulefile) text = "#%Module1.0\n";
  for (const Option& option : options)
    if (std::getenv(option.variable)) assign(option.variable);
  assign(sanitizer_options);
  for (const LoaderList& list : {library_path, preloads}) {
    if (syntax == Syntax::modulefile) {
      std::vector<std::string> entries = split(variable(list.name), list.separators);
      std::erase_if(entries, [](const std::string& entry) { return !is_ours(entry); });
      if (!entries.empty()) text += fmt::format("prepend-path {} {}\n", list.name, tcl_quoted(join(entries, ":")));
    } else if (std::getenv(list.name)) {
      assign(list.name);
    } else {
      text += fmt::format("unset {}\n", list.name);
    }
  }
  return text;
}

}  // namespace doorbell::tools
