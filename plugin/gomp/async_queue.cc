#include "plugin/gomp/async_queue.h"

#include <algorithm>
#include <utility>

#include "plugin/core/tuning.h"

namespace doorbell::gomp {
namespace {

/// Keeps the search for an overlap short.
constexpr std::size_t max_pending_downloads = 256;

constexpr std::size_t max_scalar_bytes = 16;

thread_local bool running_callback = false;

}  // namespace

AsyncQueue::AsyncQueue(AsyncQueues& owner) : owner_(owner), stream_(owner.device_.backend().share_stream(nullptr)) {}

/// Needs the lock.
template <class Operation>
void AsyncQueue::submit(Operation&& operation) {
  Session session(owner_.device_);
  session.after(last_);
  if (program_has_stream_ || owner_.device_.backend().may_have_foreign_work()) session.take_place_in(*stream_);
  operation(session);
  last_ = session.detach();
  owner_.busy_ = true;
  run_due_callbacks();
}

bool AsyncQueue::in_callback() { return running_callback; }

void AsyncQueue::run_due_callbacks() {
  for (; called_ < callbacks_.size() && owner_.device_.is_complete(callbacks_[called_].turn); ++called_) {
    running_callback = true;
    callbacks_[called_].function.call(callbacks_[called_].function.context);
    running_callback = false;
  }
  if (2 * called_ < callbacks_.size()) return;
  callbacks_.erase(callbacks_.begin(), callbacks_.begin() + called_);
  called_ = 0;
}

void AsyncQueue::share_with_program() {
  // What was queued before may have passed the stream by.
  if (!std::exchange(program_has_stream_, true) && !owner_.device_.is_complete(last_)) submit([](Session&) {});
}

void AsyncQueue::catch_up_with_stream() {
  if (program_has_stream_ && !stream_->is_idle()) submit([](Session&) {});
}

/// Whether the copy engine itself reads or writes this host memory, in the device's order.
bool AsyncQueue::moves_in_place(const void* host, std::size_t bytes) const {
  return bytes > tuning::max_small_copy && owner_.device_.backend().is_pinned(host, bytes);
}

void AsyncQueue::copy_to_device(DeviceAddress to, const void* from, std::size_t bytes) {
  owner_.await_downloads(from, bytes);
  const auto copy = moves_in_place(from, bytes) ? &Session::stream_to_device : &Session::copy_to_device;
  const std::lock_guard lock(owner_.mutex_);
  submit([&](Session& session) { (session.*copy)(to, from, bytes); });
}

void AsyncQueue::copy_to_host(void* to, DeviceAddress from, std::size_t bytes) {
  owner_.await_downloads(nullptr, 0);
  std::unique_lock lock(owner_.mutex_);
  submit([&](Session& session) { session.copy_to_host(to, from, bytes); });
  const Fence copied = last_;
  owner_.downloads_.push_back({{address_of(to), bytes}, copied});
  // Under CUDA a copy to pageable memory is complete on return, and programs rely on that. So does GCC, which copies
  // back loop counters that are declared inside a data region while the host goes on counting.
  const bool awaited = stream_ ? !moves_in_place(to, bytes) : bytes <= max_scalar_bytes;
  lock.unlock();
  if (awaited) owner_.device_.wait(copied);
}

void AsyncQueue::copy_within_device(DeviceAddress to, DeviceAddress from, std::size_t bytes) {
  const std::lock_guard lock(owner_.mutex_);
  submit([&](Session& session) { session.copy_from_device(to, owner_.device_, from, bytes); });
}

void AsyncQueue::launch(const Kernel& kernel, const LaunchRequest& request) {
  const std::lock_guard lock(owner_.mutex_);
  submit([&](Session& session) { session.launch(kernel, request); });
}

void AsyncQueue::call(Completion callback) {
  const std::lock_guard lock(owner_.mutex_);
  catch_up_with_stream();
  callbacks_.push_back({last_, callback});
  owner_.busy_ = true;
  run_due_callbacks();
}

void AsyncQueue::follow(AsyncQueue& other) {
  if (&other == this) return;
  const std::lock_guard lock(owner_.mutex_);
  if (other.program_has_stream_) {
    // Cheaper than asking whether the other stream is idle. This one now waits for the program's work too.
    share_with_program();
    stream_->follow(*other.stream_);
  }
  if (!owner_.device_.is_complete(other.last_)) submit([&](Session& join) { join.after(other.last_); });
}

bool AsyncQueue::is_idle() {
  std::unique_lock lock(owner_.mutex_);
  if (program_has_stream_) {
    if (!stream_->is_idle()) return false;
    lock.unlock();
    wait();  // Only the host's share of the work is left.
    return true;
  }
  const bool idle = owner_.device_.is_complete(last_);
  owner_.run_due_callbacks();
  return idle;
}

void AsyncQueue::wait() {
  std::unique_lock lock(owner_.mutex_);
  const Fence last = last_;
  const std::shared_ptr<SharedStream> stream = program_has_stream_ ? stream_ : nullptr;
  lock.unlock();
  owner_.device_.wait(last);
  if (stream) stream->wait();
  lock.lock();
  owner_.run_due_callbacks();
}

void* AsyncQueue::lend_stream() {
  const std::lock_guard lock(owner_.mutex_);
  share_with_program();
  return stream_->handle();
}

void AsyncQueue::adopt_stream(void* stream) {
  wait();
  const std::lock_guard lock(owner_.mutex_);
  if (stream == stream_->handle()) return;
  stream_ = owner_.device_.backend().share_stream(stream);
  program_has_stream_ = true;
}

AsyncQueue& AsyncQueues::create() {
  const std::lock_guard lock(mutex_);
  return queues_.emplace_back(*this);
}

void AsyncQueues::destroy(AsyncQueue& queue) {
  // The program may have destroyed its stream by now.
  queue.program_has_stream_ = false;
  if (device_.may_be_tidied()) queue.wait();
  const std::lock_guard lock(mutex_);
  queues_.remove_if([&](const AsyncQueue& other) { return &other == &queue; });
}

void AsyncQueues::wait() {
  if (running_callback) return;
  std::unique_lock lock(mutex_);
  // Queues are destroyed only when the device shuts down, so the place in the list stays good.
  for (AsyncQueue& queue : queues_) {
    lock.unlock();
    queue.wait();
    lock.lock();
  }
  busy_ = !std::ranges::all_of(queues_, [&](const AsyncQueue& queue) { return device_.is_complete(queue.last_); });
}

void AsyncQueues::run_due_callbacks() {
  for (AsyncQueue& queue : queues_) queue.run_due_callbacks();
}

/// Also makes room for one more.
void AsyncQueues::await_downloads(const void* host, std::size_t bytes) {
  const auto overlaps = [&](const Download& download) {
    return download.host.address < address_of(host) + bytes &&
           address_of(host) < download.host.address + download.host.bytes;
  };
  for (;;) {
    std::unique_lock lock(mutex_);
    std::erase_if(downloads_, [&](const Download& download) { return device_.is_complete(download.fence); });
    const auto obstacle =
        downloads_.size() >= max_pending_downloads ? downloads_.begin() : std::ranges::find_if(downloads_, overlaps);
    if (obstacle == downloads_.end()) return;
    const Fence fence = obstacle->fence;
    lock.unlock();
    device_.wait(fence);
  }
}

}  // namespace doorbell::gomp
