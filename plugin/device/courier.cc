// The kernels by which the CUDA back end moves small data: they start sooner than the copy engine, and take many
// moves at once.
#include "plugin/device/dispatcher.h"

namespace doorbell::device {

DEFINE_SHARED DEVICE_SHARED Envelope doorbell_envelope;

DEVICE_KERNEL void doorbell_courier(const Parcel parcel) {
  dispatch(parcel, [](uint32_t) {});
}

template <class List>
DEVICE_INLINE void move_slice(const List& list) {
  const uint64_t bytes = list.moves[block()].bytes;
  const uint64_t offset = uint64_t{List::slice_bytes} * __nvvm_read_ptx_sreg_ctaid_y();
  if (offset < bytes)
    copy_share(list.moves[block()].to + offset, list.moves[block()].from + offset,
               min<uint64_t>(bytes - offset, List::slice_bytes), warp() * warp_lanes + lane(), warps() * warp_lanes);
  if (list.ticket == 0) return;
  sync_block();
  if (first_thread() && finishes_last(list.tally, blocks() * __nvvm_read_ptx_sreg_nctaid_y()))
    report(list.mailbox, list.ticket);
}

DEVICE_KERNEL void doorbell_move_list(const MoveList list) { move_slice(list); }
DEVICE_KERNEL void doorbell_short_move_list(const ShortMoveList list) { move_slice(list); }

}  // namespace doorbell::device
