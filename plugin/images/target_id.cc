#include "plugin/images/target_id.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "plugin/core/error.h"

namespace doorbell {
namespace {

using Feature = TargetId::Feature;

constexpr Processor processors[] = {
    {"gfx801", 0x28, "", 256, 4},
    {"gfx802", 0x29, "", 256, 4},
    {"gfx803", 0x2a, "", 256, 4},
    {"gfx900", 0x2c, "gfx9-generic", 256, 4},
    {"gfx902", 0x2d, "gfx9-generic", 256, 4},
    {"gfx904", 0x2e, "gfx9-generic", 256, 4},
    {"gfx906", 0x2f, "gfx9-generic", 256, 4},
    {"gfx908", 0x30, "", 256, 4},
    {"gfx909", 0x31, "gfx9-generic", 256, 4},
    {"gfx90a", 0x3f, "", 512, 8},
    {"gfx90c", 0x32, "gfx9-generic", 256, 4},
    {"gfx940", 0x40, "gfx9-4-generic", 512, 8},
    {"gfx941", 0x4b, "gfx9-4-generic", 512, 8},
    {"gfx942", 0x4c, "gfx9-4-generic", 512, 8},
    {"gfx950", 0x4f, "gfx9-4-generic", 512, 8},
    {"gfx1010", 0x33, "gfx10-1-generic", 512, 4},
    {"gfx1011", 0x34, "gfx10-1-generic", 512, 4},
    {"gfx1012", 0x35, "gfx10-1-generic", 512, 4},
    {"gfx1013", 0x42, "gfx10-1-generic", 512, 4},
    {"gfx1030", 0x36, "gfx10-3-generic", 512, 8},
    {"gfx1031", 0x37, "gfx10-3-generic", 512, 8},
    {"gfx1032", 0x38, "gfx10-3-generic", 512, 8},
    {"gfx1033", 0x39, "gfx10-3-generic", 512, 8},
    {"gfx1034", 0x3e, "gfx10-3-generic", 512, 8},
    {"gfx1035", 0x3d, "gfx10-3-generic", 512, 8},
    {"gfx1036", 0x45, "gfx10-3-generic", 512, 8},
    {"gfx1100", 0x41, "gfx11-generic", 768, 12},
    {"gfx1101", 0x46, "gfx11-generic", 768, 12},
    {"gfx1102", 0x47, "gfx11-generic", 512, 8},
    {"gfx1103", 0x44, "gfx11-generic", 512, 8},
    {"gfx1150", 0x43, "gfx11-generic", 512, 8},
    {"gfx1151", 0x4a, "gfx11-generic", 768, 12},
    {"gfx1152", 0x55, "gfx11-generic", 512, 8},
    {"gfx1153", 0x58, "gfx11-generic", 512, 8},
    {"gfx1200", 0x48, "gfx12-generic", 768, 12},
    {"gfx1201", 0x4e, "gfx12-generic", 768, 12},
    {"gfx9-generic", 0x51, "", 256, 4},
    {"gfx9-4-generic", 0x5f, "", 512, 8},
    {"gfx10-1-generic", 0x52, "", 512, 4},
    {"gfx10-3-generic", 0x53, "", 512, 8},
    {"gfx11-generic", 0x54, "", 512, 8},
    {"gfx12-generic", 0x59, "", 768, 12},
};

std::string_view suffix(Feature feature) { return feature == Feature::on ? "+" : "-"; }
std::string_view switch_word(Feature feature) { return feature == Feature::on ? "on" : "off"; }

bool agrees(Feature code, Feature target) { return code == Feature::any || target == Feature::any || code == target; }

bool features_agree(const TargetId& code, const TargetId& target) {
  return agrees(code.sramecc, target.sramecc) && agrees(code.xnack, target.xnack);
}

bool processor_covers(const TargetId& code, const TargetId& target) {
  const Processor* known = find_processor(target.processor);
  return code.processor == target.processor || (known != nullptr && known->generic == code.processor);
}

/// Only the driver knows which generic code it will load, and it may know processors that the table lacks.
bool driver_accepts(const TargetId& code, const TargetId& target, const DeviceInfo& device) {
  return code.processor == target.processor ||
         std::ranges::any_of(device.generic_targets, [&](const std::string& generic) {
           return TargetId::parse(generic).processor == code.processor;
         });
}

std::string compiler_flags(const TargetId& target, Compiler compiler) {
  if (compiler == Compiler::clang) return "--offload-arch=" + target.text();
  std::string flags = "-march=" + target.processor;
  if (target.sramecc != Feature::any) flags += fmt::format(" -msram-ecc={}", switch_word(target.sramecc));
  if (target.xnack != Feature::any) flags += fmt::format(" -mxnack={}", switch_word(target.xnack));
  const std::string_view quote = flags.find(' ') == std::string::npos ? "" : "'";
  return fmt::format("-foffload-options={0}amdgcn-amdhsa={1}{0}", quote, flags);
}

/// The fix that keeps closest to the code that there is.
std::string remedy(std::span<const TargetId> candidates, const TargetId& target, const DeviceInfo& device,
                   Compiler compiler) {
  TargetId wanted{target.processor};
  std::string_view alternative;
  for (const TargetId& code : candidates) {
    if (driver_accepts(code, target, device)) {
      const bool sramecc_agrees = agrees(code.sramecc, target.sramecc);
      wanted.sramecc = sramecc_agrees ? Feature::any : target.sramecc;
      wanted.xnack = agrees(code.xnack, target.xnack) ? Feature::any : target.xnack;
      if (!sramecc_agrees) continue;
      alternative = code.xnack == Feature::on ? "set HSA_XNACK=1, or " : "set HSA_XNACK=0, or ";
      break;
    }
    if (covers(code, target)) alternative = "install ROCr 6.4 or later, which loads generic code, or ";
  }
  return fmt::format("{}compile with {}", alternative, compiler_flags(wanted, compiler));
}

}  // namespace

std::string processor_of(const DeviceInfo& device) { return device.target.substr(0, device.target.find(':')); }

unsigned compute_capability(const std::string& nvidia_target) {
  return std::strtoul(nvidia_target.c_str() + std::string_view("sm_").size(), nullptr, 10);
}

std::span<const Processor> amdgpu_processors() { return processors; }

const Processor* find_processor(std::string_view name) {
  const Processor* found = std::ranges::find(processors, name, &Processor::name);
  return found == std::end(processors) ? nullptr : found;
}

TargetId TargetId::parse(std::string_view text) {
  constexpr std::size_t max_length = 256;
  if (text.size() > max_length) fail("a target has {} characters, and the limit is {}", text.size(), max_length);
  std::string plain;
  for (const unsigned char letter : text)
    if (std::isspace(letter) == 0) plain += static_cast<char>(std::tolower(letter));
  std::string_view rest = plain;
  if (constexpr std::string_view triple = "amdgcn-amd-amdhsa--"; rest.starts_with(triple))
    rest.remove_prefix(triple.size());

  TargetId target{std::string(rest.substr(0, rest.find(':')))};
  rest.remove_prefix(target.processor.size());
  if (target.processor == "fiji") target.processor = "gfx803";  // GCC's name for it.
  if (!target.processor.starts_with("gfx") || target.processor.size() < 6)
    fail("'{}' is not an AMD GPU target, such as gfx90a or gfx90a:xnack-", text);

  while (!rest.empty()) {
    const std::string_view part = rest.substr(1, rest.find(':', 1) - 1);
    rest.remove_prefix(part.size() + 1);
    const std::string_view name = part.substr(0, part.size() - 1);
    Feature* feature = name == "sramecc" ? &target.sramecc : name == "xnack" ? &target.xnack : nullptr;
    if (feature == nullptr || (part.back() != '+' && part.back() != '-'))
      fail("target '{}' has the feature '{}'; the choices are sramecc+, sramecc-, xnack+ and xnack-", text, part);
    if (*feature != Feature::any) fail("target '{}' sets {} twice", text, name);
    *feature = part.back() == '+' ? Feature::on : Feature::off;
  }
  return target;
}

TargetId TargetId::of(const ElfFile& code_object) {
  const ElfHeader& header = code_object.header();
  if (header.machine != elf_machine_amdgpu) fail("the object is for ELF machine {}, not for AMD GPUs", header.machine);

  const std::uint8_t code = header.flags & 0xff;
  const Processor* known = std::ranges::find(processors, code, &Processor::elf_code);
  TargetId target{known == std::end(processors) ? fmt::format("gfx-unknown-{:#x}", code) : std::string(known->name)};

  // Code object v3 has a bit for each feature. Later ones have two: absent, either, off or on.
  constexpr std::uint8_t abi_of_v4 = 2;
  constexpr Feature two_bits[] = {Feature::any, Feature::any, Feature::off, Feature::on};
  if (header.abi_version >= abi_of_v4) {
    target.xnack = two_bits[(header.flags >> 8) & 3];
    target.sramecc = two_bits[(header.flags >> 10) & 3];
  } else {
    if ((header.flags & 0x100) != 0) target.xnack = Feature::on;
    if ((header.flags & 0x200) != 0) target.sramecc = Feature::on;
  }
  return target;
}

std::string TargetId::text() const {
  std::string result = processor;
  if (sramecc != Feature::any) result += fmt::format(":sramecc{}", suffix(sramecc));
  if (xnack != Feature::any) result += fmt::format(":xnack{}", suffix(xnack));
  return result;
}

bool covers(const TargetId& code, const TargetId& target) {
  return processor_covers(code, target) && features_agree(code, target);
}

std::optional<std::size_t> best_target(std::span<const TargetId> candidates, const DeviceInfo& device) {
  if (device.architecture != Architecture::amdgcn) return std::nullopt;
  const TargetId target = TargetId::parse(device.target);
  std::optional<std::size_t> best;
  int best_rank = -1;
  for (std::size_t index = 0; index < candidates.size(); ++index) {
    const TargetId& code = candidates[index];
    if (!driver_accepts(code, target, device) || !features_agree(code, target)) continue;
    const int rank = 4 * !code.is_generic() + (code.sramecc != Feature::any) + (code.xnack != Feature::any);
    if (rank <= best_rank) continue;
    best = index;
    best_rank = rank;
  }
  return best;
}

std::optional<std::string> target_mismatch(std::span<const TargetId> candidates, const DeviceInfo& device,
                                           Compiler compiler) {
  if (best_target(candidates, device)) return std::nullopt;

  std::string reason = candidates.empty() ? "there is no code for AMD GPUs" : "the code is for ";
  for (const TargetId& code : candidates) reason += (&code == candidates.data() ? "" : ", ") + code.text();
  reason += " and the device is " + device.target;
  if (device.architecture != Architecture::amdgcn) return reason;
  return fmt::format("{}; {}", reason, remedy(candidates, TargetId::parse(device.target), device, compiler));
}

}  // namespace doorbell
