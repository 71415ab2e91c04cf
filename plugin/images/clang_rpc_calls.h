// What LLVM's GPU C library and device runtime ask of the host: output, files, memory, exit and host calls.
#pragma once

#include <coroutine>
#include <utility>

#include "plugin/core/device.h"
#include "plugin/images/clang_rpc_port.h"

namespace doorbell {

/// A request that is being served. It is suspended whenever it awaits its port, and first before it has begun.
class RpcCall {
 public:
  struct promise_type {
    RpcCall get_return_object() { return RpcCall(std::coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    [[noreturn]] void unhandled_exception() { throw; }
  };

  RpcCall(RpcCall&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~RpcCall() {
    if (handle_) handle_.destroy();
  }

  void resume() { handle_.resume(); }
  bool done() const { return handle_.done(); }

 private:
  explicit RpcCall(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

  std::coroutine_handle<promise_type> handle_;
};

/// Opens the port, which has a new request. Throws if the request is unknown.
RpcCall begin_rpc_call(RpcPort& port, Device& device);

}  // namespace doorbell
