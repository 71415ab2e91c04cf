// Turns a lambda over plain values into the handlers of an operation. Its signature gives the operands' types.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "simulator/isa/step.h"
#include "simulator/isa/table.h"
#include "simulator/isa/wave.h"

namespace doorbell::sim {

using u16 = uint16_t;
using i16 = int16_t;
using u32 = uint32_t;
using i32 = int32_t;
using u64 = uint64_t;
using i64 = int64_t;

/// A source that the instruction does not name: the number of the lane.
enum class LaneId : uint32_t {};

/// A result together with a carry or a condition. A `bool` result is a condition alone.
template <class T>
struct Flagged {
  T value;
  bool flag;
};

template <class T>
constexpr Type type_of() {
  if constexpr (std::is_same_v<T, bool>) return Type::bit;
  if constexpr (std::is_same_v<T, LaneId>) return Type::lane_id;
  constexpr Type first = sizeof(T) == 2 ? Type::u16 : sizeof(T) == 4 ? Type::u32 : Type::u64;
  constexpr int variant = std::is_unsigned_v<T> ? 0 : std::is_integral_v<T> ? 1 : 2;
  return static_cast<Type>(static_cast<int>(first) + variant);
}

/// Compile a handler for each of the instruction sets that `widest` chooses from.
template <Handler handler>
[[gnu::target("avx2,fma,bmi,bmi2"), gnu::flatten]] void with_avx2(Wave& wave, const Step& step) {
  handler(wave, step);
}

template <Handler handler>
[[gnu::target("avx2,fma,bmi,bmi2,avx512f,avx512vl,avx512dq,avx512bw,avx512cd"), gnu::flatten]] void with_avx512(
    Wave& wave, const Step& step) {
  handler(wave, step);
}

/// SIMD loops take half a wave64 at a time, so that a wave32 costs half as much.
inline constexpr unsigned kBatch = 32;

alignas(64) inline constexpr std::array<uint32_t, kBatch> kLaneBits = [] {
  std::array<uint32_t, kBatch> lane_bits{};
  for (unsigned lane = 0; lane < kBatch; ++lane) lane_bits[lane] = 1U << lane;
  return lane_bits;
}();

/// A source operand, laid out for SIMD loops. A scalar is spread over one batch.
template <class T>
class Column {
 public:
  using Spread = uint32_t[2][kBatch];

  Column(const Wave& wave, const Operand& operand, Spread& spread) {
    if (operand.is_vector()) {
      low_ = &wave.registers[operand.index];
      high_ = low_ + kMaxLanes;
      advance_ = kBatch;
      return;
    }
    const uint64_t value = bits(wave.read<T>(operand));
    for (unsigned lane = 0; lane < kBatch; ++lane) {
      spread[0][lane] = value;
      if constexpr (sizeof(T) == 8) spread[1][lane] = value >> 32;
    }
    low_ = spread[0];
    high_ = spread[1];
  }

  T operator[](size_t lane) const {
    if constexpr (sizeof(T) == 8)
      return from_bits<T>(low_[lane] | uint64_t{high_[lane]} << 32);
    else
      return __builtin_bit_cast(T, static_cast<Bits<T>>(low_[lane]));
  }

  void next_batch() {
    low_ += advance_;
    high_ += advance_;
  }

 private:
  const uint32_t* low_;
  const uint32_t* high_;
  unsigned advance_ = 0;
};

template <>
class Column<bool> {
 public:
  Column(const Wave& wave, const Operand& operand, Column<u32>::Spread&) : mask_(wave.read<uint64_t>(operand)) {}
  bool operator[](size_t lane) const { return static_cast<uint32_t>(mask_) & kLaneBits[lane]; }
  void next_batch() { mask_ >>= kBatch; }

 private:
  uint64_t mask_;
};

template <class Result>
struct Outputs {
  using Value = Result;
  static constexpr bool kValue = true, kFlag = false;
  static Value value(Result result) { return result; }
  static bool flag(Result) { return false; }
};

template <>
struct Outputs<bool> {
  using Value = uint32_t;
  static constexpr bool kValue = false, kFlag = true;
  static Value value(bool) { return 0; }
  static bool flag(bool result) { return result; }
};

template <class T>
struct Outputs<Flagged<T>> {
  using Value = T;
  static constexpr bool kValue = true, kFlag = true;
  static Value value(Flagged<T> result) { return result.value; }
  static bool flag(Flagged<T> result) { return result.flag; }
};

template <class Op, class Indices, class Result, class... Args>
struct Handlers;

template <class Op, size_t... n, class Result, class... Args>
struct Handlers<Op, std::index_sequence<n...>, Result, Args...> {
  using Out = Outputs<Result>;
  using Value = typename Out::Value;

