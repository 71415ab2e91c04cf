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
  Ring(Stager& stager, Submitter& submitter, bool into_ring)
      : stager_(stager), submitter_(submitter), into_ring_(into_ring) {}
  Ring(const Ring&) = delete;
  ~Ring() {
    for (const DeviceAddress address : std::span(buffers_).first(count_))
      stager_.put_back({address, submitter_.last(), !into_ring_});
  }

  /// Only the first is certain.
  std::optional<DeviceAddress> add_buffer() {
    const std::optional<Buffer> buffer = stager_.take(submitter_, count_ == 0, !into_ring_);
    if (!buffer) return std::nullopt;
    is_cached_ |= buffer->was_drained;
    return buffers_[count_++] = buffer->address;
  }

  RingCopy lay_out(DeviceAddress host, std::size_t bytes) {
    stager_.staged_bytes_.fetch_add(bytes, std::memory_order_relaxed);
    while (count_ < buffers_.size() && count_ * tuning::staging_buffer < bytes && add_buffer()) continue;
    const std::size_t room = count_ * tuning::staging_buffer;
    const bool is_halved =
        !into_ring_ && bytes <= tuning::min_chunk && !submitter_.channel().queue->wants_idle_for_copies();
    const std::size_t chunk_bytes = is_halved
                                        ? tuning::min_chunk / 2
                                        : std::clamp(std::bit_floor(std::min(bytes, room) / tuning::chunks_per_copy),
                                                     tuning::min_chunk, tuning::staging_buffer);
    RingCopy copy{.host = host,
                  .bytes = bytes,
                  .into_ring = into_ring_,
                  .ring_is_cached = is_cached_,
                  .chunk_bytes = chunk_bytes};
    copy.slot_count = std::min({copy.chunks(), RingCopy::max_slots, room / chunk_bytes});
    for (std::size_t slot = 0, offset = 0; slot < copy.slot_count; ++slot, offset += chunk_bytes)
      copy.slots[slot] = buffers_[offset / tuning::staging_buffer] + offset % tuning::staging_buffer;
    return copy;
  }

 private:
  Stager& stager_;
  Submitter& submitter_;
  const bool into_ring_;
  std::array<DeviceAddress, tuning::staging_buffers_per_copy> buffers_{};
  std::size_t count_ = 0;
  bool is_cached_ = false;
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

std::optional<Stager::Buffer> Stager::take(Submitter& submitter, bool must, bool to_drain) {
  Backoff backoff = engine_.backoff();
  std::optional<std::chrono::steady_clock::time_point> patience_ends;
  for (bool refused = false;;) {
    std::unique_lock lock(mutex_);
    const auto is_ready = [&](const Buffer& buffer) { return engine_.channels.reached(buffer.busy_until); };
    auto ready = std::find_if(returned_.rbegin(), returned_.rend(),
                              [&](const Buffer& buffer) { return buffer.was_drained == to_drain && is_ready(buffer); });
    if (ready == returned_.rend()) ready = std::find_if(returned_.rbegin(), returned_.rend(), is_ready);
    if (ready != returned_.rend()) {
      const Buffer buffer = *ready;
      returned_.erase(std::prev(ready.base()));
      return buffer;
    }
    const bool is_earned = count_ <= staged_bytes_.load(std::memory_order_relaxed) / tuning::staged_bytes_per_buffer ||
                           (patience_ends && std::chrono::steady_clock::now() >= *patience_ends);
    // Every buffer may be queued behind the kernel that is waiting for a bypassing copy.
    if (!refused && ((is_earned && count_ < tuning::max_staging_buffers) || (must && submitter.bypasses()))) {
      returned_.reserve(count_ + 1);
      ++count_;
      lock.unlock();
      const auto uncount = [&] {
        lock.lock();
        --count_;
      };
      try {
        if (const DeviceAddress fresh = engine_.backend->allocate(MemoryKind::pinned, tuning::staging_buffer))
          return Buffer{fresh, {}};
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
    if (!patience_ends) patience_ends = std::chrono::steady_clock::now() + tuning::staging_patience;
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
  Ring ring(*this, submitter, true);
  const RingCopy copy = ring.lay_out(transfer.from, transfer.bytes);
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
  Ring ring(*this, submitter, false);
  const RingCopy copy = ring.lay_out(transfer.to, transfer.bytes);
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
  Ring ring(*this, submitter, route == Route::to_device);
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
