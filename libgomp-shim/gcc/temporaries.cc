#include "libgomp-shim/gcc/temporaries.h"

#include <algorithm>
#include <span>
#include <utility>

#include "libgomp-shim/mapping/routines.h"

namespace doorbell::gcc {
namespace {

using mapping::HostAddress;
using mapping::Item;
using Kind = Item::Kind;

bool is_bound(const Item& item) {
  return item.kind == Kind::storage && (item.flags & ~Item::argument) == (Item::to | Item::implicit) &&
         item.bytes != 0 && item.bytes <= sizeof(std::int64_t);
}

/// A descriptor with the pointers inside it, or one item by itself.
std::span<Item> group_at(std::span<Item> items) {
  const Item& first = items.front();
  const auto is_inside = [&](const Item& item) {
    return item.kind == Kind::pointer && first.range().contains(item.range());
  };
  return {items.begin(),
          first.has(Item::descriptor) ? std::ranges::find_if_not(items.subspan(1), is_inside) : items.begin() + 1};
}

bool is_temporary(std::span<const Item> group, std::span<const Item> items, int device) {
  const Item& first = group.front();
  const bool holds_pointers = group.size() > 1 || (first.kind == Kind::pointer && !first.has(Item::always));
  const auto shares_storage = [&](const Item& other) {
    if (&other >= group.data() && &other <= &group.back()) return false;
    const bool is_pointer = other.kind >= Kind::pointer;
    return (is_pointer || other.kind == Kind::storage) &&
           first.range().overlaps(
               {other.host, other.host + (is_pointer ? sizeof(void*) : std::max<std::size_t>(other.bytes, 1))});
  };
  return (holds_pointers || is_bound(first)) && first.host != 0 && std::ranges::none_of(items, shares_storage) &&
         !mapping::target_is_present(pointer_to(first.host), device);
}

}  // namespace

bool may_have_bounds(std::span<const Item> items) { return std::ranges::any_of(items, is_bound); }

void make_temporaries_private(std::vector<Item>& items, int device) {
  if (std::ranges::none_of(items, [](const Item& item) { return item.kind == Kind::pointer || is_bound(item); }))
    return;
  const std::size_t count = items.size();
  for (std::size_t index = 0; index < count;) {
    if (items[index].kind == Kind::structure) {
      index += 1 + items[index].bytes;
      continue;
    }
    const std::span<Item> group = group_at(std::span(items).first(count).subspan(index));
    const std::size_t holder = std::exchange(index, index + group.size());
    if (!is_temporary(group, std::span(items).first(count), device)) continue;

    const mapping::HostRange range = items[holder].range();
    for (std::size_t member = holder; member < index; ++member) {
      const Item pointer = items[member];
      if (pointer.kind != Kind::pointer) continue;
      items[member].kind = Kind::value;
      const HostAddress value = pointer.host_pointer();
      if (value == 0) continue;
      // A pointer to a descriptor comes after it.
      std::size_t target = 0;
      while (target < holder && (items[target].kind != Kind::private_copy || items[target].host != value)) ++target;
      if (target == holder) {
        target = items.size();
        items.push_back({.host = value + pointer.bias,
                         .bias = pointer.bias,
                         .kind = Kind::address,
                         .flags = static_cast<std::uint16_t>(pointer.flags & Item::null_if_absent)});
      }
      items.push_back({.host = holder,
                       .bytes = pointer.host - range.begin,
                       .bias = static_cast<std::intptr_t>(target),
                       .kind = Kind::private_pointer});
    }
    items[holder] = {.host = range.begin,
                     .bytes = range.bytes(),
                     .kind = Kind::private_copy,
                     .alignment_log2 = 3,
                     .flags = static_cast<std::uint16_t>(Item::to | (items[holder].flags & Item::argument))};
  }
}

}  // namespace doorbell::gcc
