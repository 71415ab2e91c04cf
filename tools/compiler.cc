#include "tools/compiler.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "plugin/core/error.h"
#include "tools/text.h"

namespace doorbell::tools {
namespace {

/// Clang's stand-in device: the host's processor, with memory of its own.
constexpr const char* host_target = "x86_64";

std::vector<std::string> select(std::vector<std::string> targets, bool (*wanted)(const std::string&)) {
  std::erase_if(targets, [&](const std::string& target) { return !wanted(target); });
  return targets;
}

/// GCC spells "gfx90a:xnack-" as "-march=gfx90a -mxnack=off".
std::string gcn_options(const std::string& target) {
  const std::vector<std::string> parts = split(target, ":");
  std::string flags = "-march=" + parts.front();
  for (auto feature = parts.begin() + 1; feature != parts.end(); ++feature) {
    const std::string name = feature->substr(0, feature->size() - 1);
    if ((name != "xnack" && name != "sramecc") || (!feature->ends_with('+') && !feature->ends_with('-')))
      fail("{} has an unknown feature; the known ones are xnack+, xnack-, sramecc+ and sramecc-", target);
    flags += fmt::format(" -m{}={}", name == "xnack" ? name : "sram-ecc", feature->ends_with('+') ? "on" : "off");
  }
  return flags;
}

}  // namespace

Compiler::Compiler(CommandLine command) : command_(std::move(command)) {
  const Outcome answer = ask({"-v"});
  if (answer.status == 127) fail("cannot find the compiler {}", command_.back());

  std::size_t at = answer.output.find("clang version ");
  is_clang_ = at != std::string::npos;
  if (!is_clang_) at = answer.output.find("gcc version ");
  if (at == std::string::npos) fail("{} is neither GCC nor Clang, going by what -v prints", command_.back());
  version_ = std::strtoul(&answer.output[answer.output.find_first_of("0123456789", at)], nullptr, 10);
  is_fortran_ = std::ranges::any_of(split(answer.output, "\n"), [](const std::string& line) {
    return line.starts_with("COLLECT_GCC=") && line.find("fortran") != std::string::npos;
  });
}

CommandLine Compiler::offload_flags(const std::vector<std::string>& targets, bool links) const {
  for (const std::string& target : targets)
    if (!is_amd_target(target) && !is_nvidia_target(target) && !(is_clang_ && target == host_target))
      fail("{} is no target of {}; targets look like gfx906, gfx90a:xnack- or sm_80{}", target, command_.back(),
           is_clang_ ? ", and x86_64 is the host device" : "");
  return is_clang_ ? clang_flags(targets, links) : gcc_flags(targets, links);
}

CommandLine Compiler::gcc_flags(const std::vector<std::string>& targets, bool links) const {
  std::vector<std::string> triples;
  CommandLine flags;
  const auto add = [&](const char* triple, const char* package, const std::string& options) {
    if (ask({fmt::format("-print-prog-name=accel/{}/mkoffload", triple)}).output.find('/') != 0)
      fail("{} has no offload compiler for {} (Debian and Ubuntu: gcc-{}-offload-{})", command_.back(), triple,
           version_, package);
    triples.emplace_back(triple);
    // An object file remembers the options that it was compiled with, so the target is named only when linking.
    if (links) flags.push_back(fmt::format("-foffload-options={}={}", triple, options));
  };

  if (const auto amd = select(targets, is_amd_target); !amd.empty())
    add("amdgcn-amdhsa", "amdgcn", gcn_options(amd.front()));
  if (const auto nvidia = select(targets, is_nvidia_target); !nvidia.empty()) {
    // The driver compiles PTX for any newer GPU. A ptxas on PATH would only check it, and new ones refuse old ISAs.
    const auto oldest = std::ranges::min(
        nvidia, {}, [](const std::string& target) { return std::strtoul(target.c_str() + 3, nullptr, 10); });
    add("nvptx-none", "nvptx", fmt::format("-march-map={} -Wa,--no-verify -latomic", oldest));
  }
  flags.push_back("-foffload=" + join(triples, ","));
  if (!links) return flags;

  // Some distributions turn on hardening that no GPU has.
  flags.emplace_back("-foffload-options=-fno-stack-protector -fcf-protection=none");
  flags.emplace_back(is_fortran_ ? "-foffload-options=-lgfortran -lm" : "-foffload-options=-lm");
  // The offload table of GCC 12 and 13 needs relocations in read-only data, and the linker would warn on every link.
  if (version_ < 14) flags.emplace_back("-Wl,-z,notext");
  return flags;
}

CommandLine Compiler::clang_flags(const std::vector<std::string>& targets, bool links) const {
  if (std::ranges::find(targets, host_target) != targets.end() && targets.size() > 1)
    fail("Clang cannot put x86_64 and GPU targets in one --offload-arch list");
  CommandLine flags{targets.front() == host_target ? "-fopenmp-targets=x86_64-pc-linux-gnu"
                                                   : "--offload-arch=" + join(targets, ",")};

  // Debian keeps the runtime in LLVM's own folder, where neither the loader nor, in Clang 19, the driver looks.
  const std::string resources = split(ask({"-print-resource-dir"}).output, "\n").at(0);
  const std::string libraries = resources.substr(0, resources.rfind("/clang/"));
  if (links) flags.push_back("-Wl,--enable-new-dtags,-rpath," + libraries);
  if (!select(targets, is_nvidia_target).empty()) {
    flags.emplace_back("-foffload-lto");
    if (version_ < 20) flags.push_back("--libomptarget-nvptx-bc-path=" + libraries);
  }
  if (const auto amd = select(targets, is_amd_target); !amd.empty()) append(flags, clang_amd_libraries(amd, links));

  flags.insert(flags.begin(), "--start-no-unused-arguments");
  flags.emplace_back("--end-no-unused-arguments");
  return flags;
}

/// ROCm's device libraries hold libm. Without them Clang refuses to compile at all, unless told to drop its own device
/// runtime as well, which then has to be linked by hand.
CommandLine Compiler::clang_amd_libraries(const std::vector<std::string>& targets, bool links) const {
  const auto suffices = [&](CommandLine flags) {
    append(flags, {"-###", "-fopenmp", "--offload-arch=" + join(targets, ","), "-c", "-xc", "/dev/null"});
    return ask(flags).output.find("cannot find ROCm device library") == std::string::npos;
  };
  if (suffices({})) return {};
  if (const auto debian = find_file("amdgcn/bitcode"))
    if (CommandLine flags{"--rocm-device-lib-path=" + *debian}; suffices(flags)) return flags;

  if (!links) return {"-nogpulib"};
  if (version_ >= 21) return {"-nogpulib", "-Xoffload-linker", "-lompdevice"};
  return {"-nogpulib", "-lomptarget.devicertl"};
}

Outcome Compiler::ask(const CommandLine& arguments) const {
  CommandLine question{"env", "LC_ALL=C"};
  append(question, command_);
  append(question, arguments);
  return capture(question);
}

std::optional<std::string> Compiler::find_file(const std::string& name) const {
  const std::string path = split(ask({"-print-file-name=" + name}).output, "\n").at(0);
  return path.starts_with('/') ? std::optional(path) : std::nullopt;
}

}  // namespace doorbell::tools
