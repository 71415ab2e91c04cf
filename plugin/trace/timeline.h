#pragma once

#include <map>
#include <string>

#include "plugin/core/events.h"
#include "plugin/core/mutex.h"
#include "plugin/trace/allocations.h"
#include "plugin/trace/names.h"
#include "plugin/trace/trace_file.h"

namespace doorbell::trace {

/// Streams events in Chrome's trace format, which Perfetto opens: as a JSON file, or inside a page that draws them.
/// The process has a track for each thread, and each device is a process with a track for each queue.
class Timeline final : public Observer {
 public:
  static bool is_page(std::string_view path);

  Timeline(Names& names, const std::string& path);

  bool wants_spans() const override { return true; }
  void construct_began(const ConstructEvent& event) override;
  void construct_ended(const ConstructEvent& event) override;
  void allocated(const AllocationEvent& event) override;
  void released(const AllocationEvent& event) override;
  void span_finished(const SpanEvent& span) override;
  void span_dropped(const SpanEvent& span) override;
  void waited(const WaitEvent& event) override;

  /// A page shows `report` beside the timeline.
  void finish(std::string_view report);

 private:
  class Line;
  struct DeviceTracks {
    int process = 0;
    unsigned named_queues = 0;  ///< A bit for each.
  };

  Line thread_line(char phase, Timestamp time);
  // These need the lock.
  int process_of(const Device& device);
  void write_memory(const Device& device, std::size_t bytes);
  void write_track_name(std::string_view kind, int process, unsigned track, std::string_view name);
  void write(Line& line);

  Names& names_;
  const int process_;
  const std::size_t event_limit_;
  Mutex mutex_;
  TraceFile file_;
  Allocations allocations_;
  std::map<const Device*, DeviceTracks> devices_;
  std::size_t events_ = 0;
  std::size_t dropped_spans_ = 0;
};

}  // namespace doorbell::trace
