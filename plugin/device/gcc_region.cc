// The entry points of GCC's regions on our runtime. They are templates: when an image is loaded, each kernel gets a
// copy in which the functions that are only declared here are bound to its own code.
#include "plugin/device/dispatcher.h"
#include "plugin/device/gcc_team.h"

namespace doorbell::device {

struct alignas(16) Stacks {
  char bytes[RegionArguments::shared_stack_bytes];
};

// With external linkage, or Clang would declare each inside the function that uses it, which is then copied.
DEFINE_SHARED DEVICE_SHARED Stacks shared_stacks;
DEFINE_SHARED DEVICE_SHARED uint32_t elected;
extern "C" DEVICE_SHARED Stacks doorbell_launched_stacks[];

namespace {

DEVICE_INLINE const void* argument_table() {
  const RegionArguments& arguments = region_arguments();
  return arguments.table != 0 ? reinterpret_cast<const void*>(arguments.table) : &arguments + 1;
}

/// Thread 0 decides, and the whole block learns the answer.
template <class Decide>
DEVICE_INLINE bool elect(Decide decide) {
  if (first_thread()) elected = decide();
  sync_block();
  return elected != 0;
}

/// Whichever team starts first makes the moves, since nothing says that any particular one is running.
DEVICE_INLINE void deliver_before_all_teams(Tally* tally) {
  if (elect([&] { return __atomic_fetch_add(&tally->started, 1, __ATOMIC_RELAXED) == 0; })) {
    make_moves(envelope().first_in, envelope().in_count);
    if (first_thread()) {
      fence_device();
      store_through(&tally->delivered, 1U);
    }
  } else if (first_thread()) {
    while (load_fresh(&tally->delivered) == 0) {
    }
    fence_device();
  }
  sync_block();
}

/// See Envelope::repeats_move_in.
DEVICE_INLINE void deliver_to_own_team() {
  const Move& move = *reinterpret_cast<const Move*>(envelope().words + envelope().first_in);
  if (warp() == 0) {
#pragma nounroll
    for (uint32_t word = lane(); word < move.bytes / 4; word += warp_lanes)
      reinterpret_cast<uint32_t*>(move.to)[word] = reinterpret_cast<const uint32_t*>(&envelope())[move.from / 4 + word];
  }
  sync_block();
}

}  // namespace

extern "C" {

DEFINE_SHARED DEVICE_SHARED Envelope doorbell_envelope;

void doorbell_region_main(const void* table);
void doorbell_region_body(uint32_t body, void* data);
void doorbell_region_slot(uint32_t slot);

/// The whole block runs the region that its envelope describes, and leaves together.
[[gnu::noinline]] void doorbell_run_team() {
  const RegionArguments& arguments = region_arguments();
  const uint64_t team_bytes = arguments.initial_stack_bytes + uint64_t{workers()} * arguments.worker_stack_bytes;
  const Stacks& shared = generic(team_bytes <= sizeof(Stacks) ? shared_stacks : doorbell_launched_stacks[0]);
  const uint64_t stacks =
      arguments.stacks != 0 ? arguments.stacks + block() * team_bytes : reinterpret_cast<uint64_t>(shared.bytes);
  const uint64_t top = stacks + arguments.initial_stack_bytes + uint64_t{warp()} * arguments.worker_stack_bytes;
  __nvptx_stacks[warp()] = top;
  __nvptx_uni[warp()] = 0;
  doorbell_enter_kernel(arguments.kernel, warp() == 0 ? stacks : top - arguments.worker_stack_bytes);

  if (warp() == 0) {
    team().number = 0;
    team().count = 1;
    team().thread_limit = arguments.thread_limit;
    doorbell_region_main(argument_table());
    team().body = 0;
    sync_block();
    return;
  }
  for (sync_block(); team().body != 0; sync_block()) {
    doorbell_region_body(team().body, team().data);
    sync_block();
  }
}

/// The same where each lane runs teams of its own.
[[gnu::noinline]] void doorbell_run_solo_teams() {
  doorbell_enter_kernel(region_arguments().kernel, 0);
  doorbell_region_main(argument_table());
  sync_block();
}

// The moves are most of a small kernel's code. As a call they would be compiled once, but with no care for registers,
// and a kernel is charged for as many as its callees take.
DEVICE_KERNEL void doorbell_region_kernel(const Parcel parcel) {
  if (first_thread() && block() == 0) note_start(parcel.mailbox, parcel.envelope.timing);
  take_envelope(parcel);
  if (parcel.envelope.repeats_move_in != 0)
    deliver_to_own_team();
  else if (parcel.envelope.in_count != 0)
    deliver_before_all_teams(parcel.tally);
  doorbell_run_team();
  if (parcel.tally == nullptr) return;
  const auto conclude_region = [&] { conclude(parcel.mailbox, envelope().ticket, envelope().timing); };
  if (parcel.envelope.out_count == 0) {
    if (first_thread() && finishes_last(parcel.tally, blocks())) conclude_region();
  } else if (elect([&] { return finishes_last(parcel.tally, blocks()); })) {
    fence_device();
    make_moves(envelope().first_out, envelope().out_count);
    if (first_thread()) conclude_region();
  }
}

DEVICE_KERNEL void doorbell_dispatcher(const Parcel parcel) {
  dispatch(parcel, [](uint32_t slot) { doorbell_region_slot(slot); });
}
}

}  // namespace doorbell::device
