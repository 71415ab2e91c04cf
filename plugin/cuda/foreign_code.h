#pragma once

#include <atomic>

namespace doorbell::cuda {

/// Whether anything else in the process could be using CUDA. To do so it must import a function of the driver's or
/// `dlsym`, and most OpenMP programs import neither. They need not ask after the default stream, which takes the driver
/// over a microsecond.
class ForeignCode {
 public:
  bool may_use_cuda();

 private:
  std::atomic<bool> found_ = false;
  std::atomic<unsigned long long> loads_seen_ = 0;
};

}  // namespace doorbell::cuda
