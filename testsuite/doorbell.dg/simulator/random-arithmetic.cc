/* Expressions drawn from a seed at compile time give the same bits on the simulator as on the host.
   -DSEED=N draws others. */
/* { dg-do run } */
/* { dg-require { sim } } */
/* { dg-options "-std=c++17 -ffp-contract=off -fno-math-errno" } */
#include <stdint.h>

#include <type_traits>

#include "check.h"

#ifndef SEED
#define SEED 1
#endif

#define INLINE __attribute__((always_inline)) inline

constexpr int input_count = 500, kernel_count = 24, max_depth = 4;

static constexpr uint64_t draw(uint64_t seed, uint64_t n) {
  uint64_t x = (seed + n + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  return (x ^ x >> 27) >> 1;
}

#pragma omp declare target
struct Operands {
  uint64_t integers[3];
  double doubles[3];
  float floats[3];
};

template <uint64_t n, class First, class... Rest>
struct Nth : Nth<n - 1, Rest...> {};
template <class First, class... Rest>
struct Nth<0, First, Rest...> {
  using type = First;
};
template <uint64_t seed>
using AnyType = typename Nth<seed % 12, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, float,
                             double, float, double>::type;

template <class To, class From>
static INLINE To convert(From x) {
  // A number that does not fit an integer type has no defined result.
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    constexpr From limit = static_cast<From>(1ULL << (8 * sizeof(To) - 1));
    return (x > (std::is_signed_v<To> ? -limit : 0)) & (x < limit) ? static_cast<To>(x) : 3;
  } else {
    return static_cast<To>(x);
  }
}

template <int op, class T>
static INLINE T integer_operation(T a, T b) {
  using Wrapping = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
  const Wrapping x = a, y = b;
  const unsigned count = y % (8 * sizeof(T));
  const T divisor = b == 0 || b == static_cast<T>(-1) ? 7 : b;
#if __GNUC__ >= 14  // Its library divides vectors of 64-bit integers wrongly.
  if (sizeof(T) == 8 && (op == 6 || op == 7 || op == 9)) return x ^ y;
#endif
  switch (op) {
    case 0: return x + y;
    case 1: return x - y;
    case 2: return x * y;
    case 3: return (x & y) ^ (~x | 0x55);
    case 4: return x << count;
    case 5: return a >> count;
    case 6: return a / divisor;
    case 7: return a % divisor;
    case 8: return a < b ? a : b;
    case 9: return a / 10 + (b > 100 ? 100 : b) / 2;
    case 10: return __builtin_popcountll(x) + __builtin_clzll(y | 1) + __builtin_ctzll(x | 1ULL << 40);
    default: return __builtin_bswap32(x) ^ (y >> 5 & 0x3ff);
  }
}

template <int op, class T>
static INLINE T float_operation(T a, T b) {
  constexpr bool single = sizeof(T) == 4;
#if __GNUC__ >= 14  // Its library takes the root of infinity to be NaN, in a vector.
  a = op == 7 && a * a == static_cast<T>(__builtin_inf()) ? 2 : a;
#endif
  switch (op) {
    case 0:
    case 1: return a + b;
    case 2: return a - b;
    case 3: return a * b;
    case 4: return -a * (single ? __builtin_fabsf(b) : __builtin_fabs(b));
#if defined __clang__ || __GNUC__ >= 13  // GCC 12 divides with an approximation.
    case 5:
    case 6: return a / b;
#endif
    case 7: return b + (single ? __builtin_sqrtf(a * a) : __builtin_sqrt(a * a));
    case 8: return single ? __builtin_fmaf(a, b, -a) : __builtin_fma(a, b, -a);
    case 9: return b - (single ? __builtin_floorf(a) : __builtin_floor(a));
    case 10: return b * (single ? __builtin_rintf(a) : __builtin_trunc(a));
    default: return a > b ? a : b;
  }
}

template <class T, uint64_t seed, int depth>
static INLINE T expression(const Operands& in) {
  constexpr int kind = draw(seed, 0) % 16;
  constexpr uint64_t left = draw(seed, 1), right = draw(seed, 2);
  if constexpr (depth == 0) {
    if constexpr (std::is_integral_v<T>) return static_cast<T>(in.integers[left % 3]);
    return sizeof(T) == 4 ? in.floats[left % 3] : in.doubles[left % 3];
  } else if constexpr (kind > 12) {
    return convert<T>(expression<AnyType<right>, left, depth - 1>(in));
  } else {
    const T a = expression<T, left, depth - 1>(in), b = expression<T, right, depth - 1>(in);
    if constexpr (kind == 12)
      return expression<AnyType<left>, left + 1, 0>(in) <= expression<AnyType<left>, right + 1, 1>(in) ? a : b;
    else if constexpr (std::is_integral_v<T>)
      return integer_operation<kind>(a, b);
    else
      return float_operation<kind>(a, b);
  }
}
#pragma omp end declare target

static Operands operands[input_count];

/* Every tenth number is any pattern of bits, so denormals, infinities and NaNs occur. */
static void draw_operands() {
  for (int i = 0; i < input_count; i++)
    for (int k = 0; k < 3; k++) {
      const uint64_t word = draw(SEED, 3 * i + k) * 3, shape = draw(word, 0);
      Operands& in = operands[i];
      in.integers[k] = static_cast<int64_t>(word) >> (shape % 2 ? 0 : shape / 2 % 64);
      in.doubles[k] = static_cast<double>(static_cast<int64_t>(word)) / static_cast<double>(1ULL << (30 + shape % 34));
      in.floats[k] = static_cast<float>(in.doubles[k]);
      if (shape % 10 == 0) memcpy(&in.doubles[k], &word, sizeof(double));
      if (shape % 10 == 1) memcpy(&in.floats[k], &word, sizeof(float));
    }
}

template <int n>
static int count_mismatches() {
  using T = AnyType<n>;
  constexpr uint64_t seed = draw(SEED, 1000 + n);
  T results[input_count];
  const Operands* in = operands;
#pragma omp target teams distribute parallel for simd num_teams(2) thread_limit(64) map(to : in[0 : input_count]) \
    map(from : results)
  for (int i = 0; i < input_count; i++) results[i] = expression<T, seed, max_depth>(in[i]);

  int mismatches = 0;
  for (int i = 0; i < input_count; i++) {
    const T expected = expression<T, seed, max_depth>(in[i]), found = results[i];
    const bool both_nan = __builtin_isnan(static_cast<double>(expected)) && __builtin_isnan(static_cast<double>(found));
    if (both_nan || (expected == found && __builtin_signbit(expected * 1.0) == __builtin_signbit(found * 1.0)))
      continue;
    if (mismatches++ == 0)
      printf("kernel %d, input %d: %La, not %La\n", n, i, static_cast<long double>(found),
             static_cast<long double>(expected));
  }
  if constexpr (n + 1 < kernel_count) mismatches += count_mismatches<n + 1>();
  return mismatches;
}

int main() {
  require_device();
  draw_operands();
  CHECK(count_mismatches<0>() == 0);
}
