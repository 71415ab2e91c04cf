// Where an interposed call would have gone. RTLD_NEXT alone does not say: Python opens its modules with RTLD_LOCAL, and
// each may bring a renamed libgomp of its own.
#pragma once

#include <atomic>
#include <cstdint>

namespace doorbell {

/// The definition that code at `caller` would use if this library were not loaded, or null. `version` may be null.
void* find_next_definition(const char* name, const char* version, const void* caller);

/// Remembers the answer for each object that has called.
class NextDefinition {
 public:
  constexpr NextDefinition(const char* name, const char* version) : name_(name), version_(version) {}

  template <class Function>
  Function* get(const void* caller) {
    const auto address = reinterpret_cast<std::uintptr_t>(caller);
    for (const Binding* binding = bindings_.load(std::memory_order_acquire); binding; binding = binding->next)
      if (address - binding->begin < binding->bytes) [[likely]]
        return reinterpret_cast<Function*>(binding->definition);
    return reinterpret_cast<Function*>(bind(caller));
  }

 private:
  struct Binding {
    std::uintptr_t begin;
    std::uintptr_t bytes;
    void* definition;
    const Binding* next;
  };

  void* bind(const void* caller);

  const char* name_;
  const char* version_;
  std::atomic<const Binding*> bindings_ = nullptr;
};

}  // namespace doorbell
