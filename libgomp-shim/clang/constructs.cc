// The calls that Clang makes for `target`, `target data`, `target enter data`, `target exit data` and `target update`.
#include <cstdint>
#include <utility>

#include "libgomp-shim/clang/clauses.h"
#include "libgomp-shim/clang/guard.h"
#include "libgomp-shim/clang/libomp.h"
#include "libgomp-shim/clang/target_task.h"
#include "libgomp-shim/mapping/devices.h"
#include "plugin/core/events.h"

namespace doorbell::clang {
namespace {

using mapping::Action;
using mapping::Construct;

constexpr std::int64_t default_device = -1;
constexpr std::int32_t no_teams_construct = -1;

int device_number(std::int64_t device) {
  return device == default_device ? libomp().default_device() : static_cast<int>(device);
}

/// `task` is the one that the construct is the body of, if that has been started ahead of its predecessors.
void perform(Construct::Lease construct, const MapLists& lists, TargetTask* task) {
  // A mapper reads the program's variables, which a predecessor may yet copy back.
  if (task && has_mappers(lists)) task->await_predecessors();
  ClauseReader(construct->items, construct->action()).read(lists);
  if (task) return task->adopt(std::move(construct));
  construct->run();
  if (construct->action() == Action::enter) return_device_addresses(lists, construct->items);
}

void move_data(Action action, bool nowait, const mapping::Site& site, std::int64_t device, const MapLists& lists) {
  if (action == Action::exit && !nowait && only_asks_for_addresses(lists) && !observed()) return;
  guarded([&] {
    TargetTask* const task = nowait ? TargetTask::claim() : nullptr;
    if (mapping::Target* const target = mapping::find_target(device_number(device)))
      perform(Construct::lease(*target, action, site), lists, task);
  });
}

/// Whether a region would find this thread as it would a new one. The host device's code calls the host's libomp, in
/// which an enclosing team would share its loops and barriers, and open constructs would hold those up.
bool is_like_initial_thread() { return libomp().parent_task() == 0 && !mapping::Timeline::busy_on_this_thread(); }

/// False if the program is to run the region on the host.
bool offload(const mapping::Site& site, std::int64_t device, std::int32_t teams, const void* region,
             const KernelArguments& arguments) {
  if (arguments.version != KernelArguments::known_version || (arguments.flags & ~KernelArguments::nowait) != 0)
    fail("a region's arguments have version {} and flags {:#x}; only OpenMP regions of Clang 19 to 22 are known",
         arguments.version, arguments.flags);
  TargetTask* const task = (arguments.flags & KernelArguments::nowait) != 0 ? TargetTask::claim() : nullptr;

  const int number = device_number(device);
  mapping::Target* const target = mapping::find_target(number);
  const Kernel* const kernel = target ? target->kernel(region) : nullptr;
  if (!kernel) [[unlikely]] {
    mapping::explain_host_fallback(number);
    TargetTask::run_on_host(task);
    return false;
  }

  Construct::Lease construct = Construct::lease(*target, Action::region, site);
  construct->kernel = kernel;
  LaunchRequest& request = construct->request;
  request.teams = teams == no_teams_construct ? 1 : static_cast<std::int32_t>(arguments.teams[0]);
  request.thread_limit = static_cast<std::int32_t>(arguments.threads[0]);
  request.more_teams = {arguments.teams[1], arguments.teams[2]};
  request.more_threads = {arguments.threads[1], arguments.threads[2]};
  request.trip_count = arguments.trip_count;
  request.dynamic_group_bytes = arguments.dynamic_group_bytes;
  request.may_use_calling_thread =
      target->device().info().architecture == Architecture::host && !task && is_like_initial_thread();
  perform(std::move(construct),
          {arguments.count, arguments.bases, arguments.begins, arguments.sizes, arguments.types, arguments.names,
           arguments.mappers},
          task);
  return true;
}

}  // namespace

DOORBELL_ENTRY int __tgt_target_kernel(const Location* location, std::int64_t device, std::int32_t teams,
                                       std::int32_t /*thread_limit*/, const void* region,
                                       const KernelArguments* arguments) {
  const mapping::Site site = site_of(location, __builtin_return_address(0));
  return guarded([&] { return offload(site, device, teams, region, *arguments); }) ? 0 : -1;
}

// The `nowait` forms have four more parameters, for dependences that Clang has given to libomp and never passes here.
#define DATA_ENTRY(name, action, nowait)                                                                    \
  DOORBELL_ENTRY void name(const Location* location, std::int64_t device, std::int32_t count, void** bases, \
                           void* const* begins, const std::int64_t* sizes, const std::uint64_t* types,      \
                           const char* const* names, const Mapper* mappers) {                               \
    move_data(action, nowait, site_of(location, __builtin_return_address(0)), device,                       \
              {count, bases, begins, sizes, types, names, mappers});                                        \
  }

DATA_ENTRY(__tgt_target_data_begin_mapper, Action::enter, false)
DATA_ENTRY(__tgt_target_data_begin_nowait_mapper, Action::enter, true)
DATA_ENTRY(__tgt_target_data_end_mapper, Action::exit, false)
DATA_ENTRY(__tgt_target_data_end_nowait_mapper, Action::exit, true)
DATA_ENTRY(__tgt_target_data_update_mapper, Action::update, false)
DATA_ENTRY(__tgt_target_data_update_nowait_mapper, Action::update, true)

// Clang has not emitted these since it has had mappers, but libraries call them to map data without a directive.
#define PLAIN_DATA_ENTRY(name, action)                                                                 \
  DOORBELL_ENTRY void name(std::int64_t device, std::int32_t count, void** bases, void* const* begins, \
                           const std::int64_t* sizes, const std::uint64_t* types) {                    \
    move_data(action, false, site_of(nullptr, __builtin_return_address(0)), device,                    \
              {count, bases, begins, sizes, types, nullptr, nullptr});                                 \
  }

PLAIN_DATA_ENTRY(__tgt_target_data_begin, Action::enter)
PLAIN_DATA_ENTRY(__tgt_target_data_end, Action::exit)
PLAIN_DATA_ENTRY(__tgt_target_data_update, Action::update)

DOORBELL_ENTRY std::int64_t __tgt_mapper_num_components(const ClauseReader* reader) {
  return reader->component_count();
}

DOORBELL_ENTRY void __tgt_push_mapper_component(ClauseReader* reader, void* base, void* begin, std::int64_t bytes,
                                                std::uint64_t type, const char* name) {
  guarded([&] {
    reader->add_component({address_of(base), address_of(begin), static_cast<std::size_t>(bytes), type, name});
  });
}

}  // namespace doorbell::clang
