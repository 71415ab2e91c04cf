// Floating-point arithmetic, as it is with IEEE mode on and denormals kept. The decoder adds the steps for other modes.

#include "simulator/isa/floats.h"

namespace doorbell::sim {
namespace {

/// The smaller or the larger number, with -0 below +0. A NaN is passed over.
template <bool larger, class F>
F extreme_number(F a, F b) {
  const Bits<F> tie = larger ? bits(a) & bits(b) : bits(a) | bits(b);
  const F ordered = a == b ? from_bits<F>(tie) : (larger ? a > b : a < b) ? a : b;
  return is_nan(a) ? (is_nan(b) ? quiet(a) : b) : is_nan(b) ? a : ordered;
}

/// Before gfx12, a signalling NaN is not passed over.
template <bool larger, class F>
F extreme(F a, F b) {
  const F number = extreme_number<larger>(a, b);
  return is_signalling(a) ? quiet(a) : is_signalling(b) ? quiet(b) : number;
}

template <bool larger, class F>
F extreme_or_nan(F a, F b) {
  return is_nan(a) ? quiet(a) : is_nan(b) ? quiet(b) : extreme_number<larger>(a, b);
}

template <class F, F (*min)(F, F), F (*max)(F, F)>
void add_ordering(Table& table, const std::string& smaller, const std::string& larger, const std::string& suffix) {
  const auto add = [&](const std::string& name, const Semantics& semantics) {
    table.add(name + "_" + suffix, semantics);
  };
  const auto min2 = [](F a, F b) { return min(a, b); };
  const auto max2 = [](F a, F b) { return max(a, b); };
  add("v_" + smaller, vector_of<F>(min2));
  add("v_" + larger, vector_of<F>(max2));
  if constexpr (sizeof(F) < 8) {
    add("s_" + smaller, scalar(min2));
    add("s_" + larger, scalar(max2));
    add("v_" + smaller + "3", per_lane([](F a, F b, F c) { return min(min(a, b), c); }));
    add("v_" + larger + "3", per_lane([](F a, F b, F c) { return max(max(a, b), c); }));
    add("v_" + smaller + larger, per_lane([](F a, F b, F c) { return max(min(a, b), c); }));
    add("v_" + larger + smaller, per_lane([](F a, F b, F c) { return min(max(a, b), c); }));
    if (smaller == "min")
      add("v_med3", per_lane([](F a, F b, F c) {
            return is_nan(a) || is_nan(b) || is_nan(c) ? min(min(a, b), c) : max(min(a, b), min(max(a, b), c));
          }));
  }
}

template <class F>
F fraction(F x) {
  const F below_one = from_bits<F>(bits(F(1)) - 1);
  const F rest = static_cast<F>(Native<F>(x) - std::floor(Native<F>(x)));
  return rest > below_one ? below_one : rest;
}

template <class F>
void add_format(Table& table, const std::string& suffix) {
  using N = Native<F>;
  const auto add = [&](std::string_view names, auto op) { table.add(names, vector_of<F>(op), suffix); };
  // From gfx11.5 on, the scalar unit has these too.
  const auto add_both = [&](std::string_view names, std::string_view scalar_names, auto op) {
    add(names, op);
    if constexpr (sizeof(F) < 8) table.add(scalar_names, scalar(op), suffix);
  };
  add_both("v_add_#", "s_add_#", [](F a, F b) -> F { return a + b; });
  add_both("v_mul_#", "s_mul_#", [](F a, F b) -> F { return a * b; });
  add_both("v_fma_# v_fmac_# v_fmaak_# v_fmamk_#", "s_fmac_# s_fmaak_# s_fmamk_#",
           [](F a, F b, F c) { return fused(a, b, c); });
  add_both("v_floor_#", "s_floor_#", [](F a) { return F(std::floor(N(a))); });
  add_both("v_ceil_#", "s_ceil_#", [](F a) { return F(std::ceil(N(a))); });
  add_both("v_trunc_#", "s_trunc_#", [](F a) { return F(std::trunc(N(a))); });
  add_both("v_rndne_#", "s_rndne_#", [](F a) { return F(std::nearbyint(N(a))); });
  add_both(".v_flush_#", ".s_flush_#", [](F a) { return flush(a); });
  table.add("v_fract_#", per_lane([](F a) { return fraction(a); }), suffix);
  table.add(".clamp_#", per_lane([](F a) { return a > F(1) ? F(1) : a > F(0) ? a : F(0); }), suffix);

  add_ordering<F, extreme<false>, extreme<true>>(table, "min", "max", suffix);
  add_ordering<F, extreme_number<false>, extreme_number<true>>(table, "min", "max", "num_" + suffix);
  add_ordering<F, extreme_or_nan<false>, extreme_or_nan<true>>(table, "minimum", "maximum", suffix);

  if constexpr (sizeof(F) < 8) {
    add_both("v_sub_#", "s_sub_#", [](F a, F b) -> F { return a - b; });
    add("v_subrev_#", [](F a, F b) -> F { return b - a; });
    // Rounds twice, and never keeps denormals.
    add("v_mad_# v_mac_# v_madak_# v_madmk_#", [](F a, F b, F c) {
      const F product = flush<F>(flush(a) * flush(b));
      return flush<F>(product + flush(c));
    });
  }
}

}  // namespace

void add_float_operations(Table& table) {
  add_format<Half>(table, "f16");
  add_format<float>(table, "f32");
  add_format<double>(table, "f64");
  table.add("v_fma_legacy_f16", *table.find("v_fma_f16"));
  table.add("v_mad_legacy_f16", *table.find("v_mad_f16"));
  table.add("v_dot2_f32_f16 v_dot2c_f32_f16 v_dot2acc_f32_f16", per_lane([](u32 a, u32 b, float sum) -> float {
              const auto product = [&](int at) { return double{from_bits<Half>(a >> at)} * from_bits<Half>(b >> at); };
              return product(0) + product(16) + sum;
            }));
  table.add("v_mul_legacy_f32 v_mul_dx9_zero_f32",
            per_lane([](float a, float b) { return a == 0 || b == 0 ? 0 : a * b; }));
}

}  // namespace doorbell::sim
