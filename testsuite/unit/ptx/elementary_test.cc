// The device's arithmetic is IEEE's, so the host gets the same bits from the same source.
#include "plugin/device/elementary.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>
#include <vector>

namespace doorbell::device {
namespace {

constexpr int samples = 60'000;

template <class T>
class Elementary : public testing::Test {
 protected:
  using Limits = std::numeric_limits<T>;

  /// In units of the last place. Infinite if either is no ordinary number and they differ, as do zeros by their signs.
  static long double error(T result, long double exact) {
    const auto rounded = static_cast<T>(exact);
    if (std::isnan(exact) || std::isnan(result)) return std::isnan(exact) && std::isnan(result) ? 0 : INFINITY;
    if (std::signbit(result) != std::signbit(rounded)) return INFINITY;
    if (std::isinf(rounded) || exact == 0) return result == rounded ? 0 : INFINITY;
    const int exponent = std::max(std::ilogb(exact) + 1, Limits::min_exponent);
    return std::fabs(result - exact) / std::ldexp(1.0L, exponent - Limits::digits);
  }

  T between(T low, T high) { return std::uniform_real_distribution<T>(low, high)(random_); }
  T any() { return __builtin_bit_cast(T, static_cast<typename elementary::Format<T>::Bits>(random_())); }

  static std::vector<T> special() {
    std::vector<T> values;
    for (const T size : {T{0}, T{0.5}, T{1}, T{2}, T{3}, Limits::denorm_min(), Limits::min(), Limits::max(),
                         Limits::infinity(), Limits::quiet_NaN()})
      values.insert(values.end(), {size, -size});
    return values;
  }

 private:
  std::mt19937_64 random_{7};
};

using Types = testing::Types<float, double>;
TYPED_TEST_SUITE(Elementary, Types);

TYPED_TEST(Elementary, FunctionsOfOneArgumentAreWithinOneUnit) {
  using T = TypeParam;
  const auto check = [&](T x) {
    const long double wide = x;
    ASSERT_LT(this->error(elementary::exp(x), std::exp(wide)), 1) << std::hexfloat << x;
    ASSERT_LT(this->error(elementary::log(x), std::log(wide)), 1) << std::hexfloat << x;
    T sin_x = 0;
    T cos_x = 0;
    elementary::sincos(x, &sin_x, &cos_x);
    ASSERT_LT(this->error(sin_x, std::sin(wide)), 1) << std::hexfloat << x;
    ASSERT_LT(this->error(cos_x, std::cos(wide)), 1) << std::hexfloat << x;
    ASSERT_LT(this->error(elementary::sin(x), std::sin(wide)), 1) << std::hexfloat << x;
    ASSERT_LT(this->error(elementary::cos(x), std::cos(wide)), 1) << std::hexfloat << x;
  };
  for (const T x : this->special()) check(x);
  // The double that is nearest of all to a multiple of pi / 2.
  check(static_cast<T>(std::ldexp(6381956970095103.0, 797)));
  for (int i = 0; i < samples && !this->HasFailure(); ++i)
    for (const T x : {this->any(), this->between(-4, 4), this->between(-800, 800), this->between(-2e9, 2e9),
                      static_cast<T>(i * std::acos(0.0L)), static_cast<T>(i * 11393.0L * std::acos(0.0L))})
      check(x);
}

TYPED_TEST(Elementary, PowersAreWithinOneUnit) {
  using T = TypeParam;
  const auto check = [&](T x, T y) {
    const long double exact = std::pow(static_cast<long double>(x), static_cast<long double>(y));
    ASSERT_LT(this->error(elementary::pow(x, y), exact), 1) << std::hexfloat << x << ' ' << y;
  };
  for (const T x : this->special())
    for (const T y : this->special()) check(x, y);
  const T largest = std::log(std::numeric_limits<T>::max());
  for (int i = 0; i < samples && !this->HasFailure(); ++i) {
    check(this->any(), this->any());
    check(this->any(), this->between(-2, 2));
    check(this->between(-30, 30), std::round(this->between(-30, 30)));
    const T near_one = this->between(0.5, 2);
    check(near_one, this->between(-largest, largest) / std::log(near_one));
  }
}

TYPED_TEST(Elementary, PowersThatFitAreExact) {
  using T = TypeParam;
  for (int base = -300; base <= 300; ++base) {
    long double exact = 1;
    for (int exponent = 0; exponent < 30 && static_cast<T>(exact) == exact; ++exponent, exact *= base)
      ASSERT_EQ(elementary::pow<T>(base, exponent), exact) << base << ' ' << exponent;
    ASSERT_EQ(elementary::pow<T>(base * base, 0.5), std::abs(base));
  }
}

}  // namespace
}  // namespace doorbell::device
