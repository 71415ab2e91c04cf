// What core and the observers cost the host, on a device that finishes everything the moment it is submitted.

#include <benchmark/benchmark.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>

#include "plugin/core/session.h"
#include "plugin/trace/report.h"
#include "plugin/trace/timeline.h"

namespace doorbell {
namespace {

class InstantQueue final : public Queue {
 public:
  Ticket submit(const Batch& /*batch*/) override { return ++last_; }
  Ticket copy(const Transfer& /*transfer*/, Route /*route*/) override { return ++last_; }
  Ticket copy_block(const BlockTransfer& /*transfer*/, Route /*route*/) override { return ++last_; }
  Ticket fill(DeviceRange /*range*/, std::uint8_t /*value*/) override { return ++last_; }
  void follow(unsigned /*queue*/, Ticket /*ticket*/) override {}
  bool reached(Ticket /*ticket*/) const override { return true; }
  void sleep(Ticket /*ticket*/, std::chrono::nanoseconds /*limit*/) override {}

 private:
  Ticket last_ = 0;
};

class InstantBackend final : public Backend {
 public:
  DeviceAddress allocate(MemoryKind /*kind*/, std::size_t bytes) override {
    return address_of(std::aligned_alloc(256, round_up(bytes, 256)));
  }
  void release(MemoryKind /*kind*/, DeviceAddress address) override { std::free(pointer_to(address)); }
  MemoryUsage memory_usage() override { return {}; }
  bool is_pinned(const void* /*host*/, std::size_t /*bytes*/) override { return false; }
  std::unique_ptr<Module> load(std::span<const std::string_view> /*parts*/) override {
    fail("this device runs no code");
  }
  std::unique_ptr<Queue> create_queue(unsigned /*number*/) override { return std::make_unique<InstantQueue>(); }
  NativeHandles native_handles() override { return {}; }
};

struct InstantDriver final : Driver {
  std::vector<DeviceInfo> devices() override {
    std::vector<DeviceInfo> one(1);
    one[0].memory_bytes = 16384_MiB;
    return one;
  }
  std::unique_ptr<Backend> start(unsigned /*index*/) override { return std::make_unique<InstantBackend>(); }
} driver;

struct EmptyKernel final : Kernel {
  std::string_view name() const override { return "main$_omp_fn$0"; }
  void prepare(const LaunchRequest& request, LaunchResources& /*resources*/, KernelDispatch& dispatch) const override {
    dispatch.name = name();
    dispatch.append(request.arguments[0]);
  }
} const kernel;

void add_region(Session& session, DeviceAddress cell, long& value) {
  session.copy_to_device(cell, &value, sizeof value);
  session.launch(kernel, {.arguments = {&cell, 1}});
  session.copy_to_host(&value, cell, sizeof value);
}

/// `target map(tofrom: x)`.
void run_region(Device& device) {
  const ConstructScope scope({.location = ";heat.c;solve;42;1;;"}, 0);
  long value = 0;
  const DeviceAddress cell = device.allocate(sizeof value);
  Session session(device);
  add_region(session, cell, value);
  session.run();
  device.release(cell);
}

/// What that region writes to a timeline: its start and end, two changes of memory, and three spans.
constexpr int events_per_region = 7;

void allocate_and_release(benchmark::State& state) {
  static Device device(driver, 0, driver.devices()[0]);
  while (state.KeepRunning()) device.release(device.allocate(state.range(0)));
}
BENCHMARK(allocate_and_release)->Arg(64)->Arg(1_MiB)->ThreadRange(1, 8);

void region(benchmark::State& state) {
  Device device(driver, 0, driver.devices()[0]);
  while (state.KeepRunning()) run_region(device);
}
BENCHMARK(region);

void detached_chain(benchmark::State& state) {
  constexpr int length = 100;
  Device device(driver, 0, driver.devices()[0]);
  const DeviceAddress cell = device.allocate(8);
  long value = 0;
  while (state.KeepRunningBatch(length)) {
    Fence fence;
    for (int link = 0; link < length; ++link) {
      Session session(device);
      session.after(fence);
      add_region(session, cell, value);
      fence = session.detach();
    }
    device.wait(fence);
  }
}
BENCHMARK(detached_chain);

void staged_copy(benchmark::State& state) {
  Device device(driver, 0, driver.devices()[0]);
  std::vector<char> host(state.range(0), 1);
  const DeviceAddress memory = device.allocate(host.size());
  while (state.KeepRunning()) {
    if (state.range(1) == 0)
      device.copy_to_device(memory, host.data(), host.size());
    else
      device.copy_to_host(host.data(), memory, host.size());
  }
  state.SetBytesProcessed(state.iterations() * host.size());
}
BENCHMARK(staged_copy)->ArgNames({"bytes", "to_host"})->ArgsProduct({{1_MiB, 256_MiB}, {0, 1}})->UseRealTime();

/// More tests for observers than a region makes from its entry point to the driver, with none there.
void tracing_off(benchmark::State& state) {
  while (state.KeepRunning())
#pragma GCC unroll 24
    for (int test = 0; test < 24; ++test)
      if (observed()) state.SkipWithError("something is observing");
}
BENCHMARK(tracing_off);

void observed_regions(benchmark::State& state, Observer& observer) {
  add_observer(observer);
  Device device(driver, 0, driver.devices()[0]);
  while (state.KeepRunning()) run_region(device);
  first_observer = nullptr;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  state.counters["peak_KiB"] = usage.ru_maxrss;
  using benchmark::Counter;
  state.counters["per_event"] = Counter(events_per_region, Counter::kIsIterationInvariantRate | Counter::kInvert);
}

void tracing_to_file(benchmark::State& state) {
  const std::string path = fmt::format("bench-trace-{}.json", getpid());
  trace::Names names;
  trace::Timeline timeline(names, path);
  unlink(path.c_str());
  observed_regions(state, timeline);
}
BENCHMARK(tracing_to_file)->Iterations(1000 / events_per_region);
BENCHMARK(tracing_to_file)->Iterations(10'000'000 / events_per_region);

void reporting(benchmark::State& state) {
  trace::Names names;
  trace::Report report(names);
  observed_regions(state, report);
}
BENCHMARK(reporting);

}  // namespace
}  // namespace doorbell

BENCHMARK_MAIN();
