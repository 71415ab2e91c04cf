#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>

#include "simulator/isa/floats.h"
#include "testsuite/unit/simulator/machine.h"

namespace doorbell::sim {
namespace {

constexpr u16 half_infinity = 0x7c00, half_sign = 0x8000;

/// The value of a binary16, from the format's definition rather than from the compiler's conversions.
double half_value(u32 half) {
  const int exponent = static_cast<int>(half >> 10 & 31);
  const int fraction = static_cast<int>(half & 1023);
  const double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                      : exponent     ? std::ldexp(1024 + fraction, exponent - 25)
                                     : std::ldexp(fraction, -24);
  return half & half_sign ? -size : size;
}

/// The binary16 nearest to `x`, and the even one of two.
double nearest_half(long double x) {
  if (!std::isfinite(x) || x == 0) return static_cast<double>(x);
  const int last_place = std::max(std::ilogb(x), -14) - 10;
  const auto rounded = static_cast<double>(std::ldexp(std::nearbyint(std::ldexp(x, -last_place)), last_place));
  return std::abs(rounded) > 65504 ? rounded * INFINITY : rounded;
}

template <class F>
bool is_same(F a, F b) {
  return std::isnan(a) ? std::isnan(b) : bits(a) == bits(b);
}

TEST(Half, ConvertsEveryValue) {
  const Machine machine;
  const auto steps = machine.decode({"v_cvt_f32_f16_e32 v2, v1", "v_cvt_f16_f32_e32 v3, v2", "v_cvt_i16_f16_e32 v4, v1",
                                     "v_cvt_f16_u16_e32 v5, v1", "v_cvt_f16_f32_e32 v7, v6"});
  machine.set_exec(7);
  for (u32 half = 0; half < 0x10000; ++half) {
    const double value = half_value(half);
    // The point halfway to the next value, and its neighbours, decide the rounding.
    const auto tie = static_cast<float>((half & ~half_sign) == half_infinity - 1 ? std::copysign(65520, value)
                                                                                 : (value + half_value(half + 1)) / 2);
    const float probes[] = {std::nextafter(tie, 0.0F), tie, std::nextafter(tie, 2 * tie)};
    machine.set(1, 0, half);
    for (unsigned lane = 0; lane < 3; ++lane) machine.set(6, lane, probes[lane]);
    machine.run(steps);

    ASSERT_PRED2(is_same<double>, machine.v<float>(2), value) << half;
    ASSERT_PRED2(is_same<double>, half_value(machine.v(3)), value) << half;
    ASSERT_EQ(machine.v<i16>(4), std::isnan(value) ? 0 : std::trunc(std::clamp(value, -32768.0, 32767.0))) << half;
    ASSERT_EQ(half_value(machine.v(5)), nearest_half(half)) << half;
    for (unsigned lane = 0; lane < 3; ++lane)
      ASSERT_PRED2(is_same<double>, half_value(machine.v(7, lane)), nearest_half(probes[lane])) << half;
  }
}

TEST(Half, RoundsArithmeticOnce) {
  std::mt19937 random(2);
  const Machine machine;
  const auto steps = machine.decode({"v_add_f16_e32 v4, v1, v2", "v_sub_f16_e32 v5, v1, v2", "v_mul_f16_e32 v6, v1, v2",
                                     "v_fma_f16 v7, v1, v2, v3", "v_sqrt_f16_e32 v8, v1", "v_rcp_f16_e32 v9, v1"});
  machine.set_exec(1);
  for (u32 round = 0; round < 0x20000; ++round) {
    const u32 halves[] = {round & 0xffff, static_cast<u16>(random()), static_cast<u16>(random())};
    for (unsigned i = 0; i < 3; ++i) machine.set(1 + i, 0, halves[i]);
    machine.run(steps);
    const long double a = half_value(halves[0]), b = half_value(halves[1]), c = half_value(halves[2]);
    const long double exact[] = {a + b, a - b, a * b, a * b + c, std::sqrt(a), 1 / a};
    for (unsigned i = 0; i < std::size(exact); ++i)
      ASSERT_PRED2(is_same<double>, half_value(machine.v<u16>(4 + i)), nearest_half(exact[i]))
          << "result " << i << " of " << a << ", " << b << ", " << c;
  }
}

/// Any bits, but often with an extreme exponent or few bits of fraction.
template <class F>
F awkward(std::mt19937_64& random) {
  constexpr int fraction_width = Format<F>::fraction_bits, exponents = 2 * Format<F>::bias + 2;
  const u64 choices[] = {random() % exponents, random() % (2 * fraction_width), exponents - 1 - random() % 4,
                         Format<F>::bias - 30 + random() % 60};
  const u64 fraction = random() % (1ULL << fraction_width) & UINT64_MAX << (random() % 4 ? 0 : random() % 64);
  return from_bits<F>((random() & Format<F>::sign_bit) | choices[random() % 4] << fraction_width | fraction);
}

/// `program` divides v[2:3] by v[4:5] into v[6:7].
template <class F>
void check_division(Machine::Program program) {
  std::mt19937_64 random(3);
  const Machine machine;
  const auto steps = machine.decode(program);
  for (int round = 0; round < 8000; ++round) {
    for (unsigned lane = 0; lane < max_lanes; ++lane)
      for (const unsigned number : {2, 4}) machine.set(number, lane, awkward<F>(random));
    machine.run(steps);
    for (unsigned lane = 0; lane < max_lanes; ++lane) {
      const F a = machine.v<F>(2, lane), b = machine.v<F>(4, lane), quotient = machine.v<F>(6, lane);
      ASSERT_TRUE(is_same(quotient, a / b)) << std::hexfloat << a << " / " << b << " gave " << quotient;
    }
  }
}

TEST(Division, IsCorrectlyRoundedInBinary32) {
  check_division<float>({"v_div_scale_f32 v8, s[0:1], v4, v4, v2", "v_rcp_f32_e32 v9, v8",
                         "v_div_scale_f32 v10, vcc, v2, v4, v2", "v_fma_f32 v11, -v8, v9, 1.0",
                         "v_fma_f32 v9, v11, v9, v9", "v_mul_f32_e32 v11, v10, v9", "v_fma_f32 v12, -v8, v11, v10",
                         "v_fma_f32 v11, v12, v9, v11", "v_fma_f32 v8, -v8, v11, v10", "v_div_fmas_f32 v8, v8, v9, v11",
                         "v_div_fixup_f32 v6, v8, v4, v2"});
}

TEST(Division, IsCorrectlyRoundedInBinary64) {
  check_division<double>(
      {"v_div_scale_f64 v[8:9], s[0:1], v[4:5], v[4:5], v[2:3]", "v_rcp_f64_e32 v[10:11], v[8:9]",
       "v_fma_f64 v[12:13], -v[8:9], v[10:11], 1.0", "v_fma_f64 v[10:11], v[10:11], v[12:13], v[10:11]",
       "v_div_scale_f64 v[12:13], vcc, v[2:3], v[4:5], v[2:3]", "v_mul_f64 v[14:15], v[12:13], v[10:11]",
       "v_fma_f64 v[8:9], -v[8:9], v[14:15], v[12:13]", "v_div_fmas_f64 v[8:9], v[8:9], v[10:11], v[14:15]",
       "v_div_fixup_f64 v[6:7], v[8:9], v[4:5], v[2:3]"});
}

template <class F>
void check_exponents(Machine::Program program) {
  std::mt19937_64 random(5);
  const Machine machine;
  const auto steps = machine.decode(program);
  for (int round = 0; round < 2000; ++round) {
    for (unsigned lane = 0; lane < max_lanes; ++lane) {
      machine.set(2, lane, awkward<F>(random));
      machine.set(1, lane, static_cast<i32>(random()) % (round % 8 ? 3 * Format<F>::bias : INT32_MAX));
    }
    machine.run(steps);
    for (unsigned lane = 0; lane < max_lanes; ++lane) {
      const F x = machine.v<F>(2, lane);
      int exponent = 0;
      ASSERT_PRED2(is_same<F>, machine.v<F>(4, lane), std::ldexp(x, machine.v<i32>(1, lane)));
      ASSERT_PRED2(is_same<F>, machine.v<F>(6, lane), std::frexp(x, &exponent));
      ASSERT_EQ(machine.v<i32>(8, lane), std::isfinite(x) ? exponent : 0);
    }
  }
}

TEST(Exponents, AgreeWithTheHost) {
  check_exponents<float>({"v_ldexp_f32 v4, v2, v1", "v_frexp_mant_f32_e32 v6, v2", "v_frexp_exp_i32_f32_e32 v8, v2"});
  check_exponents<double>(
      {"v_ldexp_f64 v[4:5], v[2:3], v1", "v_frexp_mant_f64_e32 v[6:7], v[2:3]", "v_frexp_exp_i32_f64_e32 v8, v[2:3]"});
}

TEST(Modes, RoundAndFlush) {
  const Machine machine("gfx1030");
  const Machine::Program sums = {"v_add_f32_e32 v2, 1.0, v1", "v_add_f32_e32 v3, v1, v1",
                                 "v_add_f64 v[4:5], 1.0, 0x100000"};
  machine.run({"v_mov_b32_e32 v1, 1"});
  machine.run(sums);
  EXPECT_EQ(machine.v<float>(2), 1.0F);
  EXPECT_EQ(machine.v(3), 2);

  machine.run({"s_round_mode 0x1"});
  machine.run(sums);
  EXPECT_EQ(machine.v<float>(2), std::nextafter(1.0F, 2.0F));
  EXPECT_EQ(machine.v<double>(4), 1.0);

  machine.run({"s_denorm_mode 12"});
  machine.run(sums);
  EXPECT_EQ(machine.v<float>(2), 1.0F);
  EXPECT_EQ(machine.v(3), 0);
}

TEST(Fusing, OnlyFmaKeepsTheWholeProduct) {
  const Machine machine;
  machine.run({"v_mov_b32_e32 v1, 0x3f800001", "v_mov_b32_e32 v2, 0x3f800002", "v_fma_f32 v3, v1, v1, -v2",
               "v_mad_f32 v4, v1, v1, -v2"});
  EXPECT_EQ(machine.v<float>(3), 0x1p-46F);
  EXPECT_EQ(machine.v<float>(4), 0.0F);
}

TEST(Nans, FollowEachInstructionsRule) {
  const Machine machine("gfx1201");
  machine.run({"v_mov_b32_e32 v1, 0x7f800001", "v_mov_b32_e32 v2, 0x7fc00000", "v_min_f32_e32 v3, 2.0, v1",
               "v_min_f32_e32 v4, 2.0, v2", "v_min_num_f32_e32 v5, 2.0, v1", "v_minimum_f32 v6, 2.0, v2",
               "v_min_f32_e64 v7, 0, neg(0)", "v_cvt_i32_f32_e32 v8, v2", "v_cvt_u32_f32_e32 v9, -1.0",
               "v_cvt_i32_f32_e32 v10, 0x7f000000"});
  EXPECT_EQ(machine.v(3), 0x7fc00001);
  EXPECT_EQ(machine.v<float>(4), 2.0F);
  EXPECT_EQ(machine.v<float>(5), 2.0F);
  EXPECT_EQ(machine.v(6), 0x7fc00000);
  EXPECT_EQ(machine.v(7), 0x80000000);
  EXPECT_EQ(machine.v(8), 0);
  EXPECT_EQ(machine.v(9), 0);
  EXPECT_EQ(machine.v<i32>(10), std::numeric_limits<i32>::max());
}

TEST(Trigonometry, SegmentsAddUpToTwoOverPi) {
  const Machine machine;
  machine.run({"v_trig_preop_f64 v[2:3], 1.0, v0"});
  EXPECT_EQ(machine.v<double>(2, 0) + static_cast<long double>(machine.v<double>(2, 1)),
            2 * std::numbers::inv_pi_v<long double>);
}

}  // namespace
}  // namespace doorbell::sim
