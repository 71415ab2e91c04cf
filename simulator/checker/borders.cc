#include "simulator/checker/borders.h"

#include <fmt/core.h>

#include "simulator/checker/report.h"

namespace doorbell::sim {

void Borders::touch(Site site, const Place& place, uint64_t address, unsigned bytes) {
  const std::lock_guard lock(mutex_);
  Touched& touched = touched_[{site, place.begin}];
  touched.end = place.begin + place.size;
  touched.is_variable = place.is_variable;
  touched.first |= address == place.begin;
  touched.last |= address + bytes >= touched.end;
  touched.is_one_element = bytes >= place.size;
}

void Borders::warn(const AddressSpace& memory, Regions& regions) const {
  for (const auto& [key, below] : touched_) {
    const auto& [site, begin] = key;
    const auto next = touched_.find({site, below.end});
    if (next == touched_.end() || !below.last || !next->second.first) continue;
    const Touched& above = next->second;
    // One loop may well go through two whole arrays, or two scalars.
    const bool takes_both = below.is_variable && above.is_variable && below.first && above.last;
    if (takes_both && below.is_one_element == above.is_one_element) continue;
    const bool runs_over =
        !above.is_variable || (below.is_variable && !below.is_one_element && (below.first || !above.last));
    const std::string where = source_location(memory, site.pc);
    regions.warn(where, fmt::format("the access at {} crosses the {} of {}; is an index out of range?", where,
                                    runs_over ? "end" : "start", regions.describe(runs_over ? begin : below.end)));
  }
}

}  // namespace doorbell::sim
