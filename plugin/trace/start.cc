#include "plugin/trace/start.h"

#include <dlfcn.h>

#include <cstdlib>
#include <mutex>

#include "plugin/core/error.h"
#include "plugin/core/settings.h"
#include "plugin/trace/ompt.h"

namespace doorbell::trace {
namespace {

void start_module(const char* file, std::string_view advice) {
  void* const module = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  void* const start = module != nullptr ? dlsym(module, "doorbell_start_module") : nullptr;
  if (start == nullptr) fail("cannot load an observer: {}{}", dlerror(), advice);
  reinterpret_cast<decltype(&doorbell_start_module)>(start)();
}

}  // namespace

void start_observers() {
  static std::once_flag once;
  std::call_once(once, [] {
    try {
      const bool to_tracy = settings().trace == "tracy";
      if (to_tracy) {
        // Tracy's client opens its port as it is loaded, and would otherwise sample the whole machine.
        setenv("TRACY_ONLY_LOCALHOST", "1", 1);
        setenv("TRACY_ONLY_IPV4", "1", 0);  // The profiler tries 127.0.0.1 first, and would miss ::1.
        setenv("TRACY_NO_SYS_TRACE", "1", 0);
        start_module("libdoorbell-tracy.so", "; Tracy needs a build configured with --with-tracy=PREFIX");
      }
      if (settings().report || (!settings().trace.empty() && !to_tracy)) start_module("libdoorbell-trace.so", "");
      if (settings().check) start_module("libdoorbell-check.so", "");
      look_for_ompt_tool();
    } catch (const std::exception& error) {
      fatal_without_exit_handlers(error.what());
    }
  });
}

}  // namespace doorbell::trace
