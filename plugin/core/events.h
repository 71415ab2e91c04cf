// What the runtime does, published for observers. With none, an event costs the test of `observed()`.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

#include "plugin/core/api.h"
#include "plugin/core/memory.h"

namespace doorbell {

class Device;

/// Nanoseconds on CLOCK_MONOTONIC.
using Timestamp = std::int64_t;
DOORBELL_API Timestamp timestamp_now();

enum class ConstructKind { target, data_begin, data_end, enter_data, exit_data, update, routine };

/// Where the program asked for something. The strings last as long as the code that holds them.
struct ConstructSite {
  ConstructKind kind = ConstructKind::target;
  bool nowait = false;
  const void* return_address = nullptr;  ///< Into the program.
  const char* location = nullptr;        ///< Clang's ";file;function;line;column;;".
  const char* routine = nullptr;         ///< "omp_target_memcpy", for ConstructKind::routine.
};

/// The construct that an event serves, which may have returned long since. An `id` of 0 means none is known.
struct Origin {
  std::uint64_t id = 0;
  ConstructSite site;
};

struct ConstructEvent {
  Origin origin;
  int device_number;  ///< OpenMP's.
  Timestamp start;
};

/// A front gave a device its OpenMP number, and is about to use it.
struct DeviceEvent {
  Device& device;
  int device_number;
};

struct ImageEvent {
  Device& device;
  const void* host;
  std::size_t bytes;  ///< 0 where the image is not one piece.
};

/// Device memory that the program asked for, by a mapping or a routine. `bytes` is 0 when it is released.
struct AllocationEvent {
  Device& device;
  DeviceRange range;
  std::size_t guard = 0;  ///< Under `--check`, so many bytes on either side belong to nothing.
};

/// A host range became present on a device, or is about to stop being so.
struct MappingEvent {
  Device& device;
  const void* host;
  DeviceRange range;
  const char* name = nullptr;  ///< The variable's, or Clang's ";name;file;line;column;;".
  bool is_hidden = false;      ///< A pointer or an array descriptor, which the compiler maps beside the variable.
};

struct TransferEvent {
  Device& device;
  Route route;
  Transfer transfer;  ///< The host's side is the program's own memory.
  Origin origin;
  bool strided = false;  ///< The bytes are scattered from those addresses on.
};

struct LaunchEvent {
  Device& device;
  std::string_view kernel;
  std::int64_t requested_teams;
};

struct KernelDispatch;

/// A launch as it goes to the device.
struct DispatchEvent {
  Device& device;
  const KernelDispatch& dispatch;
  Origin origin;
};

enum class SpanKind { kernel, to_device, to_host, on_device };

/// Work that a device has finished.
struct SpanEvent {
  Device* device = nullptr;
  unsigned queue = 0;
  SpanKind kind = SpanKind::kernel;
  std::string_view kernel;
  std::array<std::uint32_t, 2> geometry{};  ///< Groups, and lanes in each.
  std::size_t bytes = 0;
  Origin origin;
  Timestamp queued = 0;     ///< Its session opened.
  Timestamp submitted = 0;  ///< It went to the driver.
  Timestamp start = 0;      ///< By the device's clock.
  Timestamp end = 0;
};

struct WaitEvent {
  Timestamp start;
  Timestamp end;
};

/// Called on whichever thread the thing happens, often with locks held: it must not call the runtime, nor throw.
class DOORBELL_API Observer {
 public:
  virtual ~Observer() = default;

  /// Timing costs the device something, so it is done only if some observer asks.
  virtual bool wants_spans() const { return false; }

  virtual void device_numbered(const DeviceEvent&) {}
  virtual void image_loaded(const ImageEvent&) {}
  virtual void construct_began(const ConstructEvent&) {}
  virtual void construct_ended(const ConstructEvent&) {}
  virtual void allocated(const AllocationEvent&) {}
  virtual void released(const AllocationEvent&) {}
  /// What was just allocated is the runtime's own, such as a heap for device code.
  virtual void reserved(const AllocationEvent&) {}
  /// Under `--check`, released memory is left unused until this.
  virtual void recycled(const AllocationEvent&) {}
  virtual void mapped(const MappingEvent&) {}
  virtual void unmapped(const MappingEvent&) {}
  virtual void transfer_requested(const TransferEvent&) {}
  /// The host's side now holds exactly the bytes that cross the bus. Not for strided copies.
  virtual void transfer_contents(const TransferEvent&) {}
  virtual void launch_requested(const LaunchEvent&) {}
  virtual void dispatched(const DispatchEvent&) {}
  virtual void span_finished(const SpanEvent&) {}
  /// There was no query left to time it with.
  virtual void span_dropped(const SpanEvent&) {}
  virtual void waited(const WaitEvent&) {}

  Observer* next = nullptr;
};

DOORBELL_API extern std::atomic<Observer*> first_observer;

/// For the rest of the process. Spans come only from queues made after this.
DOORBELL_API void add_observer(Observer& observer);
bool spans_wanted();

inline bool observed() { return __builtin_expect(first_observer.load(std::memory_order_acquire) != nullptr, 0); }

/// As in `if (observed()) publish(&Observer::mapped, {device, host, range, name});`.
template <class Event>
void publish(void (Observer::*receive)(const Event&), const Event& event) {
  for (Observer* observer = first_observer; observer != nullptr; observer = observer->next) (observer->*receive)(event);
}

/// The construct that this thread is inside.
DOORBELL_API Origin current_origin();

/// A construct or device routine, from its entry point's start to its return. Sessions opened meanwhile on this thread
/// are put down to it.
class DOORBELL_API ConstructScope {
 public:
  ConstructScope(const ConstructSite& site, int device_number) {
    if (observed()) begin(site, device_number);
  }
  ConstructScope(const ConstructScope&) = delete;
  ~ConstructScope() {
    if (active_) [[unlikely]]
      end();
  }

 private:
  void begin(const ConstructSite& site, int device_number);
  void end();

  bool active_ = false;
  const Origin* outer_;
  union {  // Left unwritten unless someone observes.
    ConstructEvent event_;
  };
};

/// Puts this thread's sessions down to a construct that another thread met: one kept from `current_origin()`.
class DOORBELL_API OriginScope {
 public:
  explicit OriginScope(const Origin& origin);
  OriginScope(const OriginScope&) = delete;
  ~OriginScope();

 private:
  Origin origin_;
  const Origin* outer_;
};

}  // namespace doorbell
