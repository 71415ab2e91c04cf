#include "plugin/hsa/queue.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "plugin/core/error.h"
#include "plugin/core/settings.h"
#include "plugin/device/amdgcn_copy.h"

namespace doorbell::hsa {
namespace {

/// What code objects v5 and later find after a kernel's own arguments. Zero is right for the fields left out.
struct HiddenArguments {
  std::array<std::uint32_t, 3> groups;
  std::array<std::uint16_t, 3> group_lanes;
  std::array<std::byte, 46> remainders_and_offsets{};
  std::uint16_t dimensions;
  std::array<std::byte, 54> services{};
  std::uint32_t dynamic_group_bytes;
  std::array<std::byte, 76> reserved{};
  const hsa_queue_t* queue;
};
static_assert(offsetof(HiddenArguments, dimensions) == 64 && offsetof(HiddenArguments, dynamic_group_bytes) == 120 &&
              offsetof(HiddenArguments, queue) == 200);
static_assert(sizeof(Transfer) == sizeof(amdgcn::Copy));

constexpr std::size_t kernarg_alignment = 64;
constexpr std::size_t block_bytes = 8_KiB;
/// A ticket's block of kernargs holds a kernel's arguments, then its two lists of transfers.
constexpr std::size_t kernel_area_bytes = KernelDispatch::max_argument_bytes + 256;
constexpr std::size_t list_overhead = 2 * kernarg_alignment;
constexpr std::size_t transfers_beside_kernel =
    (block_bytes - kernel_area_bytes - 2 * list_overhead) / sizeof(Transfer);
constexpr std::size_t transfers_alone = (block_bytes - 2 * list_overhead) / sizeof(Transfer);

constexpr std::size_t packets_per_ticket =
    3 + round_up(max_queues, AqlRing::signals_per_barrier) / AqlRing::signals_per_barrier;
static_assert(Timeline::slots * packets_per_ticket < AqlRing::capacity);

/// One kernel dispatch packet, less its place in the order.
struct Launch {
  std::uint64_t descriptor;
  const void* kernargs;
  std::array<std::uint32_t, 3> groups;
  std::array<std::uint32_t, 3> group_lanes{amdgcn::copy_group_lanes, 1, 1};
  std::uint32_t group_bytes = 0;
  std::uint32_t private_bytes = 0;
};

bool is_valid_extent(std::uint64_t count, std::uint64_t limit) { return count - 1 < limit; }

/// The hardware would answer these with a queue error, which loses the device and names no cause. Null if all is well.
const char* flaw_of(const KernelDispatch& dispatch, const DeviceInfo& device) {
  const Function& function = *dispatch.function;
  const auto [x, y, z] = dispatch.group_lanes;
  if (!is_valid_extent(std::uint64_t{x} * y * z, function.max_lanes_per_group)) return "its groups are too large";
  const auto fits_grid = [](std::uint64_t groups, std::uint32_t lanes) {
    return is_valid_extent(groups * lanes, UINT32_MAX);
  };
  if (!fits_grid(dispatch.groups[0], x) || !fits_grid(dispatch.groups[1], y) || !fits_grid(dispatch.groups[2], z))
    return "a side of a grid has at least one lane and fewer than 2^32";
  if (std::uint64_t{function.group_bytes} + dispatch.dynamic_group_bytes > device.group_bytes_per_unit)
    return "it needs more shared memory than the device has";
  if (function.private_bytes > max_private_bytes) return "it needs a larger stack than the hardware allows";
  if (function.argument_bytes > kernel_area_bytes) return "its arguments exceed 4096 bytes";
  return nullptr;
}

[[noreturn, gnu::cold, gnu::noinline]] void refuse(const KernelDispatch& dispatch, const char* flaw) {
  const Function& function = *dispatch.function;
  fail("kernel {} cannot run as {} groups of {} lanes (it allows {} in all) with {} bytes of shared memory: {}",
       dispatch.name, fmt::join(dispatch.groups, "x"), fmt::join(dispatch.group_lanes, "x"),
       function.max_lanes_per_group, std::uint64_t{function.group_bytes} + dispatch.dynamic_group_bytes, flaw);
}

/// Groups enough for `count` pieces of work, up to what keeps the device busy.
std::uint32_t groups_for(std::size_t count, std::size_t sharers, const DeviceInfo& device) {
  return std::max<std::size_t>(1, std::min(count, std::size_t{device.compute_units} * 8 / sharers));
}

/// A copy kernel's group moves 4 KiB in a step, and a few steps pay for its start.
std::size_t pieces_of(std::size_t bytes) { return round_up(bytes, 16_KiB) / 16_KiB; }

}  // namespace

/// One ticket's packets. Whatever can fail has failed once it is made: a slot that is reserved is always published.
class HsaQueue::Submission {
 public:
  Submission(HsaQueue& queue, Timeline::Work work, unsigned launches)
      : queue_(queue),
        signal_(queue.open_ticket(work)),
        cursor_(static_cast<std::byte*>(queue.kernargs_.get()) +
                (queue.timeline_.last() + 1) % Timeline::slots * block_bytes),
        remaining_(launches) {
    if (queue.followed_queues_ != 0 || queue.last_hardware_ == Hardware::sdma) [[unlikely]]
      await_other_engines();
  }

