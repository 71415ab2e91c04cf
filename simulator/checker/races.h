// Finds accesses that nothing orders. Each word remembers its last write and its last read, and each wave a horizon:
// the time before which it is taken to have seen everything. That errs towards order, so a race found is a real one.
#pragma once

#include <algorithm>
#include <cstdint>

namespace doorbell::sim {

/// One access to a word: from the top, the team's serial number, the thread, the time, and a bit for each byte.
struct Stamp {
  static constexpr unsigned time_shift = 4, thread_shift = 28, team_shift = 38;
  /// Later accesses get this time, which is before any later horizon.
  static constexpr uint64_t latest = (1 << (thread_shift - time_shift)) - 1;
  static constexpr uint64_t team_limit = 1 << (64 - team_shift);
  static constexpr uint64_t whole_word = 15;

  static Stamp of(uint64_t team, uint64_t thread, uint64_t time) {
    return {team << team_shift | thread << thread_shift | std::min(time, latest) << time_shift};
  }

  uint64_t team() const { return bits >> team_shift; }
  unsigned thread() const { return bits >> thread_shift & ((1 << (team_shift - thread_shift)) - 1); }
  uint64_t time() const { return bits >> time_shift & latest; }
  bool same_thread(Stamp other) const { return (bits ^ other.bits) >> thread_shift == 0; }

  uint64_t bits;
};

/// A word's history is read and written by several host threads at once. At worst an access is forgotten.
inline Stamp load(const Stamp& stamp) { return {__atomic_load_n(&stamp.bits, __ATOMIC_RELAXED)}; }
inline void store(Stamp& stamp, uint64_t bits) { __atomic_store_n(&stamp.bits, bits, __ATOMIC_RELAXED); }
/// Stores a stamp. A thread that goes through a word byte by byte is remembered for all of them.
inline void record(Stamp& history, Stamp mine) {
  if ((mine.bits & Stamp::whole_word) == Stamp::whole_word) [[likely]]
    return store(history, mine.bits);
  const uint64_t earlier = load(history).bits;
  store(history, (earlier ^ mine.bits) <= Stamp::whole_word ? earlier | mine.bits : mine.bits);
}

/// What one wave has seen of its launch.
struct Horizon {
  bool is_of_launch(Stamp stamp) const { return stamp.team() - first_team < teams; }

  /// Whether the access `mine` races with an earlier one.
  bool conflicts(Stamp mine, Stamp earlier) const {
    return is_of_launch(earlier) && !mine.same_thread(earlier) && (mine.bits & earlier.bits & Stamp::whole_word) &&
           earlier.time() >= (earlier.team() == mine.team() ? own_team : other_teams);
  }

  uint64_t first_team, teams;
  uint64_t own_team, other_teams;
};

}  // namespace doorbell::sim
