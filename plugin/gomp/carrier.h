// The shim runs `nowait` constructs itself, but libgomp must know of them to order tasks and barriers. So the shim
// registers an image with one region that stands for none, and gives libgomp a `nowait` call of that region for each
// construct. The plugin hands the call back when libgomp starts it.
#pragma once

#include <array>
#include <cstdint>

namespace doorbell::gomp {

/// Library version 1, which every libgomp accepts, and a device version that no compiler emits.
inline constexpr unsigned carrier_image_version = 0x1d00b;

struct Carrier {
  /// `task` stays open until it is given to GOMP_PLUGIN_target_task_completion.
  void (*arrive)(Carrier* carrier, void* task) noexcept;
};

/// The `args` of the call. libgomp passes on an entry for a device that it does not know, and leaves the list alone if
/// the teams and the thread limit are given.
inline std::array<void*, 5> carrier_arguments(Carrier* carrier) {
  const auto word = [](std::uintptr_t value) { return reinterpret_cast<void*>(value); };
  constexpr std::uintptr_t unknown_device_with_value = 0xffff;
  constexpr std::uintptr_t one_team = 0x10100;
  constexpr std::uintptr_t one_thread = 0x10200;
  return {word(unknown_device_with_value), carrier, word(one_team), word(one_thread), nullptr};
}

inline Carrier* carrier_in(void* const* args) { return static_cast<Carrier*>(args[1]); }

}  // namespace doorbell::gomp
