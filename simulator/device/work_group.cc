#include "simulator/device/work_group.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "simulator/code_object.h"

namespace doorbell::sim {
namespace {

/// Some locks spin without sleeping, so a wave must give way to the rest of its group.
constexpr int64_t wave_slice = 4000;
/// A wave that sleeps again within this many instructions is taken to be polling.
constexpr int64_t polling_loop = 100;
constexpr uint32_t lds_granule = 512;

}  // namespace

WorkGroup::~WorkGroup() {
  for (Member& member : members_) dispatch_->gpu.return_wave(std::move(member.slot));
}

bool WorkGroup::start_next() {
  const std::optional<Extent> id = dispatch_->claim_group();
  if (!id) return false;
  const Dispatch& dispatch = *dispatch_;
  id_ = *id;
  for (unsigned axis = 0; axis < 3; ++axis)
    size_[axis] = std::min(dispatch.group_size[axis], dispatch.grid[axis] - id_[axis] * dispatch.group_size[axis]);
  const unsigned items = size_[0] * size_[1] * size_[2], wave_size = dispatch.wave_size();
  live_ = waves_ = (items + wave_size - 1) / wave_size;
  arrived_ = age_ = 0;
  barriers_released_ = 0;
  lds_.resize((dispatch.packet.group_segment_size + lds_granule - 1) / lds_granule * lds_granule / sizeof lds_[0]);
  while (members_.size() < waves_)
    members_.push_back({dispatch.gpu.take_wave(dispatch.packet.private_segment_size, wave_size)});

  for (unsigned index = 0; index < waves_; ++index) {
    members_[index].barriers = 0;
    Wave& wave = members_[index].slot->wave;
    wave.pc = dispatch.packet.kernel_object + dispatch.descriptor.entry_offset;
    wave.state = Wave::State::running;
    wave.mode = dispatch.descriptor.mode();
    wave.index = index;
    wave.lds = std::as_writable_bytes(std::span(lds_));
    // GCC may store a register that it never set. What the checker makes of that must not depend on earlier waves.
    if (dispatch.gpu.observer) {
      std::fill_n(wave.registers, slot::vcc, 0);
      std::fill_n(wave.registers + slot::vgprs, dispatch.descriptor.most_vgprs() * max_lanes, 0);
    }
    set_scalar_registers(wave);
    set_work_item_ids(wave, std::min(wave_size, items - index * wave_size));
  }
  if (Observer* observer = dispatch.gpu.observer) observer_ = observer->group_began(*this);
  return true;
}

void WorkGroup::set_scalar_registers(Wave& wave) const {
  const Dispatch& dispatch = *dispatch_;
  const KernelDescriptor& kernel = dispatch.descriptor;
  unsigned next = 0;
  const auto pass = [&](bool wanted, auto value) {
    if (wanted) wave.write_scalar(std::exchange(next, next + sizeof value / 4), value);
  };
  const auto wants = [&](KernelDescriptor::Property property) { return (kernel.properties & property) != 0; };
  const auto scratch = reinterpret_cast<uint64_t>(wave.scratch);
  pass(wants(KernelDescriptor::scratch_descriptor), scratch);
  pass(wants(KernelDescriptor::scratch_descriptor), uint64_t{wave.scratch_per_lane} * wave.size());
  pass(wants(KernelDescriptor::packet_address), dispatch.origin.packet_address);
  pass(wants(KernelDescriptor::queue_address), dispatch.origin.queue_address);
  pass(wants(KernelDescriptor::kernarg_address), reinterpret_cast<uint64_t>(dispatch.packet.kernarg_address));
  pass(wants(KernelDescriptor::dispatch_id), dispatch.origin.id);
  pass(wants(KernelDescriptor::scratch_address), scratch);
  pass(wants(KernelDescriptor::private_size), dispatch.packet.private_segment_size);

  next = kernel.user_sgprs();
  for (unsigned axis = 0; axis < 3; ++axis) pass(kernel.wants_group_id(axis), id_[axis]);
  pass(kernel.wants_group_info(), uint32_t{wave.index == 0} << 31 | wave.index << 20 | waves_);
  pass(true, uint32_t{0});  // The wave's offset from the scratch address, which is its own already.

  // Where gfx12 looks for the same.
  wave.write_scalar(slot::trap_temporaries + 7, id_[2] << 16 | (id_[1] & 0xffff));
  wave.write_scalar(slot::trap_temporaries + 8, wave.index << 25);
  wave.write_scalar(slot::trap_temporaries + 9, id_[0]);
}

void WorkGroup::set_work_item_ids(Wave& wave, unsigned items) const {
  wave.write_scalar(slot::exec, UINT64_MAX >> (max_lanes - items));
  const bool packed = dispatch_->gpu.target.packs_work_item_ids();
  const unsigned first = wave.index * wave.size();
  uint32_t x = first % size_[0], y = first / size_[0] % size_[1], z = first / size_[0] / size_[1];
  uint32_t* ids = &wave.registers[slot::vgprs];
  for (unsigned lane = 0; lane < items; ++lane) {
    ids[lane] = packed ? z << 20 | y << 10 | x : x;
    ids[max_lanes + lane] = y;
    ids[2 * max_lanes + lane] = z;
    if (++x < size_[0]) continue;
    x = 0;
    if (++y == size_[1]) y = 0, ++z;
  }
}

template <bool observed>
int64_t WorkGroup::run_wave(Wave& wave) {
  CodeCache& code = *dispatch_->code;
  int64_t executed = 0;
  const Step* step = nullptr;
  try {
    do {
      step = nullptr;
      const Block& block = code.next(wave);
      wave.pc = block.end;
      executed += block.instructions;
      const Step* const end = block.steps.data() + block.steps.size();
      step = block.steps.data();
      if constexpr (observed)
        observer_->run(wave, step, end);
      else
        for (; step != end; ++step) step->run(wave, *step);
    } while (wave.state == Wave::State::running && executed < wave_slice);
  } catch (const Fault& fault) {
    throw Fault(fault.kind, fmt::format("{} {}", fault.what(), describe(wave, step ? step->pc : wave.pc)),
                fault.address);
  }
  if constexpr (observed) observer_->paused(wave);
  return executed;
}

void WorkGroup::settle(Member& member) {
  using enum Wave::State;
  Wave::State& state = member.slot->wave.state;
  if (state == arrived || state == arrived_and_waiting) {
    ++member.barriers;
    ++arrived_;
    state = state == arrived ? running : waiting;
  } else if (state == ended) {
    --live_;
    if (member.barriers > barriers_released_) --arrived_;
  } else if (state == sleeping) {
    state = running;
  }
  if (arrived_ == 0 || arrived_ < live_) return;
  arrived_ = 0;
  ++barriers_released_;
  if (observer_) observer_->barrier_released();
}

WorkGroup::Outcome WorkGroup::run_rounds(int64_t& budget, bool is_alone) {
  using enum Wave::State;
  while (budget > 0) {
    if (live_ == 0 && !start_next()) return Outcome::finished;
    bool progressed = false;
    for (Member& member : std::span(members_).first(waves_)) {
      Wave& wave = member.slot->wave;
      if (wave.state == waiting && member.barriers <= barriers_released_) wave.state = running;
      if (wave.state != running) continue;
      wave.is_alone = is_alone;
      const int64_t executed = observer_ ? run_wave<true>(wave) : run_wave<false>(wave);
      budget -= executed;
      progressed |= wave.state != sleeping || executed > polling_loop;
      settle(member);
    }
    if (live_ == 0) observer_.reset();
    if (!progressed) return Outcome::idle;
  }
  return Outcome::preempted;
}

WorkGroup::Outcome WorkGroup::run(int64_t budget, bool is_alone) {
  if (dispatch_->owner.stopped()) return Outcome::finished;
  int64_t left = budget;
  Outcome outcome = Outcome::finished;
  try {
    outcome = run_rounds(left, is_alone);
  } catch (const Fault& fault) {
    dispatch_->owner.failed(fault);
  } catch (const std::bad_alloc&) {
    dispatch_->owner.failed(Fault(Fault::Kind::packet, "the host has no memory left for " + dispatch_->title()));
  }
  dispatch_->instructions.fetch_add(budget - left, std::memory_order_relaxed);
  for (const Member& member : members_)
    if (const uint64_t count = std::exchange(member.slot->wave.scattered_atomics, 0))
      dispatch_->scattered_atomics += count;
  ++age_;
  return outcome;
}

std::string WorkGroup::describe(const Wave& wave, uint64_t pc) const {
  const std::optional<LoadedCode> loaded = LoadedCode::around(dispatch_->gpu.memory, pc);
  return fmt::format("in {}, work-group ({}, {}, {}), wave {}, at {:#x}{}: {}", dispatch_->title(), id_[0], id_[1],
                     id_[2], wave.index, pc, loaded ? fmt::format(" ({})", loaded->location(pc)) : "",
                     dispatch_->code->text(pc, wave.size()));
}

}  // namespace doorbell::sim
