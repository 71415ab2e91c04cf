#pragma once

#include <atomic>
#include <memory>
#include <span>

#include "plugin/device/protocol.h"
#include "plugin/images/gcc_code.h"
#include "plugin/images/ptx/plan.h"
#include "plugin/images/ptx_output.h"

namespace doorbell {

/// What the kernels of one of GCC's PTX images ask of the host: output, reverse offload, and a word on why they died.
/// The image has one pointer to each, so this serves all its queues and may be called from several threads.
class PtxService final : public Service {
 public:
  PtxService(Device& device, const Module& module, std::span<const ptx::KernelPlan> kernels,
             ReverseOffloadHandler handler);
  ~PtxService() override;

  bool serves_reverse_offload() const { return serves_reverse_offload_; }

  void poll() override;
  void finish() override;

 private:
  /// As GCC's device runtime lays it out. It is pending while `function` is not 0.
  struct Request {
    std::atomic<std::uint64_t> function;
    std::uint64_t count, addresses, sizes, kinds;
    std::int32_t device_number;
  };
  struct Page {
    Request request;
    device::Incident incident;
  };

  Backend& backend_;
  std::span<const ptx::KernelPlan> kernels_;
  ReverseOffloadHandler handler_;
  std::shared_ptr<PtxOutput> output_;  ///< Null if the image cannot print.
  Page* page_ = nullptr;               ///< Pinned. Null if the image needs no part of it.
  bool serves_reverse_offload_ = false;
  std::atomic_flag serving_;
  std::atomic_flag exiting_;
};

}  // namespace doorbell