  void launch(const KernelDispatch& dispatch) noexcept {
    const Function& function = *dispatch.function;
    const KernelObject& object = KernelObject::of(function);
    const std::size_t own_bytes = round_up(dispatch.argument_bytes, 8);
    std::byte* kernargs = take(std::max<std::size_t>(own_bytes, function.argument_bytes));
    std::memcpy(kernargs, dispatch.argument_storage.data(), own_bytes);
    if (function.argument_bytes > own_bytes) {
      std::memset(kernargs + own_bytes, 0, function.argument_bytes - own_bytes);
      if (object.has_hidden_arguments) write_hidden_arguments(kernargs + own_bytes, dispatch);
    }

    launch({object.descriptor, kernargs, dispatch.groups, dispatch.group_lanes,
            function.group_bytes + dispatch.dynamic_group_bytes, function.private_bytes});
  }

  void launch(std::span<const Transfer> transfers) noexcept {
    const std::size_t largest = std::ranges::max(transfers, {}, &Transfer::bytes).bytes;
    const std::uint32_t groups = groups_for(pieces_of(largest), 1, queue_.context_.gpu.info);
    // One block, so that a short list arrives in the cache line that holds its address.
    std::byte* kernargs = take(sizeof(amdgcn::CopyListArguments) + transfers.size_bytes());
    std::byte* list = kernargs + sizeof(amdgcn::CopyListArguments);
    new (kernargs) amdgcn::CopyListArguments{address_of(list), groups};
    std::memcpy(list, transfers.data(), transfers.size_bytes());
    launch({queue_.context_.kernels.copy_list, kernargs, {groups, static_cast<std::uint32_t>(transfers.size()), 1}});
  }

  template <class Arguments>
  void launch(std::uint64_t descriptor, const Arguments& arguments, std::array<std::uint32_t, 3> groups) noexcept {
    launch({descriptor, new (take(sizeof arguments)) Arguments(arguments), groups});
  }

  Ticket finish() noexcept {
    const Ticket ticket = queue_.close_ticket(Hardware::packets);
    queue_.ring_.ring_doorbell();
    return ticket;
  }

 private:
  std::byte* take(std::size_t bytes) { return std::exchange(cursor_, cursor_ + round_up(bytes, kernarg_alignment)); }

  [[gnu::noinline]] void await_other_engines() noexcept {
    Timeline& timeline = queue_.timeline_;
    std::array<hsa_signal_t, max_queues> signals;
    std::size_t count = 0;
    if (queue_.last_hardware_ == Hardware::sdma && !timeline.reached(timeline.last()))
      signals[count++] = timeline.signal_of(timeline.last());
    for (std::uint32_t& rest = queue_.followed_queues_; rest != 0; rest &= rest - 1) {
      const unsigned other = std::countr_zero(rest);
      Timeline* lender = queue_.context_.timelines[other];
      if (const auto signal = lender->lend(queue_.followed_[other], queue_.number_, timeline.last() + 1))
        signals[count++] = *signal;
    }
    queue_.ring_.await({signals.data(), count});
  }

  [[gnu::noinline]] void write_hidden_arguments(std::byte* to, const KernelDispatch& dispatch) const {
    const auto lanes = [&](std::size_t axis) { return static_cast<std::uint16_t>(dispatch.group_lanes[axis]); };
    const auto extends = [&](std::size_t axis) { return dispatch.groups[axis] * lanes(axis) > 1; };
    const HiddenArguments hidden{
        .groups = dispatch.groups,
        .group_lanes = {lanes(0), lanes(1), lanes(2)},
        .dimensions = static_cast<std::uint16_t>(extends(2) ? 3 : 1 + extends(1)),
        .dynamic_group_bytes = dispatch.dynamic_group_bytes,
        .queue = queue_.ring_.native(),
    };
    // The compiler trims the fields that a kernel does not read.
    std::memcpy(to, &hidden,
                std::min(sizeof hidden, dispatch.function->argument_bytes - round_up(dispatch.argument_bytes, 8)));
  }

