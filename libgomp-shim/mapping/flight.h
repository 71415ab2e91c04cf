#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "libgomp-shim/mapping/backoff.h"
#include "plugin/core/device.h"

namespace doorbell::mapping {

/// A construct changes the table first and copies afterwards, with no lock held. Its flight lasts from the one to the
/// end of the other, and whoever meets the change meanwhile waits for it. A construct only waits for those that changed
/// the table before it did, so there is no cycle.
///
/// One object serves flight after flight, and is never freed.
class Flight {
 public:
  /// One of its flights. A default one has landed.
  class Number {
   public:
    Number() = default;
    bool operator==(const Number&) const = default;

    bool landed() const { return !flight_ || flight_->state_.load(std::memory_order_acquire) >= start_ + complete; }

    /// Waits until the copies are complete, or on their way and known by a fence.
    std::optional<Fence> await_submission() const {
      poll_until([this] { return flight_->state_.load(std::memory_order_acquire) != start_; });
      const std::uint64_t packed = flight_->fence_.load(std::memory_order_acquire);
      if (landed()) return std::nullopt;  // The fence may be a later flight's.
      return Fence{.queue = static_cast<unsigned>(packed % queue_limit), .ticket = packed / queue_limit};
    }

    void await_copies(Device& device) const {
      if (landed()) return;
      if (const std::optional<Fence> fence = await_submission()) device.wait(*fence);
    }

   private:
    friend class Flight;
    Number(const Flight* flight, std::uint64_t start) : flight_(flight), start_(start) {}

    const Flight* flight_ = nullptr;
    std::uint64_t start_ = 0;
  };

  /// Lands the last flight, if that is still to do.
  void begin() { state_.store(start_ += phases, std::memory_order_release); }
  Number number() const { return {this, start_}; }

  void submitted(Fence fence) {
    fence_.store(fence.ticket * queue_limit + fence.queue, std::memory_order_release);
    state_.store(start_ + fenced, std::memory_order_release);
  }

  void land() { state_.store(start_ + complete, std::memory_order_release); }

 private:
  static constexpr std::uint64_t queue_limit = 256;
  static constexpr std::uint64_t fenced = 1;
  static constexpr std::uint64_t complete = 2;
  static constexpr std::uint64_t phases = 3;

  std::uint64_t start_ = 0;
  std::atomic<std::uint64_t> state_ = 0;
  std::atomic<std::uint64_t> fence_ = 0;
};

}  // namespace doorbell::mapping
