#include "simulator/checker/borders.h"

#include <fmt/core.h>

#include <algorithm>

#include "simulator/checker/report.h"

namespace doorbell::sim {

void Borders::note(const Touch& touch, const Place& place, unsigned bytes) {
  const std::lock_guard lock(mutex_);
  Touched& touched = touched_[{touch.context, place.begin}];
  touched.end = place.begin + place.size;
  touched.is_variable = place.is_variable;
  touched.is_one_element = bytes >= place.size;
  if (touch.address == place.begin) touched.first.insert(touch.pc);
  if (touch.address + bytes >= touched.end) touched.last.insert(touch.pc);
}

void Borders::warn(const AddressSpace& memory, CodeFacts& facts, Regions& regions) const {
  for (const auto& [key, below] : touched_) {
    const auto next = touched_.find({key.first, below.end});
    if (next == touched_.end()) continue;
    const Touched& above = next->second;
    for (const uint64_t pc : below.last) {
      // An unrolled loop has several instructions for one access.
      const auto is_among = [&](const std::set<uint64_t>& others) {
        return others.contains(pc) ||
               std::ranges::any_of(others, [&](uint64_t other) { return facts.share_a_column(memory, pc, other); });
      };
      if (!is_among(above.first)) continue;
      const bool takes_below = below.is_variable && is_among(below.first);
      const bool takes_above = above.is_variable && is_among(above.last);
      // One loop may well go through two whole arrays, or two scalars.
      if (takes_below && takes_above && below.is_one_element == above.is_one_element) continue;
      const bool runs_over =
          !above.is_variable || (below.is_variable && !below.is_one_element && (takes_below || !takes_above));
      const std::string variable = regions.describe(runs_over ? key.second : below.end);
      regions.warn(variable, fmt::format("the access at {} crosses the {} of {}; is an index out of range?",
                                         source_location(memory, pc), runs_over ? "end" : "start", variable));
      break;
    }
  }
}

}  // namespace doorbell::sim
