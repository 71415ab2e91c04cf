// 64-bit division. The driver's is a call, which costs a kernel eight registers and is slow even for small operands,
// and GCC makes one for each share of a loop and each collapsed index.
#include "plugin/device/intrinsics.h"

namespace doorbell::device {
namespace {

struct Division {
  uint64_t quotient;
  uint64_t remainder;
};

/// Within one part in 2^47, and never too large.
DEVICE_INLINE double reciprocal_from_below(double x) {
  double estimate = 0;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(x));
  for (int step = 0; step < 2; ++step) estimate = __builtin_fma(estimate, __builtin_fma(-x, estimate, 1), estimate);
  return estimate * (1 - 0x1p-48);
}

DEVICE_INLINE Division divide(uint64_t dividend, uint64_t divisor) {
  if ((dividend | divisor) >> 32 == 0) {
    const uint32_t quotient = static_cast<uint32_t>(dividend) / static_cast<uint32_t>(divisor);
    return {quotient, static_cast<uint32_t>(dividend) - quotient * static_cast<uint32_t>(divisor)};
  }
  // The first round leaves fewer than 2^18 divisors, and the second at most one.
  const double reciprocal = reciprocal_from_below(static_cast<double>(divisor));
  Division result{0, dividend};
#pragma nounroll
  for (int round = 0; round < 2; ++round) {
    const auto part = static_cast<uint64_t>(static_cast<double>(result.remainder) * reciprocal);
    result = {result.quotient + part, result.remainder - part * divisor};
  }
  return result.remainder >= divisor ? Division{result.quotient + 1, result.remainder - divisor} : result;
}

DEVICE_INLINE uint64_t negated_if(bool negative, uint64_t value) { return negative ? -value : value; }

DEVICE_INLINE Division divide_magnitudes(int64_t a, int64_t b) {
  return divide(negated_if(a < 0, a), negated_if(b < 0, b));
}

}  // namespace

extern "C" {
uint64_t doorbell_div_u64(uint64_t a, uint64_t b) { return divide(a, b).quotient; }
uint64_t doorbell_rem_u64(uint64_t a, uint64_t b) { return divide(a, b).remainder; }
uint64_t doorbell_div_s64(int64_t a, int64_t b) { return negated_if((a ^ b) < 0, divide_magnitudes(a, b).quotient); }
uint64_t doorbell_rem_s64(int64_t a, int64_t b) { return negated_if(a < 0, divide_magnitudes(a, b).remainder); }
}

}  // namespace doorbell::device
