// Entering: finding or creating each item's storage, and then setting the pointers.
#include <algorithm>
#include <mutex>
#include <utility>

#include "libgomp-shim/mapping/planner.h"
#include "plugin/core/events.h"
#include "plugin/core/settings.h"

namespace doorbell::mapping {
namespace {

using Kind = Item::Kind;
using Rule = MappingError::Rule;

/// Device::allocate aligns to this, or to the size if that is less.
constexpr std::size_t pool_alignment = 256;

/// A region copies a variable of its own back in the same submission as its kernel, before it knows that no other
/// construct has joined the mapping. Above this size, a second submission costs less than a wasted copy might.
constexpr std::size_t largest_early_copy = 2_MiB;

/// So many bytes of a structure, before the members that are mapped, may be given room that nothing asked for.
constexpr std::size_t max_earlier_members = 256;

DeviceAddress untranslated(const Item& item, HostAddress host) { return item.has(Item::null_if_absent) ? 0 : host; }

}  // namespace

bool Planner::enter(std::span<Item> items, bool region) {
  region_ = region;
  if (items.empty()) {
    begin();
    return true;
  }
  if (region) {
    const TableLock::Reading reading(table_->lock);
    if (try_enter(items, false)) return true;
  }
  const std::lock_guard writing(table_->lock);
  changed_descriptors_.clear();
  if (try_enter(items, true)) return true;
  undo_entry();
  wait_for(*obstacle_->leader);
  return false;
}

void Planner::undo_entry() {
  for (Mapping* descriptor : changed_descriptors_) descriptor->has_null_pointer = !descriptor->has_null_pointer;
  merge_references();
  const Mapping* previous = nullptr;
  for (const Reference& reference : references_)
    if (std::exchange(previous, reference.leader) != reference.leader && is_new(*reference.leader))
      if (const DeviceAddress unused = table_->remove(*reference.leader)) target_->device().release(unused);
}

/// A mapping that only regions keep would, had those run first, be gone. So an item shares it only if it fits, and if
/// it makes no difference which of them ends last.
inline bool Planner::may_share(const Item& item, const Mapping& mapping) const {
  if (mapping.leader->waiters) return false;
  if (mapping.leader->outlasts_regions() || is_new(mapping)) return true;
  if (!region_ || !mapping.host.contains(item.range())) return false;
  if (item.kind == Kind::pointer) return true;
  if (!item.has(Item::from)) return mapping.returns == Mapping::Return::nothing;
  return mapping.returns == Mapping::Return::whole && item.bytes == mapping.host.bytes();
}

bool Planner::try_enter(std::span<Item> items, bool exclusive) {
  begin();
  exclusive_ = exclusive;
  copies_back_ = false;
  structure_.last = nullptr;
  for (Item& item : items) item.progress = 0;

  bool has_pointers = false;
  for (std::size_t index = 0; index < items.size(); ++index) {
    Item& item = items[index];
    Mapping*& mapping = mappings_.emplace_back();
    item.result = item.host - item.bias;
    if (item.kind == Kind::private_copy || item.kind == Kind::private_pointer) {
      plan.has_private_items = true;
    } else if (item.kind == Kind::value || item.host == 0) {
      // Passed as it is. A null address is an absent optional argument, or an array that is not allocated.
    } else if (item.kind == Kind::storage && item.bytes != 0) {
      if (item.has(Item::present) && index + 1 < items.size()) excuse_absence(item, items[index + 1]);
      if (!(item.has(Item::descriptor) ? place_descriptor(items.subspan(index), mapping) : place(item, mapping)))
        return false;
    } else if (item.kind == Kind::structure) {
      if (!open_structure(items.subspan(index))) return false;
    } else {
      has_pointers = true;
      if (item.kind == Kind::pointer && !place(item, mapping)) return false;
      if (item.kind == Kind::storage && structure_.last) {
        item.result += structure_.displacement;
        item.progress = created;  // An empty member has its place whether or not anything is mapped there.
      }
    }
    if (&item == structure_.last) structure_.last = nullptr;
  }

  for (std::size_t index = 0; has_pointers && index < items.size(); ++index) {
    Item& item = items[index];
    if (item.host == 0) continue;
    if (item.kind == Kind::address || (item.kind == Kind::storage && item.bytes == 0)) {
      resolve_address(item);
    } else if (item.kind == Kind::attach) {
      if (!attach(item)) return false;
    } else if (item.kind == Kind::pointer && mappings_[index] &&
               (item.has(Item::always) || (item.progress & (created | to_be_set)) != 0)) {
      set_pointer(item, *mappings_[index]);
    }
  }

  // After the attachments, which these copies go round.
  for (std::size_t index = 0; copies_back_ && index < items.size(); ++index)
    if ((items[index].progress & copied_back) != 0) copy(plan.to_host, items[index], *mappings_[index]);

  if (references_.size() > 1) merge_references();
  for (const auto& [leader, hold, remove] : references_) {
    if (region_) {
      leader->regions.fetch_add(1, std::memory_order_relaxed);
      plan.transient |= !leader->outlasts_regions();
    } else {
      ++(hold ? leader->holds : leader->references);
    }
  }

  return true;
}

/// An array that was mapped before it was allocated counts as present, and its data is mapped now.
void Planner::excuse_absence(Item& data, const Item& next) const {
  if (next.has(Item::descriptor) && table_->overlapping(next.range()) && !table_->overlapping(data.range()))
    data.flags = (data.flags & ~Item::present) | Item::to;
}

/// `items` begins with the structure.
bool Planner::open_structure(std::span<Item> items) {
  Item& whole = items.front();
  const std::span<const Item> members = items.subspan(1, whole.bytes);
  if (members.empty()) return true;
  HostRange span = members.front().range();
  for (const Item& member : members) span = {std::min(span.begin, member.host), std::max(span.end, member.range().end)};

  structure_ = {.last = &members.back()};
  if (Mapping* existing = table_->overlapping({whole.host, std::max(span.end, span.begin + 1)})) {
    structure_.present = true;
    structure_.leader = existing;
    structure_.displacement = existing->translate(0);
  } else if (!table_->shared_memory.load(std::memory_order_relaxed) && span.bytes() != 0) {
    if (!exclusive_) return false;
    if (const auto stray = std::ranges::is_sorted_until(members, {}, &Item::host);
        whole.has(Item::ordered) && stray != members.end())
      refuse(Rule::members_order, *stray, std::prev(stray)->range());
    const Placement placement = allocate(span, whole.alignment_log2);
    structure_.block = placement.block;
    structure_.displacement = placement.address - span.begin;
  }
  whole.result += structure_.displacement;
  return true;
}

/// Finds or creates the mapping for storage or a pointer, and plans the item's copies.
bool Planner::place(Item& item, Mapping*& mapping) {
  const HostRange range = item.range();
  mapping = table_->overlapping(range);
  if (mapping && !may_share(item, *mapping)) {
    obstacle_ = mapping;
    return false;
  }
  if (structure_.last && structure_.present && (!mapping || mapping->translate(0) != structure_.displacement)) {
    obstacle_ = structure_.leader;
    if (!obstacle_->leader->outlasts_regions() && !is_new(*obstacle_)) return false;
    refuse(Rule::late_member, item, obstacle_->host);
  }

  const bool only_sets = item.kind == Kind::pointer && item.has(Item::always);
  if (mapping) {
    if (!mapping->host.contains(range) && !item.has(Item::implicit)) refuse(Rule::overlap, item, mapping->host);
  } else {
    if (table_->shared_memory.load(std::memory_order_relaxed) && (!item.has(Item::close) || structure_.last)) {
      if (item.kind == Kind::pointer) item.result = item.host;
      return true;
    }
    if (item.has(Item::present) || only_sets) refuse(Rule::absent, item);
    if (!exclusive_) return false;
    mapping = &create(item);
    item.progress |= created;
  }

  item.result = mapping->translate(item.host) - (item.kind == Kind::pointer ? 0 : item.bias);
  const bool fresh = is_new(*mapping);
  if (only_sets)
    follow(*mapping);
  else
    refer(item, *mapping);
  if (item.kind == Kind::pointer) return true;

  if (fresh && item.has(Item::from))
    mapping->returns =
        std::max(mapping->returns, range.contains(mapping->host) ? Mapping::Return::whole : Mapping::Return::part);
  if (item.has(Item::to) && (fresh || item.has(Item::always))) {
    copy(plan.to_device, item, *mapping);
    plan.overwrites_present |= !fresh;
  }
  if (region_ && item.has(Item::from) && (item.has(Item::always) || (fresh && item.bytes <= largest_early_copy))) {
    item.progress |= copied_back;
    copies_back_ = true;
  }
  return true;
}

/// `items` begins with the descriptor.
bool Planner::place_descriptor(std::span<Item> items, Mapping*& mapping) {
  Item& descriptor = items.front();
  if (!place(descriptor, mapping)) return false;
  if (!mapping) return true;

  const bool is_created = (descriptor.progress & created) != 0;
  const bool was_null = mapping->has_null_pointer || mapping->life != Mapping::Life::counted;
  bool sets_any = false;
  bool sets_null = false;
  for (Item& pointer : items.subspan(1)) {
    if (pointer.kind != Kind::pointer || !descriptor.range().contains(pointer.range())) break;
    const bool null = pointer.host_pointer() == 0;
    if (!is_created && !pointer.has(Item::always) && (null || !was_null)) break;
    pointer.progress |= to_be_set;
    sets_any = true;
    sets_null |= null;
  }
  if (!sets_any) return true;
  if (sets_null != mapping->has_null_pointer) {
    if (!exclusive_) return false;
    mapping->has_null_pointer = sets_null;
    changed_descriptors_.push_back(mapping);
  }
  copy(plan.to_device, descriptor, *mapping);
  return true;
}

Mapping& Planner::create(const Item& item) {
  const HostRange host = item.range();
  bool has_room_from_base = false;
  const Placement placement = structure_.last ? Placement{structure_.block, host.begin + structure_.displacement}
                                              : place_members(item, has_room_from_base);
  Mapping& mapping = table_->create(host, placement.address, Mapping::Life::counted, item.name,
                                    item.kind == Kind::pointer || item.has(Item::descriptor));
  if (item.kind == Kind::storage) mapping.base -= item.bias;
  mapping.has_room_from_base = has_room_from_base;
  if (structure_.last && structure_.leader) {
    mapping.leader = structure_.leader;
    mapping.next_member = std::exchange(structure_.leader->next_member, &mapping);
  } else {
    structure_.leader = &mapping;
    mapping.block = placement.block;
    ++placement.block->mappings;
    mapping.flight = flight.number();
    mapping.flight_created_it = true;
  }

  if (!table_->departures.empty()) follow_departures(host);
  if (!table_->links.empty()) set_links(mapping);
  return mapping;
}

/// Device code reaches all of a structure from one address, whichever constructs have mapped its members.
inline Planner::Placement Planner::place_members(const Item& item, bool& has_room_from_base) {
  const HostRange host = item.range();
  const HostAddress base = host.begin - item.bias;
  if (!item.has(Item::extended) || host.begin - base > max_earlier_members) return allocate(host, item.alignment_log2);
  if (table_->has_room_for_members) [[unlikely]] {
    const Mapping* const later = table_->overlapping({host.end, base + max_earlier_members + 1});
    if (later && later->has_room_from_base && later->base == base && later->outlasts_regions())
      return {later->block, later->translate(host.begin)};
  }
  if (!item.has(Item::later_members) || region_) return allocate(host, item.alignment_log2);
  has_room_from_base = table_->has_room_for_members = true;
  const Placement whole = allocate({base, host.end}, item.alignment_log2);
  return {whole.block, whole.address + item.bias};
}

Planner::Placement Planner::allocate(HostRange host, unsigned alignment_log2) {
  Device& device = target_->device();
  const std::size_t alignment = std::size_t{1} << alignment_log2;
  // Observers tell variables by their transfers, and the checker finds an overrun only between separate allocations.
  // The pack is filled by the host, which cannot read a variable that is itself in device memory.
  if (region_ && host.bytes() <= Plan::largest_packed && alignment <= pool_alignment && !observed() &&
      !settings().check && !device.allocation_at(host.begin)) {
    if (plan.pack == 0) {
      plan.pack = device.allocate(Plan::pack_bytes);
      plan.pack_used = 0;
      pack_block_ = &table_->make_block(plan.pack);
    }
    if (const DeviceAddress address = plan.take_from_pack(host.bytes(), alignment, host.begin))
      return {pack_block_, address};
  }
  const std::size_t slack = alignment > pool_alignment ? alignment : host.begin & (alignment - 1);
  const DeviceAddress start = device.allocate(std::max(host.bytes() + slack, alignment));
  return {&table_->make_block(start), start + ((host.begin - start) & (alignment - 1))};
}

void Planner::follow_departures(HostRange host) {
  table_->forget_departed();
  for (const Table::Departure& departure : table_->departures)
    if (departure.host.overlaps(host)) plan.await_on_host.push_back(departure.flight);
}

void Planner::set_links(const Mapping& mapping) {
  // Several images may declare one variable, but variables do not overlap.
  for (auto link = std::make_reverse_iterator(table_->links.lower_bound(mapping.host.end));
       link != table_->links.rend() && link->second.end > mapping.host.begin; ++link) {
    plan.stores.push_back({link->second.pointer, mapping.translate(link->first)});
    plan.overwrites_present = true;
  }
}

inline void Planner::refer(Item& item, Mapping& mapping) {
  Mapping& leader = *mapping.leader;
  if (!is_new(leader)) {
    follow(leader);
    if (!leader.joined.load(std::memory_order_relaxed)) leader.joined.store(true, std::memory_order_relaxed);
  }
  if (!leader.counts(item)) return;
  item.progress |= counted;
  add_reference(item, mapping);
}

/// For a `use_device` item or an empty section.
void Planner::resolve_address(Item& item) {
  const bool is_section = item.kind == Kind::storage;
  Mapping* mapping = is_section || item.has(Item::extended) ? table_->referred_to(item) : table_->pointed_at(item.host);
  if (!mapping) {
    if ((item.progress & created) != 0 || table_->shared_memory.load(std::memory_order_relaxed)) return;
    if (item.has(Item::present)) refuse(Rule::absent, item);
    item.result = untranslated(item, item.result);
    return;
  }
  item.result = mapping->translate(item.host) - item.bias;
  if (is_section) {
    refer(item, *mapping);
  } else {
    plan.shows_addresses = !region_;
    follow(*mapping);
  }
}

DeviceAddress Planner::pointer_value(const Item& item) const {
  const HostAddress value = item.host_pointer();
  if (value == 0) return 0;
  const HostAddress section = value + item.bias;
  const Mapping* target = item.kind == Kind::pointer ? table_->pointed_at(section) : table_->holding(section);
  return target ? target->translate(value) : untranslated(item, value);
}

void Planner::set_pointer(const Item& item, const Mapping& holder) {
  plan.stores.push_back({holder.translate(item.host), pointer_value(item)});
  plan.overwrites_present |= !is_new(holder);
}

bool Planner::attach(Item& item) {
  Mapping* holder = table_->holding(item.host);
  item.result = holder ? holder->translate(item.host) : item.host;
  if (!holder) return true;
  if (!exclusive_) return false;

  follow(*holder);
  Attachment& attachment = table_->attach(*holder, item.host);
  const bool first = attachment.count == 0 && !attachment.lasting;
  const DeviceAddress value = pointer_value(item);
  if (item.has(Item::lasting)) {
    attachment.lasting = true;
  } else {
    ++attachment.count;
    item.progress |= attached;
    plan.attaches = true;
  }
  if (!first && (!item.has(Item::lasting) || value == attachment.value)) return true;

  attachment.value = value;
  plan.stores.push_back({item.result, value});
  plan.overwrites_present |= !is_new(*holder);
  // A construct that finds the pointer attached stores nothing, so it must wait for this store.
  if (Mapping& leader = *holder->leader; leader.flight != flight.number()) {
    leader.flight = flight.number();
    leader.flight_created_it = false;
  }
  return true;
}

}  // namespace doorbell::mapping
