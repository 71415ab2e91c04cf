#pragma once

#include "simulator/device/queue.h"

namespace doorbell::sim {

/// A DMA engine. Its indices count bytes.
class SdmaQueue final : public Queue {
 public:
  using Queue::Queue;

 private:
  bool advance(uint64_t end) override;

  /// Returns the packet's length in words, or zero if it has to wait.
  unsigned execute(const uint32_t* packet);
  bool has_arrived(const uint32_t* packet) const;
  void copy(uint64_t to, uint64_t from, uint64_t size) const;
  void copy_box(const uint32_t* packet) const;
  void fill(const uint32_t* packet) const;
};

}  // namespace doorbell::sim
