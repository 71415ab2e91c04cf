// doorbell/interop.h for C++11 and later: objects that own their handles, and failures that throw.
#ifndef DOORBELL_INTEROP_HPP
#define DOORBELL_INTEROP_HPP

#include <doorbell/interop.h>

#include <cstddef>
#include <stdexcept>
#include <utility>

namespace doorbell {
namespace external {

class Error : public std::runtime_error {
 public:
  explicit Error(doorbell_status status) : std::runtime_error(doorbell_last_error()), status_(status) {}
  doorbell_status status() const noexcept { return status_; }

 private:
  doorbell_status status_;
};

inline void check(doorbell_status status) {
  if (status != DOORBELL_SUCCESS) throw Error(status);
}

inline doorbell_adapter adapter(int device) {
  doorbell_adapter found;
  check(doorbell_get_adapter(device, &found));
  return found;
}

/// Sole ownership of a handle. A default one, or one that was moved from, is empty.
template <doorbell_status (*destroy)(uint64_t)>
class Owner {
 public:
  Owner() = default;
  Owner(Owner&& other) noexcept { std::swap(handle_, other.handle_); }
  Owner& operator=(Owner&& other) noexcept {
    Owner taken(std::move(other));
    std::swap(handle_, taken.handle_);
    return *this;
  }
  ~Owner() {
    if (handle_ != 0) destroy(handle_);
  }

  uint64_t get() const noexcept { return handle_; }
  explicit operator bool() const noexcept { return handle_ != 0; }

 protected:
  uint64_t handle_ = 0;
};

class Memory : public Owner<doorbell_destroy_memory> {
 public:
  Memory() = default;
  /// Closes `handle.fd`, unless it throws.
  Memory(int device, const doorbell_memory_handle& handle) { check(doorbell_import_memory(device, &handle, &handle_)); }

  static Memory allocate(int device, uint64_t size) {
    Memory memory;
    check(doorbell_allocate_memory(device, size, &memory.handle_));
    return memory;
  }

  /// The descriptor in it is the caller's.
  doorbell_memory_handle export_handle() const {
    doorbell_memory_handle handle;
    check(doorbell_export_memory(handle_, &handle));
    return handle;
  }

  /// A device pointer to `count` elements that begin `offset` bytes in.
  template <class T>
  T* map(std::size_t count, uint64_t offset = 0) const {
    void* pointer = nullptr;
    check(doorbell_map_memory(handle_, offset, count > UINT64_MAX / sizeof(T) ? UINT64_MAX : count * sizeof(T),
                              &pointer));
    return static_cast<T*>(pointer);
  }
};

class Semaphore : public Owner<doorbell_destroy_semaphore> {
 public:
  Semaphore() = default;
  /// Closes `handle.fd`, unless it throws.
  Semaphore(int device, const doorbell_semaphore_handle& handle) {
    check(doorbell_import_semaphore(device, &handle, &handle_));
  }

  void wait(uint64_t value = 0, void* stream = nullptr) const {
    check(doorbell_wait_semaphore(handle_, value, stream));
  }
  void signal(uint64_t value = 0, void* stream = nullptr) const {
    check(doorbell_signal_semaphore(handle_, value, stream));
  }
};

}  // namespace external
}  // namespace doorbell

#endif
