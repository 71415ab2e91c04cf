#include "plugin/trace/ompt.h"

#include <dlfcn.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <mutex>
#include <optional>
#include <sstream>
#include <vector>

#include "config.h"
#include "plugin/core/device.h"
#include "plugin/core/events.h"
#include "plugin/core/log.h"
#include "plugin/core/threads.h"
#include "plugin/images/gcc_devices.h"
#include "plugin/trace/ompt_abi.h"

namespace doorbell::trace {
namespace {

using namespace ompt;

template <class Pointer>
Pointer symbol(void* library, const char* name) {
  return reinterpret_cast<Pointer>(dlsym(library, name));
}

struct Place {
  const void* address;
  int device;
};

struct Storage {
  const void* host;
  DeviceRange range;
  int device;
};

/// What the tool may write to while a construct lasts.
struct Region {
  std::uint64_t id = 0;
  Data target{};
  Data* task = nullptr;
  Data* target_task = nullptr;
  Region* outer = nullptr;
  /// Mappings begin all at once too, but tools expect each variable's first copy to follow its own allocation.
  std::vector<Storage> added{};
  std::size_t added_and_told = 0;
  /// Mappings end as a construct is planned, but the tool must hear of their last copies first.
  std::vector<Place> removed{};
};

constinit thread_local Region* innermost_region = nullptr;

TargetKind kind_of(ConstructKind kind) {
  switch (kind) {
    case ConstructKind::data_begin:
    case ConstructKind::enter_data: return TargetKind::enter_data;
    case ConstructKind::data_end:
    case ConstructKind::exit_data: return TargetKind::exit_data;
    case ConstructKind::update: return TargetKind::update;
    default: return TargetKind::target;
  }
}

/// Operations are gathered and submitted whole, so each one's `begin` and `end` come together, when it is asked for.
class OmptObserver final : public Observer {
 public:
  static OmptObserver& instance() {
    static auto* const observer = new OmptObserver;
    return *observer;
  }

  Callbacks callbacks{};
  Tool* own_tool = nullptr;  ///< One that we, not libomp, must initialise and finalise.
  Data* (*task_data)() = nullptr;
  Data* (*target_task_data)() = nullptr;

  void device_numbered(const DeviceEvent& event) override {
    std::call_once(started_, [this] { start(); });
    {
      const std::lock_guard lock(mutex_);
      if (!numbers_.emplace(&event.device, event.device_number).second) return;
    }
    if (callbacks.device_initialize)
      callbacks.device_initialize(
          event.device_number, event.device.info().target.c_str(), &event.device,
          [](const char*) -> Function { return nullptr; }, nullptr);
  }

  void image_loaded(const ImageEvent& event) override {
    if (callbacks.device_load)
      callbacks.device_load(number_of(event.device), nullptr, -1, nullptr, event.bytes, event.host, nullptr,
                            ++last_id_);
  }

  void construct_began(const ConstructEvent& event) override {
    if (event.origin.site.kind == ConstructKind::routine) return;
    static constinit thread_local Data thread_task{};
    innermost_region = new Region{event.origin.id,
                                  {},
                                  task_data ? task_data() : &thread_task,
                                  target_task_data ? target_task_data() : nullptr,
                                  innermost_region};
    if (!callbacks.target_emi) innermost_region->target.value = ++last_id_;
    report_construct(event, Endpoint::begin);
  }

  void construct_ended(const ConstructEvent& event) override {
    if (innermost_region == nullptr || innermost_region->id != event.origin.id) return;
    report_allocations(event.origin);
    for (const Place& place : innermost_region->removed)
      report_data(event.origin, DataOp::remove, place, {nullptr, -1}, 0);
    report_construct(event, Endpoint::end);
    if (event.origin.site.nowait) {
      const std::lock_guard lock(mutex_);
      returned_[event.origin.id % returned_.size()] = {event.origin.id, innermost_region->target};
    }
    delete std::exchange(innermost_region, innermost_region->outer);
  }

  // A variable's storage is told of when it is mapped, since small ones share an allocation.
  void mapped(const MappingEvent& event) override {
    const Origin origin = current_origin();
    if (innermost_region != nullptr && innermost_region->id == origin.id)
      innermost_region->added.push_back({event.host, event.range, number_of(event.device)});
    else if (origin.id != 0)
      report_data(origin, origin.site.kind == ConstructKind::routine ? DataOp::associate : DataOp::alloc,
                  {event.host, host_number_}, {pointer_to(event.range.address), number_of(event.device)},
                  event.range.bytes);
  }

  void unmapped(const MappingEvent& event) override {
    const Origin origin = current_origin();
    const Place on_device{pointer_to(event.range.address), number_of(event.device)};
    if (origin.site.kind == ConstructKind::routine)
      report_data(origin, DataOp::disassociate, {event.host, host_number_}, on_device, 0);
    else if (innermost_region != nullptr && innermost_region->id == origin.id)
      innermost_region->removed.push_back(on_device);
    else if (origin.id != 0)
      report_data(origin, DataOp::remove, on_device, {nullptr, -1}, 0);
  }

