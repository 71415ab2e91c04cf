#pragma once

#include "plugin/cuda/api.h"

namespace doorbell::cuda {

/// The context that we share with the program's own CUDA code: the one that the starting thread has on the device, or
/// else the primary one. It is never released, since the program may go on using it.
class Context {
 public:
  explicit Context(int device);

  int device() const { return device_; }
  ContextHandle handle() const { return handle_; }

  /// Comes before any call that needs a context. The context stays current afterwards, as under the stock runtimes,
  /// which is how a library that the program calls next finds the same GPU.
  void enter() const {
    ContextHandle current = nullptr;
    api().current_context(&current);
    if (current != handle_) [[unlikely]]
      api().set_current_context(handle_);
  }

  /// Undoes `enter` on this thread, unless it was the program that brought the context.
  void leave() const;
  /// Whether `cudaDeviceReset` has destroyed what we made in the context. Its handle survives that.
  bool was_reset() const;

 private:
  int device_;
  ContextHandle handle_ = nullptr;
  bool adopted_ = false;
  unsigned long long number_ = 0;  ///< New after each reset. 0 before CUDA 12.
};

}  // namespace doorbell::cuda
