// The decoded form of a program. An instruction becomes one plain step, with further steps around it for whatever
// modifiers it has, so that no operation has to know about them.
#pragma once

#include <array>
#include <cstdint>

namespace doorbell::sim {

struct Step;
struct Wave;

inline constexpr unsigned max_lanes = 64;

/// Positions in Wave::registers. The numbered SGPRs come first, and each vector register takes 64 positions.
namespace slot {
inline constexpr uint16_t vcc = 106;
inline constexpr uint16_t trap_temporaries = 108;
inline constexpr uint16_t m0 = 124;
inline constexpr uint16_t exec = 126;
inline constexpr uint16_t scc = 128;
inline constexpr uint16_t zero = 130;  ///< Never written: what constants are based on.
inline constexpr uint16_t discard = 132;
inline constexpr uint16_t flat_scratch = 134;
inline constexpr uint16_t xnack_mask = 136;
inline constexpr uint16_t scalar_temporaries = 138;
inline constexpr uint16_t zero_vector = 192;                       ///< Two registers that are never written.
inline constexpr uint16_t lane_ids = zero_vector + 2 * max_lanes;  ///< A vector that holds 0 to 63.
inline constexpr uint16_t vector_temporaries = lane_ids + max_lanes;
inline constexpr uint16_t vgprs = vector_temporaries + 32 * max_lanes;
inline constexpr uint16_t agprs = vgprs + 256 * max_lanes;
inline constexpr uint16_t count = agprs + 256 * max_lanes;
}  // namespace slot

/// A register or a constant. All kinds are read alike, with no branch: `registers[index + (lane & lane_mask)] |
/// constant`.
struct Operand {
  uint64_t constant = 0;
  uint16_t index = slot::zero;
  int16_t stride = 1;  ///< From one 32-bit word of the value to the next.
  uint16_t lane_mask = 0;

  static Operand literal(uint64_t value) { return {.constant = value}; }
  static Operand scalar(unsigned index) { return {.index = static_cast<uint16_t>(index)}; }
  static Operand vector(unsigned index) {
    return {.index = static_cast<uint16_t>(index), .stride = max_lanes, .lane_mask = max_lanes - 1};
  }

  bool is_vector() const { return lane_mask != 0; }
  bool is_constant() const { return index == slot::zero; }

  /// The part of a value of several registers that starts `n` words in.
  Operand word(unsigned n) const {
    Operand part = *this;
    if (is_constant())
      part.constant = n ? constant >> 32 : constant;
    else
      part.index += n * stride;
    return part;
  }
};

/// `bit` is one bit for each lane in a vector operation, and SCC in a scalar one.
enum class Type : uint8_t { none, bit, lane_id, u16, i16, f16, u32, i32, f32, u64, i64, f64 };

constexpr bool is_float(Type type) { return type == Type::f16 || type == Type::f32 || type == Type::f64; }
constexpr unsigned width(Type type) {
  return type >= Type::u64 ? 64 : type >= Type::u16 && type <= Type::f16 ? 16 : 32;
}

enum class Kind : uint8_t {
  ignored,     ///< Waits and hints, which produce no step.
  scalar,      ///< A function of its sources.
  vector,      ///< A function of its sources, in each active lane.
  cross_lane,  ///< Moves values between lanes.
  control,     ///< May change the wave's position, state or mode, and so ends a block.
  fence,
  load,
  store,
  atomic,
};

/// Where an address leads. A flat one may also fall into an aperture.
enum class Space : uint8_t { flat, local, scratch, scalar };

using Handler = void (*)(Wave&, const Step&);

/// What an operation means. The decoder hands out the operands in the order result, flag, sources.
struct Semantics {
  Kind kind = Kind::ignored;
  Handler run = nullptr;
  Type result = Type::none;
  std::array<Type, 4> sources = {};
  bool sets_flag = false;  ///< Writes a carry or a condition to SCC, or for each lane to a mask.
  uint8_t bytes = 0;       ///< The size of a memory access.
  /// What `run` hands on to unless exactly one lane is active.
  Handler portable = nullptr;
  Handler avx2 = nullptr;
  Handler avx512 = nullptr;
};

/// A memory step accesses src[0] + src[1] + offset. It stores src[2], and compares with src[3].
struct Step {
  Handler run = nullptr;
  Operand dst;
  std::array<Operand, 4> src;
  Operand flag;
  Handler wide = nullptr;  ///< The version for many lanes that suits this host.
  const Semantics* semantics = nullptr;
  uint64_t pc = 0;  ///< Of the instruction that the step is part of.
  int32_t offset = 0;
  Space space = Space::flat;
  bool coherent = false;  ///< A load or store that may be atomic or volatile, or part of an atomic update.
};

}  // namespace doorbell::sim
