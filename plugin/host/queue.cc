#include "plugin/host/queue.h"

#include <ffi.h>

#include <cstring>
#include <utility>

#include "plugin/core/backoff.h"
#include "plugin/core/copy_crew.h"
#include "plugin/core/events.h"
#include "plugin/core/stager.h"
#include "plugin/core/threads.h"
#include "plugin/core/tuning.h"

namespace doorbell::host {
namespace {

constexpr std::size_t word_bytes = sizeof(std::uint64_t);
/// Regions have their local arrays here. Under `ulimit -s unlimited` a thread would get 2 MiB.
constexpr std::size_t min_stack_bytes = 256_MiB;

void perform(std::span<const Transfer> transfers) {
  for (const Transfer& transfer : transfers) copy_on_host(transfer);
}

}  // namespace

HostQueue::HostQueue(QueueTable& siblings, unsigned number)
    : siblings_(siblings), thread_(start_thread("doorbell-device", [this] { run(); }, min_stack_bytes)) {
  siblings_[number] = this;
}

HostQueue::~HostQueue() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    due_ = submitted_;
  }
  work_arrived_.notify_one();
  pthread_join(thread_, nullptr);
}

template <class Fill>
Ticket HostQueue::push(Fill fill) {
  std::unique_lock lock(mutex_);
  if (spare_.empty()) spare_.emplace_front();
  Command& command = spare_.front();
  command.caller = std::exchange(next_caller_, 0);
  command.in.clear();
  command.block = {};
  command.filled = {};
  command.function = 0;
  command.out.clear();
  fill(command);
  command.follows = std::exchange(next_follows_, {});
  command.interval = std::exchange(next_interval_, nullptr);
  pending_.splice(pending_.end(), spare_, spare_.begin());
  ++submitted_;
  if (command.caller == 0) make_due(submitted_, lock);
  return submitted_;
}

/// Gives up the lock, so that the thread does not wake to find it taken.
void HostQueue::make_due(Ticket ticket, std::unique_lock<std::mutex>& lock) {
  if (ticket > due_.load(std::memory_order_relaxed)) due_.store(ticket, std::memory_order_relaxed);
  const bool wakes = has_work_for_own_thread();
  lock.unlock();
  if (wakes) work_arrived_.notify_one();
}

Ticket HostQueue::submit(const Batch& batch) {
  return push([&](Command& command) {
    command.in.assign(batch.in.begin(), batch.in.end());
    command.out.assign(batch.out.begin(), batch.out.end());
    if (batch.dispatch == nullptr) return;
    const std::span<const std::byte> bytes = batch.dispatch->arguments();
    command.function = batch.dispatch->function->handle;
    command.arguments.assign(round_up(bytes.size(), word_bytes) / word_bytes, 0);
    std::ranges::copy(bytes, std::as_writable_bytes(std::span(command.arguments)).begin());
  });
}

Ticket HostQueue::copy(const Transfer& transfer, Route /*route*/) {
  return push([&](Command& command) { command.in.push_back(transfer); });
}

Ticket HostQueue::copy_block(const BlockTransfer& transfer, Route /*route*/) {
  return push([&](Command& command) { command.block = transfer; });
}

Ticket HostQueue::fill(DeviceRange range, std::uint8_t value) {
  return push([&](Command& command) {
    command.filled = range;
    command.fill_value = value;
  });
}

void HostQueue::follow(unsigned queue, Ticket ticket) { next_follows_[queue] = std::max(next_follows_[queue], ticket); }

bool HostQueue::time_next(unsigned query) {
  next_interval_ = &intervals_[query];
  return true;
}

void HostQueue::leave_next_to_caller() { next_caller_ = this_thread_state().number; }

bool HostQueue::is_startable_by(unsigned caller) const {
  if (is_executing_ || pending_.front().caller != caller) return false;
  for (unsigned number = 0; const Ticket ticket : pending_.front().follows) {
    if (ticket != 0 && !siblings_[number].load()->reached(ticket)) return false;
    ++number;
  }
  return true;
}

void HostQueue::lend_thread(Ticket ticket) {
  std::unique_lock lock(mutex_);
  while (!reached(ticket) && is_startable_by(this_thread_state().number)) execute_first(lock);
  make_due(ticket, lock);
}

void HostQueue::sleep(Ticket ticket, std::chrono::nanoseconds limit) {
  std::unique_lock lock(mutex_);
  make_due(ticket, lock);
  lock.lock();
  work_done_.wait_for(lock, limit, [&] { return reached(ticket); });
}

void HostQueue::run() {
  while (true) {
    // Being woken takes longer than a small region does.
    for (Backoff backoff(tuning::brief_spin, true); reached(due_) && !backoff.pause(true);) continue;
    std::unique_lock lock(mutex_);
    work_arrived_.wait(lock, [this] { return stopping_ || has_work_for_own_thread(); });
    if (!has_work_for_own_thread()) return;
    while (has_work_for_own_thread()) execute_first(lock);
  }
}

void HostQueue::execute_first(std::unique_lock<std::mutex>& lock) {
  Command& command = pending_.front();
  is_executing_ = true;
  lock.unlock();
  execute(command);
  lock.lock();
  is_executing_ = false;
  spare_.splice(spare_.begin(), pending_, pending_.begin());
  completed_.store(completed_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  work_done_.notify_all();
}

void HostQueue::execute(Command& command) {
  for (unsigned number = 0; number < max_queues; ++number) {
    const Ticket ticket = command.follows[number];
    while (ticket != 0 && !siblings_[number].load()->reached(ticket))
      siblings_[number].load()->sleep(ticket, std::chrono::seconds(1));
  }
  const Timestamp start = command.interval != nullptr ? timestamp_now() : 0;
  perform(command.in);
  copy_rows(command.block);
  if (command.filled.bytes != 0)
    std::memset(pointer_to(command.filled.address), command.fill_value, command.filled.bytes);
  if (command.function != 0) call(command);
  perform(command.out);
  if (command.interval != nullptr) *command.interval = {start, timestamp_now()};
}

void HostQueue::call(Command& command) {
  static constinit auto word_types = [] {
    std::array<ffi_type*, KernelDispatch::max_argument_bytes / word_bytes> types{};
    types.fill(&ffi_type_uint64);
    return types;
  }();
  argument_pointers_.clear();
  for (std::uint64_t& word : command.arguments) argument_pointers_.push_back(&word);
  ffi_cif signature;
  if (ffi_prep_cif(&signature, FFI_DEFAULT_ABI, command.arguments.size(), &ffi_type_void, word_types.data()) != FFI_OK)
    fatal("libffi cannot describe a kernel's arguments");
  // A kernel that calls `exit` runs the exit handlers here, and those must not wait for this queue.
  const ScopedFlag in_service(this_thread_state().in_service);
  ffi_call(&signature, reinterpret_cast<void (*)()>(command.function), nullptr, argument_pointers_.data());
}

}  // namespace doorbell::host
