#pragma once

#include <utility>

namespace doorbell {

/// Sole use of one pooled item until the end of the scope. The pool must outlive the lease, and its `put_back` must
/// not throw.
template <class Pool, class Item>
class [[nodiscard]] Lease {
 public:
  Lease(Pool& pool, Item item) noexcept : pool_(&pool), item_(item) {}
  Lease(Lease&& other) noexcept : pool_(std::exchange(other.pool_, nullptr)), item_(other.item_) {}
  ~Lease() {
    if (pool_) pool_->put_back(item_);
  }

  const Item& operator*() const noexcept { return item_; }

 private:
  Pool* pool_;
  Item item_;
};

}  // namespace doorbell
