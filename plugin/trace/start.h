// Turns on the observers that the user asked for. Those that need further libraries are modules, loaded only then.
#pragma once

namespace doorbell::trace {

/// Comes before any device starts, and acts once. What cannot be started is fatal, since a run without its trace is
/// wasted.
void start_observers();

}  // namespace doorbell::trace

/// Each module's one entry point.
extern "C" __attribute__((visibility("default"))) void doorbell_start_module();
