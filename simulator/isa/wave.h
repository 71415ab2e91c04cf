#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

#include "simulator/isa/step.h"

namespace doorbell::sim {

class AddressSpace;

using Half = _Float16;

/// The unsigned integer of T's size.
template <class T>
using Bits = std::conditional_t<sizeof(T) == 8, uint64_t, std::conditional_t<sizeof(T) == 4, uint32_t, uint16_t>>;

template <class T>
constexpr Bits<T> bits(T value) {
  return __builtin_bit_cast(Bits<T>, value);
}

template <class T>
constexpr T from_bits(uint64_t value) {
  return __builtin_bit_cast(T, static_cast<Bits<T>>(value));
}

/// The fields of the MODE register that change results.
struct FloatMode {
  uint8_t fields = 0xf0;  ///< Round to nearest, and keep denormals.

  unsigned rounding(Type type) const { return fields >> (type == Type::f32 ? 0 : 2) & 3; }
  bool flushes_input(Type type) const { return !(fields >> (type == Type::f32 ? 4 : 6) & 1); }
  bool flushes_output(Type type) const { return !(fields >> (type == Type::f32 ? 4 : 6) & 2); }
};

struct Wave {
  /// Every state but the first hands the wave back to its work-group.
  enum class State : uint8_t { running, sleeping, arrived, waiting, arrived_and_waiting, ended };

  Wave() {
    std::memset(registers, 0, slot::lane_ids * sizeof *registers);
    for (unsigned lane = 0; lane < max_lanes; ++lane) registers[slot::lane_ids + lane] = lane;
  }

  uint64_t exec() const {
    uint64_t mask;
    std::memcpy(&mask, &registers[slot::exec], sizeof mask);
    return mask & all_lanes;
  }

  unsigned size() const { return all_lanes >> 32 ? 64 : 32; }

  template <class T>
  T read(const Operand& operand, unsigned lane = 0) const {
    const uint32_t* word = &registers[operand.index + (lane & operand.lane_mask)];
    if constexpr (sizeof(T) == 8)
      return from_bits<T>(word[0] | uint64_t{word[operand.stride]} << 32 | operand.constant);
    else
      return from_bits<T>(word[0] | operand.constant);
  }

  template <class T>
  void write(const Operand& operand, unsigned lane, T value) {
    uint32_t* word = &registers[operand.index + lane];
    word[0] = bits(value);
    if constexpr (sizeof(T) == 8) word[operand.stride] = bits(value) >> 32;
  }

  /// One store, so that the host can forward it to a later load of either size.
  template <class T>
  void write_scalar(unsigned index, T value) {
    const std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t> words = bits(value);
    std::memcpy(&registers[index], &words, sizeof words);
  }

  uint64_t pc = 0;  ///< While a block runs, the address that follows it.
  uint64_t all_lanes = ~0ULL;
  State state = State::running;
  FloatMode mode;
  unsigned index = 0;              ///< In the work-group.
  bool is_alone = false;           ///< No other thread of the simulator is awake.
  uint64_t scattered_atomics = 0;  ///< Lanes that have each needed an atomic operation of the host, or would have.

  AddressSpace* memory = nullptr;
  std::span<std::byte> lds;
  /// Each lane's private memory lies in one piece. The GPU sees `scratch` at the same address as the host.
  std::byte* scratch = nullptr;
  uint32_t scratch_per_lane = 0;
  uint64_t real_time_hertz = 0;

  alignas(64) uint32_t registers[slot::count];
};

/// Written so that it needs no instruction for counting bits.
constexpr bool is_one_lane(uint64_t mask) { return (mask ^ (mask - 1)) > mask - 1; }

/// Calls `action` with the number of each lane in `mask`, lowest first.
template <class Action>
[[gnu::always_inline]] inline void for_each_lane(uint64_t mask, Action action) {
  for (; mask; mask &= mask - 1) action(static_cast<unsigned>(std::countr_zero(mask)));
}

}  // namespace doorbell::sim
