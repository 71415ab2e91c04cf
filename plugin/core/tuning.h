// Every size, count and duration that core's speed depends on.
#pragma once

#include <chrono>
#include <cstddef>

#include "plugin/core/memory.h"

namespace doorbell::tuning {

using namespace std::chrono_literals;

// Pools.

/// Larger allocations are blocks of their own.
inline constexpr std::size_t max_slab_item = 128_KiB;
inline constexpr std::size_t min_slab = 256_KiB;
inline constexpr std::size_t max_slab = 2_MiB;
/// Threads are dealt among this many sets of slabs and of idle records.
inline constexpr unsigned shards = 8;
/// Idle device memory is bounded by both of these.
inline constexpr std::size_t max_idle_device_bytes = 2048_MiB;
inline constexpr std::size_t idle_device_share = 8;
/// The driver allocates for itself too: for code, queues and stacks. Before it does, idle memory goes back to it unless
/// it has this much to spare.
inline constexpr std::size_t driver_headroom = 256_MiB;
inline constexpr std::size_t max_idle_pinned_bytes = 16_MiB;
inline constexpr std::size_t max_idle_records = 1024;

// Queues.

inline constexpr unsigned kernel_queues = 8;
/// Detached sessions leave the other queues to those that a thread is waiting for.
inline constexpr unsigned detached_queues = 6;
/// Submissions in flight on one queue. Beyond this core waits, where it can serve kernels, rather than the driver.
inline constexpr unsigned max_backlog = 240;
/// Threads that submit the detached sessions which could not be submitted at once, and how many may wait for them.
inline constexpr unsigned couriers = 4;
inline constexpr std::size_t max_deferred_sessions = 1 << 17;

// Small copies, which travel in a session's batch.

inline constexpr std::size_t max_small_copy = 128_KiB;
/// Where the host does the work, gathering saves little, and copies the bytes a second time.
inline constexpr std::size_t max_small_copy_on_host = 1_KiB;
inline constexpr std::size_t max_batch_transfers = 512;
/// A session, or the held copies, that has gathered this much completes it before taking more.
inline constexpr std::size_t max_gathered_bytes = 4_MiB;
/// Once a device's batches hold this much pinned memory, detaching a session with more than a little waits.
inline constexpr std::size_t max_pinned_in_flight = 64_MiB;
inline constexpr std::size_t little_pinned = 4_KiB;
/// From here a copy into pinned memory is written past the caches.
inline constexpr std::size_t min_uncached_staging = 4_KiB;
/// An idle record keeps a block up to this size.
inline constexpr std::size_t kept_arena_bytes = 16_KiB;

// Larger copies, which are staged.

inline constexpr std::size_t staging_buffer = 4_MiB;
inline constexpr unsigned max_staging_buffers = 24;
inline constexpr unsigned staging_buffers_per_copy = 6;
/// Pinning a buffer takes as long as sending a dozen, so a further one is made only for each time that this much has
/// been staged, or for a copy that has waited this long for one.
inline constexpr std::size_t staged_bytes_per_buffer = 128_MiB;
inline constexpr std::chrono::nanoseconds staging_patience = 300us;
/// A copy is cut into about this many transfers, of a power of two between `min_chunk` and `staging_buffer`. One
/// to the host that would be a single transfer is halved, so that the host's work and the device's still overlap.
inline constexpr std::size_t chunks_per_copy = 4;
inline constexpr std::size_t min_chunk = 256_KiB;
/// What one thread copies at a time. It divides `min_chunk`.
inline constexpr std::size_t piece = 64_KiB;
/// A copy asks for a helper thread for each of these. Where one thread makes all the copies it asks for
/// `eager_copy_threads` more, up to one for each piece.
inline constexpr std::size_t bytes_per_copy_thread = 256_KiB;
inline constexpr std::size_t eager_copy_threads = 3;
inline constexpr unsigned max_copy_threads = 8;
inline constexpr std::chrono::nanoseconds copy_thread_linger = 500us;
/// A copy this large goes round its ring, so whatever was cached of that soon is not. To the host it is written past
/// the caches when it has fewer helpers than it could; with all of them the bus is the limit.
inline constexpr std::size_t min_streaming_copy = 16_MiB;

/// A process with one core leaves copies of these sizes to a driver that can stage them. CUDA's is then a quarter
/// faster.
inline constexpr std::size_t min_driver_copy_in = 512_KiB;
inline constexpr std::size_t min_driver_copy_out = 2_MiB;

// Waiting.

inline constexpr std::chrono::nanoseconds brief_spin = 20us;
/// For a real GPU. Without a core to spare, the thread yields between looks.
inline constexpr std::chrono::nanoseconds long_spin = 4ms;
/// For a simulated one, whose small regions take less than a sleep does. The thread always yields between looks.
inline constexpr std::chrono::nanoseconds simulator_spin = 400us;
/// A sleep lasts the time waited so far over `slice_share`, within these bounds.
inline constexpr int slice_share = 32;
inline constexpr std::chrono::nanoseconds min_slice = 100us;
inline constexpr std::chrono::nanoseconds max_slice = 1ms;
/// How long the completion thread spins for a real GPU, or for more work.
inline constexpr std::chrono::nanoseconds completion_spin = 300us;
/// How long an allocation that has run out of memory waits for work in flight to give some back.
inline constexpr std::chrono::nanoseconds memory_patience = 5s;

}  // namespace doorbell::tuning
