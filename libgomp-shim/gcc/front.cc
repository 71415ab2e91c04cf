// The front's one export, and the boundary at which its failures end the process.
#include <cstdlib>
#include <exception>

#include "libgomp-shim/gcc/calls.h"
#include "libgomp-shim/gcc/images.h"
#include "libgomp-shim/gcc/libgomp.h"
#include "libgomp-shim/gcc/replay.h"
#include "libgomp-shim/gcc/served.h"
#include "libgomp-shim/gcc/tasks.h"
#include "libgomp-shim/mapping/mapping_error.h"
#include "plugin/core/log.h"

namespace doorbell::gcc {
namespace {

[[noreturn]] void report(const mapping::MappingError& error) {
  print_message(error.what());
  replay_to_libgomp(error);
  std::exit(EXIT_FAILURE);
}

template <auto function>
struct Guarded;

template <class Result, class... Parameters, Result (*function)(Parameters...)>
struct Guarded<function> {
  static Result call(Parameters... arguments) {
    try {
      return function(arguments...);
    } catch (const mapping::MappingError& error) {
      report(error);
    } catch (const std::exception& error) {
      fatal(error.what());
    }
  }
};

#define DOORBELL_ENTRY(Result, name, version, parameters, arguments) Guarded<served::name>::call,
constexpr Front front{Guarded<register_image>::call, Guarded<unregister_image>::call,
                      Guarded<serves>::call,         Guarded<before_dependent_task>::call,
                      Guarded<after_wait>::call,     DOORBELL_DEVICE_CALLS(DOORBELL_ENTRY)};

const Front* start(const Handover& handover) {
  static const Front* const started = [&] {
    adopt_libgomp(handover);
    load_own_plugins();
    if (handover.libgomp_in_use) leave_to_libgomp("libgomp was asked about devices before any device code was loaded");
    return &front;
  }();
  return started;
}

}  // namespace

extern "C" DOORBELL_API const Front* doorbell_gcc_front(const Handover& handover) {
  return Guarded<start>::call(handover);
}

}  // namespace doorbell::gcc