  void allocated(const AllocationEvent& event) override {
    if (const Origin origin = current_origin(); is_bare_allocation(origin))
      report_data(origin, DataOp::alloc, {nullptr, host_number_},
                  {pointer_to(event.range.address), number_of(event.device)}, event.range.bytes);
  }

  void released(const AllocationEvent& event) override {
    if (const Origin origin = current_origin(); is_bare_allocation(origin))
      report_data(origin, DataOp::remove, {pointer_to(event.range.address), number_of(event.device)}, {nullptr, -1}, 0);
  }

  void transfer_requested(const TransferEvent& event) override {
    if (event.origin.id == 0 && !libgomp_maps()) return;
    const int device = number_of(event.device);
    report_allocations(event.origin, event.route == Route::to_device ? std::optional(event.transfer.to) : std::nullopt);
    report_data(event.origin, event.route == Route::to_device ? DataOp::to_device : DataOp::from_device,
                {pointer_to(event.transfer.from), event.route == Route::to_device ? host_number_ : device},
                {pointer_to(event.transfer.to), event.route == Route::to_host ? host_number_ : device},
                event.transfer.bytes);
  }

  void launch_requested(const LaunchEvent& event) override {
    Region* const region = innermost_region;
    if (region == nullptr) return;
    report_allocations(current_origin());
    const unsigned teams = std::max<std::int64_t>(event.requested_teams, 0);
    if (Id operation = 0; callbacks.submit_emi) {
      for (const Endpoint endpoint : {Endpoint::begin, Endpoint::end})
        callbacks.submit_emi(endpoint, &region->target, &operation, teams);
    } else if (callbacks.submit) {
      callbacks.submit(region->target.value, ++last_id_, teams);
    }
  }

  void finish() {
    if (in_forked_child) return;
    std::unique_lock lock(mutex_);
    const auto numbers = std::exchange(numbers_, {});
    lock.unlock();
    const Callbacks last = std::exchange(callbacks, {});
    if (last.device_finalize)
      for (const auto& [device, number] : numbers) last.device_finalize(number);
    if (Tool* const tool = std::exchange(own_tool, nullptr); tool && tool->finalize) tool->finalize(&tool->tool_data);
  }

 private:
  /// Without the shim, libgomp moves the data outside any construct that we see. Otherwise what has no construct
  /// is the runtime's own housekeeping.
  bool libgomp_maps() const { return own_tool != nullptr && !shim_keeps_mappings; }
  bool is_bare_allocation(const Origin& origin) const {
    return origin.id == 0 ? libgomp_maps() : origin.site.kind == ConstructKind::routine;
  }

  /// The entry points of a runtime that has only devices to tell of.
  static Function look_up(const char* name) {
    constexpr auto set_callback = [](int number, Function callback) {
      Function* const slot = instance().callbacks.find(number);
      if (slot != nullptr) *slot = callback;
      return slot != nullptr ? SetResult::always : SetResult::never;
    };
    constexpr auto get_callback = [](int number, Function* callback) {
      Function* const slot = instance().callbacks.find(number);
      return int{slot != nullptr && (*callback = *slot) != nullptr};
    };
    const std::map<std::string_view, void*> entries{
        {"ompt_set_callback", reinterpret_cast<void*>(+set_callback)},
        {"ompt_get_callback", reinterpret_cast<void*>(+get_callback)},
        {"ompt_get_num_devices", reinterpret_cast<void*>(+[] { return instance().host_number_; })},
        {"ompt_get_unique_id", reinterpret_cast<void*>(+[]() -> Id { return ++instance().last_id_; })},
        {"ompt_finalize_tool", reinterpret_cast<void*>(+[] { instance().finish(); })}};
    const auto found = entries.find(name);
    return found != entries.end() ? reinterpret_cast<Function>(found->second) : nullptr;
  }

  /// Waits for the first device's use, by when the devices have been counted.
  void start() {
    if (const auto initial_device = symbol<int (*)()>(RTLD_DEFAULT, "omp_get_initial_device"))
      host_number_ = initial_device();
    if (own_tool != nullptr && own_tool->initialize(look_up, host_number_, &own_tool->tool_data) == 0) {
      own_tool = nullptr;
      callbacks = {};
    }
    std::atexit([] { instance().finish(); });
  }

  int number_of(const Device& device) {
    const std::lock_guard lock(mutex_);
    const auto found = numbers_.find(&device);
    return found != numbers_.end() ? found->second : -1;
  }

  void report_construct(const ConstructEvent& event, Endpoint endpoint) const {
    Region& region = *innermost_region;
    const ConstructSite& site = event.origin.site;
    if (callbacks.target_emi)
      callbacks.target_emi(kind_of(site.kind), endpoint, event.device_number, region.task, region.target_task,
                           &region.target, site.return_address);
    else if (callbacks.target)
      callbacks.target(kind_of(site.kind), endpoint, event.device_number, region.task, region.target.value,
                       site.return_address);
  }

