// libdoorbell-tracy.so: --trace=tracy. Constructs are CPU zones, and each queue is a GPU context.

// A machine without Tracy's headers builds no such module, but still lints every file.
#if __has_include(<tracy/TracyC.h>)

#define TRACY_ENABLE
#include <tracy/TracyC.h>

#include <cstdlib>
#include <map>

#include "plugin/core/log.h"
#include "plugin/trace/allocations.h"
#include "plugin/trace/names.h"
#include "plugin/trace/start.h"
#include "plugin/trace/wording.h"

namespace tracy {

/// Tracy's client announces the program to the whole network, and only its own build can turn that off. The loader
/// finds this definition first, so the announcement's socket is never opened.
struct DOORBELL_API UdpBroadcast {
  bool Open(const char* address, std::uint16_t port);
};

bool UdpBroadcast::Open(const char* /*address*/, std::uint16_t /*port*/) { return false; }

}  // namespace tracy

namespace doorbell::trace {
namespace {

/// The client keeps everything until a profiler connects.
constexpr std::size_t max_unread_events = 1'000'000;
constexpr std::size_t max_contexts = 128;
constexpr std::uint8_t opencl_context_type = 3;
constexpr Timestamp clock_match_interval = 1'000'000'000;

std::uint64_t source_location(const Name& place, std::string_view name) {
  return ___tracy_alloc_srcloc_name(place.line, place.file.data(), place.file.size(), place.function.data(),
                                    place.function.size(), name.data(), name.size(), 0);
}

/// One queue's zones. Core's SpanTimer has read the device's timestamps before a zone is made, so its two queries are
/// written, in Tracy's ordered stream, before they go back to the free list.
class GpuContext {
 public:
  GpuContext(std::uint8_t number, const std::string& name) : number_(number), matched_(timestamp_now()) {
    ___tracy_emit_gpu_new_context_serial({matched_, 1.0F, number_, 0, opencl_context_type});
    ___tracy_emit_gpu_context_name_serial({number_, name.data(), static_cast<std::uint16_t>(name.size())});
  }

  void add_zone(std::uint64_t location, Timestamp start, Timestamp end) {
    if (const Timestamp now = timestamp_now(); now - matched_ > clock_match_interval)
      ___tracy_emit_gpu_time_sync_serial({matched_ = now, number_});
    const Query first(*this, start);
    const Query second(*this, end);
    ___tracy_emit_gpu_zone_begin_alloc_serial({location, first.id, number_});
    ___tracy_emit_gpu_zone_end_serial({second.id, number_});
    first.write();
    second.write();
  }

 private:
  struct Query {
    Query(GpuContext& context, Timestamp time) : context(context), time(time), id(context.free_queries_.back()) {
      context.free_queries_.pop_back();
    }
    Query(const Query&) = delete;
    ~Query() { context.free_queries_.push_back(id); }
    void write() const { ___tracy_emit_gpu_time_serial({time, id, context.number_}); }

    GpuContext& context;
    Timestamp time;
    std::uint16_t id;
  };

  std::uint8_t number_;
  Timestamp matched_;
  std::vector<std::uint16_t> free_queries_{0, 1};
};

class TracyObserver final : public Observer {
 public:
  explicit TracyObserver(Names& names) : names_(names) {}

  bool wants_spans() const override { return true; }

  void construct_began(const ConstructEvent& event) override {
    const Name& name = names_.of_construct(event.origin);
    const std::lock_guard lock(mutex_);
    if (has_room()) zones_[event.origin.id] = ___tracy_emit_zone_begin_alloc(source_location(name, name.text), 1);
  }

  void construct_ended(const ConstructEvent& event) override {
    const std::lock_guard lock(mutex_);
    if (const auto zone = zones_.extract(event.origin.id); zone && !stopped_) ___tracy_emit_zone_end(zone.mapped());
  }

  void allocated(const AllocationEvent& event) override {
    const std::lock_guard lock(mutex_);
    plot(event.device, allocations_.add(event));
  }

  void released(const AllocationEvent& event) override {
    const std::lock_guard lock(mutex_);
    plot(event.device, allocations_.remove(event));
  }

  void span_finished(const SpanEvent& span) override {
    const Name& construct = names_.of_construct(span.origin);
    const std::string_view name =
        span.kind == SpanKind::kernel ? std::string_view(names_.of_kernel(span.kernel).text) : kind_text(span.kind);
    const std::lock_guard lock(mutex_);
    if (!has_room()) return;
    auto context = contexts_.find({span.device, span.queue});
    if (context == contexts_.end()) {
      if (contexts_.size() == max_contexts) return void(++dropped_);
      // Numbered from the top, since a program that uses Tracy itself numbers its own from 0.
      const std::string title = fmt::format("{}, {}", device_text(*span.device), queue_text(span.queue));
      context = contexts_.try_emplace({span.device, span.queue}, 254 - contexts_.size(), title).first;
    }
    context->second.add_zone(source_location(construct, name), span.start, span.end);
  }

  void span_dropped(const SpanEvent& /*span*/) override {
    const std::lock_guard lock(mutex_);
    ++dropped_;
  }

  /// Before the client's own destructors run.
  void stop() {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
    if (dropped_ != 0)
      log(LogLevel::warn, "{} events were not sent to Tracy, for want of a profiler or of a free query", dropped_);
  }

 private:
  bool has_room() {
    const bool room = !stopped_ && (___tracy_connected() != 0 || ++unread_ <= max_unread_events);
    dropped_ += std::size_t{!room};
    return room;
  }

  void plot(const Device& device, std::size_t bytes) {
    if (!has_room()) return;
    // Tracy knows a plot by the address of its name.
    const auto [plot, is_new] = plot_names_.try_emplace(&device);
    if (is_new) {
      plot->second = "memory on " + device_text(device);
      ___tracy_emit_plot_config(plot->second.c_str(), TracyPlotFormatMemory, 1, 1, 0);
    }
    ___tracy_emit_plot_int(plot->second.c_str(), bytes);
  }

  Names& names_;
  Mutex mutex_;
  std::map<std::uint64_t, TracyCZoneCtx> zones_;
  std::map<std::pair<const Device*, unsigned>, GpuContext> contexts_;
  std::map<const Device*, std::string> plot_names_;
  Allocations allocations_;
  std::size_t unread_ = 0;
  std::size_t dropped_ = 0;
  bool stopped_ = false;
};

}  // namespace
}  // namespace doorbell::trace

void doorbell_start_module() {
  using namespace doorbell;
  static auto* const names = new trace::Names;
  static auto* const observer = new trace::TracyObserver(*names);
  add_observer(*names);
  add_observer(*observer);
  std::atexit([] {
    if (observed()) observer->stop();
  });
}

#endif
