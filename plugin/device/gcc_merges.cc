// Atomic updates whose old value nobody wants, as reductions make them. GCC emits a compare-and-swap loop or takes a
// global lock for most of these, which thousands of threads then fight over.
//
// Each operation and type has five forms:
//   doorbell_lane_merge_OP_TYPE     every lane that calls it updates
//   doorbell_warp_merge_OP_TYPE     in place of a lock: outside `simd`, the lanes are one thread and update once
//   doorbell_gather_merge_OP_TYPE   the whole warp calls it, a lane with nothing to add passing null
//   doorbell_block_merge_OP_TYPE    likewise the whole block
//   doorbell_abreast_merge_OP_TYPE  any lanes call it, and most likely the whole warp
// Sums of integers also have doorbell_abreast_fetch_add_TYPE, which gives the old value.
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

struct Multiply {
  template <class T>
  static T apply(T a, T b) {
    return a * b;
  }
  template <class T>
  static T neutral(T /*sample*/) {
    return 1;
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

template <class T>
struct Update {
  T* address;
  T value;
};

/// Combines the updates that go where the first lane's does, and makes any others at once.
template <class Operation, class T, class Merge>
DEVICE_INLINE Update<T> gather(Update<T> own, Merge merge) {
  // The same address means other memory in each lane, if it is the lane's own.
  const uint32_t givers = ballot(own.address != nullptr && !__nvvm_isspacep_local(own.address));
  const uint32_t leader = givers != 0 ? __builtin_ctz(givers) : 0;
  auto* const common = reinterpret_cast<T*>(from_lane(reinterpret_cast<uint64_t>(own.address), leader));
  const bool shares = givers != 0 && own.address == common;
  const T sample = value_from_lane(own.value, leader);
  T total = shares ? own.value : Operation::neutral(sample);
  for (uint32_t distance = 1; distance < warp_lanes; distance *= 2)
    total = Operation::apply(total, value_from_lane(total, lane() ^ distance));
  if (!shares && own.address != nullptr) merge(own.address, own.value);
  return {givers != 0 ? common : nullptr, total};
}

template <class Operation, class T, class Merge>
DEVICE_INLINE void merge_warp(Update<T> own, Merge merge) {
  const Update<T> all = gather<Operation>(own, merge);
  if (lane() == 0 && all.address != nullptr) merge(all.address, all.value);
}

DEVICE_INLINE uint32_t rank_among(uint32_t lanes) { return __builtin_popcount(lanes & ((1U << lane()) - 1)); }

/// Whether all of `lanes` have the same update, as they do when they count something.
template <class T>
DEVICE_INLINE bool are_alike(Update<T> own, uint32_t lanes) {
  const uint32_t leader = __builtin_ctz(lanes);
  const auto address = reinterpret_cast<uint64_t>(own.address);
  const uint64_t common_address = from_lane(address, leader, lanes);
  const T common_value = from_lane(own.value, leader, lanes);
  return ballot(address == common_address && own.value == common_value && !__nvvm_isspacep_local(own.address), lanes) ==
         lanes;
}

template <class Operation, class T, class Merge>
DEVICE_INLINE void merge_some(Update<T> own, uint32_t lanes, Merge merge) {
  if constexpr (__is_same(Operation, Add) && __is_integral(T)) {
    if (are_alike(own, lanes)) {
      if (rank_among(lanes) != 0) return;
      own.value *= __builtin_popcount(lanes);
    }
  }
  merge(own.address, own.value);
}

template <class T>
DEVICE_INLINE T fetch_and_add(Update<T> own) {
  const uint32_t lanes = lanes_here();
  if (!are_alike(own, lanes)) return __atomic_fetch_add(own.address, own.value, __ATOMIC_RELAXED);
  const uint32_t rank = rank_among(lanes);
  const T first =
      rank == 0 ? __atomic_fetch_add(own.address, own.value * __builtin_popcount(lanes), __ATOMIC_RELAXED) : 0;
  return from_lane(first, __builtin_ctz(lanes), lanes) + own.value * rank;
}

DEFINE_SHARED DEVICE_SHARED Update<uint64_t> warp_updates[32];

template <class Operation, class T, class Merge>
DEVICE_INLINE void merge_block(Update<T> own, Merge merge) {
  const auto update_of = [](uint32_t warp) { return reinterpret_cast<Update<T>*>(&generic(warp_updates[warp])); };
  sync_warp();
  *update_of(warp()) = gather<Operation>(own, merge);
  sync_block();
  if (warp() == 0) merge_warp<Operation>(lane() < warps() ? *update_of(lane()) : Update<T>{}, merge);
  sync_block();
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): `Type` and `Operation` name types.
#define DEFINE_MERGE(name, Operation, Type, update)                                           \
  extern "C" [[gnu::noinline]] void doorbell_lane_merge_##name(Type* address, Type value) {   \
    if (__nvvm_isspacep_local(address))                                                       \
      *address = Operation::apply(*address, value);                                           \
    else                                                                                      \
      update;                                                                                 \
  }                                                                                           \
  extern "C" void doorbell_warp_merge_##name(Type* address, Type value) {                     \
    const bool in_simd = __nvptx_uni[warp()] != 0;                                            \
    if (in_simd || lane() == 0) doorbell_lane_merge_##name(address, value);                   \
    if (!in_simd) sync_warp();                                                                \
  }                                                                                           \
  extern "C" [[gnu::noinline]] void doorbell_gather_merge_##name(Type* address, Type value) { \
    merge_warp<Operation, Type>({address, value}, doorbell_lane_merge_##name);                \
  }                                                                                           \
  extern "C" void doorbell_block_merge_##name(Type* address, Type value) {                    \
    merge_block<Operation, Type>({address, value}, doorbell_lane_merge_##name);               \
  }                                                                                           \
  extern "C" void doorbell_abreast_merge_##name(Type* address, Type value) {                  \
    if (const uint32_t lanes = lanes_here(); lanes == all_lanes)                              \
      doorbell_gather_merge_##name(address, value);                                           \
    else                                                                                      \
      merge_some<Operation, Type>({address, value}, lanes, doorbell_lane_merge_##name);       \
  }
// NOLINTEND(bugprone-macro-parentheses)

#define DEFINE_NATIVE_MERGE(op, type, Operation, Type, constraint) \
  DEFINE_MERGE(op##_##type, Operation, Type,                       \
               asm volatile("red." #op "." #type " [%0], %1;" ::"l"(address), constraint(value) : "memory"))

DEFINE_NATIVE_MERGE(add, u32, Add, uint32_t, "r")
DEFINE_NATIVE_MERGE(add, u64, Add, uint64_t, "l")
DEFINE_MERGE(add_f32, Add, float, merge_float_sum(address, value))
DEFINE_NATIVE_MERGE(add, f64, Add, double, "d")

extern "C" uint32_t doorbell_abreast_fetch_add_u32(uint32_t* address, uint32_t value) {
  return fetch_and_add<uint32_t>({address, value});
}
extern "C" uint64_t doorbell_abreast_fetch_add_u64(uint64_t* address, uint64_t value) {
  return fetch_and_add<uint64_t>({address, value});
}

DEFINE_MERGE(mul_f32, Multiply, float, merge_by_swapping<Multiply>(address, value))
DEFINE_MERGE(mul_f64, Multiply, double, merge_by_swapping<Multiply>(address, value))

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
