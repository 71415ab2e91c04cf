#include "plugin/images/clang_code.h"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "plugin/core/error.h"
#include "plugin/images/elf_file.h"
#include "plugin/images/target_id.h"

namespace doorbell {
namespace {

/// CUDA 13 moved the SM number and the mark of architecture-specific code within the flags.
std::string cubin_target(const ElfHeader& header) {
  const bool new_layout = header.abi_version >= 8;
  const bool specific = (header.flags & (new_layout ? 0x8 : 0x800)) != 0;
  return fmt::format("sm_{}{}", (new_layout ? header.flags >> 8 : header.flags) & 0xff, specific ? "a" : "");
}

/// A cubin runs on later minor revisions of its own generation, unless it is specific to one.
bool cubin_runs(const std::string& code, const std::string& device) {
  const unsigned built = compute_capability(code);
  const unsigned actual = compute_capability(device);
  return code.ends_with('a') ? built == actual : built / 10 == actual / 10 && built <= actual;
}

std::vector<const ClangCode*> built_for(std::span<const ClangCode> candidates, Architecture architecture) {
  std::vector<const ClangCode*> found;
  for (const ClangCode& code : candidates)
    if (code.architecture == architecture && !code.is_bitcode) found.push_back(&code);
  return found;
}

std::vector<TargetId> target_ids(const std::vector<const ClangCode*>& codes) {
  std::vector<TargetId> ids(codes.size());
  std::ranges::transform(codes, ids.begin(), [](const ClangCode* code) { return TargetId::parse(code->target); });
  return ids;
}

}  // namespace

ClangCode::ClangCode(std::string_view bytes) : bytes(bytes) {
  if (bytes.starts_with(bitcode_magic)) {
    is_bitcode = true;
    target = "LLVM bitcode";
    // Its table of strings holds the triple as plain text.
    for (const auto& [triple, gpus] :
         {std::pair{"amdgcn-amd-amdhsa", Architecture::amdgcn}, {"nvptx64-nvidia-cuda", Architecture::nvptx}})
      if (bytes.rfind(triple) != std::string_view::npos) architecture = gpus;
    if (architecture) target += architecture == Architecture::amdgcn ? " for AMD GPUs" : " for NVIDIA GPUs";
    return;
  }
  if (!ElfFile::has_magic(bytes)) {
    target = "an unknown format";
    return;
  }
  const ElfFile object(bytes);
  switch (object.header().machine) {
    case elf_machine_amdgpu:
      architecture = Architecture::amdgcn;
      target = TargetId::of(object).text();
      break;
    case elf_machine_cuda:
      architecture = Architecture::nvptx;
      target = cubin_target(object.header());
      break;
    case elf_machine_x86_64:
      architecture = Architecture::host;
      target = "x86_64";
      break;
    default: target = fmt::format("ELF machine {}", object.header().machine);
  }
}

const ClangCode* best_clang_code(std::span<const ClangCode> candidates, const DeviceInfo& device) {
  std::vector<const ClangCode*> codes = built_for(candidates, device.architecture);
  if (device.architecture == Architecture::amdgcn) {
    const std::optional<std::size_t> best = best_target(target_ids(codes), device);
    codes = best ? std::vector{codes[*best]} : std::vector<const ClangCode*>{};
  } else if (device.architecture == Architecture::nvptx) {
    std::erase_if(codes, [&](const ClangCode* code) { return !cubin_runs(code->target, device.target); });
    // Within a generation the names have as many digits, and "sm_90a" follows "sm_90".
    std::ranges::sort(codes, std::greater{}, &ClangCode::target);
  }
  if (!codes.empty()) return codes.front();
  const auto bitcode = std::ranges::find_if(
      candidates, [&](const ClangCode& code) { return code.is_bitcode && code.architecture == device.architecture; });
  return bitcode == candidates.end() ? nullptr : &*bitcode;
}

std::optional<std::string> clang_code_mismatch(std::span<const ClangCode> candidates, const DeviceInfo& device) {
  if (best_clang_code(candidates, device)) return std::nullopt;
  if (const auto codes = built_for(candidates, Architecture::amdgcn);
      device.architecture == Architecture::amdgcn && !codes.empty())
    return target_mismatch(target_ids(codes), device, Compiler::clang);

  std::vector<std::string> targets(candidates.size());
  std::ranges::transform(candidates, targets.begin(), &ClangCode::target);
  return fmt::format("the device is {} but the program has code for {}; build it with {}", device.target,
                     fmt::join(targets, " and "),
                     device.architecture == Architecture::host ? "-fopenmp-targets=x86_64-pc-linux-gnu"
                                                               : "--offload-arch=" + processor_of(device));
}

std::optional<bool> llvm_switch(const char* name) {
  const char* const value = std::getenv(name);
  if (!value || *value == '\0') return std::nullopt;
  const auto is = [&](const char* word) { return strcasecmp(value, word) == 0; };
  if (std::ranges::any_of(std::array{"true", "yes", "on", "1"}, is)) return true;
  if (std::ranges::any_of(std::array{"false", "no", "off", "0"}, is)) return false;
  fail("{} is '{}', and must be true or false", name, value);
}

}  // namespace doorbell
