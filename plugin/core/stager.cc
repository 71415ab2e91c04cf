#include "plugin/core/stager.h"

#include <bit>
#include <cstring>

#include "plugin/core/copy_crew.h"
#include "plugin/core/engine.h"
#include "plugin/core/settings.h"
#include "plugin/core/submitter.h"

namespace doorbell {

static_assert(tuning::min_chunk / 2 % tuning::piece == 0 && std::has_single_bit(tuning::min_chunk) &&
              std::has_single_bit(tuning::staging_buffer));

/// The buffers that one copy has to itself, cut into slots of one chunk each.
class Stager::Ring {
 public:
  Ring(Stager& stager, Submitter& submitter) : stager_(stager), submitter_(submitter) {}
  Ring(const Ring&) = delete;
  ~Ring() {
    for (const DeviceAddress address : std::span(buffers_).first(count_))
      stager_.put_back({address, submitter_.last()});
  }

  /// Only the first is certain.
  std::optional<DeviceAddress> add_buffer() {
    const std::optional<DeviceAddress> address = stager_.take(submitter_, count_ == 0);
    if (address) buffers_[count_++] = *address;
    return address;
  }

  RingCopy lay_out(DeviceAddress host, std::size_t bytes, bool into_ring) {
    const bool is_halved =
        !into_ring && bytes <= tuning::min_chunk && !submitter_.channel().queue->wants_idle_for_copies();
    const std::size_t chunk_bytes = is_halved ? tuning::min_chunk / 2
                                              : std::clamp(std::bit_floor(bytes / tuning::chunks_per_copy),
                                                           tuning::min_chunk, tuning::staging_buffer);
    RingCopy copy{.host = host, .bytes = bytes, .into_ring = into_ring, .chunk_bytes = chunk_bytes};
    const std::size_t wanted = std::min(copy.chunks(), RingCopy::max_slots);
    while (copy.slot_count < wanted && count_ < buffers_.size()) {
      const std::optional<DeviceAddress> buffer = add_buffer();
      if (!buffer) break;
      for (std::size_t offset = 0; offset < tuning::staging_buffer && copy.slot_count < wanted; offset += chunk_bytes)
        copy.slots[copy.slot_count++] = *buffer + offset;
    }
    return copy;
  }

