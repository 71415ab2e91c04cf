// Small rewrites that change what code costs, and never what it does.
#pragma once

#include "plugin/images/ptx/program.h"

namespace doorbell::ptx {

/// A loop with no label inside it.
struct PlainLoop {
  std::size_t label = 0;
  std::size_t branch = 0;
  bool loads = false;  ///< Other than from shared memory, as with `stores`.
  bool stores = false;
};

std::vector<PlainLoop> plain_loops(const Body& body);

/// With plugin/device/gcc_division.cc.
void replace_divisions(Program& program, Body& body);

/// GCC saves the stack pointer in local memory around each `simd` loop. A register will do, since they never nest.
void save_stack_in_register(Body& body);

/// The driver unrolls loops so as to start loads early, which it cannot do past a store to an unknown address. Such
/// loops would only take more registers.
void keep_storing_loops_rolled(Body& body);

/// Whether some loop without branches loads and does not store.
bool has_reading_loop(const Body& body);

/// Drops the arithmetic and the loads whose results nothing needs, from a body without inner blocks.
void remove_unused(Body& body);

/// What to put in place of a loop's label so that the driver does not unroll it.
Body rolled(const Statement& label);

}  // namespace doorbell::ptx
