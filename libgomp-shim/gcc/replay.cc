#include "libgomp-shim/gcc/replay.h"

#include <algorithm>
#include <initializer_list>
#include <vector>

#include "libgomp-shim/gcc/libgomp.h"
#include "plugin/gomp/map_kind.h"

namespace doorbell::gcc {
namespace {

using mapping::HostRange;
using Rule = mapping::MappingError::Rule;

/// libgomp allocates before it objects, and a report that memory ran out would mislead.
constexpr std::size_t largest_replay = std::size_t{64} << 20;

struct Clause {
  MapKind kind;
  mapping::HostAddress address;
  std::size_t size;  ///< For a structure, how many members follow.
};

/// None of these kinds copies, so the host's memory is never read.
Clause over(HostRange range, MapKind kind = plain) { return {kind, range.begin, range.bytes()}; }

void enter_data(int device, std::initializer_list<Clause> clauses) {
  std::vector<void*> addresses;
  std::vector<std::size_t> sizes;
  std::vector<unsigned short> kinds;
  for (const Clause& clause : clauses) {
    addresses.push_back(pointer_to(clause.address));
    sizes.push_back(clause.size);
    kinds.push_back(clause.kind);
  }
  libgomp->target_enter_exit(device, clauses.size(), addresses.data(), sizes.data(), kinds.data(), 0, nullptr);
}

}  // namespace

void replay_to_libgomp(const mapping::MappingError& error) {
  const HostRange item = error.item;
  const HostRange existing = error.existing;
  const auto [lower, higher] =
      std::minmax({item, existing}, [](HostRange a, HostRange b) { return a.begin < b.begin; });
  if (std::max(item.bytes(), existing.bytes()) > largest_replay || !load_own_plugins()) return;
  // The release that stopped nulling pointers also brought OpenMP's `present` and unordered structures.
  const bool is_14_or_later = !libgomp->nulls_unmapped_pointers;

  switch (error.rule) {
    case Rule::overlap: enter_data(error.device, {over(existing), over(item)}); break;
    case Rule::absent:
      if (is_14_or_later) enter_data(error.device, {over(item, present)});
      break;
    case Rule::late_member:
      enter_data(error.device, {over(existing), {structure, lower.begin, 2}, over(lower), over(higher)});
      break;
    case Rule::members_order:
      if (is_14_or_later) enter_data(error.device, {{unordered_structure, item.begin, 2}, over(existing), over(item)});
      break;
  }
}

}  // namespace doorbell::gcc
