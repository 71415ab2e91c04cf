// Makes GCC's GCN code check its stack where that has no bound. The hardware cannot: these stacks lie side by side in
// ordinary memory, which GCC 12 reaches without the scratch descriptor and its bounds.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "plugin/images/gcn_stacks.h"

namespace doorbell {

/// The end of a stack that a check keeps free: for newlib's state of the thread, the frames of GCC's device runtime,
/// the registers that a function saves before it moves the stack pointer, and the calls that have no check.
inline constexpr std::uint32_t gcn_stack_reserve = 8192 + gcn_unchecked_bytes;
/// What a wave stores as its kernel's exit word before it traps.
inline constexpr std::uint32_t gcn_stack_overflowed = 0x57ac0000;

struct GcnCheckingObject {
  std::string bytes;        ///< Empty if no function was changed.
  bool is_complete = true;  ///< None had to be left as it was.
};

/// The object with a checking copy of each function in a new segment, and a jump there at the function's start. No
/// address changes, and no other code.
GcnCheckingObject with_stack_checks(const ElfFile& object, std::span<const ElfSymbol> functions,
                                    bool stacks_are_scratch);

}  // namespace doorbell
