#pragma once

#include <cstdint>
#include <mutex>

namespace doorbell::sim {

class Dispatch;

/// Tells the user what kernels are doing: on a terminal when one is slow, and for each of them in the debugging log.
class Progress {
 public:
  Progress();

  /// The calling thread's processor time in nanoseconds, or zero if nobody will see it.
  uint64_t core_time() const;

  void running(const Dispatch& dispatch);
  void finished(const Dispatch& dispatch);

 private:
  const bool on_terminal_;
  const bool logging_;
  std::mutex mutex_;
  const Dispatch* shown_ = nullptr;
  uint64_t shown_at_ = 0;
};

}  // namespace doorbell::sim
