#include "tools/selftest.h"

#include <sys/utsname.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <utility>

#include "config.h"
#include "plugin/core/binding.h"
#include "plugin/core/error.h"
#include "plugin/images/target_id.h"
#include "tools/files.h"
#include "tools/gpus.h"
#include "tools/installation.h"
#include "tools/process.h"
#include "tools/text.h"

namespace doorbell::tools {
namespace {

/// Programs of the test suite, installed as sources because only this machine's compiler fits this machine's runtime.
constexpr const char* checks[] = {"mapping", "teams", "reductions", "atomics", "threads", "nowait", "concurrent-teams"};
constexpr const char* timings[] = {"empty",     "scalar_tofrom",    "resident_loop_1K",
                                   "map3_1MiB", "update_to_256MiB", "nowait_chain"};
constexpr const char* runtimes[] = {"stock", "plugin", "full"};
constexpr const char* time_limit_seconds = "120";
constexpr std::size_t excerpt_bytes = 1500;

std::vector<std::string> installed_compilers() {
  std::vector<std::string> compilers{"gcc"};
  for (const char* name : {"clang-22", "clang-21", "clang-20", "clang-19", "clang"}) {
    if (capture({name, "--version"}).status != 0) continue;
    compilers.emplace_back(name);
    break;
  }
  return compilers;
}

/// Assignments that hide every other GPU, since the runtimes need not number them alike.
CommandLine isolating(const DeviceInfo& device, const Gpus& gpus) {
  std::map<Architecture, std::string> visible;
  std::size_t place = 0;
  for (const DeviceInfo& other : gpus.found) {
    visible[other.architecture] = "-1";
    if (&other < &device && other.architecture == device.architecture) ++place;
  }
  const std::vector<std::string> names = visible_gpus(device.architecture, settings());
  visible[device.architecture] = place < names.size() ? names[place] : std::to_string(place);

  CommandLine assignments;
  for (const auto& [architecture, name] : visible)
    assignments.push_back(fmt::format("{}={}", visibility_variable(architecture), name));
  return assignments;
}

/// One table: a compiler's programs on one GPU.
class Trial {
 public:
  Trial(const DeviceInfo& device, CommandLine isolation, std::string compiler)
      : device_(device), isolation_(std::move(isolation)), compiler_(std::move(compiler)) {}

  /// Returns whether the compiler can build for the GPU.
  bool print() {
    const bool builds = build("overhead");
    if (builds) {
      fmt::print("| Check, or microseconds | stock | plugin | full |\n|---|--:|--:|--:|\n");
      for (const char* name : checks) print_check(name);
      print_timings();
    } else {
      fmt::print("It cannot build for {}.\n", processor_of(device_));
    }
    fmt::print("{}", excerpts_);
    return builds;
  }

  unsigned failures() const { return failures_; }

 private:
  void print_check(const std::string& name) {
    if (!build(name)) {
      ++failures_;
      return fmt::print("| {} | not built | not built | not built |\n", name);
    }
    std::string row = "| " + name;
    for (const char* runtime : runtimes) row += run_under(runtime, name, {}).status == 0 ? " | ok" : " | FAILED";
    fmt::print("{} |\n", row);
  }

  void print_timings() {
    std::vector<std::vector<std::string>> outputs;
    for (const char* runtime : runtimes)
      outputs.push_back(split(run_under(runtime, "overhead", {std::begin(timings), std::end(timings)}).output, " \n"));
    for (const char* name : timings) {
      std::string row = fmt::format("| {}", name);
      for (const std::vector<std::string>& words : outputs) {
        const auto label = std::ranges::find(words, name);
        row += " | " + (words.end() - label >= 2 ? label[1] : "FAILED");
      }
      fmt::print("{} |\n", row);
    }
  }

  bool build(const std::string& name) {
    const Outcome outcome =
        capture({command_path(), "cc", "--arch=" + processor_of(device_), "--", compiler_, "-O2", "-w", "-fopenmp",
                 "-pthread", fmt::format("{}/selftest/{}.c", data_folder(), name), "-o", folder_.file(name)});
    if (outcome.status != 0) keep_excerpt("Building " + name, outcome);
    return outcome.status == 0;
  }

  Outcome run_under(std::string_view runtime, const std::string& name, const CommandLine& arguments) {
    CommandLine command{"env", "OMP_TARGET_OFFLOAD=MANDATORY"};
    append(command, isolation_);
    if (device_.simulated) command.emplace_back("OVERHEAD_SMALL=1");
    append(command, {"timeout", "-k", "5", time_limit_seconds, command_path(), "run",
                     fmt::format("--runtime={}", runtime), folder_.file(name)});
    append(command, arguments);
    Outcome outcome = capture(command);
    if (outcome.status != 0) {
      keep_excerpt(fmt::format("{} under `{}`", name, runtime), outcome);
      if (runtime != "stock") ++failures_;
    }
    return outcome;
  }

  void keep_excerpt(const std::string& what, const Outcome& outcome) {
    excerpts_ += fmt::format("\n{} ended with status {}:\n\n", what, outcome.status);
    for (const std::string& line : split(std::string_view(outcome.output).substr(0, excerpt_bytes), "\n"))
      excerpts_ += fmt::format("    {}\n", line);
  }

  const DeviceInfo& device_;
  CommandLine isolation_;
  std::string compiler_;
  TemporaryFolder folder_;
  std::string excerpts_;
  unsigned failures_ = 0;
};

}  // namespace

int selftest(std::vector<std::string> compilers) {
  const Gpus gpus = find_gpus();
  utsname system{};
  uname(&system);
  fmt::print("# Doorbell {} on {} {} {}\n\n", PACKAGE_VERSION, system.sysname, system.release, system.machine);
  for (const std::string& absence : gpus.absences) fmt::print("- {}\n", absence);
  if (compilers.empty()) compilers = installed_compilers();

  unsigned failures = 0, untested = 0;
  for (const DeviceInfo& device : gpus.found) {
    fmt::print("\n## {}\n", describe(device));
    if (device.simulated) fmt::print("\nThis GPU is simulated, so its times say nothing of hardware.\n");
    bool tested = false;
    for (const std::string& compiler : compilers) {
      const std::string version = capture({compiler, "--version"}).output;
      fmt::print("\n### {}\n\n", version.substr(0, version.find('\n')));
      Trial trial(device, isolating(device, gpus), compiler);
      tested |= trial.print();
      failures += trial.failures();
    }
    untested += tested ? 0 : 1;
  }

  fmt::print("\nGPUs tested: {} of {}. Failures under Doorbell: {}.\n", gpus.found.size() - untested, gpus.found.size(),
             failures);
  return failures == 0 && untested == 0 && !gpus.found.empty() ? 0 : 1;
}

}  // namespace doorbell::tools
