#include "plugin/core/record_pool.h"

#include "plugin/core/record.h"

namespace doorbell {

RecordPool::RecordPool(Engine& engine) : engine_(engine) { shared_.reserve(tuning::max_idle_records); }

Record& RecordPool::take_shared() {
  std::unique_lock lock(mutex_);
  if (shared_.empty()) {
    lock.unlock();
    return *new Record(engine_);
  }
  Record* const record = shared_.back();
  shared_.pop_back();
  return *record;
}

void RecordPool::put_back(Record& record) noexcept {
  record.reset();
  if (Record* const displaced = own_slot().exchange(&record, std::memory_order_acq_rel)) put_back_shared(*displaced);
}

void RecordPool::put_back_shared(Record& record) noexcept {
  record.reset();
  std::unique_lock lock(mutex_);
  if (shared_.size() < tuning::max_idle_records) return shared_.push_back(&record);
  lock.unlock();
  delete &record;
}

void RecordPool::abandon(Record& record) noexcept { record.next = abandoned_.exchange(&record); }

void RecordPool::trim() {
  for (Slot& slot : slots_) delete slot.record.exchange(nullptr, std::memory_order_acquire);
  const std::lock_guard lock(mutex_);
  for (; !shared_.empty(); shared_.pop_back()) delete shared_.back();
}

}  // namespace doorbell
