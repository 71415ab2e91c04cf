// Accesses to the program's own memory: its bounds, which bytes are written, and who has touched them.

#include <algorithm>
#include <cstring>

#include "simulator/checker/team.h"

namespace doorbell::sim {
namespace {

using Style = Launch::Style;

/// How far from a variable a store is examined.
constexpr uint64_t stray_reach = 256;

constexpr std::array<Byte, 64> filled(Byte state) {
  std::array<Byte, 64> states{};
  states.fill(state);
  return states;
}
constexpr std::array<Byte, 64> all_settled = filled(Byte::settled), all_unread = filled(Byte::unread);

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
    for (unsigned at = 0; at < bytes; at += 4) action(address + at, Stamp::whole_word);
    return;
  }
  for (uint64_t at = address, end = address + bytes; at < end; at = (at | 3) + 1)
    action(at, (Stamp::whole_word << at % 4) & (Stamp::whole_word >> (3 - std::min(end - 1, at | 3) % 4)));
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

#define DOORBELL_WIDE gnu::target_clones("avx2", "default")

[[DOORBELL_WIDE]] bool is_row(const uint64_t* addresses, uint64_t count, uint64_t pitch) {
  uint64_t uneven = 0;
  for (uint64_t i = 1; i < count; ++i) uneven |= addresses[i] - addresses[i - 1] - pitch;
  return uneven == 0;
}

constexpr uint8_t bit_of(Byte state) { return state == Byte::unwritten ? 4 : static_cast<uint8_t>(state); }

/// The `bit_of` each state that occurs.
[[DOORBELL_WIDE]] unsigned states_among(const Byte* states, uint64_t count) {
  uint8_t found = 0;
  for (uint64_t i = 0; i < count; ++i) found |= bit_of(states[i]);
  return found;
}

/// The stamps of consecutive words.
struct Row {
  uint64_t at(uint64_t word) const {
    return first + (((word >> words_per_lane_log2) << Stamp::thread_shift) & -uint64_t{per_lane != 0});
  }

  uint64_t first, per_lane;
  unsigned words_per_lane_log2;
  uint64_t words;
  uint64_t oldest;  ///< Lower stamps are of earlier launches.
};

/// Whether another thread of the launch has touched any of the words.
[[DOORBELL_WIDE]] bool meets_others(const Row row, const Stamp* history) {
  uint64_t others = 0;
  for (uint64_t word = 0; word < row.words; ++word)
    others |= (history[word].bits ^ row.at(word)) & -uint64_t{history[word].bits >= row.oldest};
  return others >> Stamp::thread_shift != 0;
}

[[DOORBELL_WIDE]] void stamp(const Row row, Stamp* history) {
  for (uint64_t word = 0; word < row.words; ++word) history[word].bits = row.at(word);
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
      checker_.check_copy(*visit.wave.memory, place, access.addresses[lane], access.bytes, kind != Kind::load);
    });

  visit.tracked |= lanes;
  if (kind == Kind::store && is_one_lane(lanes) && is_redundant(visit, place, std::countr_zero(lanes))) return;
  if (kind != Kind::load) raise(region.last_changed, launch_.first_team);
  Byte* const states = region.state(place.begin);
  const uint64_t begin = place.begin;
  with_size(access.bytes, [&](auto bytes) {
    bool reuses = false;
    if (kind != Kind::store)
      for_each_lane(lanes, [&](unsigned lane) {
        Byte* const state = states + (access.addresses[lane] - begin);
        if (std::memcmp(state, all_settled.data(), bytes) == 0) [[likely]]
          return;
        reuses |= *state == Byte::unread;
        if (std::memcmp(state, all_unread.data(), bytes) == 0)
          std::memcpy(state, all_settled.data(), bytes);
        else if (settle(state, bytes, place.is_variable))
          visit.unwritten |= 1ULL << lane;
      });
    if (reuses && kind == Kind::load) raise(region.was_reused, true);
    if (kind == Kind::atomic && visit.unwritten) check_atomic(visit, place, lanes & visit.unwritten);
    if (kind != Kind::load)
      for_each_lane(lanes, [&](unsigned lane) {
        std::memcpy(states + (access.addresses[lane] - begin), all_unread.data(), bytes);
      });
  });
  if (kind == Kind::atomic) return check_update(visit, place, lanes);
  if (visit.step.coherent) return;
  check_races(visit, place, lanes);
  if (launch_.style == Style::waves && !is_one_lane(lanes)) check_lanes(visit, lanes);
}

