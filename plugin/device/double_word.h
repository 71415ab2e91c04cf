// What the elementary functions are built from. The host compiles this too, in order to test them.
#pragma once

#include <stdint.h>

namespace doorbell::device::elementary {

template <class T>
struct Format;

template <>
struct Format<double> {
  using Bits = uint64_t;
  static constexpr int fraction_bits = 52;
  static constexpr int bias = 1023;
};

template <>
struct Format<float> {
  using Bits = uint32_t;
  static constexpr int fraction_bits = 23;
  static constexpr int bias = 127;
};

template <class T>
inline constexpr bool is_double = sizeof(T) == 8;

template <class T>
inline constexpr T infinity = static_cast<T>(__builtin_inf());

template <class T>
constexpr typename Format<T>::Bits bits_of(T x) {
  return __builtin_bit_cast(typename Format<T>::Bits, x);
}

template <class T>
constexpr T power_of_two(int exponent) {
  using Bits = typename Format<T>::Bits;
  return __builtin_bit_cast(T, static_cast<Bits>(exponent + Format<T>::bias) << Format<T>::fraction_bits);
}

inline double fused(double a, double b, double c) { return __builtin_fma(a, b, c); }
inline float fused(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline double magnitude(double x) { return __builtin_fabs(x); }
inline float magnitude(float x) { return __builtin_fabsf(x); }
inline double whole_part(double x) { return __builtin_trunc(x); }
inline float whole_part(float x) { return __builtin_truncf(x); }

/// A number of twice the precision: `high` is the sum, rounded.
template <class T>
struct Pair {
  T high;
  T low;
};

/// Exact if `large` is the greater in magnitude, or zero.
template <class T>
Pair<T> ordered_sum(T large, T small) {
  const T sum = large + small;
  return {sum, small - (sum - large)};
}

template <class T>
Pair<T> product(Pair<T> a, Pair<T> b) {
  const T high = a.high * b.high;
  return {high, fused(a.high, b.low, fused(a.low, b.high, fused(a.high, b.high, -high)))};
}

template <class T>
struct Rounded {
  T real;
  int whole;  ///< Its low 22 bits, at least.
};

/// x times `factor`, to the nearest integer. A sum this large has no bits left for a fraction.
template <class T>
Rounded<T> nearest(T x, T factor) {
  constexpr T shift = 3 * power_of_two<T>(Format<T>::fraction_bits - 1);
  const T shifted = fused(x, factor, shift);
  return {shifted - shift, static_cast<int>(bits_of(shifted) - bits_of(shift))};
}

/// The sum of coefficient(n) * x^(n - First), for n from First to Last.
template <int First, int Last, double (*Coefficient)(int), class T>
T series(T x) {
  constexpr auto first = static_cast<T>(Coefficient(First));
  if constexpr (First == Last)
    return first;
  else
    return fused(series<First + 1, Last, Coefficient>(x), x, first);
}

}  // namespace doorbell::device::elementary
