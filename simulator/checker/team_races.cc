// Decides whether accesses that meet are a race.

#include <fmt/core.h>

#include "simulator/checker/team.h"

namespace doorbell::sim {
namespace {

using Style = Launch::Style;

constexpr unsigned widest_atomic = 8;

/// Whether an earlier lane stores the same value to the same address.
bool repeats_a_lane(const Wave& wave, const Step& step, const Access& access, unsigned lane) {
  for (unsigned other = lane; other-- > 0;) {
    if (!(access.lanes >> other & 1) || access.addresses[other] != access.addresses[lane]) continue;
    for (unsigned byte = 0; byte < access.bytes; ++byte)
      if (Twin::stored_byte(wave, step, other, byte) != Twin::stored_byte(wave, step, lane, byte)) return false;
    return true;
  }
  return false;
}

/// A bit for each byte of its first word that an atomic update is about. A compare-and-swap may take in the neighbours
/// of a small variable.
uint64_t updated_bytes(const Wave& wave, const Step& step, unsigned lane) {
  if (step.src[3].is_constant()) return Stamp::whole_word;
  const uint32_t changes = wave.read<uint32_t>(step.src[2], lane) ^ wave.read<uint32_t>(step.src[3], lane);
  uint64_t bytes = 0;
  for (unsigned byte = 0; byte < 4; ++byte) bytes |= uint64_t{(changes >> 8 * byte & 0xff) != 0} << byte;
  return step.semantics->bytes == 4 ? bytes : Stamp::whole_word;
}

}  // namespace

bool changes_nothing(const Wave& wave, const Step& step, const Access& access, unsigned lane) {
  const std::byte* const old = contents_of(wave, access.addresses[lane], lane, access.bytes);
  for (unsigned byte = 0; old && byte < access.bytes; ++byte)
    if (old[byte] != std::byte{Twin::stored_byte(wave, step, lane, byte)}) return false;
  return true;
}

/// Finds updates that the lanes of a `simd` loop lose. Lanes may store to one address in a loop that the compiler has
/// vectorised by itself, but not what one statement has just loaded from there.
void Team::check_lanes(const Visit& visit, uint64_t lanes) {
  const Access& access = visit.access;
  if (visit.step.semantics->kind == Kind::load) {
    gather_ = {visit.step.pc, visit.wave.index, access};
    return;
  }
  if (!gather_ || gather_->wave != visit.wave.index) return;
  std::array<uint8_t, 256> seen{};  // A lane's number plus one, by a hash of its address.
  for_each_lane(lanes & gather_->access.lanes, [&](unsigned lane) {
    const uint64_t address = access.addresses[lane];
    if (address != gather_->access.addresses[lane]) return;
    const unsigned other = std::exchange(seen[address * 0x9e37'79b9'7f4a'7c15 >> 56], lane + 1);
    if (other && access.addresses[other - 1] == address && !changes_nothing(visit.wave, visit.step, access, lane) &&
        checker_.facts.share_a_line(*visit.wave.memory, visit.step.pc, gather_->pc))
      report(visit.wave, visit.step.pc, lane, "data race: " + describe_access(visit.step, address),
             fmt::format("\n  lanes {} and {} of a simd loop update it at once{}", other - 1, lane,
                         checker_.regions.locate(address)));
  });
}

/// An atomic update races with an ordinary store, such as the one that was to initialise its variable.
void Team::check_update(const Visit& visit, const Place& place, uint64_t lanes) {
  if (!launch_.marks_atomic_stores || launch_.stamped_teams == 0) return;
  const Stamping stamps = stamping(visit, place, lanes);
  for_each_lane(lanes, [&](unsigned lane) {
    const uint64_t address = visit.access.addresses[lane];
    const Stamp write = load(*place.region->last_write(address));
    const Stamp mine{stamps.first_lane + lane * stamps.per_lane + updated_bytes(visit.wave, visit.step, lane)};
    if ((write.bits & Stamp::whole_word) == Stamp::whole_word && stamps.seen.conflicts(mine, write))
      report_race(visit.wave, visit.step, lane, address, write, "wrote");
    if (launch_.style == Style::waves) store(*place.region->last_read(address), mine.bits);
  });
}

void Team::judge_read(Visit& visit, unsigned lane, Stamp mine, Stamp write) const {
  if (mine.bits & Stamp::whole_word)
    report_race(visit.wave, visit.step, lane, visit.access.addresses[lane], write, "wrote");
  // A twin tells whether a doubtful load is used. The writer's own wave may have loaded for the writer's sake, and GCC
  // may branch on a value that the program never asked for.
  const bool is_my_wave = write.team() == mine.team() && write.thread() / visit.wave.size() == visit.wave.index;
  if (launch_.style != Style::lanes || is_my_wave) return;
  if (write.thread() == 0 &&
      !checker_.facts.keeps_sequential_code(*visit.wave.memory, launch_.dispatch.packet.kernel_object))
    return;
  visit.racing |= 1ULL << lane;
  visit.racing_write = write;
}

/// Whether memory is sure to hold what another team has stamped.
bool Team::has_finished_storing(const Visit& visit, Stamp write) {
  std::mutex& theirs = launch_.store_lock(write.team() - launch_.first_team);
  return &theirs == visit.storing.mutex() || std::unique_lock(theirs, std::try_to_lock).owns_lock();
}

void Team::judge_write(const Visit& visit, Region& region, unsigned lane, uint64_t word, Stamp mine,
                       const Horizon& seen) {
  Stamp& history = *region.last_write(word);
  const Stamp write = load(history), read = load(*region.last_read(word));
  const bool in_one_team = read.team() == mine.team() && write.team() == mine.team();
  const bool is_update = seen.is_of_launch(read) && read.time() >= (in_one_team ? visit.member.horizon : horizon_);
  const bool with_read = seen.conflicts(mine, read);
  // Two stores race unless both are atomic. One that completes an update is not.
  const bool with_write =
      seen.conflicts(mine, write) && (launch_.marks_atomic_stores || is_update || visit.access.bytes > widest_atomic ||
                                      checker_.facts.is_assignment(*visit.wave.memory, visit.step.pc));
  if (!with_write && !with_read) return store(history, mine.bits);

  // Storing what is there already does no harm, and OpenACC's gangs do it by design.
  const bool may_repeat =
      launch_.style == Style::lanes && !with_read && !is_update &&
      (repeats_a_lane(visit.wave, visit.step, visit.access, lane) || !has_finished_storing(visit, write));
  if (!may_repeat && !changes_nothing(visit.wave, visit.step, visit.access, lane))
    report_race(visit.wave, visit.step, lane, visit.access.addresses[lane], with_write ? write : read,
                with_write ? "wrote" : "read");
  store(history, 0);
}

void Team::report_race(const Wave& wave, const Step& step, unsigned lane, uint64_t address, Stamp earlier,
                       const char* verb) const {
  report(wave, step.pc, lane, "data race: " + describe_access(step, address),
         fmt::format("\n  team {}, thread {} {} it, and nothing orders the two; is a reduction, an atomic or a barrier "
                     "missing?{}",
                     earlier.team() - launch_.first_team, earlier.thread(), verb, checker_.regions.locate(address)));
}

}  // namespace doorbell::sim
