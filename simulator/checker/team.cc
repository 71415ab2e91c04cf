// The loop over steps, and the checks that need no history of memory.

#include "simulator/checker/team.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "simulator/checker/report.h"

namespace doorbell::sim {
namespace {

using Style = Launch::Style;

/// GCC keeps its stack pointer in this pair of SGPRs. The stack grows upwards.
constexpr unsigned stack_pointer = 16;
/// A lower address is taken for a null pointer plus an index.
constexpr uint64_t null_reach = 1 << 22;

uint64_t linear(const Extent& id, const Extent& size) { return (uint64_t{id[2]} * size[1] + id[1]) * size[0] + id[0]; }

unsigned count_waves(const WorkGroup& group) {
  const Extent& size = group.size();
  return (size[0] * size[1] * size[2] - 1) / group.dispatch().wave_size() + 1;
}

bool host_has(uint64_t address) { return msync(reinterpret_cast<void*>(address & -page_size), 1, MS_ASYNC) == 0; }

}  // namespace

std::string describe_access(const Step& step, uint64_t address) {
  const Kind kind = step.semantics->kind;
  const char* const noun = kind == Kind::load ? "read" : kind == Kind::store ? "write" : "atomic update";
  const unsigned bytes = step.semantics->bytes;
  return fmt::format("{} of {} byte{} at {:#x}", noun, bytes, bytes == 1 ? "" : "s", address);
}

const std::byte* contents_of(const Wave& wave, uint64_t address, unsigned lane, uint64_t size) {
  if (address < local_aperture) return wave.memory->find(address, size, Use::read);
  const uint64_t offset = static_cast<uint32_t>(address);
  if (address < private_aperture) return offset + size <= wave.lds.size() ? &wave.lds[offset] : nullptr;
  return offset + size <= wave.scratch_per_lane ? wave.scratch + uint64_t{lane} * wave.scratch_per_lane + offset
                                                : nullptr;
}

Team::Team(Checker& checker, Launch& launch, const WorkGroup& group)
    : checker_(checker),
      launch_(launch),
      group_(group),
      number_(linear(group.id(), launch.dispatch.groups)),
      members_(count_waves(group)),
      has_barriers_(members_.size() > 1 || launch.style != Style::lanes ||
                    checker.facts.has_barriers(launch.dispatch.gpu.memory, launch.dispatch.packet.kernel_object,
                                               launch.dispatch.wave_size())),
      circling_(checker.standstill, members_.size()) {}

void Team::run(Wave& wave, const Step*& blamed, const Step* end) {
  if (blamed == end) return;
  Member& member = members_[wave.index];
  const uint64_t follows = wave.pc;
  const Step* step = blamed;
  // Clang's own barriers sleep, and then poll LDS with an ordinary load.
  if (std::exchange(member.has_slept, false)) member.horizon = launch_.tick();
  try {
    for (; step != end; ++step) {
      if (step->semantics->bytes)
        access(wave, member, *step, end);
      else if (step->semantics->kind == Kind::fence)
        step->run(wave, *step), acquire(member);
      else if (!member.twin) [[likely]]
        step->run(wave, *step);
      else if (const unsigned lane = member.twin->compute(wave, *step); lane != Twin::agreed)
        report_dependence(wave, *step, lane, "a branch", last_bad_read(member, lane));
    }
  } catch (const Fault& fault) {
    blamed = step;
    if (step->semantics->bytes && launch_.style != Style::copy) explain(wave, *step, fault);
    throw;
  }

  const Semantics& last = *end[-1].semantics;
  if (last.kind != Kind::control) return;
  member.has_slept =
      launch_.style == Style::lanes && wave.state == Wave::State::sleeping && last.sources[0] == Type::none;
  if (last.result == Type::u64)
    member.returns.push_back(follows);
  else if (last.sources[0] == Type::u64 && !member.returns.empty() && member.returns.back() == wave.pc)
    member.returns.pop_back();
}

void Team::access(Wave& wave, Member& member, const Step& step, const Step* end) {
  const Kind kind = step.semantics->kind;
  const bool synchronises = kind == Kind::atomic || step.coherent;
  const bool has_twins = member.twin || !twin_memory_.empty();
  const bool is_global = step.space == Space::flat || step.space == Space::scalar;
  if (!is_global && !synchronises && !has_twins && !circling_.is_watching()) return step.run(wave, step);

  Visit visit{wave, step, end, member, Access(wave, step)};
  if (member.twin)
    if (const unsigned lane = member.twin->compare_addresses(step, visit.access); lane != Twin::agreed)
      report_dependence(wave, step, lane, "an address", last_bad_read(member, lane));
  if (launch_.style == Style::waves && kind == Kind::store) check_stack(visit);
  if (is_global) check_places(visit);
  if (has_twins && kind != Kind::load) check_stored(visit);
  if (synchronises) before_synchronising(visit);
  if (circling_.is_watching()) watch(visit, false);

  step.run(wave, step);

  if (circling_.is_watching()) watch(visit, true);
  if (synchronises) after_synchronising(visit);
  if ((has_twins || visit.unwritten || visit.racing) && kind != Kind::store) follow_load(visit);
  if (launch_.style == Style::copy && kind == Kind::store && is_global) find_marks(visit);
}

const Place& Team::place_of(uint64_t address, uint64_t pc) {
  uint8_t& hint = hints_[pc / 4 % hints_.size()];
  return places_[hint].holds(address) ? places_[hint] : find_place(address, hint);
}

const Place& Team::find_place(uint64_t address, uint8_t& hint) {
  hint = std::ranges::find_if(places_, [&](const Place& place) { return place.holds(address); }) - places_.begin();
  if (hint == places_.size()) places_[hint = next_place_++ % places_.size()] = checker_.regions.find(address);
  return places_[hint];
}

void Team::check_places(Visit& visit) {
  if (const uint64_t version = checker_.regions.version(); version != places_version_) [[unlikely]] {
    places_.fill({});
    places_version_ = version;
  }
  const Access& access = visit.access;
  for (uint64_t rest = access.lanes; rest;) {
    const unsigned leader = std::countr_zero(rest);
    const Place& place = place_of(access.addresses[leader], visit.step.pc);
    if (place.region && launch_.style != Style::copy && visit.step.semantics->kind == Kind::store && !visit.storing)
      visit.storing = std::unique_lock(launch_.style == Style::waves ? checker_.store_lock(access.addresses[leader])
                                                                     : launch_.store_lock(number_));
    if (place.is_variable || place.follows_variable || place.precedes_variable) check_borders(visit, place, rest);
    if (rest == access.lanes && !is_one_lane(rest) && check_row(visit, place)) return;
    const uint64_t overhang = place.region ? access.bytes - 1 : 0;
    const uint64_t starts = place.is_forbidden ? 0 : place.size - std::min(place.size, overhang);
    uint64_t lanes = 0;
    for_each_lane(rest,
                  [&](unsigned lane) { lanes |= uint64_t{access.addresses[lane] - place.begin < starts} << lane; });
    if (place.region && lanes) check_region(visit, place, lanes);
    if (place.region && !(lanes >> leader & 1)) check_edge(visit, place, leader);
    rest &= ~(lanes | 1ULL << leader);
  }
}

/// Only stores are looked at, because a kernel loads before it has set its stack pointer.
void Team::check_stack(Visit& visit) {
  Launch::Stack& stack = visit.member.stack;
  if (stack.base == 0) stack = launch_.stack_of(visit.wave, number_);
  const auto top = visit.wave.read<uint64_t>(Operand::scalar(stack_pointer));
  const uint64_t limit = stack.base + stack.bytes;
  if (top <= limit || stack.bytes == 0) [[likely]]
    return;
  for_each_lane(visit.access.lanes, [&](unsigned lane) {
    const uint64_t address = visit.access.addresses[lane];
    if (address >= limit && address < top)
      report(
          visit.wave, visit.step.pc, lane,
          fmt::format("stack overflow: the thread needs at least {} bytes and has {}", top - stack.base, stack.bytes),
          "\n  GCN_STACK_SIZE sets the size");
  });
}

void Team::watch(const Visit& visit, bool after) {
  using Writer = Circling::Writer;
  const Kind kind = visit.step.semantics->kind;
  for_each_lane(visit.access.lanes, [&](unsigned lane) {
    const uint64_t address = visit.access.addresses[lane];
    // The kernel's arguments and its packet lie in host memory, and never change.
    const bool is_constant = visit.step.space == Space::scalar && !visit.step.coherent;
    if (after && kind != Kind::store && !is_own(address)) {
      if (visit.tracked >> lane & 1)
        circling_.reads(Writer::copies);
      else if (!is_constant && !checker_.is_device_memory(address))
        circling_.reads(Writer::host);
    }
    const std::byte* const host = contents_of(visit.wave, address, lane, visit.access.bytes);
    for (unsigned at = 0; host && kind != Kind::load && at < visit.access.bytes; at += 4) {
      uint32_t word = 0;
      std::memcpy(&word, host + at, std::min(visit.access.bytes, 4U));
      circling_.count(visit.wave, address_in_team(visit.wave, address + at, lane), word, after);
    }
  });
}

void Team::paused(const Wave& wave) {
  if (!circling_.paused(wave, group_.age())) return;
  const unsigned waiting = group_.waves_at_barrier();
  const char* const unit = launch_.style == Style::waves ? "thread" : "wave";
  report(
      wave, wave.pc, std::countr_zero(wave.exec()) % max_lanes,
      "the kernel can never end: every thread is waiting, or repeats a loop that changes nothing",
      waiting ? fmt::format("\n  {} {}{} at the team's barrier", waiting, unit, waiting == 1 ? " is" : "s are") : "");
}

/// Reports a fault of the memory system as the mistake that it is, if it is one that users know by another name.
void Team::explain(const Wave& wave, const Step& step, const Fault& fault) const {
  const Access access(wave, step);
  uint64_t failed = 0;
  for_each_lane(access.lanes, [&](unsigned lane) {
    failed |= uint64_t{!contents_of(wave, access.addresses[lane], lane, access.bytes)} << lane;
  });
  if (!failed) return;
  const unsigned lane = std::countr_zero(failed);
  const uint64_t address = access.addresses[lane];
  const std::string what = describe_access(step, address);
  const Launch::Stack& stack = members_[wave.index].stack;

  if (address >> 32 == private_aperture >> 32)
    report(wave, step.pc, lane,
           fmt::format("stack overflow: the thread needs at least {} bytes and has {}",
                       address - private_aperture + access.bytes, wave.scratch_per_lane),
           "\n  LIBOMPTARGET_STACK_SIZE sets the size");
  // A function saves registers above the stack pointer before it moves it.
  if (stack.bytes && address >= stack.base + stack.bytes &&
      address - wave.read<uint64_t>(Operand::scalar(stack_pointer)) < null_reach)
    report(wave, step.pc, lane, fmt::format("stack overflow: the thread has {} bytes", stack.bytes), "");
  if (fault.kind != Fault::Kind::unmapped) report(wave, step.pc, lane, fault.what(), "");
  if (address < null_reach)
    report(wave, step.pc, lane, what + " through a null pointer",
           "\n  a pointer to data that was never mapped may become null in a region");
  const std::string mapping = checker_.regions.locate_on_host(address);
  report(wave, step.pc, lane,
         what + (!mapping.empty()    ? " through a host pointer"
                 : host_has(address) ? " through a host pointer that was never mapped"
                                     : " where the device has no memory"),
         mapping);
}

unsigned Team::thread_of(const Wave& wave, unsigned lane) const {
  return launch_.style == Style::waves ? wave.index : wave.index * wave.size() + lane;
}

void Team::report(const Wave& wave, uint64_t pc, unsigned lane, const std::string& what,
                  const std::string& details) const {
  stop(fmt::format("{}\n  in {}, team {}, thread {}{}{}", what, launch_.dispatch.title(), number_,
                   thread_of(wave, lane), backtrace(*wave.memory, pc, members_[wave.index].returns), details));
}

}  // namespace doorbell::sim
