// The part of OpenMP 5.2's tool interface (section 19) that concerns devices. GCC ships no omp-tools.h.
#pragma once

#include <cstddef>
#include <cstdint>

namespace doorbell::trace::ompt {

union Data {
  std::uint64_t value;
  void* pointer;
};
using Id = std::uint64_t;

using Function = void (*)();
using Lookup = Function (*)(const char* name);

struct Tool {
  int (*initialize)(Lookup lookup, int initial_device, Data* tool_data);
  void (*finalize)(Data* tool_data);
  Data tool_data;
};
using StartTool = Tool* (*)(unsigned openmp_version, const char* runtime_version);
inline constexpr unsigned openmp_version = 202111;

enum class SetResult : int { never = 1, always = 5 };
enum class Endpoint : int { begin = 1, end = 2 };
enum class TargetKind : int { target = 1, enter_data = 2, exit_data = 3, update = 4 };
enum class DataOp : int { alloc = 1, to_device = 2, from_device = 3, remove = 4, associate = 5, disassociate = 6 };

/// A tool's callbacks, each null unless it is set.
struct Callbacks {
  void (*target)(TargetKind, Endpoint, int device, Data* task, Id target, const void* code);
  void (*data_op)(Id target, Id operation, DataOp, const void* from, int from_device, const void* to, int to_device,
                  std::size_t bytes, const void* code);
  void (*submit)(Id target, Id operation, unsigned teams);
  void (*device_initialize)(int device, const char* type, void* handle, Lookup, const char* documentation);
  void (*device_finalize)(int device);
  void (*device_load)(int device, const char* file, std::int64_t offset, void* address_in_file, std::size_t bytes,
                      const void* host, void* on_device, Id module);
  void (*target_emi)(TargetKind, Endpoint, int device, Data* task, Data* target_task, Data* target, const void* code);
  void (*data_op_emi)(Endpoint, Data* target_task, Data* target, Id* operation, DataOp, const void* from,
                      int from_device, const void* to, int to_device, std::size_t bytes, const void* code);
  void (*submit_emi)(Endpoint, Data* target, Id* operation, unsigned teams);

  /// The member that has this number in ompt_callbacks_t; null for a callback that is not a device's.
  Function* find(int number) {
    const auto slot = [](auto& member) { return reinterpret_cast<Function*>(&member); };
    switch (number) {
      case 8: return slot(target);
      case 9: return slot(data_op);
      case 10: return slot(submit);
      case 12: return slot(device_initialize);
      case 13: return slot(device_finalize);
      case 14: return slot(device_load);
      case 33: return slot(target_emi);
      case 34: return slot(data_op_emi);
      case 35: return slot(submit_emi);
      default: return nullptr;
    }
  }
  static constexpr int highest_number = 35;
};

}  // namespace doorbell::trace::ompt