  /// Those of the construct that are yet to be told: all of them, or as far as the one that holds `through`.
  void report_allocations(const Origin& origin, std::optional<DeviceAddress> through = std::nullopt) {
    if (innermost_region == nullptr || innermost_region->id != origin.id) return;
    Region& region = *innermost_region;
    auto end = region.added.end();
    if (through) {
      end = std::find_if(region.added.begin() + region.added_and_told, end,
                         [&](const Storage& each) { return *through - each.range.address < each.range.bytes; });
      if (end != region.added.end()) ++end;
    }
    for (const std::size_t count = end - region.added.begin(); region.added_and_told < count;) {
      const Storage storage = region.added[region.added_and_told++];
      report_data(origin, DataOp::alloc, {storage.host, host_number_},
                  {pointer_to(storage.range.address), storage.device}, storage.range.bytes);
    }
  }

  void report_data(const Origin& origin, DataOp kind, Place from, Place to, std::size_t bytes) {
    Region absent;
    Region* region = innermost_region;
    if (region == nullptr || region->id != origin.id) {
      const std::lock_guard lock(mutex_);
      if (const Region& returned = returned_[origin.id % returned_.size()]; returned.id == origin.id) absent = returned;
      region = &absent;
    }
    const void* const code = origin.site.return_address;
    if (Id operation = 0; callbacks.data_op_emi) {
      for (const Endpoint endpoint : {Endpoint::begin, Endpoint::end})
        callbacks.data_op_emi(endpoint, region->target_task, &region->target, &operation, kind, from.address,
                              from.device, to.address, to.device, bytes, code);
    } else if (callbacks.data_op) {
      callbacks.data_op(region->target.value, ++last_id_, kind, from.address, from.device, to.address, to.device, bytes,
                        code);
    }
  }

  std::once_flag started_;
  int host_number_ = -1;
  std::atomic<Id> last_id_{0};
  std::mutex mutex_;
  std::map<const Device*, int> numbers_;
  /// The latest `nowait` constructs, whose data is unmapped after they have returned.
  std::array<Region, 4096> returned_;
};

using Connect = void (*)(Tool*);

Connect libomp_connect() { return symbol<Connect>(RTLD_DEFAULT, "ompt_libomp_connect"); }

Tool* start_tool_in(void* library) {
  const auto start = symbol<StartTool>(library, "ompt_start_tool");
  return start != nullptr ? start(openmp_version, PACKAGE_STRING) : nullptr;
}

Tool* find_tool() {
  if (const char* const choice = std::getenv("OMP_TOOL"); choice != nullptr && strcasecmp(choice, "disabled") == 0)
    return nullptr;
  if (Tool* const tool = start_tool_in(RTLD_DEFAULT)) return tool;
  const char* const libraries = std::getenv("OMP_TOOL_LIBRARIES");
  if (libraries == nullptr) return nullptr;
  std::istringstream paths(libraries);
  for (std::string path; std::getline(paths, path, ':');) {
    if (path.empty()) continue;
    void* const library = dlopen(path.c_str(), RTLD_LAZY);
    if (library == nullptr)
      log(LogLevel::warn, "OMP_TOOL_LIBRARIES: {}", dlerror());
    else if (Tool* const tool = start_tool_in(library))
      return tool;
  }
  return nullptr;
}

int take_libomp_callbacks(Lookup look_up, int /*initial_device*/, Data* /*tool_data*/) {
  OmptObserver& observer = OmptObserver::instance();
  observer.task_data = reinterpret_cast<Data* (*)()>(look_up("ompt_get_task_data"));
  observer.target_task_data = reinterpret_cast<Data* (*)()>(look_up("ompt_get_target_task_data"));
  const auto get = reinterpret_cast<int (*)(int, Function*)>(look_up("ompt_get_callback"));
  bool wanted = false;
  for (int number = 0; number <= Callbacks::highest_number; ++number)
    if (Function* const slot = observer.callbacks.find(number)) wanted |= get(number, slot) != 0;
  if (wanted) add_observer(observer);
  return 1;
}

}  // namespace

void connect_to_libomp_tool() {
  static constinit std::atomic<bool> connected{false};
  static constinit Tool connection{take_libomp_callbacks, [](Data*) { OmptObserver::instance().finish(); }, {}};
  if (const Connect connect = libomp_connect(); connect != nullptr && !connected.exchange(true)) connect(&connection);
}

bool tool_awaits_devices() { return observed() && OmptObserver::instance().callbacks.device_initialize != nullptr; }

void introduce_to_tool(Device& device, int number) { OmptObserver::instance().device_numbered({device, number}); }

void look_for_ompt_tool() {
  Tool* const tool = libomp_connect() == nullptr ? find_tool() : nullptr;
  if (tool == nullptr || tool->initialize == nullptr) return;
  OmptObserver::instance().own_tool = tool;
  add_observer(OmptObserver::instance());
}

}  // namespace doorbell::trace
