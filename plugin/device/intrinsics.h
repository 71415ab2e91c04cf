// The PTX instructions that C++ has no words for.
#pragma once

#include "plugin/device/protocol.h"

#define DEVICE_INLINE [[gnu::always_inline]] inline
#define DEVICE_KERNEL extern "C" [[clang::nvptx_kernel]]
/// Memory that one block shares. Nothing initialises it.
#define DEVICE_SHARED __attribute__((address_space(3)))
#define DEFINE_SHARED [[clang::loader_uninitialized]]

namespace doorbell::device {

inline constexpr uint32_t all_lanes = ~0U;

// Every block is (32, warps, 1).
DEVICE_INLINE uint32_t lane() { return __nvvm_read_ptx_sreg_tid_x(); }
DEVICE_INLINE uint32_t warp() { return __nvvm_read_ptx_sreg_tid_y(); }
DEVICE_INLINE uint32_t warps() { return __nvvm_read_ptx_sreg_ntid_y(); }
DEVICE_INLINE uint32_t block() { return __nvvm_read_ptx_sreg_ctaid_x(); }
DEVICE_INLINE uint32_t blocks() { return __nvvm_read_ptx_sreg_nctaid_x(); }
DEVICE_INLINE bool first_thread() { return (lane() | warp()) == 0; }

DEVICE_INLINE void sync_warp() { asm volatile("bar.warp.sync 0xffffffff;" ::: "memory"); }

/// Warps may meet here from different places in the code.
DEVICE_INLINE void sync_block() {
  sync_warp();
  asm volatile("barrier.sync 0;" ::: "memory");
}

DEVICE_INLINE void fence_device() { asm volatile("membar.gl;" ::: "memory"); }
DEVICE_INLINE void fence_system() { asm volatile("membar.sys;" ::: "memory"); }

DEVICE_INLINE uint32_t from_lane(uint32_t value, uint32_t source, uint32_t lanes = all_lanes) {
  return __nvvm_shfl_sync_idx_i32(lanes, static_cast<int>(value), static_cast<int>(source), 31);
}

DEVICE_INLINE uint64_t from_lane(uint64_t value, uint32_t source, uint32_t lanes = all_lanes) {
  return uint64_t{from_lane(static_cast<uint32_t>(value >> 32), source, lanes)} << 32 |
         from_lane(static_cast<uint32_t>(value), source, lanes);
}

DEVICE_INLINE uint32_t ballot(bool vote, uint32_t lanes = all_lanes) { return __nvvm_vote_ballot_sync(lanes, vote); }

DEVICE_INLINE uint32_t lanes_here() {
  uint32_t here = 0;
  asm volatile("activemask.b32 %0;" : "=r"(here));
  return here;
}

DEVICE_INLINE bool whole_warp_is_here() { return lanes_here() == all_lanes; }

DEVICE_INLINE uint64_t nanoseconds() {
  uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

DEVICE_INLINE void pause_cycles(uint32_t cycles) {
  for (const uint32_t start = __nvvm_read_ptx_sreg_clock(); __nvvm_read_ptx_sreg_clock() - start < cycles;) {
  }
}

/// Past the caches that the host and other SMs cannot reach.
template <class T>
DEVICE_INLINE T load_fresh(const T* address) {
  return *static_cast<const volatile T*>(address);
}

template <class T>
DEVICE_INLINE void store_through(T* address, T value) {
  *static_cast<volatile T*>(address) = value;
}

DEVICE_INLINE Piece load_fresh(const Piece* address) {
  Piece piece;
  asm volatile("ld.volatile.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(piece.data[0]), "=r"(piece.data[1]), "=r"(piece.data[2]), "=r"(piece.stamp)
               : "l"(address));
  return piece;
}

template <class T>
DEVICE_INLINE void store_whole(T* address, T value) {
  *address = value;
}

DEVICE_INLINE void store_whole(Piece* address, const Piece& piece) {
  asm volatile("st.v4.u32 [%4], {%0, %1, %2, %3};" ::"r"(piece.data[0]), "r"(piece.data[1]), "r"(piece.data[2]),
               "r"(piece.stamp), "l"(address)
               : "memory");
}

/// Clang lets code name a shared variable's members only through an ordinary address.
template <class T>
DEVICE_INLINE T& generic(DEVICE_SHARED T& variable) {
  return *(T*)&variable;
}

template <class T>
DEVICE_INLINE T min(T a, T b) {
  return b < a ? b : a;
}

}  // namespace doorbell::device
