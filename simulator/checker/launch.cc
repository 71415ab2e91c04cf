#include "simulator/checker/launch.h"

#include <cstring>

#include "simulator/checker/races.h"

namespace doorbell::sim {
namespace {

/// The end of a kernel's arguments, from GCC 13 on.
struct StackArguments {
  static constexpr uint64_t offset = 40;

  uint64_t stacks;
  uint32_t arena_bytes;
  uint32_t stack_bytes;
};

Launch::Style style_of(const Dispatch& dispatch) {
  const bool is_gcc = dispatch.group_size[0] == 1 && dispatch.group_size[1] == max_lanes;
  return is_gcc ? Launch::Style::waves : Launch::Style::lanes;
}

}  // namespace

Launch::Launch(const Dispatch& dispatch, bool is_copy, uint64_t first_team)
    : dispatch(dispatch),
      style(is_copy ? Style::copy : style_of(dispatch)),
      first_team(first_team),
      stamped_teams(first_team + dispatch.group_count <= Stamp::team_limit ? dispatch.group_count : 0),
      marks_atomic_stores(style == Style::waves || dispatch.gpu.target.marks_atomic_stores()) {}

void Launch::signal(uint64_t address, uint32_t team) {
  std::atomic<uint32_t>& slot = signallers_[slot_of(address)];
  uint32_t seen = slot;
  if (seen == 0 && slot.compare_exchange_strong(seen, team + 1)) return;
  if (seen != team + 1 && seen != several) slot = several;
}

Launch::Stack Launch::stack_of(const Wave& wave, uint64_t team) const {
  if (wave.scratch_per_lane)
    return {reinterpret_cast<uint64_t>(wave.scratch), uint64_t{wave.scratch_per_lane} * wave.size()};
  StackArguments arguments{};
  const uint64_t address = reinterpret_cast<uint64_t>(dispatch.packet.kernarg_address) + StackArguments::offset;
  if (const std::byte* host = wave.memory->find(address, sizeof arguments, Use::read))
    std::memcpy(&arguments, host, sizeof arguments);
  return {arguments.stacks + (team * dispatch.group_size[2] + wave.index) * arguments.stack_bytes,
          arguments.stack_bytes};
}

}  // namespace doorbell::sim
