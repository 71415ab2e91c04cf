// What orders one thread's accesses after another's, other than a barrier.

#include <algorithm>

#include "simulator/checker/team.h"
#include "simulator/isa/table.h"

namespace doorbell::sim {
namespace {

using Purpose = CodeFacts::Purpose;
using Style = Launch::Style;

/// One of GCC's threads gives way so many times as it fetches iterations. The first would otherwise do all of a short
/// loop. Clang's waves must not: its runtime frees the schedule's table when one of them ends the loop.
constexpr unsigned most_courtesies = 4;

/// How Clang's runtime fetches iterations: one lane adds to a counter in LDS, and passes the result to the others.
bool takes_ticket(const Step& step, const Step* end) {
  static const Semantics *const add = Table::instance().find("add_u64"), *const permute =
                                                                             Table::instance().find("ds_bpermute_b32");
  return step.space == Space::local && step.semantics->run == add->run &&
         std::any_of(&step, end, [](const Step& later) { return later.semantics == permute; });
}

}  // namespace

/// Whether an address is in the team's LDS or stacks. A later team may be given the same ones.
bool Team::is_own(uint64_t address) const {
  return address >= local_aperture ||
         std::ranges::any_of(members_, [&](const Member& m) { return address - m.stack.base < m.stack.bytes; });
}

Purpose Team::purpose_of(const Visit& visit) {
  const Step& step = visit.step;
  if (step.semantics->kind == Kind::atomic && step.dst.index == slot::discard) return Purpose::update;
  if (launch_.style != Style::waves) return takes_ticket(step, visit.end) ? Purpose::scheduling : Purpose::unknown;
  auto& [pc, purpose] = purposes_[step.pc / 4 % purposes_.size()];
  if (pc != step.pc) purpose = checker_.facts.purpose_of(*visit.wave.memory, pc = step.pc);
  return purpose;
}

void Team::before_synchronising(const Visit& visit) {
  if (launch_.style != Style::waves || visit.step.semantics->kind == Kind::load) return;
  for_each_lane(visit.access.lanes, [&](unsigned lane) {
    if (!is_own(visit.access.addresses[lane])) launch_.signal(visit.access.addresses[lane], number_);
  });
}

/// Only now is it certain that whoever wrote what the wave has read has been noted.
void Team::after_synchronising(const Visit& visit) {
  const Kind kind = visit.step.semantics->kind;
  Member& member = visit.member;
  if (kind == Kind::store || launch_.style == Style::copy) return;
  const Purpose purpose = purpose_of(visit);
  if (purpose == Purpose::scheduling && launch_.style == Style::waves && member.courtesies < most_courtesies) {
    ++member.courtesies;
    visit.wave.state = Wave::State::sleeping;
  }
  if (purpose != Purpose::unknown) return;

  bool is_local = false;
  for_each_lane(visit.access.lanes, [&](unsigned lane) {
    const uint64_t address = visit.access.addresses[lane];
    is_local |= address >= local_aperture;
    member.has_heard_other_teams |=
        !is_own(address) && (launch_.style != Style::waves || launch_.is_signalled(address, number_));
  });
  member.has_heard = true;
  // An access that acquires is followed by a fence. But LDS needs none, and GCC gives its updates none.
  if (is_local || (launch_.style == Style::waves && kind == Kind::atomic)) acquire(member);
}

void Team::acquire(Member& member) {
  if (!std::exchange(member.has_heard, false)) return;
  member.horizon = launch_.tick();
  if (std::exchange(member.has_heard_other_teams, false)) horizon_ = member.horizon;
}

void Team::barrier_released() {
  const uint64_t time = launch_.tick();
  for (Member& member : members_) {
    member.horizon = time;
    // A barrier implies a flush.
    if (std::exchange(member.has_heard_other_teams, false)) horizon_ = time;
  }
}

}  // namespace doorbell::sim
