#pragma once

#include <pthread.h>
#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>

#include "plugin/core/device.h"
#include "plugin/device/output.h"

namespace doorbell {

/// Shows what the kernels of GCC's PTX images print on one device, as they print it. A kernel waits when the ring is
/// full. Every member may be called from any thread.
class PtxOutput {
 public:
  /// The device's images share one, which keeps the order of their output.
  static std::shared_ptr<PtxOutput> of(Device& device);

  explicit PtxOutput(Device& device);
  ~PtxOutput();

  device::OutputLink link() const { return link_; }

  /// Shows what is next in the ring, if that has arrived. Returns whether it had.
  bool poll();
  /// Shows every call that has returned, even behind one that a running kernel, or a dead one, has left unfinished.
  void catch_up();

 private:
  struct Unmap {
    void operator()(device::OutputRing* ring) const;
  };

  /// 0 if the word is yet to arrive.
  std::uint64_t word_at(std::uint64_t position) const;
  template <class Take>
  void show(Take take);
  void take_in_turn(std::string& text);
  void take_out_of_turn(std::uint64_t end, std::string& text);
  void watch();
  void release_memory() noexcept;

  Device& device_;
  /// Our own memory and not the driver's, which `cudaDeviceReset` would unmap under the watcher.
  std::unique_ptr<device::OutputRing, Unmap> own_ring_;
  device::OutputRing* ring_;  ///< The driver's after all, if it will not pin ours.
  device::OutputLink link_{};

  std::recursive_mutex showing_;  ///< A signal handler's `exit` may come back here.
  std::string call_;              ///< The bytes taken so far of the call that is next in turn.
  std::atomic<unsigned> catching_up_ = 0;

  std::mutex watching_;
  std::condition_variable stopped_;
  bool is_stopped_ = false;
  pthread_t watcher_{};
};

}  // namespace doorbell
