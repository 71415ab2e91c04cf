#include "plugin/cuda/mover.h"

#include <algorithm>
#include <utility>

#include "plugin/core/settings.h"
#include "plugin/cuda/envelope_writer.h"
#include "plugin/cuda/module.h"
#include "plugin/device/ptx_texts.h"

namespace doorbell::cuda {
namespace {

/// Up to here a kernel is done before the copy engine has got going.
constexpr std::size_t max_bytes_by_kernel(Route route) {
  return route == Route::within_device ? 4_MiB : route == Route::to_host ? 512_KiB : 128_KiB;
}
/// As Mover::max_resident_bytes_in.
constexpr std::size_t max_resident_bytes_out = 128_KiB;
constexpr std::size_t max_resident_bytes_within = 512_KiB;

BlockCopy::Side side_of(const BlockTransfer::Side& side, const BlockTransfer& transfer) {
  const std::size_t row_pitch = std::max(side.row_pitch, transfer.row_bytes);
  return {.address = side.first,
          .row_pitch = row_pitch,
          .rows_per_slice = std::max(side.slice_pitch / row_pitch, transfer.rows)};
}

/// The driver refuses a pitch beyond CU_DEVICE_ATTRIBUTE_MAX_PITCH, so rows that far apart go one by one.
void copy_in_blocks(const BlockTransfer& transfer, StreamHandle stream) {
  constexpr std::size_t max_pitch = INT32_MAX;
  const BlockCopy copy{side_of(transfer.from, transfer), side_of(transfer.to, transfer), transfer.row_bytes,
                       transfer.rows, transfer.slices};
  if (std::max(copy.from.row_pitch, copy.to.row_pitch) <= max_pitch) return api().copy_block(&copy, stream);
  for_each_row(transfer, [&](const Transfer& row) { api().copy(row.to, row.from, row.bytes, stream); });
}

/// The driver sends a small copy to the device among a kernel's commands, where it waits for the same turn. It gives
/// one of two rows to the copy engine.
void copy_in_by_engine(const Transfer& transfer, StreamHandle stream) {
  constexpr std::size_t min_bytes_by_engine = 64_KiB;
  if (transfer.bytes < 2 || transfer.bytes >= min_bytes_by_engine)
    return api().copy(transfer.to, transfer.from, transfer.bytes, stream);
  const auto copy_halves = [&](std::size_t offset, std::size_t half) {
    copy_in_blocks({{transfer.to + offset, half, 2 * half}, {transfer.from + offset, half, 2 * half}, half, 2, 1},
                   stream);
  };
  copy_halves(0, transfer.bytes / 2);
  if (transfer.bytes % 2 != 0) copy_halves(transfer.bytes - 2, 1);
}

}  // namespace

// The module is loaded now because loading waits for running kernels, which may themselves be waiting for a copy.
MoveTools::MoveTools(const Context& context)
    : module(load_module(context, std::array{device::courier_ptx()})),
      courier(module->function("doorbell_courier").value()),
      move_list(module->function("doorbell_move_list").value()),
      short_move_list(module->function("doorbell_short_move_list").value()),
      has_stream_memory_operations(api().stream_write.exists() && api().stream_wait.exists() &&
                                   device_attribute(context.device(), DeviceAttribute::stream_memory_operations) != 0) {
}

Mover::Mover(Stream& stream, const MoveTools& tools, bool bypasses)
    : stream_(stream),
      tools_(tools),
      bypasses_(bypasses),
      uses_kernels_(enabled(Optimisation::fused_copies) && !bypasses) {}

void Mover::move_by_engine(std::span<const Transfer> transfers, Route route) {
  for (const Transfer& transfer : transfers) {
    if (route == Route::to_device)
      copy_in_by_engine(transfer, stream_.handle());
    else
      api().copy(transfer.to, transfer.from, transfer.bytes, stream_.handle());
  }
}

void Mover::move_block(const BlockTransfer& transfer) { copy_in_blocks(transfer, stream_.handle()); }

void Mover::post_empty(Ticket ticket, unsigned timing) {
  device::Parcel parcel{};
  parcel.envelope.ticket = ticket;
  parcel.envelope.timing = timing;
  parcel.envelope.last = 1;
  stream_.post(tools_.courier, parcel);
}

std::size_t Mover::max_envelope_bytes(Route route) const {
  if (!stream_.may_reside()) return EnvelopeWriter::max_launched_bytes;
  if (route == Route::within_device) return max_resident_bytes_within;
  return route == Route::to_device ? max_resident_bytes_in : max_resident_bytes_out;
}

bool Mover::post(std::span<const Transfer> transfers, Ticket ticket, Route route, unsigned& timing) {
  if (transfers.empty() || !uses_kernels_) return false;
  device::Parcel parcel;
  EnvelopeWriter writer(parcel.envelope, {},
                        ticket != 0 ? max_envelope_bytes(route) : EnvelopeWriter::max_launched_bytes);
  if (!(route == Route::to_device ? writer.add_in(transfers) : writer.add_out(transfers))) return false;
  parcel.envelope.ticket = ticket;
  parcel.envelope.timing = std::exchange(timing, 0);
  parcel.envelope.last = ticket == 0;
  stream_.post(tools_.courier, parcel);
  return true;
}

void Mover::move_list(std::span<const Transfer> transfers, Ticket ticket, Route route) {
  device::MoveList list;
  list.mailbox = stream_.mailbox();
  list.tally = stream_.tally();
  std::uint32_t count = 0;
  std::size_t longest = 0;
  const auto launch = [&](Ticket reported) {
    list.ticket = reported;
    const auto slices = static_cast<std::uint32_t>((longest + list.slice_bytes - 1) / list.slice_bytes);
    const bool is_short = count <= device::ShortMoveList::capacity;
    stream_.launch(is_short ? tools_.short_move_list : tools_.move_list,
                   {.groups = {count, std::max(slices, 1U), 1}, .lanes = {device::warp_lanes, list.block_warps, 1}},
                   std::as_bytes(std::span(&list, 1)).first(is_short ? sizeof(device::ShortMoveList) : sizeof list));
    count = longest = 0;
  };

  for (const Transfer& transfer : transfers) {
    if (!uses_kernels_ || transfer.bytes > max_bytes_by_kernel(route)) {
      api().copy(transfer.to, transfer.from, transfer.bytes, stream_.handle());
      continue;
    }
    if (count == list.capacity) launch(0);
    list.moves[count++] = {transfer.to, transfer.from, transfer.bytes};
    longest = std::max(longest, transfer.bytes);
  }
  if (count != 0)
    launch(ticket);
  else
    signal(ticket);
}

void Mover::signal(Ticket ticket) {
  if (ticket == 0) return;
  if (bypasses_) {
    // Only the copy engine is sure to be free of the kernel that is waiting for this.
    signal_from_host(ticket);
  } else if (tools_.has_stream_memory_operations) {
    api().stream_write(stream_.handle(), address_of(&stream_.mailbox()->reached), ticket, 0);
  } else {
    post_empty(ticket, 0);
  }
}

void Mover::signal_from_host(Ticket ticket) {
  api().stream_synchronize(stream_.handle());
  __atomic_store_n(&stream_.mailbox()->reached, ticket, __ATOMIC_RELEASE);
}

}  // namespace doorbell::cuda
