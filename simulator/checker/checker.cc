#include "simulator/checker/checker.h"

#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "simulator/checker/launch.h"
#include "simulator/checker/report.h"
#include "simulator/checker/team.h"

namespace doorbell::sim {
namespace {

constexpr size_t most_warnings = 20;
constexpr uint64_t largest_scalar = 16;

std::atomic<Checker*> current = nullptr;
std::atomic<bool> has_failed = false;

bool is_copy_kernel(const Dispatch& dispatch) {
  const std::optional<std::string> name = dispatch.kernel_name();
  // GCC names a program's kernel after its function, with a suffix.
  return !name || (name->starts_with("doorbell_") && name->find('.') == std::string::npos);
}

/// Runs after the program's exit handlers, which may still copy and unmap.
[[gnu::destructor]] void warn_at_exit() {
  if (Checker* const checker = current) checker->warn();
}

}  // namespace

Checker::Checker() = default;
Checker::~Checker() = default;

Checker* Checker::instance() {
  constexpr std::array<std::string_view, 4> yes = {"1", "true", "yes", "on"};
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (current || std::ranges::find(yes, setting("DOORBELL_CHECK")) == yes.end()) return current;
  // A child starts afresh, as its driver does.
  static const int forgets_on_fork [[maybe_unused]] = pthread_atfork(nullptr, nullptr, [] { current = nullptr; });
  static const int notes_status [[maybe_unused]] =
      on_exit([](int status, void*) { has_failed = status != 0; }, nullptr);
  return current = new Checker;
}

void Checker::allocated(uint64_t address, uint64_t size, bool device_memory) {
  const std::lock_guard lock(mutex_);
  if (device_memory) device_memory_[address + size] = address;
}

void Checker::freed(uint64_t address, uint64_t size) {
  facts.forget(address, size);
  const std::lock_guard lock(mutex_);
  device_memory_.erase(address + size);
  copy_kernels_.erase(copy_kernels_.lower_bound(address), copy_kernels_.lower_bound(address + size));
}

bool Checker::is_device_memory(uint64_t address) {
  const std::lock_guard lock(mutex_);
  const auto next = device_memory_.upper_bound(address);
  return next != device_memory_.end() && next->second <= address;
}

void Checker::dispatch_began(const Dispatch& dispatch) {
  standstill.disturb();
  const std::lock_guard lock(mutex_);
  const auto [kernel, is_new] = copy_kernels_.try_emplace(dispatch.packet.kernel_object);
  if (is_new) kernel->second = is_copy_kernel(dispatch);
  launches_[&dispatch] = std::make_shared<Launch>(dispatch, kernel->second, next_team_);
  if (!kernel->second) next_team_ += dispatch.group_count;
}

void Checker::dispatch_ended(const Dispatch& dispatch) {
  const std::lock_guard lock(mutex_);
  if (const auto launch = launches_.extract(&dispatch))
    launch.mapped()->borders.warn(dispatch.gpu.memory, facts, regions);
}

std::unique_ptr<GroupObserver> Checker::group_began(const WorkGroup& group) {
  std::unique_lock lock(mutex_);
  Launch& launch = *launches_.at(&group.dispatch());
  lock.unlock();
  return std::make_unique<Team>(*this, launch, group);
}

void Checker::check_copy(const AddressSpace& memory, const Place& place, uint64_t address, uint64_t size, bool writes) {
  if (!place.region) return;
  const uint64_t allowed = place.is_forbidden ? 0 : place.begin + place.size - address;
  if (size > allowed) {
    // A copy may go on into a neighbouring variable.
    if (!place.is_variable)
      stop(fmt::format("a copy {} at {:#x} {}{}", writes ? "writes" : "reads", address + allowed,
                       regions.offence(address + allowed), regions.locate(address + allowed)));
    size = allowed;
  }
  if (writes) return place.region->copied_in(address, size);
  place.region->copied_out(memory, address, size);
  if (place.size > largest_scalar && place.region->last_changed) raise(fetched_, next_team_.load());
}

void Checker::warn() {
  const std::vector<std::string> warnings = regions.warnings(fetched_, has_failed);
  for (size_t i = 0; i < std::min(warnings.size(), most_warnings); ++i) say("check: warning: " + warnings[i]);
  if (warnings.size() > most_warnings) say(fmt::format("check: {} more warnings", warnings.size() - most_warnings));
}

void Checker::copy(const AddressSpace& memory, uint64_t to, uint64_t from, uint64_t size) {
  check_copy(memory, regions.find(from), from, size, false);
  fill(memory, to, size);
}

void Checker::copied(const AddressSpace& memory, uint64_t to, uint64_t size) {
  if (const Place place = regions.find(to); place.region) place.region->find_marks(memory, to, size);
}

void Checker::fill(const AddressSpace& memory, uint64_t to, uint64_t size) {
  standstill.disturb();
  check_copy(memory, regions.find(to), to, size, true);
}

}  // namespace doorbell::sim

doorbell::sim::CheckerCalls* doorbell_sim_checker() {
  doorbell::sim::Checker* const checker = doorbell::sim::Checker::instance();
  return checker ? &checker->regions : nullptr;
}
