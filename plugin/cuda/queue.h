#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <string>

#include "plugin/core/backend.h"
#include "plugin/cuda/context.h"
#include "plugin/cuda/mover.h"
#include "plugin/cuda/residence.h"

namespace doorbell::cuda {

class CudaQueue;

/// One device's queues, and what they share. It outlives them.
class QueueSet {
 public:
  explicit QueueSet(const Context& context);

  std::unique_ptr<Queue> create(unsigned number);

  /// Saves a call that waits for the whole GPU from waiting for idle dispatchers. Skips queues that are in use.
  void dismiss_dispatchers() noexcept;
  void quiesce();

 private:
  friend class CudaQueue;

  /// The oldest unfinished kernel of each queue: the driver does not say which one faulted.
  std::string suspects() const;
  bool are_idle() const;

  const Context& context_;
  ResidencePolicy residence_;
  unsigned compute_units_;
  MoveTools move_tools_;
  std::array<std::atomic<CudaQueue*>, max_queues> queues_{};
};

}  // namespace doorbell::cuda
