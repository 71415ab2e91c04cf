#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "plugin/core/device.h"
#include "plugin/core/dispatch.h"

namespace doorbell {

/// Serves the requests that one image's kernels make through LLVM's RPC ports.
class ClangRpcServer {
 public:
  /// Null if the image makes no requests.
  static std::unique_ptr<ClangRpcServer> start(Device& device, const Module& module);

  /// `client` is the image's variable that describes the ports.
  ClangRpcServer(Device& device, DeviceAddress client);
  ~ClangRpcServer();

  Service& service(unsigned queue) { return services_[queue]; }

 private:
  struct Line;

  /// All queues share the ports, so each one's service polls them all.
  class QueueService final : public Service {
   public:
    explicit QueueService(ClangRpcServer& server) : server_(server) {}
    void poll() override;
    void finish() override;

   private:
    ClangRpcServer& server_;
  };

  void serve();

  Device& device_;
  DeviceAddress memory_;
  std::mutex mutex_;
  std::vector<Line> lines_;
  std::vector<QueueService> services_;
};

}  // namespace doorbell
