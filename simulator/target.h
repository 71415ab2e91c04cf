// The GPUs that can be simulated, and what sets them apart.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace doorbell::sim {

struct Target {
  std::string_view name;
  unsigned elf_machine;       ///< The low byte of a code object's e_flags.
  unsigned version;           ///< As the driver reports it: major * 10000 + minor * 100 + stepping.
  std::string_view rocr;      ///< A release of ROCr from which on the target is known.
  std::string_view stand_in;  ///< For a generic target, the GPU that runs its code.

  unsigned generation() const { return version / 10000; }
  bool has_sram_ecc() const { return version == 90008 || version == 90010 || is_cdna3(); }
  bool has_xnack() const { return generation() == 9; }
  bool is_cdna3() const { return version / 100 == 904 || version / 100 == 905; }
  /// Whether the three work-item IDs arrive in one register.
  bool packs_work_item_ids() const { return version == 90010 || is_cdna3() || generation() >= 11; }
  /// Whether Clang's relaxed atomic stores differ from ordinary ones.
  bool marks_atomic_stores() const { return is_cdna3() || generation() >= 12; }
  /// The rate of the clock behind omp_get_wtime, which GCC's device library takes for granted.
  uint64_t real_time_hertz() const { return generation() >= 11 ? 100'000'000 : 27'000'000; }
};

/// Those that older releases of ROCr know come first.
std::span<const Target> targets();

const Target* find_target(std::string_view name);

}  // namespace doorbell::sim
