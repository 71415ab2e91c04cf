// Floating-point functions for all three formats. Most work on the bits, which keeps them exact and lets loops over
// them use SIMD instructions.
#pragma once

#include <cmath>

#include "simulator/isa/operation.h"

namespace doorbell::sim {

template <class F>
struct Format {
  static constexpr int fraction_bits = sizeof(F) == 8 ? 52 : sizeof(F) == 4 ? 23 : 10;
  static constexpr int bias = sizeof(F) == 8 ? 1023 : sizeof(F) == 4 ? 127 : 15;
  static constexpr Bits<F> sign_bit = Bits<F>{1} << (8 * sizeof(F) - 1);
  static constexpr Bits<F> smallest_normal = Bits<F>{1} << fraction_bits;
  static constexpr Bits<F> infinity = sign_bit - smallest_normal;
  static constexpr Bits<F> quiet_bit = smallest_normal >> 1;
};

template <class F>
constexpr Bits<F> magnitude(F x) {
  return bits(x) & (Format<F>::sign_bit - 1);
}

template <class F>
constexpr int biased_exponent(F x) {
  return magnitude(x) >> Format<F>::fraction_bits;
}

template <class F>
constexpr bool is_nan(F x) {
  return magnitude(x) > Format<F>::infinity;
}

template <class F>
constexpr bool is_signalling(F x) {
  return is_nan(x) & !(bits(x) & Format<F>::quiet_bit);
}

template <class F>
constexpr bool is_infinite(F x) {
  return magnitude(x) == Format<F>::infinity;
}

template <class F>
constexpr bool is_finite(F x) {
  return magnitude(x) < Format<F>::infinity;
}

template <class F>
constexpr F quiet(F x) {
  return from_bits<F>(bits(x) | Format<F>::quiet_bit);
}

/// Replaces a denormal with zero of the same sign.
template <class F>
constexpr F flush(F x) {
  return from_bits<F>(magnitude(x) < Format<F>::smallest_normal ? bits(x) & Format<F>::sign_bit : bits(x));
}

template <class F>
constexpr F power_of_two(int exponent) {
  return from_bits<F>(static_cast<Bits<F>>(exponent + Format<F>::bias) << Format<F>::fraction_bits);
}

/// A type that <cmath> accepts and that holds every F.
template <class F>
using Native = std::conditional_t<sizeof(F) == 2, double, F>;

/// Binary64 is wide enough that rounding its result again gives the correctly rounded binary16.
template <class F>
F fused(F a, F b, F c) {
  return static_cast<F>(std::fma(Native<F>(a), Native<F>(b), Native<F>(c)));
}

}  // namespace doorbell::sim
