// Turns a lambda over plain values into the handlers of an operation. Its signature gives the operands' types.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "simulator/isa/simd.h"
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

template <class Result>
struct Outputs {
  using Value = Result;
  static constexpr bool has_value = true, has_flag = false;
  static Value value(Result result) { return result; }
  static bool flag(Result) { return false; }
};

template <>
struct Outputs<bool> {
  using Value = uint32_t;
  static constexpr bool has_value = false, has_flag = true;
  static Value value(bool) { return 0; }
  static bool flag(bool result) { return result; }
};

template <class T>
struct Outputs<Flagged<T>> {
  using Value = T;
  static constexpr bool has_value = true, has_flag = true;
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
    if constexpr (Out::has_value) wave.write_scalar(step.dst.index, Out::value(result));
    if constexpr (Out::has_flag) wave.registers[slot::scc] = Out::flag(result);
  }

  /// Returns the lane's flag, at its place in the mask.
  [[gnu::always_inline]] static uint64_t in_lane(Wave& wave, const Step& step, unsigned lane) {
    const Result result = Op{}(source<Args>(wave, step.src[n], lane)...);
    if constexpr (Out::has_value) wave.write(step.dst, lane, Out::value(result));
    return uint64_t{Out::flag(result)} << lane;
  }

  /// GCC runs everything but SIMD loops in one lane, so that case comes first.
  static void one_lane(Wave& wave, const Step& step) {
    const uint64_t exec = wave.exec();
    if (!is_one_lane(exec)) return step.wide(wave, step);
    [[maybe_unused]] const uint64_t flags = in_lane(wave, step, std::countr_zero(exec));
    if constexpr (Out::has_flag) wave.write(step.flag, 0, flags);
  }

  static void lane_by_lane(Wave& wave, const Step& step) {
    uint64_t flags = 0;
    for_each_lane(wave.exec(), [&](unsigned lane) { flags |= in_lane(wave, step, lane); });
    if constexpr (Out::has_flag) wave.write(step.flag, 0, flags);
  }

  template <class Simd>
  static void all_lanes(Wave& wave, const Step& step) {
    batches<Simd>(wave, step, Column<Args>(wave, step.src[n])...);
  }

  template <class Simd>
  static void batches(Wave& wave, const Step& step, Column<Args>... columns) {
    uint32_t* const dst = &wave.registers[step.dst.index];
    const uint64_t exec = wave.exec();
    uint64_t flags = 0;
    size_t first = 0;
    for (uint64_t rest = exec; rest; rest >>= batch_lanes, first += batch_lanes) {
      Batch<uint32_t> low, high, set;
      for (size_t lane = 0; lane < batch_lanes; ++lane) {
        const Result result = Op{}(columns.at(first, lane)...);
        low[lane] = bits(Out::value(result));
        if constexpr (sizeof(Value) == 8) high[lane] = bits(Out::value(result)) >> 32;
        if constexpr (Out::has_flag) set[lane] = -uint32_t{Out::flag(result)};
      }
      if constexpr (Out::has_value) Simd::merge(dst + first, low, rest);
      if constexpr (sizeof(Value) == 8) Simd::merge(dst + first + max_lanes, high, rest);
      if constexpr (Out::has_flag) flags |= uint64_t{Simd::to_mask(set)} << first;
    }
    if constexpr (Out::has_flag) wave.write(step.flag, 0, flags & exec);
  }

  static constexpr Semantics semantics(Kind kind, Handler run) {
    return {.kind = kind,
            .run = run,
            .result = Out::has_value ? type_of<Value>() : Type::none,
            .sources = {type_of<Args>()...},
            .sets_flag = Out::has_flag};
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
  Semantics semantics = HandlersOf<Op>::semantics(Kind::vector, HandlersOf<Op>::one_lane);
  semantics.portable = HandlersOf<Op>::lane_by_lane;
  return semantics;
}

/// A vector operation. It may be applied to inactive lanes too, so it must accept any value.
template <class Op>
constexpr Semantics vector(Op op) {
  return with_simd<HandlersOf<Op>>(per_lane(op));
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
