// Carries what was never written through loads and stores.

#include <fmt/core.h>

#include <algorithm>

#include "simulator/checker/report.h"
#include "simulator/checker/team.h"
#include "simulator/isa/table.h"

namespace doorbell::sim {
namespace {

/// A word that is partly written counts as written: compilers load the padding and the neighbours of what they need.
bool is_unwritten(const Region& region, uint64_t address, unsigned bytes) {
  const Byte* const states = region.state(address);
  return std::all_of(states, states + std::min(bytes, 4U), [](Byte state) { return state == Byte::unwritten; });
}

bool is_exchange(const Step& step) {
  const Table& table = Table::instance();
  return step.semantics->run == table.find("swap_b32")->run || step.semantics->run == table.find("swap_b64")->run;
}

}  // namespace

Twin& Team::twin_of(const Visit& visit) {
  if (!visit.member.twin) visit.member.twin = std::make_unique<Twin>(visit.wave);
  return *visit.member.twin;
}

void Team::check_atomic(Visit& visit, const Place& place, uint64_t lanes) {
  visit.unwritten &= ~lanes;
  if (is_exchange(visit.step)) return;
  for_each_lane(lanes, [&](unsigned lane) {
    const uint64_t address = visit.access.addresses[lane];
    if (!is_unwritten(*place.region, address, visit.access.bytes)) return;
    // It is often the end of a loop that began with a load, which is then the place to name.
    const BadRead& earlier = last_bad_read(visit.member, lane);
    report_dependence(visit.wave, visit.step, lane, "a result",
                      earlier.address == address ? earlier : BadRead{visit.step.pc, address});
  });
}

void Team::check_stored(const Visit& visit) {
  using Datum = Twin::Datum;
  const Twin* const twin = visit.member.twin.get();
  const bool updates = visit.step.semantics->kind == Kind::atomic && !is_exchange(visit.step);
  for_each_lane(visit.access.lanes, [&](unsigned lane) {
    const uint64_t address = visit.access.addresses[lane];
    const bool is_tracked = visit.tracked >> lane & 1;
    const BadRead& source = last_bad_read(visit.member, lane);
    for (unsigned byte = 0; byte < visit.access.bytes; ++byte) {
      const Datum datum = twin ? twin->classify(visit.wave, visit.step, lane, byte) : Datum::same;
      const bool is_result = is_tracked && (datum == Datum::computed || source.is_stray);
      if (datum != Datum::same && (is_result || updates))
        report_dependence(visit.wave, visit.step, lane, "a result", source);
      if (is_tracked) {
        if (datum == Datum::unwritten)
          *place_of(address, visit.step.pc).region->state(address + byte) = Byte::unwritten;
        continue;
      }
      const uint64_t key = address_in_team(visit.wave, address + byte, lane);
      const uint8_t value = Twin::stored_byte(visit.wave, visit.step, lane, byte);
      if (twin && twin->stored_byte(visit.step, lane, byte) != value)
        twin_memory_[key] = twin->stored_byte(visit.step, lane, byte);
      else if (!twin_memory_.empty())
        twin_memory_.erase(key);
    }
  });
}

void Team::follow_load(const Visit& visit) {
  const Access& access = visit.access;
  if (visit.member.twin) visit.member.twin->copy_result(visit.wave, visit.step, access);
  if (visit.step.semantics->kind != Kind::load) return;

  for_each_lane(visit.unwritten, [&](unsigned lane) {
    const Place& place = place_of(access.addresses[lane], visit.step.pc);
    for (unsigned at = 0; at < access.bytes; at += 4) {
      const uint64_t address = access.addresses[lane] + at;
      // A word that begins before its region is there for the sake of a small variable, as in check_edge.
      if (place.is_forbidden || !is_unwritten(*place.region, address, access.bytes)) continue;
      last_bad_read_ = {visit.step.pc, address, !place.holds(address)};
      twin_of(visit).poison(visit.wave, visit.step, lane, at / 4, last_bad_read_);
    }
  });
  for_each_lane(visit.racing, [&](unsigned lane) {
    last_bad_read_ = {visit.step.pc, access.addresses[lane], false, &visit.step, visit.racing_write};
    twin_of(visit).vary(visit.step, lane, last_bad_read_);
  });
  for_each_lane(twin_memory_.empty() ? 0 : access.lanes & ~visit.tracked, [&](unsigned lane) {
    for (unsigned byte = 0; byte < access.bytes; ++byte)
      if (const auto found = twin_memory_.find(address_in_team(visit.wave, access.addresses[lane] + byte, lane));
          found != twin_memory_.end())
        twin_of(visit).replace_loaded_byte(visit.step, lane, byte, found->second);
  });
}

const BadRead& Team::last_bad_read(const Member& member, unsigned lane) const {
  return member.twin && member.twin->last_reads[lane].pc ? member.twin->last_reads[lane] : last_bad_read_;
}

void Team::report_dependence(const Wave& wave, const Step& step, unsigned lane, const char* what,
                             const BadRead& read) const {
  if (read.racing) report_race(wave, *read.racing, lane, read.address, read.write, "wrote");
  const std::string cause =
      read.is_stray ? "a read " + checker_.regions.offence(read.address) : "device memory that was never written";
  report(wave, step.pc, lane, fmt::format("{} depends on {}", what, cause),
         fmt::format("\n  it was read at {}{}", source_location(*wave.memory, read.pc),
                     checker_.regions.locate(read.address)));
}

}  // namespace doorbell::sim