 private:
  Stager& stager_;
  Submitter& submitter_;
  std::array<DeviceAddress, tuning::staging_buffers_per_copy> buffers_{};
  std::size_t count_ = 0;
};

namespace {

/// A simulated device needs the other cores for itself.
bool wants_help(const Engine& engine) { return enabled(Optimisation::copy_threads) && !engine.device.info().simulated; }

}  // namespace

void copy_rows(const BlockTransfer& transfer) {
  for_each_row(transfer,
               [](const Transfer& row) { std::memmove(pointer_to(row.to), pointer_to(row.from), row.bytes); });
}

Stager::~Stager() {
  for (const Buffer& buffer : returned_) engine_.backend->release(MemoryKind::pinned, buffer.address);
}

std::optional<DeviceAddress> Stager::take(Submitter& submitter, bool must) {
  Backoff backoff = engine_.backoff();
  for (bool refused = false;;) {
    std::unique_lock lock(mutex_);
    const auto ready = std::find_if(returned_.rbegin(), returned_.rend(),
                                    [&](const Buffer& buffer) { return engine_.channels.reached(buffer.busy_until); });
    if (ready != returned_.rend()) {
      const DeviceAddress address = ready->address;
      returned_.erase(std::prev(ready.base()));
      return address;
    }
    // Every buffer may be queued behind the kernel that is waiting for a bypassing copy.
    if (!refused && (count_ < tuning::max_staging_buffers || (must && submitter.bypasses()))) {
      returned_.reserve(count_ + 1);
      ++count_;
      lock.unlock();
      const auto uncount = [&] {
        lock.lock();
        --count_;
      };
      try {
        if (const DeviceAddress fresh = engine_.backend->allocate(MemoryKind::pinned, tuning::staging_buffer))
          return fresh;
      } catch (...) {
        uncount();
        throw;
      }
      uncount();
      refused = true;
    }
    if (!must) return std::nullopt;
    if (refused && (count_ == 0 || submitter.bypasses()))
      fail<OutOfMemory>("out of pinned host memory: {} bytes asked for, to stage a copy", tuning::staging_buffer);
    const Fence oldest = returned_.empty() ? Fence{} : returned_.front().busy_until;
    lock.unlock();
    submitter.pause(backoff, oldest);
  }
}

void Stager::put_back(const Buffer& buffer) {
  const std::lock_guard lock(mutex_);
  returned_.push_back(buffer);  // Cannot throw: room was made when the buffer was.
}

void Stager::trim() {
  std::unique_lock lock(mutex_);
  const auto busy = [&](const Buffer& buffer) { return !engine_.channels.reached(buffer.busy_until); };
  const auto first_idle = std::partition(returned_.begin(), returned_.end(), busy);
  const std::vector<Buffer> idle(first_idle, returned_.end());
  returned_.erase(first_idle, returned_.end());
  count_ -= idle.size();
  lock.unlock();
  for (const Buffer& buffer : idle) engine_.backend->release(MemoryKind::pinned, buffer.address);
}

void Stager::copy_to_device(Submitter& submitter, const Transfer& transfer) {
  Ring ring(*this, submitter);
  const RingCopy copy = ring.lay_out(transfer.from, transfer.bytes, true);
  CrewJob job(copy, wants_help(engine_));
  std::array<Fence, RingCopy::max_slots> in_use_until{};
  Backoff backoff = engine_.backoff();

  for (std::size_t sent = 0; sent < copy.chunks();) {
    const bool slot_was_sent = job.allowed() < std::min(copy.chunks(), sent + copy.slot_count);
    const Fence next_slot = in_use_until[job.allowed() % copy.slot_count];
    if (slot_was_sent && engine_.channels.reached(next_slot)) {
      job.allow_next();
    } else if (sent < job.allowed() && job.done(sent)) {
      const Transfer chunk{transfer.to + sent * copy.chunk_bytes, copy.slot_of(sent), copy.bytes_of(sent)};
      in_use_until[sent++ % copy.slot_count] = submitter.copy(chunk, Route::to_device);
    } else if (!job.work()) {
      submitter.pause(backoff, sent == job.allowed() ? next_slot : Fence{});
      continue;
    }
    backoff.restart();
  }
}

void Stager::copy_to_host(Submitter& submitter, const Transfer& transfer) {
  Ring ring(*this, submitter);
  const RingCopy copy = ring.lay_out(transfer.to, transfer.bytes, false);
  CrewJob job(copy, wants_help(engine_));
  std::array<Fence, RingCopy::max_slots> filled_at{};
  Backoff backoff = engine_.backoff();

  for (std::size_t asked = 0, drained = 0; drained < copy.chunks();) {
    const Fence next_filled = filled_at[job.allowed() % copy.slot_count];
    if (job.allowed() < asked && engine_.channels.reached(next_filled)) {
      job.allow_next();
    } else if (asked < std::min(copy.chunks(), drained + copy.slot_count)) {
      const Transfer chunk{copy.slot_of(asked), transfer.from + asked * copy.chunk_bytes, copy.bytes_of(asked)};
      filled_at[asked++ % copy.slot_count] = submitter.copy(chunk, Route::to_host);
    } else if (drained < job.allowed() && job.done(drained)) {
      ++drained;
    } else if (!job.work()) {
      submitter.pause(backoff, drained == job.allowed() ? next_filled : Fence{});
      continue;
    }
    backoff.restart();
  }
}

void Stager::copy_block(Submitter& submitter, const BlockTransfer& transfer, Route route) {
  // As much as fits a buffer: whole slices, or else whole rows, or else part of a row.
  const std::size_t byte_step = std::min(transfer.row_bytes, tuning::staging_buffer);
  const std::size_t row_step = std::min(transfer.rows, tuning::staging_buffer / byte_step);
  const std::size_t slice_step = tuning::staging_buffer / (byte_step * row_step);
  for (std::size_t slice = 0; slice < transfer.slices; slice += slice_step)
    for (std::size_t row = 0; row < transfer.rows; row += row_step)
      for (std::size_t byte = 0; byte < transfer.row_bytes; byte += byte_step) {
        BlockTransfer part = transfer;
        for (BlockTransfer::Side* const side : {&part.to, &part.from})
          side->first += slice * side->slice_pitch + row * side->row_pitch + byte;
        part.row_bytes = std::min(byte_step, transfer.row_bytes - byte);
        part.rows = std::min(row_step, transfer.rows - row);
        part.slices = std::min(slice_step, transfer.slices - slice);
        copy_packed(submitter, part, route);
      }
}

void Stager::copy_packed(Submitter& submitter, const BlockTransfer& part, Route route) {
  Ring ring(*this, submitter);
  const BlockTransfer::Side packed{*ring.add_buffer(), part.row_bytes, part.row_bytes * part.rows};
  const BlockTransfer packing{packed, part.from, part.row_bytes, part.rows, part.slices};
  const BlockTransfer unpacking{part.to, packed, part.row_bytes, part.rows, part.slices};
  if (route == Route::to_device) {
    copy_rows(packing);
    submitter.copy_block(unpacking, route);
  } else {
    submitter.wait(submitter.copy_block(packing, route));
    copy_rows(unpacking);
  }
}

}  // namespace doorbell
