#pragma once

#include <array>
#include <atomic>
#include <shared_mutex>

#include "plugin/core/channel.h"

namespace doorbell {

/// Keeps apart the kernels whose SharedState has one owner and different keys.
class SharedStateOrder {
  struct Owner;

 public:
  SharedStateOrder() = default;
  SharedStateOrder(const SharedStateOrder&) = delete;
  ~SharedStateOrder();

  /// One dispatch's place in the order. Making it has `channel`, whose submission lock the caller holds, follow every
  /// kernel that the dispatch must not overlap. Dispatches with equal keys hold their turns at the same time.
  class Turn {
   public:
    Turn(SharedStateOrder& order, const SharedState& state, Channel& channel, const ChannelSet& channels);
    Turn(const Turn&) = delete;
    ~Turn();

    void submitted(Ticket ticket);

   private:
    Owner& owner_;
    unsigned queue_;
    bool exclusive_ = false;
  };

 private:
  struct Owner {
    const void* identity;
    Owner* next;
    std::shared_mutex mutex;
    std::uint64_t key = SharedState::unique;
    std::array<Ticket, channel_count> latest{};  ///< Each is guarded by its queue's submission lock too.
    std::array<Ticket, channel_count> before_key{};
    /// A bit per queue that has yet to follow `before_key`.
    std::atomic<unsigned> unordered{0};
  };

  Owner& find(const void* identity);

  std::atomic<Owner*> owners_{nullptr};
  std::mutex adding_;
};

}  // namespace doorbell
