#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "plugin/core/events.h"
#include "plugin/trace/names.h"

namespace doorbell::trace {

/// Follows which side holds the newer contents of each buffer that crosses the bus, and so finds transfers that moved
/// nothing new. Contents are known by their hashes: after a transfer both sides agree, the host is newer once its hash
/// has changed, and the device may be newer once a kernel has run. The caller does the locking.
class BufferStates {
 public:
  /// Smaller transfers cost next to nothing, and are mostly flags and sums that repeat by chance.
  static constexpr std::size_t min_bytes = 4_KiB;

  static constexpr std::size_t max_findings = 10;

  struct Finding {
    double nanoseconds_lost;
    std::string text;
  };

  /// The hash of a transfer's host side. It needs no lock.
  static std::uint64_t hash(const TransferEvent& event);

  void mapped(const MappingEvent& event);
  void unmapped(const MappingEvent& event);
  void kernel_launched(const Device& device) { ++launches_[&device]; }
  /// Whether a copy to the host could turn out to be needless, which `about_to_receive` then helps to decide. Reading
  /// pages that were never written would make the copy into them many times slower.
  bool may_be_needless(const TransferEvent& event, std::uint64_t allocation);
  /// The host's side of that copy, before it is overwritten.
  void about_to_receive(const TransferEvent& event, std::uint64_t hash);
  /// `allocation` tells one mapping of the buffer from the next.
  void transferred(const TransferEvent& event, std::uint64_t hash, std::uint64_t allocation, const Name& construct);

  /// The worst, in order. The rates are in nanoseconds a byte.
  std::vector<Finding> findings(Names& names, double to_device_rate, double to_host_rate) const;

 private:
  enum Waste {
    remapped,      ///< Sent to a new mapping, just as it had left the last one or been sent to it.
    resent,        ///< Sent again, with no kernel in between.
    maybe_resent,  ///< Sent again, perhaps to undo what a kernel did.
    returned,      ///< Brought back just as the host had it.
    round_trip,    ///< Brought back, only to be sent to the next mapping unchanged.
    waste_kinds,
  };
  struct Tally {
    std::size_t count = 0;
    const Name* construct = nullptr;  ///< The first to do it.
    ConstructKind kind = ConstructKind::target;
  };
  struct Buffer {
    std::string name;
    bool has_crossed = false;
    Route last_route = Route::to_device;
    std::uint64_t agreed_hash = 0;  ///< Of what both sides held after the last transfer.
    std::uint64_t host_hash = 0;    ///< Before the copy to the host that is under way.
    bool last_return_was_new = false;
    std::uint64_t allocation = 0;
    std::uint64_t launches = 0;
    std::size_t mappings = 0;
    bool device_changes_it = false;
    std::array<Tally, waste_kinds> waste;
  };
  using Key = std::tuple<const Device*, DeviceAddress, std::size_t>;

  Buffer* find(const TransferEvent& event);
  static std::string advice(const Buffer& buffer, Waste waste, const std::string& item);

  std::map<Key, Buffer> buffers_;
  std::map<std::pair<const Device*, DeviceAddress>, std::pair<std::size_t, std::string>> named_mappings_;
  std::map<const Device*, std::uint64_t> launches_;
  std::size_t newcomers_ = 0;  ///< Since the table was last weeded.
};

}  // namespace doorbell::trace
