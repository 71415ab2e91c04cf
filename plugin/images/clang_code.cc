#include "plugin/images/clang_code.h"

#include <fmt/format.h>

#include <algorithm>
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

unsigned sm_number(const std::string& target) {
  return std::strtoul(target.c_str() + std::string_view("sm_").size(), nullptr, 10);
}

/// A cubin runs on later minor revisions of its own generation, unless it is specific to one.
bool cubin_runs(const std::string& code, const std::string& device) {
  const unsigned built = sm_number(code);
  const unsigned actual = sm_number(device);
  return code.ends_with('a') ? built == actual : built / 10 == actual / 10 && built <= actual;
}

std::vector<const ClangCode*> built_for(std::span<const ClangCode> candidates, Architecture architecture) {
  std::vector<const ClangCode*> found;
  for (const ClangCode& code : candidates)
    if (code.architecture == architecture) found.push_back(&code);
  return found;
}

std::vector<TargetId> target_ids(const std::vector<const ClangCode*>& codes) {
  std::vector<TargetId> ids(codes.size());
  std::ranges::transform(codes, ids.begin(), [](const ClangCode* code) { return TargetId::parse(code->target); });
  return ids;
}

}  // namespace

ClangCode::ClangCode(std::string_view bytes) : bytes(bytes) {
  if (!ElfFile::has_magic(bytes)) {
    target = bytes.starts_with("BC\xc0\xde") ? "LLVM bitcode (-fopenmp-target-jit)" : "an unknown format";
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
    return best ? codes[*best] : nullptr;
  }
  if (device.architecture == Architecture::nvptx) {
    std::erase_if(codes, [&](const ClangCode* code) { return !cubin_runs(code->target, device.target); });
    // Within a generation the names have as many digits, and "sm_90a" follows "sm_90".
    std::ranges::sort(codes, std::greater{}, &ClangCode::target);
  }
  return codes.empty() ? nullptr : codes.front();
}

std::optional<std::string> clang_code_mismatch(std::span<const ClangCode> candidates, const DeviceInfo& device) {
  if (best_clang_code(candidates, device)) return std::nullopt;
  if (const auto codes = built_for(candidates, Architecture::amdgcn);
      device.architecture == Architecture::amdgcn && !codes.empty())
    return target_mismatch(target_ids(codes), device, Compiler::clang);

  std::vector<std::string> targets(candidates.size());
  std::ranges::transform(candidates, targets.begin(), &ClangCode::target);
  return fmt::format(
      "the device is {} but the program has code for {}; build it with {}", device.target, fmt::join(targets, " and "),
      device.architecture == Architecture::host ? "-fopenmp-targets=x86_64-pc-linux-gnu"
                                                : "--offload-arch=" + device.target.substr(0, device.target.find(':')));
}

}  // namespace doorbell