  template <class T>
  [[gnu::always_inline]] static T source(const Wave& wave, const Operand& operand, unsigned lane) {
    if constexpr (std::is_same_v<T, bool>)
      return wave.registers[operand.index + lane / 32] >> lane % 32 & 1;
    else
      return wave.read<T>(operand, lane);
  }

  static void scalar(Wave& wave, const Step& step) {
    const Result result = Op{}(source<Args>(wave, step.src[n], 0)...);
    if constexpr (Out::kValue) wave.write_scalar(step.dst.index, Out::value(result));
    if constexpr (Out::kFlag) wave.registers[slot::kScc] = Out::flag(result);
  }

  /// GCC runs everything but SIMD loops in one lane, so that case comes first.
  static void lane_by_lane(Wave& wave, const Step& step) {
    const uint64_t exec = wave.exec();
    if ((exec & (exec - 1)) && step.wide) return step.wide(wave, step);
    uint64_t flags = 0;
    for (uint64_t rest = exec; rest; rest &= rest - 1) {
      const unsigned lane = std::countr_zero(rest);
      const Result result = Op{}(source<Args>(wave, step.src[n], lane)...);
      if constexpr (Out::kValue) wave.write(step.dst, lane, Out::value(result));
      flags |= uint64_t{Out::flag(result)} << lane;
    }
    if constexpr (Out::kFlag) wave.write(step.flag, 0, flags);
  }

  static void all_lanes(Wave& wave, const Step& step) {
    alignas(64) Column<u32>::Spread spread[sizeof...(Args)];
    batches(wave, step, Column<Args>(wave, step.src[n], spread[n])...);
  }

  static void batches(Wave& wave, const Step& step, Column<Args>... columns) {
    uint32_t* dst = &wave.registers[step.dst.index];
    uint64_t flags = 0;
    unsigned first = 0;
    for (uint64_t rest = wave.exec(); rest; rest >>= kBatch, first += kBatch, dst += kBatch) {
      const uint32_t active = rest;
      // Results wait here, because a 64-bit destination may overlap a source by one register.
      alignas(64) uint32_t low[kBatch], high[kBatch];
      uint32_t set = 0;
      for (size_t lane = 0; lane < kBatch; ++lane) {
        const Result result = Op{}(columns[lane]...);
        low[lane] = bits(Out::value(result));
        if constexpr (sizeof(Value) == 8) high[lane] = bits(Out::value(result)) >> 32;
        set |= kLaneBits[lane] & -uint32_t{Out::flag(result)};
      }
      if constexpr (Out::kValue) merge(dst, low, active);
      if constexpr (sizeof(Value) == 8) merge(dst + kMaxLanes, high, active);
      flags |= uint64_t{set & active} << first;
      (columns.next_batch(), ...);
    }
    if constexpr (Out::kFlag) wave.write(step.flag, 0, flags);
  }

  static void merge(uint32_t* __restrict dst, const uint32_t* __restrict values, uint32_t active) {
    for (size_t lane = 0; lane < kBatch; ++lane) {
      const uint32_t value = values[lane], old = dst[lane];
      dst[lane] = active & kLaneBits[lane] ? value : old;
    }
  }

  static constexpr Semantics semantics(Kind kind, Handler run) {
    return {.kind = kind,
            .run = run,
            .result = Out::kValue ? type_of<Value>() : Type::none,
            .sources = {type_of<Args>()...},
            .sets_flag = Out::kFlag};
  }
};

template <class Op, class Result, class... Args>
Handlers<Op, std::index_sequence_for<Args...>, Result, Args...> deduce_handlers(Result (Op::*)(Args...) const);

template <class Op>
using HandlersOf = decltype(deduce_handlers(&Op::operator()));

template <class Op>
constexpr Semantics scalar(Op) {
  return HandlersOf<Op>::semantics(Kind::scalar, HandlersOf<Op>::scalar);
}

/// A vector operation that is rare, or that SIMD instructions cannot help.
template <class Op>
constexpr Semantics per_lane(Op) {
  return HandlersOf<Op>::semantics(Kind::vector, HandlersOf<Op>::lane_by_lane);
}

/// A vector operation. It may be applied to inactive lanes too, so it must accept any value.
template <class Op>
constexpr Semantics vector(Op op) {
  Semantics semantics = per_lane(op);
  semantics.avx2 = with_avx2<HandlersOf<Op>::all_lanes>;
  semantics.avx512 = with_avx512<HandlersOf<Op>::all_lanes>;
  return semantics;
}

/// `vector`, but for the 16-bit types `per_lane`.
template <class T, class Op>
constexpr Semantics vector_of(Op op) {
  if constexpr (sizeof(T) == 2)
    return per_lane(op);
  else
    return vector(op);
}

}  // namespace doorbell::sim
