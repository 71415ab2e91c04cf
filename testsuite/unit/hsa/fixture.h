// The HSA back end on the real ROCr, over two simulated GPUs.
#pragma once

#include <gmock/gmock.h>

#include <atomic>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "plugin/core/backend.h"

namespace doorbell::hsa {

/// kernels.cc, compiled.
std::string_view test_code_object();

/// A started GPU with the test kernels loaded. Everything that it hands out goes with it.
class TestGpu {
 public:
  explicit TestGpu(unsigned index = 0);
  ~TestGpu();

  Queue& queue(unsigned number = 0);
  DeviceAddress device_memory(std::size_t bytes) { return allocate(MemoryKind::device, bytes); }

  template <class T>
  std::span<T> pinned(std::size_t count) {
    T* first = pointer_to<T>(allocate(MemoryKind::pinned, count * sizeof(T)));
    std::uninitialized_value_construct_n(first, count);
    return {first, count};
  }

  template <class... Arguments>
  KernelDispatch dispatch(const std::string& kernel, Arguments... arguments) {
    KernelDispatch made;
    made.function = functions_.emplace_back(std::make_unique<Function>(module->function(kernel).value())).get();
    made.name = made.function->name;
    (made.append(word(arguments)), ...);
    return made;
  }

  std::unique_ptr<Driver> driver;
  std::unique_ptr<Backend> backend;
  std::unique_ptr<Module> module;

 private:
  static std::uint64_t word(std::uint64_t number) { return number; }
  static std::uint64_t word(const void* pointer) { return address_of(pointer); }
  DeviceAddress allocate(MemoryKind kind, std::size_t bytes);

  std::vector<std::unique_ptr<Function>> functions_;
  std::vector<std::pair<MemoryKind, DeviceAddress>> allocations_;
  std::array<std::unique_ptr<Queue>, max_queues> queues_;
};

inline Ticket launch(Queue& queue, const KernelDispatch& dispatch) {
  return queue.submit({.in = {}, .dispatch = &dispatch, .out = {}});
}

inline void wait(Queue& queue, Ticket ticket) {
  while (!queue.reached(ticket)) queue.sleep(ticket, std::chrono::microseconds(100));
}

/// A kernel that holds up its queue until it is opened.
class Gate {
 public:
  Gate(TestGpu& gpu, Queue& queue)
      : flag_(gpu.pinned<std::atomic<int>>(1)[0]), ticket(launch(queue, gpu.dispatch("wait_for_gate", &flag_))) {}
  void open() { flag_ = 1; }

 private:
  std::atomic<int>& flag_;

 public:
  const Ticket ticket;
};

}  // namespace doorbell::hsa