/// Whether a store can be passed over. GCC hands a shared scalar to a parallel region by value, and stores it again
/// afterwards, changed or not.
bool Team::is_redundant(const Visit& visit, const Place& place, unsigned lane) {
  const Region& region = *place.region;
  const uint64_t address = visit.access.addresses[lane];
  const unsigned bytes = visit.access.bytes;
  if (!changes_nothing(visit.wave, visit.step, visit.access, lane) ||
      (!place.is_variable && std::count(region.state(address), region.state(address + bytes), Byte::unwritten) != 0))
    return false;
  // The thread may go on to read what another wrote, since it would have written the same.
  const Stamp mine = Stamp::of(launch_.first_team + number_, thread_of(visit.wave, lane), 0);
  for_each_word(address, bytes, [&](uint64_t word, uint64_t) {
    if (Stamp& write = *region.last_write(word); !mine.same_thread(load(write))) store(write, 0);
  });
  return true;
}

/// Deals with the usual case, in which neighbouring lanes access neighbouring elements and all is well, many words at a
/// time. Returns false, having done no harm, in any other.
bool Team::check_row(Visit& visit, const Place& place) {
  const Access& access = visit.access;
  const unsigned first = std::countr_zero(access.lanes), count = std::bit_width(access.lanes) - first;
  const uint64_t address = access.addresses[first], size = uint64_t{count} * access.bytes;
  if (place.is_forbidden || !place.holds(address + size - 1) ||
      std::countr_one(access.lanes >> first) != static_cast<int>(count) ||
      !is_row(&access.addresses[first], count, access.bytes))
    return false;
  if (!place.region) return true;
  const Kind kind = visit.step.semantics->kind;
  if (launch_.style == Style::copy)
    return checker_.check_copy(*visit.wave.memory, place, address, size, kind != Kind::load), true;
  if (kind == Kind::atomic || visit.step.coherent || address % 4 || access.bytes < 4 ||
      !std::has_single_bit(access.bytes) || !launch_.stamped_teams)
    return false;

  Region& region = *place.region;
  const unsigned found = kind == Kind::load ? states_among(region.state(address), size) : 0;
  if (found & bit_of(Byte::unwritten)) return false;
  const Stamping stamps = stamping(visit, place, access.lanes);
  const Row row{stamps.first_lane + first * stamps.per_lane + stamps.counted_bytes, stamps.per_lane,
                static_cast<unsigned>(std::countr_zero(access.bytes / 4)), size / 4,
                launch_.first_team << Stamp::team_shift};
  if (meets_others(row, region.last_write(address)) ||
      (kind == Kind::store && meets_others(row, region.last_read(address))))
    return false;

  visit.tracked = access.lanes;
  stamp(row, kind == Kind::store ? region.last_write(address) : region.last_read(address));
  if (kind == Kind::store) {
    raise(region.last_changed, launch_.first_team);
    std::fill_n(region.state(address), size, Byte::unread);
  } else if (found & bit_of(Byte::unread)) {
    raise(region.was_reused, true);
    std::fill_n(region.state(address), size, Byte::settled);
  }
  return true;
}

