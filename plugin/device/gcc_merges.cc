// Atomic updates whose old value nobody wants, as reductions make them. GCC emits a compare-and-swap loop or takes a
// global lock for most of these, which thousands of threads then fight over.
//
// Each operation and type has three forms:
//   doorbell_lane_merge_OP_TYPE    every lane that calls it updates
//   doorbell_warp_merge_OP_TYPE    in place of a lock: outside `simd`, the lanes are one thread and update once
//   doorbell_gather_merge_OP_TYPE  the whole warp calls it, a lane with nothing to add passing null
#include "plugin/device/gcc_abi.h"

namespace doorbell::device {
namespace {

template <class T>
using Bits = decltype(__builtin_choose_expr(sizeof(T) == 4, uint32_t{}, uint64_t{}));

template <class T>
DEVICE_INLINE T value_from_lane(T value, uint32_t source) {
  return __builtin_bit_cast(T, from_lane(__builtin_bit_cast(Bits<T>, value), source));
}

// `neutral` gives a value that changes nothing when merged along with `sample`.
struct Add {
  template <class T>
  static T apply(T a, T b) {
    return a + b;
  }
  template <class T>
  static T neutral(T /*sample*/) {
    return static_cast<T>(-0.0);
  }
};

struct Xor : Add {
  template <class T>
  static T apply(T a, T b) {
    return a ^ b;
  }
};

struct Idempotent {
  template <class T>
  static T neutral(T sample) {
    return sample;
  }
};

struct And : Idempotent {
  template <class T>
  static T apply(T a, T b) {
    return a & b;
  }
};

struct Or : Idempotent {
  template <class T>
  static T apply(T a, T b) {
    return a | b;
  }
};

struct Min : Idempotent {
  template <class T>
  static T apply(T a, T b) {
    return __builtin_elementwise_min(a, b);
  }
};

struct Max : Idempotent {
  template <class T>
  static T apply(T a, T b) {
    return __builtin_elementwise_max(a, b);
  }
};

template <class Operation, class T>
DEVICE_INLINE void merge_by_swapping(T* address, T value) {
  auto* const word = reinterpret_cast<Bits<T>*>(address);
  Bits<T> seen = load_fresh(word);
  for (;;) {
    const auto merged = __builtin_bit_cast(Bits<T>, Operation::apply(__builtin_bit_cast(T, seen), value));
    if (merged == seen || __atomic_compare_exchange_n(word, &seen, merged, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      return;
  }
}

/// The hardware's addition flushes subnormals to zero. Beside a value this large, none can matter or result.
DEVICE_INLINE void merge_float_sum(float* address, float value) {
  if (__builtin_fabsf(value) >= 0x1p-100F)
    asm volatile("red.add.f32 [%0], %1;" ::"l"(address), "f"(value) : "memory");
  else
    merge_by_swapping<Add>(address, value);
}

template <class Operation, class T, class Merge>
DEVICE_INLINE void gather(T* address, T value, Merge merge) {
  // An atomic update of a private variable that is about to die.
  if (__nvvm_isspacep_local(address)) address = nullptr;
  const uint32_t givers = ballot(address != nullptr);
  if (givers == 0) return;
  const uint32_t leader = __builtin_ctz(givers);
  const bool shares = address == reinterpret_cast<T*>(from_lane(reinterpret_cast<uint64_t>(address), leader));
  const T sample = value_from_lane(value, leader);
  T total = shares ? value : Operation::neutral(sample);
  for (uint32_t distance = 1; distance < warp_lanes; distance *= 2)
    total = Operation::apply(total, value_from_lane(total, lane() ^ distance));
  if (lane() == leader || (!shares && address != nullptr)) merge(address, shares ? total : value);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): `Type` and `Operation` name types.
#define DEFINE_MERGE(name, Operation, Type, update)                                 \
  extern "C" void doorbell_lane_merge_##name(Type* address, Type value) { update; } \
  extern "C" void doorbell_warp_merge_##name(Type* address, Type value) {           \
    const bool in_simd = __nvptx_uni[warp()] != 0;                                  \
    if (in_simd || lane() == 0) doorbell_lane_merge_##name(address, value);         \
    if (!in_simd) sync_warp();                                                      \
  }                                                                                 \
  extern "C" void doorbell_gather_merge_##name(Type* address, Type value) {         \
    gather<Operation>(address, value, doorbell_lane_merge_##name);                  \
  }
// NOLINTEND(bugprone-macro-parentheses)

#define DEFINE_NATIVE_MERGE(op, type, Operation, Type, constraint) \
  DEFINE_MERGE(op##_##type, Operation, Type,                       \
               asm volatile("red." #op "." #type " [%0], %1;" ::"l"(address), constraint(value) : "memory"))

DEFINE_NATIVE_MERGE(add, u32, Add, uint32_t, "r")
DEFINE_NATIVE_MERGE(add, u64, Add, uint64_t, "l")
DEFINE_MERGE(add_f32, Add, float, merge_float_sum(address, value))
DEFINE_NATIVE_MERGE(add, f64, Add, double, "d")

#define DEFINE_EXTREME(op, Operation)                                                    \
  DEFINE_NATIVE_MERGE(op, s32, Operation, int32_t, "r")                                  \
  DEFINE_NATIVE_MERGE(op, u32, Operation, uint32_t, "r")                                 \
  DEFINE_NATIVE_MERGE(op, s64, Operation, int64_t, "l")                                  \
  DEFINE_NATIVE_MERGE(op, u64, Operation, uint64_t, "l")                                 \
  DEFINE_MERGE(op##_f32, Operation, float, merge_by_swapping<Operation>(address, value)) \
  DEFINE_MERGE(op##_f64, Operation, double, merge_by_swapping<Operation>(address, value))

DEFINE_EXTREME(min, Min)
DEFINE_EXTREME(max, Max)

DEFINE_NATIVE_MERGE(and, b32, And, uint32_t, "r")
DEFINE_NATIVE_MERGE(and, b64, And, uint64_t, "l")
DEFINE_NATIVE_MERGE(or, b32, Or, uint32_t, "r")
DEFINE_NATIVE_MERGE(or, b64, Or, uint64_t, "l")
DEFINE_NATIVE_MERGE(xor, b32, Xor, uint32_t, "r")
DEFINE_NATIVE_MERGE(xor, b64, Xor, uint64_t, "l")

}  // namespace doorbell::device
