// Integer functions that scalar and vector operations share.
#pragma once

#include <bit>
#include <limits>

#include "simulator/isa/operation.h"

namespace doorbell::sim {

template <class T>
inline constexpr unsigned bits_in = 8 * sizeof(T);

template <class T>
constexpr T shift_left(T value, u32 count) {
  return static_cast<T>(bits(value) << count % bits_in<T>);
}

template <class T>
constexpr T shift_right(T value, u32 count) {
  return value >> count % bits_in<T>;
}

template <class T>
constexpr T low_bits(u32 count) {
  return count >= bits_in<T> ? ~T{0} : (T{1} << count) - 1;
}

/// `count` bits from `offset` on, extended as T's signedness asks.
template <class T>
constexpr T bit_field(T value, u32 offset, u32 count) {
  const u32 spare = count >= bits_in<T> ? 0 : bits_in<T> - count;
  return count == 0 ? 0 : shift_right(shift_left(shift_right(value, offset), spare), spare);
}

template <class T>
constexpr T reverse_bits(T value) {
  T reversed = 0;
  for (unsigned bit = 0; bit < bits_in<T>; ++bit) reversed = reversed << 1 | (value >> bit & 1);
  return reversed;
}

template <class T>
inline constexpr auto first_bit_from_left = [](T value) -> i32 {
  // A signed value is searched for the first bit that differs from its sign.
  const Bits<T> pattern = std::is_signed_v<T> && bits(value) >> (bits_in<T> - 1) ? ~value : value;
  return pattern ? std::countl_zero(pattern) : -1;
};

template <class T>
inline constexpr auto first_bit_from_right = [](T value) -> i32 { return value ? std::countr_zero(value) : -1; };

inline constexpr auto multiply = [](u32 a, u32 b) { return a * b; };
inline constexpr auto multiply_high = [](u32 a, u32 b) -> u32 { return u64{a} * b >> 32; };
inline constexpr auto multiply_high_signed = [](i32 a, i32 b) -> i32 { return i64{a} * b >> 32; };
inline constexpr auto bit_mask = [](u32 count, u32 offset) { return shift_left(low_bits<u32>(count % 32), offset); };

constexpr Flagged<u32> add_with_carry(u32 a, u32 b, bool carry) {
  const u32 partial = a + b, sum = partial + carry;
  return {sum, static_cast<bool>((partial < a) | (sum < partial))};
}

constexpr Flagged<u32> subtract_with_borrow(u32 a, u32 b, bool borrow) {
  const u32 partial = a - b, difference = partial - borrow;
  return {difference, static_cast<bool>((a < b) | (difference > partial))};
}

inline constexpr auto add_carrying = [](u32 a, u32 b) { return add_with_carry(a, b, false); };
inline constexpr auto add_carry = [](u32 a, u32 b, bool carry) { return add_with_carry(a, b, carry); };
inline constexpr auto subtract = [](u32 a, u32 b) { return subtract_with_borrow(a, b, false); };
inline constexpr auto subtract_borrow = [](u32 a, u32 b, bool borrow) { return subtract_with_borrow(a, b, borrow); };

template <class T>
constexpr T saturate(i64 value) {
  using Limits = std::numeric_limits<T>;
  return value < Limits::min() ? Limits::min() : value > Limits::max() ? Limits::max() : value;
}

}  // namespace doorbell::sim
