// Accesses to the program's own memory: its bounds, which bytes are written, and races.

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "simulator/checker/team.h"

namespace doorbell::sim {
namespace {

using Style = Launch::Style;

constexpr std::array<Byte, 64> filled(Byte state) {
  std::array<Byte, 64> states{};
  states.fill(state);
  return states;
}
constexpr std::array<Byte, 64> kSettled = filled(Byte::settled), kUnread = filled(Byte::unread);

/// Calls `action` with the size as a constant, if it is a usual one.
template <class Action>
[[gnu::always_inline]] inline void with_size(unsigned bytes, Action action) {
  if (bytes == 4)
    action(std::integral_constant<unsigned, 4>());
  else if (bytes == 8)
    action(std::integral_constant<unsigned, 8>());
  else if (bytes == 16)
    action(std::integral_constant<unsigned, 16>());
  else
    action(bytes);
}

/// Calls `action` with the address of each word of a range, and a bit for each of its bytes that lies in the range.
template <class Size, class Action>
[[gnu::always_inline]] inline void for_each_word(uint64_t address, Size bytes, Action action) {
  if ((address | bytes) % 4 == 0) [[likely]] {
    for (unsigned at = 0; at < bytes; at += 4) action(address + at, Stamp::kWholeWord);
    return;
  }
  for (uint64_t at = address, end = address + bytes; at < end; at = (at | 3) + 1)
    action(at, (Stamp::kWholeWord << at % 4) & (Stamp::kWholeWord >> (3 - std::min(end - 1, at | 3) % 4)));
}

/// Notes that bytes are being read. Returns whether any was never written.
[[gnu::noinline]] bool settle(Byte* states, uint64_t count, bool is_initialised) {
  bool unwritten = false;
  for (Byte* state = states; state != states + count; ++state) {
    if (*state == Byte::unread || is_initialised) *state = Byte::settled;
    unwritten |= *state == Byte::unwritten;
  }
  return unwritten;
}

bool is_uniform(const Access& access, uint64_t lanes) {
  const unsigned first = std::countr_zero(lanes), last = std::bit_width(lanes) - 1;
  return access.addresses[first] == access.addresses[last];
}

}  // namespace

void Team::check_region(Visit& visit, const Place& place, uint64_t lanes) {
  const Access& access = visit.access;
  const Kind kind = visit.step.semantics->kind;
  Region& region = *place.region;
  if (launch_.style == Style::copy)
    return for_each_lane(lanes, [&](unsigned lane) {
      checker_.check_copy(place, access.addresses[lane], access.bytes, kind != Kind::load);
    });

  visit.tracked |= lanes;
  if (kind != Kind::load) raise(region.last_changed, launch_.first_team);
  Byte* const states = region.state(place.begin);
  const uint64_t begin = place.begin;
  with_size(access.bytes, [&](auto bytes) {
    bool reuses = false;
    if (kind != Kind::store)
      for_each_lane(lanes, [&](unsigned lane) {
        Byte* const state = states + (access.addresses[lane] - begin);
        if (std::memcmp(state, kSettled.data(), bytes) == 0) [[likely]]
          return;
        reuses |= *state == Byte::unread;
        if (std::memcmp(state, kUnread.data(), bytes) == 0)
          std::memcpy(state, kSettled.data(), bytes);
        else if (settle(state, bytes, place.is_variable))
          visit.unwritten |= 1ULL << lane;
      });
    if (reuses && kind == Kind::load) raise(region.was_reused, true);
    if (kind == Kind::atomic && visit.unwritten) check_atomic(visit, place, lanes & visit.unwritten);
    if (kind != Kind::load)
      for_each_lane(
          lanes, [&](unsigned lane) { std::memcpy(states + (access.addresses[lane] - begin), kUnread.data(), bytes); });
  });
  if (kind != Kind::atomic && !visit.step.coherent) check_races(visit, place, lanes);
}

/// An access that does not lie wholly within its region.
void Team::check_edge(Visit& visit, const Place& place, unsigned lane) {
  const uint64_t address = visit.access.addresses[lane], bytes = visit.access.bytes;
  const Kind kind = visit.step.semantics->kind;
  if (launch_.style == Style::copy) return checker_.check_copy(place, address, bytes, kind != Kind::load);
  if (place.is_variable) return;  // Its neighbours may be the compiler's to use with it.

  // Compilers widen loads, and update a small variable atomically by way of the word around it.
  const bool is_one_word = bytes == 4 && address % 4 == 0 && kind != Kind::store;
  const Place inside = place.is_forbidden && is_one_word ? checker_.regions.find(place.region->begin) : place;
  const uint64_t first = std::max(address, inside.begin), end = std::min(address + bytes, inside.begin + inside.size);
  if (inside.is_forbidden || first >= end || (kind != Kind::load && !is_one_word)) {
    const uint64_t outside = place.is_forbidden ? address : end;
    report(visit.wave, visit.step.pc, lane,
           describe_access(visit.step, address) + " " + checker_.regions.offence(outside),
           checker_.regions.locate(outside));
  }
  Region& region = *inside.region;
  visit.tracked |= 1ULL << lane;
  if (kind != Kind::load) raise(region.last_changed, launch_.first_team);
  if (kind == Kind::atomic) {
    std::fill(region.state(first), region.state(end), Byte::unread);
  } else {
    settle(region.state(first), end - first, false);
    visit.unwritten |= 1ULL << lane;
  }
}

void Team::check_races(const Visit& visit, const Place& place, uint64_t lanes) {
  const Access& access = visit.access;
  Region& region = *place.region;
  const bool writes = visit.step.semantics->kind == Kind::store, by_lanes = launch_.style == Style::lanes;
  Horizon seen{launch_.first_team, launch_.stamped_teams, visit.member.horizon, horizon_};
  if (seen.teams == 0) return;
  uint64_t time = launch_.now();
  // The compiler leaves the barriers out of a team of one wave, so its lanes are known to race only within one step.
  if (by_lanes && members_.size() == 1) seen.own_team = writes ? time = launch_.tick() : UINT64_MAX;

  const uint64_t stamp = Stamp::of(seen.first_team + number_, thread_of(visit.wave, 0), time).bits;
  const uint64_t per_lane = by_lanes ? 1ULL << Stamp::kThreadShift : 0;
  // Where it cannot fault, a load may have been moved out of its condition. It then counts only if a store follows.
  const bool is_doubtful = !writes && (by_lanes ? is_uniform(access, lanes) : place.is_variable);
  const uint64_t counted = is_doubtful ? 0 : Stamp::kWholeWord;
  const uint64_t origin = place.begin / 4, oldest = seen.first_team << Stamp::kTeamShift;
  Stamp *const written = region.last_write(place.begin), *const read = region.last_read(place.begin);
  const auto may_conflict = [oldest](Stamp mine, Stamp earlier) {
    return earlier.bits >= oldest && !mine.same_thread(earlier);
  };

  with_size(access.bytes, [&](auto bytes) {
    const auto for_each_stamp = [&](auto action) {
      for_each_lane(lanes, [&](unsigned lane) {
        for_each_word(access.addresses[lane], bytes, [&](uint64_t word, uint64_t mask) {
          action(lane, word, word / 4 - origin, Stamp{stamp + lane * per_lane + (mask & counted)});
        });
      });
    };
    if (writes)
      for_each_stamp([&](unsigned lane, uint64_t word, uint64_t index, Stamp mine) {
        if (may_conflict(mine, load(written[index])) || may_conflict(mine, load(read[index]))) [[unlikely]]
          judge_write(visit, region, lane, word, mine, seen);
        else
          store(written[index], mine.bits);
      });
    else
      for_each_stamp([&](unsigned lane, uint64_t, uint64_t index, Stamp mine) {
        const Stamp write = load(written[index]);
        if (write.bits >= oldest && seen.conflicts(mine, write)) [[unlikely]]
          report_race(visit, lane, write, "wrote");
        store(read[index], mine.bits);
      });
  });
}

void Team::judge_write(const Visit& visit, Region& region, unsigned lane, uint64_t word, Stamp mine,
                       const Horizon& seen) {
  Stamp& history = *region.last_write(word);
  const Stamp write = load(history), read = load(*region.last_read(word));
  // Where atomic stores cannot be told from others, two stores race only if one of them completes an update.
  const bool in_one_team = read.team() == mine.team() && write.team() == mine.team();
  const bool is_update = seen.is_of_launch(read) && read.time() >= (in_one_team ? visit.member.horizon : horizon_);
  const bool with_write = seen.conflicts(mine, write) && (launch_.style == Style::waves || is_update);
  if (!with_write && !seen.conflicts(mine, read)) return store(history, mine.bits);

  // Storing what is there already does no harm, and OpenACC's gangs do it by design.
  const std::byte* const old = contents_of(visit.wave, visit.access.addresses[lane], lane, visit.access.bytes);
  for (unsigned byte = 0; old && byte < visit.access.bytes; ++byte)
    if (old[byte] != std::byte{Twin::stored_byte(visit.wave, visit.step, lane, byte)})
      report_race(visit, lane, with_write ? write : read, with_write ? "wrote" : "read");
  store(history, 0);
}

void Team::report_race(const Visit& visit, unsigned lane, Stamp earlier, const char* verb) const {
  const uint64_t address = visit.access.addresses[lane];
  report(visit.wave, visit.step.pc, lane, "data race: " + describe_access(visit.step, address),
         fmt::format("\n  team {}, thread {} {} it, and nothing orders the two; is a reduction, an atomic or a barrier "
                     "missing?{}",
                     earlier.team() - launch_.first_team, earlier.thread(), verb, checker_.regions.locate(address)));
}

}  // namespace doorbell::sim
