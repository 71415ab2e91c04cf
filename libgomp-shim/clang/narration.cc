// LIBOMPTARGET_INFO, with which LLVM's users watch launches, mappings and transfers. The bits are LLVM's, and the words
// are ours.
#include "libgomp-shim/clang/narration.h"

#include <fmt/format.h>

#include <atomic>
#include <mutex>

#include "libgomp-shim/clang/clauses.h"
#include "libgomp-shim/clang/guard.h"
#include "libgomp-shim/mapping/devices.h"
#include "libgomp-shim/mapping/routines.h"
#include "plugin/core/dispatch.h"
#include "plugin/core/events.h"

namespace doorbell::clang {
namespace {

class Narrator final : public Observer {
 public:
  static void choose(std::uint32_t topics) {
    static auto* const narrator = new Narrator;
    static std::once_flag added;
    narrator->topics_ = topics;
    if (topics != 0) std::call_once(added, [] { add_observer(*narrator); });
  }

  void mapped(const MappingEvent& event) override {
    tell(mappings, current_origin(), "maps {}{} ({} bytes) to {:#x}", event.name ? readable(event.name) + " at " : "",
         event.host, event.range.bytes, event.range.address);
  }

  void unmapped(const MappingEvent& event) override {
    tell(mappings, current_origin(), "unmaps {} ({} bytes) from {:#x}", event.host, event.range.bytes,
         event.range.address);
  }

  void transfer_requested(const TransferEvent& event) override {
    if (event.origin.id == 0) return;
    const char* const way = event.route == Route::to_device ? "to the device"
                            : event.route == Route::to_host ? "to the host"
                                                            : "between device addresses";
    tell(transfers, event.origin, "copies {} bytes {}, from {:#x} to {:#x}", event.transfer.bytes, way,
         event.transfer.from, event.transfer.to);
  }

  void dispatched(const DispatchEvent& event) override {
    const auto total = [](const std::array<std::uint32_t, 3>& extents) {
      return std::uint64_t{extents[0]} * extents[1] * extents[2];
    };
    tell(kernel_arguments | launches, event.origin, "launches {} on {}, with {} teams of {} threads",
         event.dispatch.name, event.device.info().target, total(event.dispatch.groups),
         total(event.dispatch.group_lanes));
  }

 private:
  enum Topic : std::uint32_t { kernel_arguments = 0x1, mappings = 0x8, launches = 0x10, transfers = 0x20 };

  template <class... Args>
  void tell(std::uint32_t topics, const Origin& origin, fmt::format_string<Args...> format, Args&&... args) const {
    if ((topics_ & topics) == 0) return;
    const ConstructSite& site = origin.site;
    const std::string subject = site.location ? readable(site.location) : site.routine ? site.routine : "the program";
    print_message(fmt::format("{} {}", subject, fmt::format(format, std::forward<Args>(args)...)));
  }

  std::atomic<std::uint32_t> topics_ = 0;
};

}  // namespace

void start_narration() {
  // All of it is usually asked for as -1.
  if (const char* const value = std::getenv("LIBOMPTARGET_INFO")) Narrator::choose(std::strtoll(value, nullptr, 0));
}

DOORBELL_ENTRY void __tgt_set_info_flag(std::uint32_t topics) {
  guarded([&] { Narrator::choose(topics); });
}

DOORBELL_ENTRY void ompx_dump_mapping_tables() {
  guarded([] {
    for (int device = 0; device < mapping::device_count(); ++device) print_message(mapping::describe_mappings(device));
  });
}

}  // namespace doorbell::clang
