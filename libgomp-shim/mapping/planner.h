// OpenMP's mapping rules: what a construct's items do to the table, and which copies follow from that.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "libgomp-shim/mapping/devices.h"
#include "libgomp-shim/mapping/mapping_error.h"
#include "libgomp-shim/mapping/table.h"

namespace doorbell::mapping {

/// What is left to do once the table is changed and unlocked, in this order.
struct Plan {
  struct Copy {
    HostAddress host;
    DeviceAddress device;
    std::size_t bytes;
  };
  struct Store {
    DeviceAddress pointer;
    std::uint64_t value;
  };

  /// A region's small variables share one allocation of this size, so that they travel as one transfer.
  static constexpr std::size_t pack_bytes = 2_KiB;
  static constexpr std::size_t largest_packed = 256;

  std::vector<Flight::Number> await_on_host;    ///< They write host memory that this construct may read.
  std::vector<Flight::Number> await_on_device;  ///< They fill device memory that this construct uses.
  std::vector<Copy> to_device;
  std::vector<Store> stores;
  std::vector<Copy> to_host;
  std::vector<DeviceAddress> releases;
  std::vector<Completion> resumptions;  ///< Of the constructs that waited for this region.

  DeviceAddress pack = 0;
  std::size_t pack_used = 0;

  bool has_private_items = false;
  bool shows_addresses = false;     ///< The program will see a device address.
  bool overwrites_present = false;  ///< A copy or a store goes to a mapping that was there before.
  bool transient = false;           ///< A mapping that it refers to ends with the regions that use it.
  bool attaches = false;

  void clear();
  bool transfers() const { return !to_device.empty() || !stores.empty() || !to_host.empty(); }
  bool only_releases() const {
    return !transfers() && await_on_host.empty() && await_on_device.empty() && !shows_addresses;
  }
  /// Room in the pack, at `offset` modulo `alignment`; 0 if there is none.
  DeviceAddress take_from_pack(std::size_t bytes, std::size_t alignment, std::size_t offset);
};

/// Plans one construct at a time. Each call is atomic for the table's other users, and begins a flight, which the
/// caller lands once the plan is carried out.
///
/// Constructs that overlap in time share a mapping only where the outcome is that of running them in turn. Otherwise,
/// as with the halos of neighbouring chunks, `enter` or `exit` changes nothing and returns false. `waiter.resume` is
/// then called on the thread that ends the regions in the way, perhaps at once.
class Planner {
 public:
  Plan plan;
  Flight flight;
  Waiter waiter;

  void bind(Target& target, const Site& site) {
    target_ = &target;
    table_ = &target.table();
    site_ = &site;
  }

  [[nodiscard]] bool enter(std::span<Item> items, bool region);
  /// Follows `enter` of the same items, with no other call between.
  void exit_region(std::span<const Item> items);
  /// One that undoes an entry, as the end of `target data` does, drops only the references that the entry took.
  [[nodiscard]] bool exit(std::span<const Item> items, bool undoes_entry);
  /// After a region's `enter`: whether all that it copies in goes to new memory, which the kernel can reach only
  /// through `read_only` arguments. See Kernel::read_only_arguments.
  bool only_reads_inputs(std::span<const Item> items, std::uint32_t read_only) const;
  void update(std::span<const Item> items);

 private:
  /// Item::progress.
  enum Progress : std::uint8_t {
    counted = 1 << 0,
    created = 1 << 1,
    attached = 1 << 2,
    to_be_set = 1 << 3,
    copied_back = 1 << 4,  ///< Right after the kernel, in the hope that the region holds the last reference.
  };

  struct Reference {
    Mapping* leader;
    bool hold;
    bool remove;
    auto operator<=>(const Reference&) const = default;
  };

  /// The structure whose members are being placed.
  struct Structure {
    const Item* last = nullptr;
    DeviceAddress displacement = 0;  ///< From the host's addresses to the device's.
    bool present = false;
    Block* block = nullptr;
    Mapping* leader = nullptr;
  };

  struct Placement {
    Block* block;
    DeviceAddress address;
  };

  // Those that return a bool give up if they need the exclusive lock and lack it, or if they find an `obstacle_`.
  bool try_enter(std::span<Item> items, bool exclusive);
  bool open_structure(std::span<Item> items);
  bool place(Item& item, Mapping*& mapping);
  bool place_descriptor(std::span<Item> items, Mapping*& mapping);
  bool attach(Item& item);

  bool may_share(const Item& item, const Mapping& mapping) const;
  void undo_entry();
  void excuse_absence(Item& data, const Item& next) const;
  Mapping& create(const Item& item);
  Placement place_members(const Item& item, bool& has_room_from_base);
  Placement allocate(HostRange host, unsigned alignment_log2);
  void follow_departures(HostRange host);
  void set_links(const Mapping& mapping);
  void resolve_address(Item& item);
  void refer(Item& item, Mapping& mapping);
  void set_pointer(const Item& item, const Mapping& holder);
  DeviceAddress pointer_value(const Item& item) const;

  void leave(std::span<const Item> items, bool undoes_entry);
  void drop_references();
  void detach(const Item& item);

  void begin();
  void wait_for(Mapping& leader) { waiter.next = std::exchange(leader.waiters, &waiter); }
  void add_reference(const Item& item, Mapping& mapping);
  void merge_references();
  void follow(const Mapping& mapping);
  bool is_new(const Mapping& mapping) const;
  void copy(std::vector<Plan::Copy>& copies, const Item& item, const Mapping& mapping) const;
  [[noreturn]] void refuse(MappingError::Rule rule, const Item& item, HostRange existing = {}) const;

  Target* target_ = nullptr;
  Table* table_ = nullptr;
  const Site* site_ = nullptr;

  // Of the call in progress, or of the region that is running.
  bool region_ = false;
  bool exclusive_ = false;
  bool copies_back_ = false;
  Mapping* obstacle_ = nullptr;
  Block* pack_block_ = nullptr;
  Structure structure_;
  std::vector<Mapping*> mappings_;  ///< Parallel to the items.
  std::vector<Reference> references_;
  std::vector<Mapping*> changed_descriptors_;
};

inline void Plan::clear() {
  await_on_host.clear();
  await_on_device.clear();
  to_device.clear();
  stores.clear();
  to_host.clear();
  releases.clear();
  resumptions.clear();
  pack = 0;
  has_private_items = shows_addresses = overwrites_present = transient = attaches = false;
}

inline DeviceAddress Plan::take_from_pack(std::size_t bytes, std::size_t alignment, std::size_t offset) {
  const std::size_t start = pack_used + ((offset - pack - pack_used) & (alignment - 1));
  if (pack == 0 || bytes > largest_packed || start + bytes > pack_bytes) return 0;
  pack_used = start + bytes;
  return pack + start;
}

inline void Planner::begin() {
  plan.clear();
  mappings_.clear();
  references_.clear();
  flight.begin();
}

inline bool Planner::is_new(const Mapping& mapping) const {
  return mapping.leader->flight_created_it && mapping.leader->flight == flight.number();
}

inline void Planner::follow(const Mapping& mapping) {
  const Flight::Number& other = mapping.leader->flight;
  if (other.landed() || other == flight.number()) return;
  if (plan.await_on_device.empty() || plan.await_on_device.back() != other) plan.await_on_device.push_back(other);
}

inline void Planner::add_reference(const Item& item, Mapping& mapping) {
  references_.push_back({mapping.leader, item.has(Item::hold) && !region_, item.has(Item::remove)});
}

}  // namespace doorbell::mapping
