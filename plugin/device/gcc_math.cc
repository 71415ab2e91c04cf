// The functions of libm that take the place of newlib's.
#include "plugin/device/elementary.h"

using namespace doorbell::device;

#define DEFINE_UNARY(name)                                                         \
  extern "C" double doorbell_math_##name(double x) { return __builtin_##name(x); } \
  extern "C" float doorbell_math_##name##f(float x) { return __builtin_##name##f(x); }

#define DEFINE_BINARY(name)                                                                     \
  extern "C" double doorbell_math_##name(double x, double y) { return __builtin_##name(x, y); } \
  extern "C" float doorbell_math_##name##f(float x, float y) { return __builtin_##name##f(x, y); }

// Each of these is one exact instruction.
DEFINE_UNARY(ceil)
DEFINE_UNARY(floor)
DEFINE_UNARY(nearbyint)
DEFINE_UNARY(rint)
DEFINE_UNARY(sqrt)
DEFINE_UNARY(trunc)
DEFINE_BINARY(fmax)
DEFINE_BINARY(fmin)

#define DEFINE_ELEMENTARY(name)                                                                     \
  extern "C" [[gnu::flatten]] double doorbell_math_##name(double x) { return elementary::name(x); } \
  extern "C" [[gnu::flatten]] float doorbell_math_##name##f(float x) { return elementary::name(x); }

DEFINE_ELEMENTARY(cos)
DEFINE_ELEMENTARY(exp)
DEFINE_ELEMENTARY(log)
DEFINE_ELEMENTARY(sin)

extern "C" [[gnu::flatten]] double doorbell_math_pow(double x, double y) { return elementary::pow(x, y); }
extern "C" [[gnu::flatten]] float doorbell_math_powf(float x, float y) { return elementary::pow(x, y); }

extern "C" [[gnu::flatten]] void doorbell_math_sincos(double x, double* sin_x, double* cos_x) {
  elementary::sincos(x, sin_x, cos_x);
}
extern "C" [[gnu::flatten]] void doorbell_math_sincosf(float x, float* sin_x, float* cos_x) {
  elementary::sincos(x, sin_x, cos_x);
}
