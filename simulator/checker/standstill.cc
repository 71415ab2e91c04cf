#include "simulator/checker/standstill.h"

#include <functional>
#include <string_view>

namespace doorbell::sim {
namespace {

/// In turns of the scheduler. A team must circle for longer than it takes to start a further one beside it.
constexpr unsigned first_watch = 256, quiet_turns = 160;
/// A wave with more states than this is at work.
constexpr size_t most_states = 256;
/// Nanoseconds. Another thread of the host may be about to change a mapping, or to launch a kernel that does.
constexpr uint64_t patience = 1'000'000'000, patience_with_mappings = 10 * patience;

uint64_t hash(const void* bytes, size_t size) {
  return std::hash<std::string_view>()({static_cast<const char*>(bytes), size});
}

}  // namespace

Circling::Circling(Standstill& all, unsigned waves) : all_(all), wave_count_(waves), next_watch_(first_watch) {
  ++all_.teams_;
}

Circling::~Circling() {
  set_circling(false);
  all_.disturb();
  --all_.teams_;
}

void Circling::set_circling(bool circling) {
  if (circling == is_circling_) return;
  is_circling_ = circling;
  all_.disturb();
  const uint64_t change = circling ? 1 : -1;
  if (writer_ == Writer::copies) all_.reading_mappings_ += change;
  all_.circling_ += change;
}

void Circling::reads(Writer writer) {
  if (writer <= writer_) return;
  set_circling(false);
  writer_ = writer;
}

void Circling::count(const Wave& wave, uint64_t address, uint32_t word, bool after) {
  const uint64_t pair[] = {address, word}, value = hash(pair, sizeof pair);
  waves_[wave.index].changes += after ? value : -value;
}

bool Circling::paused(const Wave& wave, unsigned age) {
  if (!is_watching()) {
    if (age < next_watch_) return false;
    waves_.resize(wave_count_);
  }
  History& history = waves_[wave.index];
  const uint64_t state = hash(wave.registers, slot::agprs * sizeof(uint32_t)) + wave.pc + history.changes;
  if (history.states.insert(state).second) {
    set_circling(false);
    quiet_since_ = age;
    writer_ = Writer::kernels;
    if (history.states.size() > most_states) {
      waves_.clear();
      next_watch_ = 2 * age;
    }
    return false;
  }
  set_circling(age - quiet_since_ >= quiet_turns && writer_ != Writer::host);
  const uint64_t disturbed = all_.disturbed_;
  return is_circling_ && all_.circling_ == all_.teams_ &&
         now() > disturbed + (all_.reading_mappings_ ? patience_with_mappings : patience);
}

}  // namespace doorbell::sim
