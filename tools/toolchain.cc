#include "tools/toolchain.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "plugin/core/error.h"
#include "plugin/images/target_id.h"
#include "tools/targets.h"
#include "tools/text.h"

namespace doorbell::tools {
namespace {

/// GCC spells "gfx90a:xnack-" as "-march=gfx90a -mxnack=off".
std::string gcn_options(const TargetId& target) {
  const auto option = [](const char* name, TargetId::Feature feature) {
    return feature == TargetId::Feature::any
               ? ""
               : fmt::format(" -m{}={}", name, feature == TargetId::Feature::on ? "on" : "off");
  };
  return "-march=" + (target.processor == "gfx803" ? "fiji" : target.processor) + option("xnack", target.xnack) +
         option("sram-ecc", target.sramecc);
}

/// The newest architecture that this release writes PTX for and that the GPU runs. -march-map would choose the same,
/// but refuses GPUs that came after the release.
unsigned gcc_ptx_architecture(unsigned capability, unsigned version) {
  return capability >= 89 && version >= 15 ? 89 : std::min(capability, 80U);
}

}  // namespace

Toolchain::Toolchain(CommandLine command) : command_(std::move(command)) {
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

std::vector<std::string> Toolchain::settle(const std::vector<std::string>& asked) const {
  if (std::ranges::count(asked, host_target) != 0 && (!is_clang_ || asked.size() > 1))
    fail("{} is Clang's host device, and cannot be built by GCC or beside another target", host_target);
  std::vector<std::string> targets;
  for (const std::string& target : asked) {
    std::string built = is_clang_ || !is_amd_target(target) ? target : gcc_target_for(target);
    if (std::ranges::count(targets, built) == 0) targets.push_back(std::move(built));
  }
  return targets;
}

/// A distribution may ship device libraries for a family's generic target in place of its members', or leave a target's
/// unfinished. The compiler's default target has no folder of its own.
std::string Toolchain::gcc_target_for(const std::string& target) const {
  const auto has = [&](std::string_view processor, std::string_view file) {
    return find_file(fmt::format("accel/amdgcn-amdhsa/{}/{}", processor, file)).has_value();
  };
  TargetId id = TargetId::parse(target);
  if (has(id.processor, "libgomp.a")) return target;
  if (const Processor* known = find_processor(id.processor);
      known && !known->generic.empty() && has(known->generic, "libgomp.a")) {
    id.processor = known->generic;
  } else if (has(id.processor, "crt0.o")) {
    fail("{} is installed without the device's libgomp for {}; a newer GCC, or Clang, can build for it",
         command_.back(), id.processor);
  }
  return id.text();
}

CommandLine Toolchain::offload_flags(const std::vector<std::string>& targets,
                                     const CompilerArguments& arguments) const {
  if (is_clang_) return clang_flags(targets, arguments.links());
  return gcc_flags(targets, arguments.links(), is_fortran_ || arguments.names_library("gfortran"));
}

CommandLine Toolchain::gcc_flags(const std::vector<std::string>& targets, bool links, bool fortran) const {
  std::vector<std::string> triples;
  CommandLine flags;
  const auto add = [&](const char* triple, const char* package, const std::string& options) {
    if (!has_helper(fmt::format("accel/{}/mkoffload", triple)))
      fail("{} has no offload compiler for {} (Debian and Ubuntu: gcc-{}-offload-{})", command_.back(), triple,
           version_, package);
    triples.emplace_back(triple);
    // An object file remembers the options that it was compiled with, so the target is named only when linking.
    if (links) flags.push_back(fmt::format("-foffload-options={}={}", triple, options));
  };

  if (const auto amd = select(targets, is_amd_target); !amd.empty())
    add("amdgcn-amdhsa", "amdgcn", gcn_options(TargetId::parse(amd.front())));
  if (const auto nvidia = select(targets, is_nvidia_target); !nvidia.empty()) {
    // The driver compiles PTX for any newer GPU. A ptxas on PATH would only check it, and new ones refuse old ISAs.
    const unsigned oldest = compute_capability(std::ranges::min(nvidia, {}, compute_capability));
    add("nvptx-none", "nvptx",
        fmt::format("-march-map=sm_{} -Wa,--no-verify -latomic", gcc_ptx_architecture(oldest, version_)));
  }
  flags.push_back("-foffload=" + join(triples, ","));
  if (!links) return flags;

  // Some distributions turn on hardening that no GPU has.
  flags.emplace_back("-foffload-options=-fno-stack-protector -fcf-protection=none");
  flags.emplace_back(fortran ? "-foffload-options=-lgfortran -lm" : "-foffload-options=-lm");
  // The offload table of GCC 12 and 13 needs relocations in read-only data, and the linker would warn on every link.
  if (version_ < 14) flags.emplace_back("-Wl,-z,notext");
  return flags;
}

CommandLine Toolchain::clang_flags(const std::vector<std::string>& targets, bool links) const {
  CommandLine flags{targets.front() == host_target ? "-fopenmp-targets=x86_64-pc-linux-gnu"
                                                   : "--offload-arch=" + join(targets, ",")};

  // Debian keeps the runtime in LLVM's own folder, where neither the loader nor, in Clang 19, the driver looks.
  const std::string resources = clang_resources();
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
CommandLine Toolchain::clang_amd_libraries(const std::vector<std::string>& targets, bool links) const {
  const auto suffices = [&](CommandLine flags) {
    append(flags, {"-###", "-fopenmp", "--offload-arch=" + join(targets, ","), "-c", "-xc", "/dev/null"});
    return ask(flags).output.find("cannot find ROCm device library") == std::string::npos;
  };
  if (suffices({})) return {};
  // Debian 12 keeps them on the library path. Later releases put them with the Clang that built them, and bitcode suits
  // any newer one.
  std::vector<std::string> folders;
  for (unsigned built_by = version_; built_by >= 17; --built_by)
    folders.push_back(fmt::format("/usr/lib/llvm-{0}/lib/clang/{0}/amdgcn/bitcode", built_by));
  if (const auto folder = find_file("amdgcn/bitcode")) folders.push_back(*folder);
  for (const std::string& folder : folders)
    if (CommandLine flags{"--rocm-device-lib-path=" + folder}; access(folder.c_str(), F_OK) == 0 && suffices(flags))
      return flags;

  if (!links) return {"-nogpulib"};
  if (version_ >= 21) return {"-nogpulib", "-Xoffload-linker", "-lompdevice"};
  return {"-nogpulib", "-lomptarget.devicertl"};
}

std::vector<std::string> Toolchain::missing_packages() const {
  std::vector<std::string> packages;
  if (!is_clang_) return packages;
  if (access((clang_resources() + "/include/omp.h").c_str(), F_OK) != 0)
    packages.push_back(fmt::format("libomp-{}-dev", version_));
  if (version_ >= 21 && !find_file("libomptarget.so")) packages.push_back(fmt::format("liboffload-{}-dev", version_));
  if (!has_helper("clang-linker-wrapper")) packages.push_back(fmt::format("clang-tools-{}", version_));
  return packages;
}

std::string Toolchain::clang_resources() const { return split(ask({"-print-resource-dir"}).output, "\n").at(0); }

bool Toolchain::has_helper(const std::string& name) const {
  return ask({"-print-prog-name=" + name}).output.starts_with('/');
}

Outcome Toolchain::ask(const CommandLine& arguments) const {
  CommandLine question{"env", "LC_ALL=C"};
  append(question, command_);
  append(question, arguments);
  return capture(question);
}

std::optional<std::string> Toolchain::find_file(const std::string& name) const {
  const std::string path = split(ask({"-print-file-name=" + name}).output, "\n").at(0);
  return path.starts_with('/') ? std::optional(path) : std::nullopt;
}

}  // namespace doorbell::tools
