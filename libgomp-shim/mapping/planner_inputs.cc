// Whether a region's kernel leaves its inputs as they came.
#include <algorithm>

#include "libgomp-shim/mapping/planner.h"

namespace doorbell::mapping {

bool Planner::only_reads_inputs(std::span<const Item> items, std::uint32_t read_only) const {
  using Kind = Item::Kind;
  const auto is_new = [](const Item& item) {
    return item.kind == Kind::private_copy || (item.progress & created) != 0;
  };
  // Its argument is all that leads to its memory, and is where new memory begins.
  const auto is_plain = [&](const Item& item) {
    return item.has(Item::argument) && item.kind != Kind::structure && item.kind != Kind::private_pointer &&
           item.kind != Kind::attach && (item.bias == 0 || (item.kind != Kind::pointer && !is_new(item)));
  };
  if (plan.overwrites_present || items.size() > 32 || !std::ranges::all_of(items, is_plain)) return false;
  const auto leads_to_new = [&](DeviceAddress address) {
    return std::ranges::any_of(items, [&](const Item& item) {
      return is_new(item) && address - item.result < std::max<std::size_t>(item.range().bytes(), 1);
    });
  };
  for (std::size_t index = 0; index < items.size(); ++index)
    if ((read_only >> index & 1) == 0 && leads_to_new(items[index].result + items[index].bias)) return false;
  return std::ranges::none_of(plan.stores, leads_to_new, &Plan::Store::value);
}

}  // namespace doorbell::mapping
