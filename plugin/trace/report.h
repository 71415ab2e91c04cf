#pragma once

#include <array>
#include <map>
#include <string>

#include "plugin/core/events.h"
#include "plugin/core/mutex.h"
#include "plugin/trace/activity_chart.h"
#include "plugin/trace/allocations.h"
#include "plugin/trace/buffer_states.h"
#include "plugin/trace/names.h"

namespace doorbell::trace {

/// Adds events up, for a summary of where the time went and what would save it.
class Report final : public Observer {
 public:
  explicit Report(Names& names) : names_(names) {}

  bool wants_spans() const override { return true; }
  void construct_ended(const ConstructEvent& event) override;
  void allocated(const AllocationEvent& event) override;
  void released(const AllocationEvent& event) override;
  void mapped(const MappingEvent& event) override;
  void unmapped(const MappingEvent& event) override;
  void transfer_requested(const TransferEvent& event) override;
  void transfer_contents(const TransferEvent& event) override;
  void dispatched(const DispatchEvent& event) override;
  void span_finished(const SpanEvent& span) override;
  void span_dropped(const SpanEvent& span) override;

  std::string text();

 private:
  struct Construct {
    std::size_t calls = 0;
    bool nowait = false;
    Timestamp on_host = 0;  ///< Less what the report itself spent hashing.
    Timestamp kernels = 0;
    Timestamp transfers = 0;
    std::size_t bytes = 0;

    /// The host's time that the device's work does not explain. With `nowait` the two run side by side.
    Timestamp overhead() const { return std::max<Timestamp>(nowait ? on_host : on_host - kernels - transfers, 0); }
    Timestamp total() const { return kernels + transfers + overhead(); }
  };
  struct Work {
    std::size_t count = 0;
    Timestamp time = 0;
    std::size_t bytes = 0;

    double nanoseconds_per_byte() const { return bytes == 0 ? 0 : double(time) / bytes; }
  };
  struct Launches {
    Work work;
    std::array<std::uint32_t, 2> geometry{};  ///< The latest.
    std::uint32_t lanes_per_thread = 1;       ///< Of which one works.
  };

  std::uint64_t timed_hash(const TransferEvent& event);
  std::string construct_table() const;
  std::string kernel_table() const;
  std::string totals() const;
  std::string advice();
  const Work& transfers(SpanKind kind) const { return by_kind_[static_cast<int>(kind)]; }

  Names& names_;
  Mutex mutex_;
  std::map<const Name*, Construct> constructs_;
  std::map<const Name*, Launches> kernels_;
  std::array<Work, 4> by_kind_;
  std::map<const Device*, std::size_t> spans_by_device_;
  std::size_t dropped_spans_ = 0;
  Allocations allocations_;
  BufferStates buffers_;
  ActivityChart chart_;
};

}  // namespace doorbell::trace
