#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "libgomp-shim/mapping/item.h"
#include "plugin/core/api.h"
#include "plugin/core/session.h"

namespace doorbell::mapping {

class Target;

enum class Action : std::uint8_t {
  region,  ///< `target`: enters, runs the kernel, exits.
  enter,   ///< `target enter data`, or the start of `target data`.
  exit,    ///< `target exit data`, or the end of `target data`.
  update,  ///< `target update`: storage items with `to` or `from`.
};

/// One construct on one device. A front leases it, fills the public members and runs it, at once or through a
/// Timeline. Constructs are pooled with their lists, so in steady state none touches the heap.
class DOORBELL_API Construct {
 public:
  struct DOORBELL_API Return {
    void operator()(Construct* construct) const noexcept;
  };
  using Lease = std::unique_ptr<Construct, Return>;

  /// With no items and a default request. The lease may end on any thread.
  static Lease lease(Target& target, Action action, const Site& site);

  std::vector<Item> items;
  const Kernel* kernel = nullptr;  ///< Of a region.
  LaunchRequest request;           ///< Its `arguments` are filled from the items.

  Target& target() const { return *target_; }
  Action action() const { return action_; }

  /// Does all of it, and sets the items' results. Throws MappingError, OutOfMemory or what a session throws.
  void run();
  /// After `run` of Action::enter: exits exactly what that entered, as the end of `target data` does.
  void run_exit();

  /// Reads the private items now, for a construct that will start after the compiler's call has returned.
  void capture();

  struct Started {
    Fence fence;  ///< A default one if nothing has been submitted.
    /// Nothing that is left to do changes the host's memory or what is mapped, so a construct that depends on this one
    /// may start at once, behind `fence`.
    bool chainable;
  };
  /// Submits it behind `after` and returns. `completion` is called once all of it is done, on any thread and perhaps
  /// before this returns; it may end the lease. A failure after this has returned is fatal.
  Started start(std::span<const Fence> after, Completion completion);

 private:
  class Execution;

  Construct();
  ~Construct();

  Target* target_ = nullptr;
  Action action_ = Action::region;
  bool undoes_entry_ = false;
  Site site_;
  std::unique_ptr<Execution> execution_;
};

}  // namespace doorbell::mapping
