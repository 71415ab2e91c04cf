#include "plugin/images/gcn_output.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "plugin/core/log.h"
#include "plugin/images/gcn_stack_checks.h"

namespace doorbell {
namespace {

using Type = GcnOutputBlock::Type;

/// `exit` and `abort` replace this with 0xffff, then a byte for the signal and one for the status.
constexpr std::uint32_t still_running = 0xcafe0000;
constexpr int status_of(std::uint32_t exit_word) { return static_cast<int>(exit_word & 0xff); }

/// `exit` ends one wave, and the others may wait for that one for ever.
constexpr std::chrono::seconds time_to_wind_down{2};

/// A kernel that has used this many slots no longer waits for a look at each.
constexpr std::uint32_t flood = 64;
/// The device stops printing when its count wraps.
constexpr std::uint32_t rewind_after = 1U << 30;

GcnOutputBlock* allocate_block(Backend& backend) {
  void* memory = pointer_to(backend.allocate(MemoryKind::pinned, sizeof(GcnOutputBlock)));
  if (memory == nullptr) fail<OutOfMemory>("no pinned memory for {} bytes of device output", sizeof(GcnOutputBlock));
  return new (memory) GcnOutputBlock{.exit_word = still_running, .reserved = 0, .slots = {}, .consumed = 0};
}

/// When a write ends with 255 bytes, newlib reserves one slot more than it fills.
bool is_followed_by_gap(const GcnOutputBlock::Slot& slot) {
  return slot.type == Type::text && strnlen(slot.label.data(), 128) + strnlen(slot.text.data(), 128) == 255;
}

}  // namespace

GcnOutput::GcnOutput(Backend& backend, const ReverseOffloadHandler& reverse_offload)
    : backend_(backend), reverse_offload_(reverse_offload), block_(allocate_block(backend)) {
  rewind();
}

GcnOutput::~GcnOutput() {
  try {
    backend_.release(MemoryKind::pinned, address_of(block_));
  } catch (const Error& error) {
    log(LogLevel::warn, "{}", error.what());
  }
}

/// Not to zero: in its first lap a writer never waits.
void GcnOutput::rewind() {
  block_->reserved = next_ = kernel_start_ = GcnOutputBlock::size;
  admit(next_);
}

void GcnOutput::admit(std::uint32_t end) {
  block_->consumed.store(std::min(end - GcnOutputBlock::size, next_), std::memory_order_release);
}

DeviceAddress GcnOutput::begin_kernel() {
  if (kernels_in_flight_.fetch_add(1, std::memory_order_acquire) == 0 && next_ >= rewind_after) [[unlikely]]
    rewind();
  return address_of(block_);
}

std::uint32_t GcnOutput::look(std::string_view kernel) {
  // In this order: a writer that is counted here, and that outlived a call of `exit`, finds its status read.
  const std::uint32_t reserved = block_->reserved.load(std::memory_order_acquire);
  const std::uint32_t exit_word = block_->exit_word.load(std::memory_order_acquire);
  if (reserved == next_ && exit_word == still_running) [[likely]]
    return reserved;

  drain(reserved, false);
  // A wave that has overflowed traps next, and `finish` hears of that.
  if (exit_word != still_running && exit_word != gcn_stack_overflowed && !exit_status_) {
    drain(block_->reserved, false);  // The wave's last words may be newer than the count above.
    abort_if_signalled(exit_word, kernel);
    exit_status_ = status_of(exit_word);
    exit_deadline_ = std::chrono::steady_clock::now() + time_to_wind_down;
  }
  admit(next_ - kernel_start_ < flood ? std::max(reserved, next_) : next_ + GcnOutputBlock::size);
  return reserved;
}

void GcnOutput::poll(std::string_view kernel) {
  look(kernel);
  if (!exit_status_ || std::chrono::steady_clock::now() < exit_deadline_) [[likely]]
    return;
  // Exit handlers would wait for the kernel.
  std::fflush(nullptr);
  _exit(*exit_status_);
}

void GcnOutput::finish(std::string_view kernel) {
  const std::uint32_t reserved = look(kernel);
  if (reserved != kernel_start_) [[unlikely]] {
    // With no kernel behind this one, a slot that is not written never will be.
    if (kernels_in_flight_ == 1) drain(reserved, true);
    kernel_start_ = next_;
    admit(std::max(reserved, next_));
  }
  kernels_in_flight_.fetch_sub(1, std::memory_order_release);

  if (block_->exit_word.load(std::memory_order_relaxed) == gcn_stack_overflowed) [[unlikely]]
    fail<DeviceFault>("stack overflow in kernel {}{}: GCN_STACK_SIZE raises the size", kernel,
                      kernels_in_flight_ > 0 ? ", or one queued behind it" : "");
  if (exit_status_ && !has_exited_) [[unlikely]] {
    // The handlers run the device's destructors, which may print.
    has_exited_ = true;
    exit_deadline_ = std::chrono::steady_clock::now() + time_to_wind_down;
    std::exit(*exit_status_);
  }
}

void GcnOutput::drain(std::uint32_t end, bool skips_gaps) {
  const std::uint32_t first = next_;
  while (next_ < end) {
    GcnOutputBlock::Slot& slot = block_->slots[next_ % GcnOutputBlock::size];
    if (slot.written.load(std::memory_order_acquire) != 0) {
      // What a kernel says after it has called `exit` is the idle threads' complaint.
      if (!exit_status_ || has_exited_) serve(slot);
      next_ += is_followed_by_gap(slot);
      slot.written.store(0, std::memory_order_release);
    } else if (!skips_gaps) {
      break;
    }
    ++next_;
  }
  if (next_ != first) std::fflush(stdout);
}

void GcnOutput::serve(const GcnOutputBlock::Slot& slot) {
  const char* label = slot.label.data();
  switch (slot.type) {
    case Type::integer: std::printf("%.128s%ld\n", label, slot.integer); return;
    case Type::real: std::printf("%.128s%f\n", label, slot.real); return;
    case Type::line: std::printf("%.128s%.128s\n", label, slot.text.data()); return;
    case Type::text: std::printf("%.128s%.128s", label, slot.text.data()); return;
    case Type::reverse_offload:
      if (!reverse_offload_) fail("a kernel asked for reverse offload, which this libgomp lacks");
      std::fflush(stdout);
      const auto& words = slot.words;
      reverse_offload_({words[0], words[1], words[2], words[3], words[4], static_cast<int>(words[5])});
      return;
  }
  fail<DeviceFault>("a kernel overwrote its output ring: a record has type {}", static_cast<int>(slot.type));
}

void GcnOutput::abort_if_signalled(std::uint32_t exit_word, std::string_view kernel) const {
  const bool is_intact = exit_word >> 16 == 0xffff;
  const unsigned signal = (exit_word >> 8) & 0xff;
  if (is_intact && signal == 0) return;

  std::fflush(nullptr);
  const std::string deed = !is_intact          ? fmt::format("overwrote its output ring with {:#x}", exit_word)
                           : signal == SIGABRT ? "called abort"
                                               : fmt::format("raised signal {}", signal);
  log(LogLevel::error, "kernel {}{} {}", kernel, kernels_in_flight_ > 1 ? ", or one queued behind it," : "", deed);
  std::abort();
}

}  // namespace doorbell
