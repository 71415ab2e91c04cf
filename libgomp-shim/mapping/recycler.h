#pragma once

#include <array>
#include <cstddef>
#include <memory_resource>
#include <new>
#include <utility>

namespace doorbell::mapping {

/// Memory for small nodes, which keeps what is freed for the next node of that size. The standard pool resource does
/// the same in several times the instructions. For one thread at a time.
class Recycler final : public std::pmr::memory_resource {
 public:
  template <class T, class... Args>
  T* make(Args&&... args) {
    static_assert(sizeof(T) <= largest && alignof(T) <= step);
    return new (do_allocate(sizeof(T), alignof(T))) T{std::forward<Args>(args)...};
  }

  template <class T>
  void destroy(T* node) {
    node->~T();
    do_deallocate(node, sizeof(T), alignof(T));
  }

 private:
  static constexpr std::size_t step = 8;
  static constexpr std::size_t largest = 192;

  struct Free {
    Free* next;
  };

  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    Free*& first = free_.at(bytes / step);
    return first ? std::exchange(first, first->next) : arena_.allocate(bytes, step);
  }

  void do_deallocate(void* node, std::size_t bytes, std::size_t /*alignment*/) override {
    Free*& first = free_[bytes / step];
    first = new (node) Free{first};
  }

  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::pmr::monotonic_buffer_resource arena_{std::pmr::new_delete_resource()};
  std::array<Free*, largest / step + 1> free_{};
};

}  // namespace doorbell::mapping
