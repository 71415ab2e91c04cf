// `nowait` constructs and the dependences between them.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "libgomp-shim/mapping/construct.h"
#include "plugin/core/api.h"

namespace doorbell::mapping {

struct Dependence {
  enum class Kind : std::uint8_t {
    in,
    out,         ///< Also `inout`, `mutexinoutset` and `inoutset`, whose members may always run in order.
    all_memory,  ///< `omp_all_memory`.
  };
  HostAddress address;
  Kind kind;
};

/// The `nowait` constructs that one thread has encountered. Sibling tasks come from one thread, so this sees every
/// dependence between them, and at worst a few more. It knows nothing of host tasks: a front submits a construct only
/// once those that it depends on are complete.
///
/// A construct starts at once, behind its predecessors on the device, if they are all chainable. Otherwise it is
/// started by whichever thread completes the last of them.
class DOORBELL_API Timeline {
 public:
  /// Made at the first call. A thread waits for its constructs when it ends.
  static Timeline& of_this_thread();
  /// Null if this thread has no construct open.
  static Timeline* busy_on_this_thread();

  Timeline();
  ~Timeline();

  /// Takes the construct over and returns, unless some thousands are open already. `completion` is called on any thread
  /// once the construct and all its predecessors are done.
  void submit(Construct::Lease construct, std::span<const Dependence> dependences, Completion completion = {});

  /// Calls `completion`, on any thread, once the constructs that `wait` would wait for are done. Returns false, and
  /// does not call it, if there are none.
  bool when_done(std::span<const Dependence> dependences, Completion completion);

  /// Waits for the constructs that a task with these dependences would follow, and for any data construct that was
  /// submitted with none: programs rely on those being done in order.
  void wait(std::span<const Dependence> dependences);
  /// Waits only for those of them that a region on `target` could not follow on the device. The rest change neither
  /// the host's memory nor what is mapped.
  void wait_to_follow(std::span<const Dependence> dependences, const Target& target);
  void wait_for_all();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace doorbell::mapping
