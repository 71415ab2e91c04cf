#pragma once

#include <string_view>

#include "plugin/images/ptx/flow.h"
#include "plugin/images/ptx/program.h"

namespace doorbell::ptx {

/// Whether another thread could notice the statement.
bool has_effect(const Statement& statement);
/// Whether it costs little to run the statement once for each iteration, in place of once for each thread.
bool is_slight(const Statement& statement);

/// Has each lane combine its merges in registers, so that many lanes can later make one update together.
struct DeferredMerges {
  Body head;  ///< To come first in the function.
  Body tail;  ///< Makes the updates. It may run again and again.

  /// Takes every merge after which a thread does nothing more before it returns or meets a statement that `ends`, and
  /// so cannot tell when the merge happens. `form` is gather_merge or block_merge, and says who must reach the tail.
  DeferredMerges(Program& program, const Body& body, const Flow& flow, Edits& edits, std::string_view form,
                 const Flow::Test& ends = {});
};

}  // namespace doorbell::ptx
