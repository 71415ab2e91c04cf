// Targets, above all AMD's, such as "gfx90a:sramecc+:xnack-", and which code runs where.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "plugin/core/api.h"
#include "plugin/core/device_info.h"
#include "plugin/images/elf_file.h"

namespace doorbell {

/// What to build for: the device's target, without the features that one setting or another would change.
DOORBELL_API std::string processor_of(const DeviceInfo& device);

/// 90 for "sm_90" or "sm_90a".
DOORBELL_API unsigned compute_capability(const std::string& nvidia_target);

struct Processor {
  std::string_view name;
  std::uint8_t elf_code;     ///< The low byte of a code object's flags.
  std::string_view generic;  ///< The generic target whose code it also runs, if there is one.
  /// A SIMD unit's vector registers, and the step by which it hands them out, counted for waves of 64 lanes.
  std::uint16_t vector_registers;
  std::uint8_t register_granule;
};

/// Every known processor, the generic targets included.
DOORBELL_API std::span<const Processor> amdgpu_processors();
/// Null for an unknown one.
DOORBELL_API const Processor* find_processor(std::string_view name);

struct DOORBELL_API TargetId {
  /// A processor that lacks a feature, and code that works either way, both have `any`.
  enum class Feature { any, off, on };

  std::string processor;
  Feature sramecc = Feature::any;
  Feature xnack = Feature::any;

  /// Takes any letter case, spaces around the parts, and a leading "amdgcn-amd-amdhsa--". Throws an Error that names
  /// the fault. The processor need not be a known one.
  static TargetId parse(std::string_view text);
  /// What the code object was built for. Throws an Error if it is not AMDGPU code.
  static TargetId of(const ElfFile& code_object);

  bool is_generic() const { return processor.ends_with("-generic"); }
  std::string text() const;
  bool operator==(const TargetId&) const = default;
};

/// Whether code built for `code` is right for `target`, given a driver that is new enough. A feature that `target`
/// leaves open is taken to be as the code needs it.
DOORBELL_API bool covers(const TargetId& code, const TargetId& target);

/// The candidate that suits the device best: its own processor before a generic one, then the one that fixes more
/// features, then the first. Nothing if none runs on it.
DOORBELL_API std::optional<std::size_t> best_target(std::span<const TargetId> candidates, const DeviceInfo& device);

/// Whose flags a message should give.
enum class Compiler { gcc, clang };

/// Why none of the candidates runs on the device, with every target named and the fix; nothing if one does.
DOORBELL_API std::optional<std::string> target_mismatch(std::span<const TargetId> candidates, const DeviceInfo& device,
                                                        Compiler compiler);

}  // namespace doorbell
