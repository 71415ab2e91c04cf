#include "libgomp-shim/gcc/tasks.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bitset>
#include <cstdlib>
#include <exception>

#include "libgomp-shim/gcc/clauses.h"
#include "libgomp-shim/gcc/libgomp.h"
#include "libgomp-shim/gcc/temporaries.h"
#include "libgomp-shim/mapping/devices.h"
#include "libgomp-shim/mapping/per_thread.h"
#include "libgomp-shim/mapping/timeline.h"
#include "plugin/core/log.h"
#include "plugin/gomp/carrier.h"

namespace doorbell::gcc {
namespace {

using mapping::Construct;
using mapping::Dependence;
using mapping::Timeline;

/// The addresses in the dependences of the tasks that this thread has left to libgomp. The shim cannot tell when those
/// end, so it never forgets one; a false hit only leaves another construct's start to libgomp.
class HostDependences {
 public:
  void add(std::span<const Dependence> dependences) {
    for (const Dependence& dependence : dependences) {
      if (dependence.kind == Dependence::Kind::all_memory) written_.set();
      (dependence.kind == Dependence::Kind::in ? read_ : written_).set(bit(dependence));
    }
  }

  bool may_precede(std::span<const Dependence> dependences) const {
    return std::ranges::any_of(dependences, [this](const Dependence& dependence) {
      if (libgomp->tasks_missed) return true;
      if (dependence.kind == Dependence::Kind::all_memory) return read_.any() || written_.any();
      return written_[bit(dependence)] || (dependence.kind == Dependence::Kind::out && read_[bit(dependence)]);
    });
  }

 private:
  static constexpr unsigned bits_log2 = 13;

  static std::size_t bit(const Dependence& dependence) {
    return (dependence.address * 0x9e3779b97f4a7c15) >> (64 - bits_log2);
  }

  std::bitset<1 << bits_log2> read_;
  std::bitset<1 << bits_log2> written_;
};

HostDependences& host_dependences() { return mapping::per_thread<HostDependences>(); }

/// Whether this thread's `nowait` constructs do without carriers.
bool waits_are_interposed() { return libgomp->level() == 0 && libgomp->waits_are_known; }

/// A construct's stand-in among libgomp's tasks. It deletes itself once libgomp has started it and the construct is
/// done, which happen in either order.
class ConstructCarrier : public gomp::Carrier {
 public:
  static bool available() {
    static std::atomic<bool> exiting = false;
    static const bool registered = [] {
      if (!load_own_plugins()) {
        log(LogLevel::info, "libgomp does not use Doorbell's plugins, so `nowait` waits inside parallel regions");
        return false;
      }
      static void (*const regions[])(void*) = {region};
      static const void* const host_table[] = {std::begin(regions), std::end(regions), nullptr, nullptr};
      for (const int type : {gomp_type::nvptx, gomp_type::gcn})
        libgomp->register_image(gomp::carrier_image_version, host_table, type, host_table);
      const bool has_device = libgomp->device_count() > 0;
      std::atexit([] { exiting = true; });  // Runs before the handler in which libgomp shuts its devices down.
      return has_device;
    }();
    return registered && !exiting.load(std::memory_order_relaxed);
  }

  /// With a construct, that starts when libgomp has met the dependences.
  explicit ConstructCarrier(Construct::Lease construct) : Carrier{on_arrival}, construct_(std::move(construct)) {}

  Completion completion() {
    return {[](void* self) { static_cast<ConstructCarrier*>(self)->count_down(); }, this};
  }

  void hand_to_libgomp(void** depend) {
    auto args = gomp::carrier_arguments(this);
    libgomp->target(0, region, 0, args.data(), nullptr, nullptr, gomp_flag::nowait, depend, args.data());
  }

 private:
  /// Only its address is used, unless libgomp has shut its devices down.
  static void region(void* /*addresses*/) { fatal("a `nowait` construct was met after the process began to exit"); }

  static void on_arrival(Carrier* carrier, void* task) noexcept try {
    auto& self = *static_cast<ConstructCarrier*>(carrier);
    self.task_ = task;
    if (self.construct_) self.construct_->start({}, self.completion());
    self.count_down();
  } catch (const std::exception& error) {
    fatal_without_exit_handlers(error.what());
  }

  void count_down() {
    if (--events_ != 0) return;
    void* const task = task_;
    delete this;
    libgomp->complete_target_task(task);
  }

  Construct::Lease construct_;
  void* task_ = nullptr;
  std::atomic<unsigned> events_ = 2;
};

/// Reads what will not outlast the compiler's call.
void detach_from_caller(Construct& construct, void** depend, std::span<const Dependence> dependences) {
  if (construct.action() != mapping::Action::region) return;
  if (may_have_bounds(construct.items)) {
    if (host_dependences().may_precede(dependences)) libgomp->taskwait_depend(depend);
    Timeline::of_this_thread().wait_to_follow(dependences, construct.target());
  }
  make_temporaries_private(construct.items, construct.target().number());
  construct.capture();
}

void carry(Construct::Lease construct, void** depend, std::span<const Dependence> dependences) {
  // libgomp drops the carrier of a cancelled construct, which must then not have started.
  if (host_dependences().may_precede(dependences) || libgomp->cancellation()) {
    host_dependences().add(dependences);
    (new ConstructCarrier(std::move(construct)))->hand_to_libgomp(depend);
  } else {
    auto* const carrier = new ConstructCarrier(nullptr);
    Timeline::of_this_thread().submit(std::move(construct), dependences, carrier->completion());
    carrier->hand_to_libgomp(depend);
  }
}

}  // namespace

void execute_as_task(Construct::Lease construct, unsigned flags, void** depend) {
  const Dependences dependences(depend);
  if ((flags & gomp_flag::nowait) != 0 && libgomp->owns_tasks && !libgomp->in_final()) {
    const bool needs_carrier = !waits_are_interposed();
    if (!needs_carrier || ConstructCarrier::available()) {
      detach_from_caller(*construct, depend, dependences.list());
      if (needs_carrier) return carry(std::move(construct), depend, dependences.list());
      // Host tasks are deferred even here, if libgomp has ever been given a `nowait` construct on this thread.
      if (host_dependences().may_precede(dependences.list())) libgomp->taskwait_depend(depend);
      return Timeline::of_this_thread().submit(std::move(construct), dependences.list());
    }
  }
  construct->capture();
  if (depend) libgomp->taskwait_depend(depend);
  if (Timeline* timeline = Timeline::busy_on_this_thread()) timeline->wait(dependences.list());
  construct->run();
}

unsigned before_host_fallback(unsigned flags, void** depend) {
  if (!libgomp->owns_tasks) {
    if (depend) libgomp->taskwait_depend(depend);
    return flags & ~gomp_flag::nowait;
  }
  if (depend) before_dependent_task(depend, (flags & gomp_flag::nowait) != 0);
  return flags;
}

void before_dependent_task(void** depend, bool creates_task) {
  const Dependences dependences(depend);
  if (creates_task) host_dependences().add(dependences.list());
  if (Timeline* timeline = Timeline::busy_on_this_thread(); timeline && waits_are_interposed())
    timeline->wait(dependences.list());
}

void after_wait() {
  if (Timeline* timeline = Timeline::busy_on_this_thread(); timeline && waits_are_interposed())
    timeline->wait_for_all();
}

}  // namespace doorbell::gcc
