#pragma once

#include <cstdint>

namespace doorbell::sim {

/// How a DPP modifier chooses the lane that each lane reads. It travels as the constant src[1] of a ".dpp" step, which
/// also takes from EXEC the lanes that must not write.
struct DppControl {
  enum class Pattern : uint8_t {
    quad_perm,
    dpp8,
    row_shl,
    row_shr,
    row_ror,
    wave_shl,
    wave_shr,
    wave_rol,
    wave_ror,
    row_mirror,
    row_half_mirror,
    row_bcast,
    row_share,
    row_xmask,
  };

  uint32_t argument = 0;  ///< A distance, or one selector for each lane of a group.
  Pattern pattern = Pattern::quad_perm;
  uint8_t row_mask = 0xf;
  uint8_t bank_mask = 0xf;
  bool zero_if_missing : 1 = false;
  bool fetch_inactive : 1 = false;
  uint8_t padding : 6 = 0;
};

}  // namespace doorbell::sim
