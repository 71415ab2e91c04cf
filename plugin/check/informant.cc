// Tells the simulator's checker what only the runtime knows: the bounds of allocations and mappings, and their names.

#include <dlfcn.h>

#include <mutex>
#include <string>
#include <unordered_map>

#include "plugin/check/openacc.h"
#include "plugin/core/device.h"
#include "plugin/core/error.h"
#include "plugin/core/events.h"
#include "plugin/trace/names.h"
#include "plugin/trace/start.h"
#include "simulator/checker/calls.h"

namespace doorbell::check {
namespace {

class Informant final : public Observer {
 public:
  explicit Informant(sim::CheckerCalls& checker) : checker_(checker) {}

  void image_loaded(const ImageEvent& event) override {
    names_.image_loaded(event);
    const std::lock_guard lock(mutex_);
    variables_.clear();
  }

  void allocated(const AllocationEvent& event) override {
    if (!event.device.info().simulated) return;
    if (const LoneVariable* variable = lone_variable;
        variable && event.range.bytes - variable->bytes < variable->alignment) {
      const char* const site = names_.of_construct({1, variable->site}).text.c_str();
      checker_.allocate(event.range.address, event.range.bytes, event.guard, false, site);
      return checker_.map(round_up(event.range.address, variable->alignment), variable->bytes,
                          address_of(variable->host), static_variable(variable->host).c_str(), site, false);
    }
    const bool is_whole = current_origin().site.kind == ConstructKind::routine;
    checker_.allocate(event.range.address, event.range.bytes, event.guard, is_whole, construct());
  }
  void released(const AllocationEvent& event) override { checker_.release(event.range.address, construct()); }
  void reserved(const AllocationEvent& event) override { checker_.forget(event.range.address); }
  void recycled(const AllocationEvent& event) override { checker_.forget(event.range.address); }

  void mapped(const MappingEvent& event) override {
    if (!event.device.info().simulated) return;
    const std::string name = event.name != nullptr ? trace::variable_name(event.name) : static_variable(event.host);
    checker_.map(event.range.address, event.range.bytes, address_of(event.host), name.c_str(), construct(),
                 event.is_hidden);
  }
  void unmapped(const MappingEvent& event) override { checker_.unmap(event.range.address); }

 private:
  const char* construct() {
    const Origin origin = current_origin();
    return origin.id != 0 ? names_.of_construct(origin).text.c_str() : nullptr;
  }

  /// Searching the symbols costs far more than a mapping does.
  std::string static_variable(const void* host) {
    if (Dl_info object; dladdr(host, &object) == 0) return "";
    const std::lock_guard lock(mutex_);
    const auto [variable, is_new] = variables_.try_emplace(host);
    if (is_new) variable->second = names_.of_static_variable(host);
    return variable->second;
  }

  sim::CheckerCalls& checker_;
  trace::Names names_;
  std::mutex mutex_;
  std::unordered_map<const void*, std::string> variables_;
};

}  // namespace
}  // namespace doorbell::check

void doorbell_start_module() {
  const auto find = reinterpret_cast<decltype(&doorbell_sim_checker)>(dlsym(RTLD_DEFAULT, "doorbell_sim_checker"));
  doorbell::sim::CheckerCalls* const checker = find != nullptr ? find() : nullptr;
  if (checker == nullptr) doorbell::fail("DOORBELL_CHECK needs the simulator; use `doorbell run --check`");
  doorbell::add_observer(*new doorbell::check::Informant(*checker));
}
