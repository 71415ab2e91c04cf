#include "plugin/images/clang_rpc.h"

#include <cstring>
#include <optional>

#include "plugin/core/error.h"
#include "plugin/images/clang_rpc_calls.h"

namespace doorbell {
namespace {

/// A wave holds a port only while it is running, so a few serve any number of waves.
constexpr std::uint32_t port_count = 64;

/// The start of the device's `rpc::Client`.
struct Client {
  std::uint32_t port_count;
  std::uint32_t* host_flags;
  std::uint32_t* device_flags;
  RpcPort::Header* headers;
  RpcPort::Packet* packets;
};

/// The start of the shared memory. Each port's packets follow.
struct Mailboxes {
  std::array<std::uint32_t, port_count> host_flags;
  std::array<std::uint32_t, port_count> device_flags;
  std::array<RpcPort::Header, port_count> headers;
};

}  // namespace

struct ClangRpcServer::Line {
  RpcPort port;
  std::optional<RpcCall> call;
};

std::unique_ptr<ClangRpcServer> ClangRpcServer::start(Device& device, const Module& module) {
  DeviceAddress client = 0;
  if (const std::optional<DeviceRange> variable = module.variable("__llvm_rpc_client"))
    client = variable->address;
  else if (const std::optional<DeviceRange> llvm_19_pointer = module.variable("__llvm_libc_rpc_client"))
    device.copy_to_host(&client, llvm_19_pointer->address, sizeof client);
  return client != 0 ? std::make_unique<ClangRpcServer>(device, client) : nullptr;
}

ClangRpcServer::ClangRpcServer(Device& device, DeviceAddress client)
    : device_(device), services_(max_queues, QueueService(*this)) {
  const std::size_t lanes = device.info().lanes_per_wave;
  const std::size_t bytes = sizeof(Mailboxes) + port_count * lanes * sizeof(RpcPort::Packet);
  memory_ = device.backend().allocate(MemoryKind::pinned, bytes);
  if (memory_ == 0) fail<OutOfMemory>("cannot pin {} bytes for the requests of kernels", bytes);
  std::memset(pointer_to(memory_), 0, bytes);

  Mailboxes& boxes = *pointer_to<Mailboxes>(memory_);
  auto* const packets = pointer_to<RpcPort::Packet>(memory_ + sizeof boxes);
  for (std::size_t i = 0; i < port_count; ++i)
    lines_.push_back(
        {RpcPort({&boxes.device_flags[i], &boxes.host_flags[i], &boxes.headers[i], {packets + i * lanes, lanes}}), {}});

  const Client description{port_count, boxes.host_flags.data(), boxes.device_flags.data(), boxes.headers.data(),
                           packets};
  device.copy_to_device(client, &description, sizeof description);
}

ClangRpcServer::~ClangRpcServer() { device_.backend().release(MemoryKind::pinned, memory_); }

void ClangRpcServer::serve() {
  for (Line& line : lines_) {
    if (line.call ? !line.port.advance() : !line.port.has_turn()) continue;
    if (!line.call) line.call.emplace(begin_rpc_call(line.port, device_));
    line.call->resume();
    if (!line.call->done()) continue;
    line.call.reset();
    line.port.close();
  }
}

void ClangRpcServer::QueueService::poll() {
  if (const std::unique_lock lock(server_.mutex_, std::try_to_lock); lock) server_.serve();
}

/// A wave does not wait for the host to take its last packet.
void ClangRpcServer::QueueService::finish() {
  const std::lock_guard lock(server_.mutex_);
  server_.serve();
}

}  // namespace doorbell
