#include "tools/cc.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "plugin/core/error.h"
#include "plugin/core/log.h"
#include "plugin/images/bundle.h"
#include "tools/compiler_arguments.h"
#include "tools/files.h"
#include "tools/gcn_object.h"
#include "tools/targets.h"
#include "tools/text.h"
#include "tools/toolchain.h"

namespace doorbell::tools {
namespace {

/// The driver, after any program that takes it as its first argument.
CommandLine driver_of(const CommandLine& command) {
  const std::string name = command.front().substr(command.front().rfind('/') + 1);
  const bool launched = command.size() > 1 && (name == "ccache" || name == "sccache" || name == "distcc");
  return {command.begin(), command.begin() + (launched ? 2 : 1)};
}

/// Of two outputs a link takes the last, but -MD would name its file after both.
CommandLine redirected(CommandLine command, const std::string& output) {
  if (const auto flag = std::ranges::find(command, "-o"); command.end() - flag >= 2) command.erase(flag, flag + 2);
  append(command, {"-o", output});
  return command;
}

class Build {
 public:
  Build(CommandLine command, bool verbose)
      : command_(std::move(command)),
        toolchain_(driver_of(command_)),
        arguments_({command_.begin() + toolchain_.command().size(), command_.end()}),
        verbose_(verbose) {}

  int run_for(const std::vector<std::string>& asked) {
    const std::vector<std::string> targets = toolchain_.settle(asked);
    if (!arguments_.has_input()) return run(announced(command_));

    // CMake links the runtime by its path, and without the flag the driver would leave the device code out.
    const bool offloads = arguments_.has({"-fopenmp", "-fopenmp=libomp", "-fopenacc"});
    if (!offloads && !(arguments_.links() && (arguments_.names_library("gomp") || arguments_.names_library("omp"))))
      return run(announced(command_));
    if (arguments_.links() && arguments_.has({"-static", "-static-pie"}))
      fail(
          "a static program cannot offload, because its runtime loads the GPU's driver with dlopen; leave out -static");
    if (!offloads) command_.emplace_back("-fopenmp");

    const std::vector<std::string> amd = select(targets, is_amd_target);
    if (!toolchain_.is_clang() && arguments_.links() && !amd.empty()) return link_with_bundle(targets, amd);
    const int status = run(command_for(targets, command_));
    if (const auto missing = status != 0 ? toolchain_.missing_packages() : CommandLine{}; !missing.empty())
      print_message(
          fmt::format("this Clang seems to lack what offloading needs (Debian and Ubuntu: {})", join(missing, " ")));
    return status;
  }

 private:
  /// GCC generates device code as it links, for one AMD target. So each further target gets a link of its own, whose
  /// code object goes into the last one.
  int link_with_bundle(const std::vector<std::string>& targets, const std::vector<std::string>& amd) {
    if (amd.size() > 1 && arguments_.has({"-"}))
      fail("the sources are compiled once per target, so they cannot come from standard input; compile with -c first");
    const TemporaryFolder folder;
    std::vector<GcnObject> further;
    for (auto target = amd.begin() + 1; target != amd.end(); ++target) {
      // Its warnings would only repeat those of the last link.
      const Outcome outcome = capture(command_for({*target}, redirected(command_, folder.file("program"))));
      if (outcome.status != 0) {
        fmt::print(stderr, "{}doorbell: that was the build for {}\n", outcome.output, *target);
        return outcome.status;
      }
      std::optional<GcnObject> object = extract_gcn_object(folder.file("program"), *target);
      further.push_back(object ? std::move(*object) : GcnObject{*target, {}, {}, {}});
    }

    append(command_, bundle_input(further, folder));
    if (const int status = run(command_for(targets, command_)); status != 0) return status;
    const std::string output = arguments_.output();
    if (struct stat file{}; stat(output.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return 0;
    try {
      const GcnObject first = extract_gcn_object(output, amd.front()).value_or(GcnObject{amd.front(), {}, {}, {}});
      for (const GcnObject& object : further) require_same_interface(first, object);
    } catch (const Error&) {
      unlink(output.c_str());  // Or `make` would take it for finished.
      throw;
    }
    return 0;
  }

  /// The arguments that add the bundle to a link.
  CommandLine bundle_input(const std::vector<GcnObject>& objects, const TemporaryFolder& folder) const {
    std::vector<std::string_view> contents;
    for (const GcnObject& object : objects)
      if (!object.bytes.empty()) contents.push_back(object.bytes);
    if (contents.empty()) return {};

    write_file(folder.file("bundle"), write_bundle(contents));
    write_file(folder.file("bundle.s"), fmt::format(".section {},\"a\",@note\n"
                                                    ".balign 4\n"
                                                    ".incbin \"{}\"\n"
                                                    ".section .note.GNU-stack,\"\",@progbits\n",
                                                    bundle_section, backslashed(folder.file("bundle"), "\"\\")));
    CommandLine assemble = toolchain_.command();
    append(assemble, {"-c", folder.file("bundle.s"), "-o", folder.file("bundle.o")});
    if (run(announced(std::move(assemble))) != 0) fail("cannot assemble the bundle of code objects");
    return {"-x", "none", folder.file("bundle.o")};
  }

  CommandLine command_for(const std::vector<std::string>& targets, CommandLine command) const {
    append(command, toolchain_.offload_flags(targets, arguments_));
    return announced(std::move(command));
  }

  CommandLine announced(CommandLine command) const {
    if (verbose_) {
      CommandLine words = command;
      std::ranges::transform(words, words.begin(), shell_quoted);
      fmt::print(stderr, "{}\n", join(words, " "));
    }
    return command;
  }

  CommandLine command_;
  Toolchain toolchain_;
  CompilerArguments arguments_;
  bool verbose_;
};

}  // namespace

int compile(const std::vector<std::string>& targets, const CommandLine& command, bool verbose) {
  return Build(command, verbose).run_for(targets);
}

}  // namespace doorbell::tools