/// An access that does not lie wholly within its region.
void Team::check_edge(Visit& visit, const Place& place, unsigned lane) {
  const uint64_t address = visit.access.addresses[lane], bytes = visit.access.bytes;
  const Kind kind = visit.step.semantics->kind;
  if (launch_.style == Style::copy)
    return checker_.check_copy(*visit.wave.memory, place, address, bytes, kind != Kind::load);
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

/// An access to a variable of the code object, or to whatever lies beside one.
void Team::check_borders(const Visit& visit, const Place& place, uint64_t lanes) {
  if (launch_.style == Style::copy) return;
  const uint64_t end = place.begin + place.size, bytes = visit.access.bytes;
  for_each_lane(lanes, [&](unsigned lane) {
    const uint64_t address = visit.access.addresses[lane];
    if (!place.holds(address)) return;
    const bool is_above = place.follows_variable && address - place.begin < stray_reach;
    if (is_above || (place.precedes_variable && end - address <= stray_reach)) {
      const uint64_t variable = is_above ? place.begin - 1 : end;
      if (visit.step.semantics->kind == Kind::store && checker_.facts.is_padding(*visit.wave.memory, address, variable))
        report(visit.wave, visit.step.pc, lane, describe_access(visit.step, address) + " outside a variable",
               "\n  the address is " + checker_.regions.find(variable).region->locate(address));
    }
    if (address != place.begin && address + bytes < end) return;
    Borders::Touch touch{visit.step.pc, address, bytes << 8 | static_cast<unsigned>(visit.step.semantics->kind)};
    for (const uint64_t caller : visit.member.returns) touch.context = (touch.context + caller) * 0x9e37'79b9'7f4a'7c15;
    if (std::exchange(touches_[(touch.pc + address) / 4 % touches_.size()], touch) != touch)
      launch_.borders.note(touch, place, bytes);
  });
}

/// Follows a store of a kernel that copies.
void Team::find_marks(const Visit& visit) {
  const Access& access = visit.access;
  for (unsigned word = 0; word < access.bytes / 4; ++word) {
    const Operand data = visit.step.src[2].word(word);
    for_each_lane(access.lanes, [&](unsigned lane) {
      if (const auto value = visit.wave.read<uint32_t>(data, lane);
          value != static_cast<uint32_t>(Region::mark) && value != Region::mark >> 32) [[likely]]
        return;
      const uint64_t address = access.addresses[lane] + 4ULL * word;
      if (const Place& place = place_of(address, visit.step.pc); place.region)
        place.region->find_marks(*visit.wave.memory, address, 4);
    });
  }
}

Team::Stamping Team::stamping(const Visit& visit, const Place& place, uint64_t lanes) {
  const bool writes = visit.step.semantics->kind == Kind::store, by_lanes = launch_.style == Style::lanes;
  Horizon seen{launch_.first_team, launch_.stamped_teams, visit.member.horizon, horizon_};
  uint64_t time = launch_.now();
  // Where the compiler has left the barriers out, lanes are known to race only within one step.
  if (!has_barriers_) seen.own_team = writes ? time = launch_.tick() : UINT64_MAX;
  // Where it cannot fault, a load may have been moved out of its condition. It then counts only if a store follows.
  const bool is_doubtful = !writes && (by_lanes ? is_uniform(visit.access, lanes) : place.is_variable);
  return {seen, Stamp::of(seen.first_team + number_, thread_of(visit.wave, 0), time).bits,
          by_lanes ? 1ULL << Stamp::thread_shift : 0, is_doubtful ? 0 : Stamp::whole_word};
}

void Team::check_races(Visit& visit, const Place& place, uint64_t lanes) {
  if (launch_.stamped_teams == 0) return;
  const Access& access = visit.access;
  Region& region = *place.region;
  const bool writes = visit.step.semantics->kind == Kind::store;
  const Stamping stamps = stamping(visit, place, lanes);
  const Horizon& seen = stamps.seen;
  const uint64_t origin = place.begin / 4, oldest = seen.first_team << Stamp::team_shift;
  Stamp *const written = region.last_write(place.begin), *const read = region.last_read(place.begin);
  const auto may_conflict = [oldest](Stamp mine, Stamp earlier) {
    return earlier.bits >= oldest && !mine.same_thread(earlier);
  };

  with_size(access.bytes, [&](auto bytes) {
    const auto for_each_stamp = [&](auto action) {
      for_each_lane(lanes, [&](unsigned lane) {
        for_each_word(access.addresses[lane], bytes, [&](uint64_t word, uint64_t mask) {
          action(lane, word, word / 4 - origin,
                 Stamp{stamps.first_lane + lane * stamps.per_lane + (mask & stamps.counted_bytes)}, mask);
        });
      });
    };
    if (writes)
      for_each_stamp([&](unsigned lane, uint64_t word, uint64_t index, Stamp mine, uint64_t) {
        if (may_conflict(mine, load(written[index])) || may_conflict(mine, load(read[index]))) [[unlikely]]
          judge_write(visit, region, lane, word, mine, seen);
        else
          record(written[index], mine);
      });
    else
      for_each_stamp([&](unsigned lane, uint64_t, uint64_t index, Stamp mine, uint64_t mask) {
        // A lane may be walking along a row of its own.
        __builtin_prefetch(&written[index + 8]);
        __builtin_prefetch(&read[index + 8], 1);
        const Stamp write = load(written[index]);
        if (write.bits >= oldest && seen.conflicts({mine.bits | mask}, write)) [[unlikely]]
          judge_read(visit, lane, mine, write);
        record(read[index], mine);
      });
  });
}

}  // namespace doorbell::sim