  void launch(const Launch& launch) noexcept {
    const bool is_first = std::exchange(is_first_, false);
    const bool is_last = --remaining_ == 0;

    auto& packet = queue_.ring_.reserve<hsa_kernel_dispatch_packet_t>();
    packet.workgroup_size_x = launch.group_lanes[0];
    packet.workgroup_size_y = launch.group_lanes[1];
    packet.workgroup_size_z = launch.group_lanes[2];
    packet.reserved0 = 0;
    packet.grid_size_x = launch.groups[0] * launch.group_lanes[0];
    packet.grid_size_y = launch.groups[1] * launch.group_lanes[1];
    packet.grid_size_z = launch.groups[2] * launch.group_lanes[2];
    packet.private_segment_size = launch.private_bytes;
    packet.group_segment_size = launch.group_bytes;
    packet.kernel_object = launch.descriptor;
    packet.kernarg_address = const_cast<void*>(launch.kernargs);
    packet.reserved2 = 0;
    packet.completion_signal = is_last ? signal_ : hsa_signal_t{};

    // Only a ticket's two ends meet the host and the other engines. Between them the GPU's L2 cache can stay as it is.
    const auto scope = [](bool is_end) { return is_end ? HSA_FENCE_SCOPE_SYSTEM : HSA_FENCE_SCOPE_AGENT; };
    AqlRing::publish(&packet, HSA_PACKET_TYPE_KERNEL_DISPATCH, scope(is_first), scope(is_last),
                     3 << HSA_KERNEL_DISPATCH_PACKET_SETUP_DIMENSIONS);
  }

