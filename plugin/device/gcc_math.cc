// The functions of libm that are one exact instruction here, and dozens in newlib.

#define DEFINE_UNARY(name)                                                         \
  extern "C" double doorbell_math_##name(double x) { return __builtin_##name(x); } \
  extern "C" float doorbell_math_##name##f(float x) { return __builtin_##name##f(x); }

#define DEFINE_BINARY(name)                                                                     \
  extern "C" double doorbell_math_##name(double x, double y) { return __builtin_##name(x, y); } \
  extern "C" float doorbell_math_##name##f(float x, float y) { return __builtin_##name##f(x, y); }

DEFINE_UNARY(ceil)
DEFINE_UNARY(floor)
DEFINE_UNARY(nearbyint)
DEFINE_UNARY(rint)
DEFINE_UNARY(sqrt)
DEFINE_UNARY(trunc)
DEFINE_BINARY(fmax)
DEFINE_BINARY(fmin)
