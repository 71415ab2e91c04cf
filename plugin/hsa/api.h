// ROCr's entry points, found at run time so that a machine without it needs nothing.
#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

namespace doorbell::hsa {

std::string describe(hsa_status_t status);
[[noreturn]] void refused(const char* call, hsa_status_t status);

enum class Need { required, optional };
void* find_entry(void* library, const char* name, Need need);

/// An entry point, typed from ROCr's header. Calling it throws a DriverError for any status but success; `entry` is
/// for the callers to whom another status is an answer.
template <class Signature>
struct Call;

template <class Result, class... Args>
struct Call<Result(Args...)> {
  Call(void* library, const char* symbol, Need need = Need::required)
      : name(symbol), entry(reinterpret_cast<Result (*)(Args...)>(find_entry(library, symbol, need))) {}

  auto operator()(Args... args) const {
    if constexpr (std::is_same_v<Result, hsa_status_t>)
      check(entry(args...));
    else
      return entry(args...);
  }

  void check(hsa_status_t status) const {
    if (status != HSA_STATUS_SUCCESS) [[unlikely]]
      refused(name, status);
  }

  const char* name;
  Result (*entry)(Args...);
};

struct Api {
  void* library;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DOORBELL_HSA_CALL(name) \
  Call<decltype(hsa_##name)> name { library, "hsa_" #name }
  // NOLINTEND(bugprone-macro-parentheses)
  DOORBELL_HSA_CALL(init);
  DOORBELL_HSA_CALL(status_string);
  DOORBELL_HSA_CALL(system_get_info);
  DOORBELL_HSA_CALL(iterate_agents);
  DOORBELL_HSA_CALL(agent_get_info);
  DOORBELL_HSA_CALL(agent_iterate_isas);
  DOORBELL_HSA_CALL(isa_get_info_alt);
  DOORBELL_HSA_CALL(amd_register_system_event_handler);

  DOORBELL_HSA_CALL(amd_agent_iterate_memory_pools);
  DOORBELL_HSA_CALL(amd_agent_memory_pool_get_info);
  DOORBELL_HSA_CALL(amd_memory_pool_get_info);
  DOORBELL_HSA_CALL(amd_memory_pool_allocate);
  DOORBELL_HSA_CALL(amd_memory_pool_free);
  DOORBELL_HSA_CALL(amd_agents_allow_access);
  DOORBELL_HSA_CALL(amd_pointer_info);
  DOORBELL_HSA_CALL(amd_memory_lock);
  DOORBELL_HSA_CALL(amd_memory_unlock);
  DOORBELL_HSA_CALL(amd_svm_attributes_set);
  DOORBELL_HSA_CALL(amd_memory_async_copy);
  DOORBELL_HSA_CALL(memory_copy);
  DOORBELL_HSA_CALL(amd_interop_map_buffer);
  DOORBELL_HSA_CALL(amd_interop_unmap_buffer);
  Call<hsa_status_t(const void*, std::size_t, int*, std::uint64_t*)> amd_portable_export_dmabuf{
      library, "hsa_amd_portable_export_dmabuf", Need::optional};

  DOORBELL_HSA_CALL(amd_signal_create);
  DOORBELL_HSA_CALL(signal_destroy);
  DOORBELL_HSA_CALL(signal_store_screlease);
  DOORBELL_HSA_CALL(signal_wait_scacquire);
  DOORBELL_HSA_CALL(queue_create);
  DOORBELL_HSA_CALL(queue_destroy);
  DOORBELL_HSA_CALL(queue_load_read_index_scacquire);
  DOORBELL_HSA_CALL(queue_add_write_index_screlease);
  DOORBELL_HSA_CALL(queue_store_write_index_screlease);

  DOORBELL_HSA_CALL(amd_profiling_set_profiler_enabled);
  DOORBELL_HSA_CALL(amd_profiling_async_copy_enable);
  DOORBELL_HSA_CALL(amd_profiling_get_dispatch_time);
  DOORBELL_HSA_CALL(amd_profiling_get_async_copy_time);

  DOORBELL_HSA_CALL(code_object_reader_create_from_memory);
  DOORBELL_HSA_CALL(code_object_reader_destroy);
  DOORBELL_HSA_CALL(executable_create_alt);
  DOORBELL_HSA_CALL(executable_destroy);
  DOORBELL_HSA_CALL(executable_load_agent_code_object);
  DOORBELL_HSA_CALL(executable_freeze);
  DOORBELL_HSA_CALL(executable_get_symbol_by_name);
  DOORBELL_HSA_CALL(executable_symbol_get_info);
#undef DOORBELL_HSA_CALL
};

/// Opens HSA_RUNTIME_LIB, or else the system's ROCr. Throws an Error that says why if that fails.
Api load_api();

/// ROCr is never closed: its threads run until the process ends.
inline const Api& api() {
  static const Api loaded = load_api();
  return loaded;
}

/// Sole ownership of a handle, which `destroy`, a member of Api, ends.
template <class Handle, auto destroy>
class Owned {
 public:
  Owned() = default;
  Owned(Owned&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  ~Owned() {
    if (!is_null()) (api().*destroy).entry(handle_);
  }

  Handle get() const { return handle_; }
  /// For the call that creates it.
  Handle* out() { return &handle_; }
  Handle release() { return std::exchange(handle_, {}); }

 private:
  bool is_null() const {
    if constexpr (std::is_pointer_v<Handle>)
      return handle_ == nullptr;
    else
      return handle_.handle == 0;
  }

  Handle handle_{};
};

using OwnedSignal = Owned<hsa_signal_t, &Api::signal_destroy>;
using OwnedQueue = Owned<hsa_queue_t*, &Api::queue_destroy>;
using OwnedMemory = Owned<void*, &Api::amd_memory_pool_free>;

}  // namespace doorbell::hsa