  HsaQueue& queue_;
  hsa_signal_t signal_;
  std::byte* cursor_;
  unsigned remaining_;
  bool is_first_ = true;
};

HsaQueue::HsaQueue(QueueContext& context, unsigned number)
    : context_(context),
      number_(number),
      // SDMA needs no room on the compute units, which a kernel that waits for a copy may have filled.
      fuses_copies_(number != bypass_queue && enabled(Optimisation::fused_copies)),
      timeline_(number, context.timelines, context.faults),
      kernargs_(context.memory.allocate_kernargs(Timeline::slots * block_bytes)),
      ring_(context.gpu.agent, on_error, this) {}

void HsaQueue::on_error(hsa_status_t status, hsa_queue_t* /*ring*/, void* queue) {
  const HsaQueue& self = *static_cast<HsaQueue*>(queue);
  std::string cause = describe(status);
  if (status == HSA_STATUS_ERROR_EXCEPTION) cause = "it trapped, as a failed assertion or abort does. " + cause;
  if (status == HSA_STATUS_ERROR_OUT_OF_RESOURCES) cause = "there is no memory for its stacks. " + cause;
  const std::optional<Timeline::Work> work = self.timeline_.running();
  self.context_.faults.record(work ? work->text() : "a queue", cause);
}

bool HsaQueue::time_next(unsigned query) {
  if (!stopwatch_) stopwatch_ = std::make_unique<Stopwatch>(context_.gpu.agent, ring_, timeline_);
  query_ = query;
  return true;
}

inline hsa_signal_t HsaQueue::open_ticket(Timeline::Work work) {
  if (stopwatch_) [[unlikely]]
    stopwatch_->free_next_signal();
  return timeline_.open(work);
}

inline Ticket HsaQueue::close_ticket(Hardware hardware) {
  const Ticket ticket = timeline_.close();
  last_hardware_ = hardware;
  if (query_) [[unlikely]]
    stopwatch_->include_last(*std::exchange(query_, std::nullopt), hardware);
  return ticket;
}

Ticket HsaQueue::submit(const Batch& batch) {
  if (batch.dispatch != nullptr) {
    if (const char* flaw = flaw_of(*batch.dispatch, context_.gpu.info)) refuse(*batch.dispatch, flaw);
  }
  const std::size_t transfers = batch.in.size() + batch.out.size();
  return transfers <= (fuses_copies_ ? transfers_beside_kernel : 0) ? submit_whole(batch) : submit_in_parts(batch);
}

[[gnu::noinline]] Ticket HsaQueue::submit_in_parts(const Batch& batch) {
  const std::optional<unsigned> query = query_;
  submit_transfers(batch.in, Route::to_device, query);
  if (batch.dispatch != nullptr) submit_whole({.in = {}, .dispatch = batch.dispatch, .out = {}});
  submit_transfers(batch.out, Route::to_host, query);
  return timeline_.last();
}

[[gnu::flatten]] Ticket HsaQueue::submit_whole(const Batch& batch) {
  const unsigned launches = !batch.in.empty() + (batch.dispatch != nullptr) + !batch.out.empty();
  if (launches == 0) [[unlikely]]
    return fill({}, 0);  // It still follows what it was told to.

  Submission submission(*this, {batch.dispatch != nullptr ? batch.dispatch->function : nullptr}, launches);
  if (!batch.in.empty()) submission.launch(batch.in);
  if (batch.dispatch != nullptr) submission.launch(*batch.dispatch);
  if (!batch.out.empty()) submission.launch(batch.out);
  return submission.finish();
}

void HsaQueue::submit_transfers(std::span<const Transfer> transfers, Route route, std::optional<unsigned> query) {
  const std::size_t step = fuses_copies_ ? transfers_alone : 1;
  for (std::size_t first = 0; first < transfers.size(); first += step) {
    query_ = query;
    if (fuses_copies_)
      submit_whole({.in = transfers.subspan(first, std::min(step, transfers.size() - first)), .out = {}});
    else
      copy(transfers[first], route);
  }
}

bool HsaQueue::follows_a_packet() const {
  for (std::uint32_t rest = followed_queues_; rest != 0; rest &= rest - 1) {
    const unsigned other = std::countr_zero(rest);
    if (!context_.timelines[other].load()->reached(followed_[other])) return true;
  }
  return last_hardware_ == Hardware::packets && !timeline_.reached(timeline_.last());
}

Ticket HsaQueue::copy(const Transfer& transfer, Route route) {
  if (route == Route::between_devices && !context_.memory.reach(transfer.from))
    return copy_through_host({{transfer.to, 0, 0}, {transfer.from, 0, 0}, transfer.bytes, 1, 1});

  // Between device memories a kernel is the faster engine, and SDMA never signals an empty copy.
  const Gpu& gpu = context_.gpu;
  if (transfer.bytes != 0 && !follows_a_packet()) {
    if (route == Route::to_device) return copy_by_engine(transfer, gpu.agent, gpu.nearest_cpu);
    if (route == Route::to_host) return copy_by_engine(transfer, gpu.nearest_cpu, gpu.agent);
  }
  return submit_whole({.in = {&transfer, 1}, .out = {}});
}

Ticket HsaQueue::copy_by_engine(const Transfer& transfer, hsa_agent_t to, hsa_agent_t from) {
  const hsa_signal_t done = open_ticket({});
  // Each direction has an SDMA ring of its own, so even two copies need a signal between them.
  const hsa_signal_t before = timeline_.signal_of(timeline_.last());
  const bool waits = !timeline_.reached(timeline_.last());
  api().amd_memory_async_copy(pointer_to(transfer.to), to, pointer_to(transfer.from), from, transfer.bytes, waits,
                              waits ? &before : nullptr, done);
  followed_queues_ = 0;
  return close_ticket(Hardware::sdma);
}

/// Between GPUs that cannot reach each other. ROCr stages the bytes, and has only a blocking call for it.
Ticket HsaQueue::copy_through_host(const BlockTransfer& transfer) {
  const Ticket ticket = fill({}, 0);
  timeline_.wait(ticket);
  for_each_row(transfer,
               [](const Transfer& row) { api().memory_copy(pointer_to(row.to), pointer_to(row.from), row.bytes); });
  return ticket;
}

/// By a kernel: SDMA's rectangles need addresses and pitches in whole words.
Ticket HsaQueue::copy_block(const BlockTransfer& transfer, Route route) {
  if (route == Route::between_devices && !context_.memory.reach(transfer.from.first))
    return copy_through_host(transfer);

  const DeviceInfo& device = context_.gpu.info;
  const std::uint32_t x = groups_for(pieces_of(transfer.row_bytes), 1, device);
  const std::uint32_t y = groups_for(transfer.rows, x, device);
  const std::uint32_t z = groups_for(transfer.slices, x * y, device);
  const amdgcn::CopyBlockArguments arguments{
      .first_row = {transfer.to.first, transfer.from.first, transfer.row_bytes},
      .to_row_pitch = transfer.to.row_pitch,
      .from_row_pitch = transfer.from.row_pitch,
      .to_slice_pitch = transfer.to.slice_pitch,
      .from_slice_pitch = transfer.from.slice_pitch,
      .rows = transfer.rows,
      .slices = transfer.slices,
      .groups = x,
      .row_groups = y,
      .slice_groups = z,
  };
  Submission submission(*this, {}, 1);
  submission.launch(context_.kernels.copy_block, arguments, {x, y, z});
  return submission.finish();
}

Ticket HsaQueue::fill(DeviceRange range, std::uint8_t value) {
  const std::uint32_t groups = groups_for(pieces_of(range.bytes), 1, context_.gpu.info);
  Submission submission(*this, {}, 1);
  submission.launch(context_.kernels.fill, amdgcn::FillArguments{range.address, range.bytes, value, groups},
                    {groups, 1, 1});
  return submission.finish();
}

void HsaQueue::follow(unsigned queue, Ticket ticket) {
  if (queue == number_ || ticket == 0) return;
  followed_[queue] = std::max(followed_[queue], ticket);
  followed_queues_ |= 1U << queue;
}

}  // namespace doorbell::hsa
