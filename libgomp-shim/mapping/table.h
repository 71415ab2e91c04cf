#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "libgomp-shim/mapping/address_index.h"
#include "libgomp-shim/mapping/flight.h"
#include "libgomp-shim/mapping/item.h"
#include "libgomp-shim/mapping/recycler.h"
#include "libgomp-shim/mapping/table_lock.h"
#include "plugin/core/kernel.h"
#include "plugin/core/session.h"

namespace doorbell::mapping {

/// One device allocation, released with the last mapping that lies in it.
struct Block {
  DeviceAddress address;
  unsigned mappings = 0;
};

/// A construct that has changed nothing yet, and will be planned again when the regions that use a mapping have ended.
struct Waiter {
  Completion resume;
  Waiter* next = nullptr;
};

/// A host range that is present on the device.
struct Mapping {
  enum class Life : std::uint8_t { counted, declared, associated };

  Mapping(HostRange host, DeviceAddress device, Life life) : host(host), device(device), life(life) {}

  DeviceAddress translate(HostAddress address) const { return device + (address - host.begin); }

  /// Whether a data construct's item counts a reference. A hold keeps the program from ending an association.
  bool counts(const Item& item) const {
    return life == Life::counted || (life == Life::associated && item.has(Item::hold));
  }

  /// Of a leader: whether it stays when the regions that use it have ended.
  bool outlasts_regions() const { return life != Life::counted || references != 0 || holds != 0; }
  bool unused() const { return !outlasts_regions() && regions.load(std::memory_order_relaxed) == 0; }

  HostRange host;
  DeviceAddress device;
  HostAddress base = host.begin;  ///< Of the array of which it is a section.
  Block* block = nullptr;         ///< Null unless counted.

  /// The members of a structure form a list, whose first keeps the counts and the flight for all.
  Mapping* leader = this;
  Mapping* next_member = nullptr;
  std::uint64_t references = 0;  ///< Of data constructs.
  std::uint64_t holds = 0;       ///< Of data constructs with `ompx_hold`.
  /// Of regions that are running. Readers of the table change it too, as long as that ends no mapping.
  std::atomic<std::uint32_t> regions = 0;
  /// Of the construct that created it, or that last attached a pointer in it.
  Flight::Number flight;
  bool flight_created_it = false;
  /// A second construct has referred to it.
  std::atomic<bool> joined = false;

  Waiter* waiters = nullptr;  ///< The latest first. No construct overtakes them.

  /// What the construct that created it will copy back.
  enum class Return : std::uint8_t { nothing, part, whole } returns = Return::nothing;
  Life life;
  bool has_room_from_base = false;  ///< Its block reaches down to `base`, for the structure's earlier members.
  bool has_null_pointer = false;    ///< A descriptor that was last copied with a null pointer in it.
  unsigned attachments = 0;
};

/// A pointer in mapped storage whose device copy points into the device.
struct Attachment {
  std::uint64_t count = 0;
  bool lasting = false;
  DeviceAddress value = 0;
};

/// What is present on one device. The const members need `lock` shared, and the others need it exclusively.
class Table {
 public:
  /// A mapping that is gone from the table while its last copy to the host is in flight.
  struct Departure {
    HostRange host;
    Flight::Number flight;
  };
  struct Link {
    HostAddress end;
    DeviceAddress pointer;
  };
  /// What an image added, so that it can be withdrawn.
  struct Contribution {
    std::vector<const void*> kernels;
    std::vector<HostAddress> variables;
    std::vector<std::multimap<HostAddress, Link>::iterator> links;
  };

  explicit Table(Device& device) : device_(device) {}

  TableLock lock;
  /// Set before the first construct: what is not present is used where it is.
  std::atomic<bool> shared_memory = false;

  std::unordered_map<const void*, const Kernel*> kernels;
  std::multimap<HostAddress, Link> links;
  std::map<const void*, Contribution> contributions;
  std::vector<Departure> departures;
  bool has_room_for_members = false;  ///< Some mapping has had `has_room_from_base`.

  /// The lowest mapping that overlaps the range.
  Mapping* overlapping(HostRange range) const {
    Mapping* const next = mappings_.above(range.begin);
    return next && next->host.begin < range.end ? next : nullptr;
  }
  Mapping* holding(HostAddress address) const { return overlapping({address, address + 1}); }
  /// As `holding`, but a pointer may also point just past the end.
  Mapping* pointed_at(HostAddress address) const {
    Mapping* mapping = holding(address);
    return mapping ? mapping : holding(address - 1);
  }
  /// What an item refers to. Only for an empty one can that be a mapping that it does not overlap.
  Mapping* referred_to(const Item& item) const {
    if (item.range().bytes() != 0) return overlapping(item.range());
    Mapping* const next = overlapping({item.host, ~HostAddress{0}});
    if (!next) return nullptr;
    return next->host.begin <= item.host || (item.has(Item::extended) && next->base <= item.host) ? next : nullptr;
  }
  /// The counted mapping that overlaps this device memory. Linear: only reverse offload asks.
  const Mapping* stored_at(DeviceRange range) const;

  /// By their ends.
  const AddressIndex<Mapping>& mappings() const { return mappings_; }

  /// Every mapping begins here. The range is not empty and overlaps no other.
  Mapping& create(HostRange host, DeviceAddress device, Mapping::Life life, const char* name = nullptr,
                  bool is_hidden = false);
  Block& make_block(DeviceAddress address) { return *nodes_.make<Block>(address); }
  /// Every mapping ends here, with its structure's other members. Returns device memory that is now unused, or 0.
  DeviceAddress remove(Mapping& leader);

  /// Removes what the image contributed.
  void withdraw(const void* image);
  /// Drops the departures whose copies are complete.
  void forget_departed();

  Attachment& attach(Mapping& holder, HostAddress pointer);
  /// Returns whether that was the pointer's last attachment.
  bool detach(Mapping& holder, HostAddress pointer);

  /// Calls `visit` for each part of `range` that is not an attached pointer.
  template <class Visit>
  void for_each_unattached(const Mapping& mapping, HostRange range, Visit visit) const {
    if (mapping.attachments != 0) [[unlikely]] {
      for (auto next = attachments_.upper_bound(range.begin - sizeof(void*));
           next != attachments_.end() && next->first < range.end; ++next) {
        if (range.begin < next->first) visit(HostRange{range.begin, next->first});
        range.begin = next->first + sizeof(void*);
      }
    }
    if (range.begin < range.end) visit(range);
  }

 private:
  Device& device_;
  Recycler nodes_;
  /// By their ends, so that one search finds the only candidate for an address.
  AddressIndex<Mapping> mappings_;
  std::pmr::map<HostAddress, Attachment> attachments_{&nodes_};
};

}  // namespace doorbell::mapping
