// exp, log, pow, sin and cos, each within one unit in the last place. Newlib's are as exact, but they divide, call and
// branch on the argument, and a warp pays for every branch that any of its lanes takes.
#pragma once

#include "plugin/device/double_word.h"

namespace doorbell::device::elementary {

template <class T>
inline constexpr Pair<T> ln_2 = {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
template <>
inline constexpr Pair<float> ln_2<float> = {0x1.62e43p-1F, -0x1.05c61p-29F};

template <class T>
inline constexpr T half_pi[3] = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110};
template <>
inline constexpr float half_pi<float>[3] = {0x1.921fb6p+0F, -0x1.777a5cp-25F, -0x1.ee59dap-50F};

/// The binary digits of 2/pi, after one word of its leading zeros.
inline constexpr uint64_t two_over_pi[] = {
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41,
    0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};

// Taylor's coefficients: of x^n in exp, and of x^2n in cos, sin / x and 2 atanh / x.
constexpr double exp_term(int n) {
  double factorial = 1;
  for (int k = 2; k <= n; ++k) factorial *= k;
  return 1 / factorial;
}
constexpr double cos_term(int n) { return (n % 2 == 0 ? 1 : -1) * exp_term(2 * n); }
constexpr double sin_term(int n) { return (n % 2 == 0 ? 1 : -1) * exp_term(2 * n + 1); }
constexpr double atanh_term(int n) { return 2.0 / (2 * n + 1); }

template <class T>
T exp_of(Pair<T> x) {
  // Beyond this every result is zero or infinite. A NaN passes both tests.
  constexpr T bound = is_double<T> ? 750 : 105;
  if (magnitude(x.high) > bound) x = {x.high > 0 ? bound : -bound, 0};
  const Rounded<T> k = nearest(x.high, 1 / ln_2<T>.high);
  const Pair<T> r = ordered_sum(fused(-k.real, ln_2<T>.high, x.high), fused(-k.real, ln_2<T>.low, x.low));
  const T tail = fused(r.high * r.high, series<2, is_double<T> ? 13 : 8, exp_term>(r.high), r.low);
  const Pair<T> head = ordered_sum(T{1}, r.high);
  // In two steps, since the whole factor may be out of range where the result is not.
  const int half = k.whole >> 1;
  return (head.high + (head.low + tail)) * power_of_two<T>(half) * power_of_two<T>(k.whole - half);
}

/// Of a positive, finite number. Only `Exact` gives `low` enough digits to survive a large exponent.
template <bool Exact, class T>
Pair<T> log_of(T x) {
  constexpr int fraction_bits = Format<T>::fraction_bits;
  const bool is_tiny = x < power_of_two<T>(1 - Format<T>::bias);
  const auto bits = bits_of(is_tiny ? x * power_of_two<T>(fraction_bits) : x);
  // x = m 2^e, with m between the square roots of a half and of 2.
  const auto biased = (bits + bits_of(T{1}) - bits_of(static_cast<T>(0.7071067811865476))) >> fraction_bits;
  const T f = __builtin_bit_cast(T, bits + bits_of(T{1}) - (biased << fraction_bits)) - 1;
  const auto e = static_cast<T>(static_cast<int>(biased) - Format<T>::bias - (is_tiny ? fraction_bits : 0));

  // log m = 2 atanh s, where s = f / (2 + f).
  T inverse = fused(f, static_cast<T>(-0.239), static_cast<T>(0.507));
  for (int step = 0; step < (is_double<T> ? 3 : 2); ++step)
    inverse = fused(inverse, fused(-(2 + f), inverse, T{1}), inverse);
  const T guess = f * inverse;
  const Pair<T> s = ordered_sum(guess, inverse * fused(-guess, f, fused(T{-2}, guess, f)));
  constexpr int terms = (is_double<T> ? 10 : 4) + (Exact ? 2 : 0);

  Pair<T> log_m{2 * s.high, 2 * s.low};
  if constexpr (Exact) {
    const Pair<T> square = product(s, s);
    constexpr auto two_thirds = static_cast<T>(atanh_term(1));
    Pair<T> factor = ordered_sum(two_thirds, square.high * series<2, terms, atanh_term>(square.high));
    factor.low += fused(T{-3}, two_thirds, T{2}) / 3;
    const Pair<T> rest = product(product(square, s), factor);
    const Pair<T> sum = ordered_sum(log_m.high, rest.high);
    log_m = {sum.high, sum.low + (log_m.low + rest.low)};
  } else {
    const T square = s.high * s.high;
    log_m.low = fused(s.high * square, series<1, terms, atanh_term>(square), log_m.low);
  }
  const Pair<T> octaves = product({e, 0}, ln_2<T>);
  const Pair<T> sum = ordered_sum(octaves.high, log_m.high);
  return ordered_sum(sum.high, sum.low + (octaves.low + log_m.low));
}

template <class T>
T exp(T x) {
  return exp_of<T>({x, 0});
}

template <class T>
T log(T x) {
  const T ordinary = log_of<false>(x).high;
  if (x > 0 && x < infinity<T>) return ordinary;
  return x == 0 ? -infinity<T> : x < 0 ? static_cast<T>(__builtin_nan("")) : x + x;
}

template <class T>
T pow(T x, T y) {
  const T base = magnitude(x);
  Pair<T> logarithm = log_of<true>(base);
  if (!(base > 0 && base < infinity<T>)) logarithm.high = base == 0 ? -infinity<T> : base;
  const T power = y == 0 || base == 1 ? 1 : exp_of(product(logarithm, {y, 0}));
  if (bits_of(x) == bits_of(base)) return power;
  if (whole_part(y) != y) return base == 0 || base == infinity<T> ? power : static_cast<T>(__builtin_nan(""));
  return whole_part(y / 2) != y / 2 ? -power : power;
}

template <class T>
struct Angle {
  Pair<T> rest;  ///< Within about pi / 4.
  int quarters;
};

/// Multiplies by only those digits of 2/pi that give neither whole turns nor too little to matter.
inline Angle<double> reduce_large(double x) {
  using Wide = unsigned __int128;
  const uint64_t bits = bits_of(x);
  const uint64_t digits = (bits << 11 | uint64_t{1} << 63) >> 11;
  const uint32_t skipped = (bits >> 52 & 0x7ff) - (1023 + 52) - 2 + 64;
  const auto window = [&](uint32_t word) {
    const uint64_t* const words = two_over_pi + skipped / 64 + word;
    return words[0] << skipped % 64 | words[1] >> 1 >> (63 - skipped % 64);
  };
  const Wide turns = (Wide{digits * window(0)} << 64) + Wide{digits} * window(1) + (Wide{digits} * window(2) >> 64);
  const auto quarters = static_cast<int>((turns + (Wide{1} << 125)) >> 126);

  // What is left over, in three parts that each fit a double.
  const auto high = static_cast<int64_t>(turns >> 62);
  const auto low = static_cast<uint64_t>(turns << 2);
  const Pair<double> upper =
      ordered_sum(static_cast<double>(high >> 20) * 0x1p-44,
                  static_cast<double>((high & 0xfffff) << 22 | static_cast<int64_t>(low >> 42)) * 0x1p-86);
  const Pair<double> left = ordered_sum(upper.high, upper.low + static_cast<double>(low << 22 >> 22) * 0x1p-128);
  const Pair<double> rest = product(left, {half_pi<double>[0], half_pi<double>[1]});
  const double sign = x < 0 ? -1 : 1;
  return {{sign * rest.high, sign * rest.low}, x < 0 ? -quarters : quarters};
}

template <class T>
Angle<T> reduce(T x) {
  if (magnitude(x) > (is_double<T> ? T{0x1p30} : T{0x1p12}) && magnitude(x) < infinity<T>) [[unlikely]] {
    const Angle<double> angle = reduce_large(x);
    const auto high = static_cast<T>(angle.rest.high);
    return {{high, static_cast<T>(angle.rest.high - high + angle.rest.low)}, angle.quarters};
  }
  const Rounded<T> k = nearest(x, 1 / half_pi<T>[0]);
  const T first = fused(-k.real, half_pi<T>[0], x);
  const Pair<T> second = product<T>({-k.real, 0}, {half_pi<T>[1], half_pi<T>[2]});
  // If `first` is the smaller, their sum needs no rounding.
  const Pair<T> sum = ordered_sum(first, second.high);
  return {ordered_sum(sum.high, sum.low + second.low), k.whole};
}

/// The sine of the angle plus so many quarter turns.
template <class T>
T sine(Angle<T> angle, int quarters) {
  const auto [r, r_low] = angle.rest;
  const T square = r * r;
  const Pair<T> near_one = ordered_sum(T{1}, -square / 2);
  const T sin_rest = r + fused(r * square, series<1, is_double<T> ? 8 : 5, sin_term>(square), r_low * near_one.high);
  const T cos_tail = fused(square * square, series<2, is_double<T> ? 8 : 5, cos_term>(square), -r * r_low);
  const T cos_rest = near_one.high + (near_one.low + cos_tail);
  quarters += angle.quarters;
  const T size = (quarters & 1) != 0 ? cos_rest : sin_rest;
  return (quarters & 2) != 0 ? -size : size;
}

template <class T>
T sin(T x) {
  return x == 0 ? x : sine(reduce(x), 0);
}

template <class T>
T cos(T x) {
  return sine(reduce(x), 1);
}

template <class T>
void sincos(T x, T* sin_x, T* cos_x) {
  const Angle<T> angle = reduce(x);
  *sin_x = x == 0 ? x : sine(angle, 0);
  *cos_x = sine(angle, 1);
}

}  // namespace doorbell::device::elementary
