#include "simulator/device/queue.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace doorbell::sim {
namespace {

/// Kept in a doorbell between rings. Producers may ring out of order, so only the fact that one rang is of use.
constexpr uint64_t silent = UINT64_MAX;

constexpr int not_exiting = -1;
/// Set if the process calls exit after a fault.
std::atomic<int> exit_status = not_exiting;

/// GCC's own plugin answers a fault with exit, whose handlers launch a kernel on the queue that failed and would wait
/// for it for ever.
[[noreturn]] void abandon_exit(int status) {
  if (ftrylockfile(stdout) == 0) fflush(stdout);
  _exit(status ? status : EXIT_FAILURE);
}

}  // namespace

Queue::Queue(Gpu& gpu, const Ring& ring, uint64_t& doorbell)
    : gpu_(gpu),
      ring_(ring),
      packets_(gpu.memory.range(ring.base, ring.bytes, Use::read)),
      read_index_(gpu.memory.at<uint64_t>(ring.read_index)),
      write_index_(gpu.memory.at<uint64_t>(ring.write_index)),
      doorbell_(doorbell) {
  doorbell_ = silent;
}

bool Queue::poll() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return false;
  if (stopped_) {
    if (const int status = exit_status; status != not_exiting && doorbell_ != silent) abandon_exit(status);
    return false;
  }
  if (doorbell_ != silent) {
    doorbell_ = silent;
    end_ = write_index_;
  }
  try {
    return advance(end_);
  } catch (const Fault& fault) {
    fail(fault);
    return false;
  }
}

void Queue::stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
}

void Queue::fail(const Fault& fault) {
  if (stopped_.exchange(true)) return;
  gpu_.say(fault.what());
  doorbell_ = silent;
  on_exit([](int status, void*) { exit_status = status & 0xff; }, nullptr);
  report(fault);
}

void Queue::report(const Fault& fault) { gpu_.events.report_memory_fault(gpu_.id(), fault); }

}  // namespace doorbell::sim
