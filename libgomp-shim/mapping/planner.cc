// Exiting, updating, and what they share with entering.
#include "libgomp-shim/mapping/planner.h"

#include <algorithm>
#include <mutex>
#include <utility>

namespace doorbell::mapping {
namespace {

using Kind = Item::Kind;
using Rule = MappingError::Rule;

bool misses_part(const Item& item, const Mapping& mapping) {
  return item.has(Item::whole) && item.bytes != 0 && !mapping.host.contains(item.range());
}

}  // namespace

void Planner::refuse(Rule rule, const Item& item, HostRange existing) const {
  throw MappingError(rule, item, existing, target_->number(), *site_);
}

/// Every copy of mapped storage is planned here.
void Planner::copy(std::vector<Plan::Copy>& copies, const Item& item, const Mapping& mapping) const {
  const HostRange wanted = item.range();
  const HostRange mapped{std::max(wanted.begin, mapping.host.begin), std::min(wanted.end, mapping.host.end)};
  table_->for_each_unattached(mapping, mapped, [&](HostRange part) {
    // A structure's members often follow an item for the whole of it.
    if (!copies.empty() && HostRange{copies.back().host, copies.back().host + copies.back().bytes}.contains(part))
      return;
    copies.push_back({part.begin, mapping.translate(part.begin), part.bytes()});
  });
}

/// Leaves one reference per mapping and kind of count.
void Planner::merge_references() {
  std::ranges::sort(references_, std::greater{});  // Puts a removal before a release.
  const auto repeats = std::ranges::unique(
      references_, [](const Reference& a, const Reference& b) { return a.leader == b.leader && a.hold == b.hold; });
  references_.erase(repeats.begin(), repeats.end());
}

// Exiting.

void Planner::exit_region(std::span<const Item> items) {
  const bool may_be_last = plan.transient || plan.attaches;
  plan.clear();
  flight.begin();
  if (!may_be_last) {
    if (references_.empty()) return;
    const TableLock::Reading reading(table_->lock);
    const auto stays = [](const Mapping* leader) { return leader->outlasts_regions() && !leader->waiters; };
    if (std::ranges::all_of(references_, stays, &Reference::leader)) return drop_references();
  }
  // The region's references have kept the mappings that its entry found, and no others.
  for (std::size_t index = 0; index < items.size(); ++index)
    if ((items[index].progress & counted) == 0) mappings_[index] = nullptr;
  const std::lock_guard writing(table_->lock);
  leave(items, true);
}

bool Planner::exit(std::span<const Item> items, bool undoes_entry) {
  region_ = false;
  begin();
  const std::lock_guard writing(table_->lock);
  for (const Item& item : items) {
    Mapping*& mapping = mappings_.emplace_back();
    if (item.kind != Kind::storage && item.kind != Kind::pointer) continue;
    const bool has_reference = !undoes_entry || (item.progress & counted) != 0;
    if (!has_reference && !item.has(Item::always)) continue;
    mapping = table_->referred_to(item);
    if (mapping && misses_part(item, *mapping)) mapping = nullptr;
    if (!mapping) {
      if (!undoes_entry && item.has(Item::present) && !table_->shared_memory) refuse(Rule::absent, item);
    } else if (has_reference && mapping->leader->counts(item)) {
      // The copy back is due with the last reference, which a region that is still running would otherwise hold.
      Mapping& leader = *mapping->leader;
      if (item.has(Item::from) && leader.regions.load(std::memory_order_relaxed) != 0 &&
          leader.references + leader.holds == 1) {
        wait_for(leader);
        return false;
      }
      add_reference(item, *mapping);
    }
  }
  if (references_.size() > 1) merge_references();
  leave(items, undoes_entry);
  return true;
}

/// Drops `references_`, copies back from `mappings_`, and removes what is then unused.
void Planner::leave(std::span<const Item> items, bool undoes_entry) {
  drop_references();

  // Pointers are detached after the copies are planned, so that these leave the host's pointers alone.
  bool detaches = false;
  for (std::size_t index = 0; index < items.size(); ++index) {
    const Item& item = items[index];
    detaches |= item.kind == Kind::detach || item.kind == Kind::attach;
    const Mapping* mapping = mappings_[index];
    if (!mapping || !item.has(Item::from)) continue;
    const Mapping& leader = *mapping->leader;

    const bool up_to_date = region_ && (item.progress & copied_back) != 0 && !leader.joined;
    if ((leader.unused() && !up_to_date) || (item.has(Item::always) && !region_)) {
      follow(leader);
      copy(plan.to_host, item, *mapping);
    }
  }
  if (detaches)
    for (const Item& item : items)
      if (undoes_entry ? (item.progress & attached) != 0 : item.kind == Kind::detach) detach(item);

  if (!table_->departures.empty()) table_->forget_departed();
  const Mapping* previous = nullptr;
  for (const Reference& reference : references_) {
    Mapping* leader = reference.leader;
    if (std::exchange(previous, leader) == leader) continue;
    if (leader->waiters && leader->regions.load(std::memory_order_relaxed) == 0) [[unlikely]] {
      const std::size_t first = plan.resumptions.size();
      for (const Waiter* next = std::exchange(leader->waiters, nullptr); next; next = next->next)
        plan.resumptions.push_back(next->resume);
      std::reverse(plan.resumptions.begin() + first, plan.resumptions.end());
    }
    if (!leader->unused()) continue;
    follow(*leader);

    if (!plan.to_host.empty() || !plan.await_on_device.empty()) {
      for (const Mapping* member = leader; member; member = member->next_member)
        table_->departures.push_back({member->host, flight.number()});
    }
    if (const DeviceAddress unused = table_->remove(*leader)) plan.releases.push_back(unused);
  }
}

inline void Planner::drop_references() {
  for (const auto& [leader, hold, remove] : references_) {
    if (region_) {
      leader->regions.fetch_sub(1, std::memory_order_relaxed);
    } else if (std::uint64_t& count = hold ? leader->holds : leader->references; count != 0) {
      count = remove ? 0 : count - 1;
    }
  }
}

void Planner::detach(const Item& item) {
  Mapping* holder = table_->holding(item.host);
  if (!holder || !table_->detach(*holder, item.host)) return;
  Mapping& leader = *holder->leader;
  if (leader.unused()) return;
  follow(leader);
  plan.stores.push_back({holder->translate(item.host), item.host_pointer()});
  // The next attachment must not be overtaken by this store.
  leader.flight = flight.number();
  leader.flight_created_it = false;
}

// Updating.

void Planner::update(std::span<const Item> items) {
  begin();
  const TableLock::Reading reading(table_->lock);
  for (const Item& item : items) {
    if (item.kind != Kind::storage || item.bytes == 0) continue;
    const Mapping* mapping = table_->overlapping(item.range());
    if (!mapping || misses_part(item, *mapping)) {
      if (item.has(Item::present) && !table_->shared_memory) refuse(Rule::absent, item);
      continue;
    }
    if (!mapping->host.contains(item.range())) refuse(Rule::overlap, item, mapping->host);
    follow(*mapping);
    if (item.has(Item::to)) copy(plan.to_device, item, *mapping);
    if (item.has(Item::from)) copy(plan.to_host, item, *mapping);
  }
}

}  // namespace doorbell::mapping
