// The building blocks of division, roots and the math library. Where hardware approximates to within an ulp, these give
// the nearest number.

#include <algorithm>
#include <numbers>

#include "simulator/isa/floats.h"

namespace doorbell::sim {
namespace {

/// Division scales its operands by two to this power, to keep the intermediate results normal.
template <class F>
constexpr int scale_exponent = sizeof(F) == 8 ? 128 : 64;

/// Scales `x`, which is the numerator or the denominator. The flag says that the quotient changes with it.
template <class F>
Flagged<F> scale_for_division(F x, F denominator, F numerator) {
  using Limits = Format<F>;
  const F up = x * power_of_two<F>(scale_exponent<F>), down = x * power_of_two<F>(-scale_exponent<F>);
  const bool huge_quotient = biased_exponent(numerator) - biased_exponent(denominator) >= (sizeof(F) == 8 ? 768 : 96);
  const bool tiny_quotient = magnitude<F>(numerator / denominator) < Limits::smallest_normal;
  const bool tiny_reciprocal = magnitude(denominator) > bits(power_of_two<F>(Limits::bias - 1));

  if (numerator == 0 || denominator == 0) return {quiet(from_bits<F>(Limits::infinity)), false};
  if (huge_quotient) return {x == denominator ? up : x, true};
  if (biased_exponent(denominator) == 0) return {up, false};
  if (tiny_reciprocal && tiny_quotient) return {x == denominator ? down : x, true};
  if (tiny_reciprocal) return {down, false};
  if (tiny_quotient) return {x == numerator ? up : x, true};
  return {biased_exponent(numerator) <= Limits::fraction_bits + (sizeof(F) == 8) ? up : x, false};
}

/// The last correction of a quotient, which undoes the scaling before it rounds.
template <class F>
F correct_quotient(F a, F b, F quotient, bool scaled) {
  if (!scaled) return fused(a, b, quotient);
  using Wide = std::conditional_t<sizeof(F) == 8, __float128, double>;
  const F scale =
      power_of_two<F>(biased_exponent(quotient) >= Format<F>::bias ? scale_exponent<F> : -scale_exponent<F>);
  return static_cast<F>((Wide{a} * b + quotient) * scale);
}

/// A plain multiply-add does it whenever no lane was scaled.
template <class F>
Semantics quotient_correction() {
  static constexpr Semantics exact =
      per_lane([](F a, F b, F quotient, bool scaled) { return correct_quotient(a, b, quotient, scaled); });
  static constexpr Semantics plain = vector([](F a, F b, F quotient) { return fused(a, b, quotient); });
  Semantics semantics = plain;
  semantics.sources = exact.sources;
  semantics.run = [](Wave& wave, const Step& step) {
    (wave.read<u64>(step.src[3]) & wave.exec() ? exact.portable : plain.run)(wave, step);
  };
  return semantics;
}

template <class F>
F fix_up_quotient(F quotient, F denominator, F numerator) {
  using Limits = Format<F>;
  const Bits<F> sign = (bits(denominator) ^ bits(numerator)) & Limits::sign_bit;
  const int exponent = biased_exponent(numerator) - biased_exponent(denominator);
  const bool vanishes = sizeof(F) > 2 && exponent < -(Limits::bias + Limits::fraction_bits);

  if (is_nan(numerator)) return quiet(numerator);
  if (is_nan(denominator)) return quiet(denominator);
  if ((numerator == 0 && denominator == 0) || (is_infinite(numerator) && is_infinite(denominator)))
    return from_bits<F>(Limits::sign_bit | Limits::infinity | Limits::quiet_bit);
  if (denominator == 0 || is_infinite(numerator)) return from_bits<F>(sign | Limits::infinity);
  if (numerator == 0 || is_infinite(denominator) || vanishes) return from_bits<F>(sign);
  // An overflow on the way leaves a NaN.
  return from_bits<F>(sign | (is_finite(quotient) ? magnitude(quotient) : Limits::infinity));
}

/// std::ldexp without a branch. The power may be out of F's range, so it comes in three factors, and the first two
/// stop short of the denormals so that only the last one rounds.
template <class F>
F scale(F x, i32 exponent) {
  constexpr i32 highest = Format<F>::bias, lowest = 1 - highest, step_down = lowest + Format<F>::fraction_bits + 1;
  const auto stride = [](i32 rest) { return rest > highest ? highest : rest < lowest ? step_down : 0; };
  const i32 first = stride(exponent), second = stride(exponent - first), rest = exponent - first - second;
  const i32 last = rest > highest ? highest : rest < lowest ? lowest : rest;
  return x * power_of_two<F>(first) * power_of_two<F>(second) * power_of_two<F>(last);
}

/// std::frexp without a branch.
template <class F>
std::pair<F, i32> split(F x) {
  using Limits = Format<F>;
  const i32 shift = biased_exponent(x) == 0 ? Limits::fraction_bits : 0;
  const F normal = x * power_of_two<F>(shift);
  const bool regular = is_finite(x) & (magnitude(x) != 0);
  const F mantissa = from_bits<F>((bits(normal) & ~Limits::infinity) | bits(F(0.5)));
  return {regular ? mantissa : x, regular ? biased_exponent(normal) - shift - (Limits::bias - 1) : 0};
}

/// The first 1201 bits of the fraction of 2/pi.
constexpr u64 two_over_pi[] = {0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
                               0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
                               0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
                               0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
                               0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000};

/// The `segment`th 53 bits of 2/pi, counted from the first bit that matters for reducing `x`.
double two_over_pi_segment(double x, u32 segment) {
  const int exponent = biased_exponent(x);
  const int first = static_cast<int>(segment % 32) * 53 + std::max(0, exponent - 1077);
  u64 piece = 0;
  for (size_t bit = first; bit < first + 53U; ++bit)
    piece = piece << 1 | (bit / 64 < std::size(two_over_pi) ? two_over_pi[bit / 64] >> (63 - bit % 64) & 1 : 0);
  return std::ldexp(static_cast<double>(piece), -53 - first + (exponent >= 1968 ? 128 : 0));
}

/// The sine of a number of turns. Folding it into a quarter turn first makes the zeros exact.
double sine_of_turns(double turns) {
  const double rest = std::remainder(turns, 1.0);
  return std::sin(2 * std::numbers::pi * (std::abs(rest) > 0.25 ? std::copysign(0.5, rest) - rest : rest));
}

/// The binary32 approximations neither take nor give denormals, whatever the mode.
template <class F, class Function>
constexpr auto approximation(Function) {
  return [](F x) {
    if constexpr (sizeof(F) == 4)
      return flush<F>(Function{}(flush(x)));
    else
      return static_cast<F>(Function{}(Native<F>(x)));
  };
}

template <class F>
void add_format(Table& table, std::string_view suffix) {
  using N = Native<F>;
  using Exponent = std::conditional_t<sizeof(F) == 2, i16, i32>;
  const auto add = [&](std::string_view names, const Semantics& semantics) { table.add(names, semantics, suffix); };
  const auto add_approximation = [&](const std::string& name, auto function) {
    add("v_" + name, vector_of<F>(approximation<F>(function)));
    if constexpr (sizeof(F) < 8) add("v_s_" + name, scalar(approximation<F>(function)));
  };
  add_approximation("rcp_#", [](N x) { return 1 / x; });
  add_approximation("sqrt_#", [](N x) { return std::sqrt(x); });
  add_approximation("rsq_#", [](double x) { return 1 / std::sqrt(x); });
  add("v_div_fixup_#", vector_of<F>([](F q, F d, F n) { return fix_up_quotient(q, d, n); }));
  add("v_ldexp_#", vector_of<F>([](F x, Exponent exponent) { return F(scale(N(x), exponent)); }));
  add("v_frexp_mant_#", vector_of<F>([](F x) { return F(split(N(x)).first); }));
  add(sizeof(F) == 2 ? "v_frexp_exp_i16_#" : "v_frexp_exp_i32_#",
      vector_of<F>([](F x) -> Exponent { return split(N(x)).second; }));

  if constexpr (sizeof(F) < 8) {
    add_approximation("exp_#", [](double x) { return std::exp2(x); });
    add_approximation("log_#", [](double x) { return std::log2(x); });
    add("v_sin_#", per_lane([](F x) { return F(sine_of_turns(x)); }));
    add("v_cos_#", per_lane([](F x) { return F(sine_of_turns(std::remainder(double{x}, 1.0) + 0.25)); }));
  }
  if constexpr (sizeof(F) > 2) {
    add("v_div_scale_#", vector([](F x, F d, F n) { return scale_for_division(x, d, n); }));
    add("v_div_fmas_#", quotient_correction<F>());
  }
}

}  // namespace

void add_math_operations(Table& table) {
  add_format<Half>(table, "f16");
  add_format<float>(table, "f32");
  add_format<double>(table, "f64");
  table.add("v_rcp_iflag_f32", *table.find("v_rcp_f32"));
  table.add("v_div_fixup_legacy_f16", *table.find("v_div_fixup_f16"));
  table.add("v_trig_preop_f64", per_lane([](double x, u32 segment) { return two_over_pi_segment(x, segment); }));
}

}  // namespace doorbell::sim
