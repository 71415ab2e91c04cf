#include <gmock/gmock.h>

#include <numeric>
#include <random>
#include <thread>

#include "plugin/core/shared_stream.h"
#include "plugin/cuda/api.h"
#include "plugin/cuda/driver.h"
#include "testsuite/unit/cuda/stand_in.h"

namespace doorbell {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::string_view kernels = "\177ELF .entry plain .entry faults .entry doorbell_dispatcher";

void wait(Queue& queue, Ticket ticket) {
  while (!queue.reached(ticket)) queue.sleep(ticket, std::chrono::microseconds(1));
}

class Cuda : public testing::Test {
 protected:
  struct Started {
    std::unique_ptr<Driver> driver = cuda::open_driver();
    std::unique_ptr<Backend> backend = driver->start(0);
    std::unique_ptr<Module> module = backend->load({&kernels, 1});
    std::unique_ptr<Queue> queue = backend->create_queue(0);

    ~Started() {
      stand_in::fail_call(0);
      try {
        backend->quiesce();
      } catch (const DeviceFault&) {
        stand_in::reset();
      }
    }
  };

  Cuda() {
    setenv("XDG_CACHE_HOME", "/dev/null", 1);
    stand_in::reset();
  }
  ~Cuda() override { EXPECT_EQ(stand_in::counts().live_objects, 0); }
};

TEST_F(Cuda, SaysWhyThereIsNoDevice) {
  stand_in::reset(0);
  unsetenv("CUDA_VISIBLE_DEVICES");
  EXPECT_THAT(cuda::open_driver, ThrowsMessage<Error>(HasSubstr("finds no GPU")));
  setenv("CUDA_VISIBLE_DEVICES", "7", 1);
  EXPECT_THAT(cuda::open_driver, ThrowsMessage<Error>(HasSubstr("CUDA_VISIBLE_DEVICES='7' hides")));
}

TEST_F(Cuda, DescribesADeviceWithoutStartingIt) {
  const DeviceInfo info = cuda::open_driver()->devices().at(0);
  EXPECT_EQ(info.target, "sm_90");
  EXPECT_EQ(info.driver, "CUDA Driver 13.0");
  EXPECT_EQ(info.uid, "GPU-00112233-4455-6677-8899-aabbccddeeff");
  EXPECT_EQ(stand_in::counts().live_objects, 0);
}

TEST_F(Cuda, SaysThatAnotherProcessHasTheGpuToItself) {
  stand_in::lend_exclusively();
  const std::unique_ptr<Driver> driver = cuda::open_driver();
  EXPECT_EQ(driver->devices().size(), 1);
  EXPECT_THAT([&] { driver->start(0); }, ThrowsMessage<Error>(HasSubstr("exclusive-process mode")));
}

TEST_F(Cuda, NoticesThatTheProgramHasResetTheGpu) {
  const Started gpu;
  EXPECT_FALSE(gpu.backend->was_reset());
  cuda::Call<int>("cuDevicePrimaryCtxReset_v2")(0);
  EXPECT_TRUE(gpu.backend->was_reset());
}

TEST_F(Cuda, RunningOutOfMemoryIsNoError) {
  const Started gpu;
  EXPECT_EQ(gpu.backend->allocate(MemoryKind::device, 2048_MiB), 0);
}

TEST_F(Cuda, FollowsTheProgramsDefaultStream) {
  // This program imports `dlsym`, and so could be using CUDA itself.
  const Started gpu;
  stand_in::occupy_default_stream();
  gpu.backend->await_foreign_work();
  EXPECT_FALSE(stand_in::default_stream_is_busy());
}

TEST_F(Cuda, AFaultNamesTheKernelAndTheCause) {
  const Started gpu;
  const Function function = gpu.module->function("faults").value();
  KernelDispatch dispatch;
  dispatch.function = &function;
  EXPECT_THAT(
      [&] { wait(*gpu.queue, gpu.queue->submit({.in = {}, .dispatch = &dispatch, .out = {}})); },
      ThrowsMessage<DeviceFault>(testing::AllOf(HasSubstr("kernel faults"), HasSubstr("illegal memory access"))));
}

TEST_F(Cuda, OutputIsFlushedBeforeAKernelCountsAsComplete) {
  const Started gpu;
  const Function function = gpu.module->function("plain").value();
  KernelDispatch dispatch;
  dispatch.function = &function;
  for (const bool prints : {false, true}) {
    const long before = stand_in::counts().event_waits;
    dispatch.prints = prints;
    wait(*gpu.queue, gpu.queue->submit({.in = {}, .dispatch = &dispatch, .out = {}}));
    EXPECT_EQ(stand_in::counts().event_waits - before, prints ? 1 : 0);
  }
}

TEST_F(Cuda, OutputIsAlsoFlushedWhileAKernelRuns) {
  const Started gpu;
  const std::unique_ptr<Queue> gate = gpu.backend->create_queue(1);
  const Function function = gpu.module->function("plain").value();
  KernelDispatch dispatch;
  dispatch.function = &function;
  for (Ticket opening = 1; const bool prints : {false, true}) {
    dispatch.prints = prints;
    gpu.queue->follow(1, opening++);
    const Ticket ticket = gpu.queue->submit({.in = {}, .dispatch = &dispatch, .out = {}});
    const long before = stand_in::counts().event_records;
    for (int round = 0; round < 3; ++round) gpu.queue->sleep(ticket, {});
    EXPECT_EQ(stand_in::counts().event_records - before, prints ? 3 : 0);
    gate->submit({});
    wait(*gpu.queue, ticket);
  }
}

// Each batch adds a link to a chain of copies, so one that is lost, repeated or out of order changes the end.
TEST_F(Cuda, BatchesOfEveryShapeKeepTheirOrderAroundTheDispatcher) {
  const Started gpu;
  const std::unique_ptr<Queue> other = gpu.backend->create_queue(1);
  const Function plain = gpu.module->function("plain").value();
  const Function dispatcher = gpu.module->function("doorbell_dispatcher").value();
  constexpr std::size_t sizes[] = {1, 8, 8, 8, 13, 100, 400, 20_KiB, 600_KiB};
  constexpr std::size_t batches = 1500;
  std::vector<std::uint8_t> source(700_KiB + batches);
  std::vector<std::uint8_t> on_device(source.size());
  std::vector<std::vector<std::uint8_t>> results(batches);
  std::mt19937 random(1);
  std::ranges::generate(source, [&] { return random(); });

  Queue* queue = gpu.queue.get();
  Ticket ticket = 0;
  for (std::size_t number = 0; number < batches; ++number) {
    const std::size_t pieces = random() % 50 == 0 ? 200 : 1 + random() % 3;
    const std::size_t bytes = pieces > 1 ? 8 : sizes[random() % std::size(sizes)];
    results[number].resize(pieces * bytes);
    std::vector<Transfer> in;
    std::vector<Transfer> out;
    for (std::size_t at = 0; at < pieces * bytes; at += bytes) {
      in.push_back({address_of(&on_device[at]), address_of(&source[number + at]), bytes});
      out.push_back({address_of(&results[number][at]), address_of(&on_device[at]), bytes});
    }
    const unsigned shape = random() % 8;
    KernelDispatch dispatch;
    dispatch.function = &plain;
    dispatch.takes_envelope = shape >= 2;
    dispatch.runs_in_waves = shape == 2 && random() % 2 == 0;
    dispatch.dispatcher = shape >= 3 ? &dispatcher : nullptr;
    dispatch.dispatcher_slot = 1;
    if (random() % 40 == 0) {
      Queue* const next = queue == other.get() ? gpu.queue.get() : other.get();
      next->follow(queue == other.get() ? 1 : 0, ticket);
      queue = next;
    }
    ticket = queue->submit({.in = in, .dispatch = shape == 0 ? nullptr : &dispatch, .out = out});
    if (random() % 3 == 0) wait(*queue, ticket);
    if (number < batches / 2) std::this_thread::sleep_for(std::chrono::microseconds(random() % 20));
  }
  wait(*queue, ticket);
  gpu.backend->quiesce();
  for (std::size_t number = 0; number < batches; ++number)
    ASSERT_TRUE(std::equal(results[number].begin(), results[number].end(), &source[number])) << "batch " << number;
}

TEST_F(Cuda, OnlyAKernelThatNeedsTheWholeGpuSendsTheDispatcherAway) {
  stand_in::let_dispatchers_linger();
  const Started gpu;
  const Function plain = gpu.module->function("plain").value();
  int values[2] = {};
  const Transfer transfer{address_of(&values[1]), address_of(&values[0]), sizeof(int)};
  const auto launches_of_a_copy_after = [&](std::uint32_t groups) {
    KernelDispatch dispatch;
    dispatch.function = &plain;
    dispatch.groups[0] = groups;
    wait(*gpu.queue, gpu.queue->submit({.in = {}, .dispatch = &dispatch, .out = {}}));
    const long before = stand_in::counts().launches;
    ++values[0];
    wait(*gpu.queue, gpu.queue->submit({.in = {&transfer, 1}, .out = {}}));
    EXPECT_EQ(values[1], values[0]);
    return stand_in::counts().launches - before;
  };
  EXPECT_EQ(launches_of_a_copy_after(3), 1);
  EXPECT_EQ(launches_of_a_copy_after(3), 0);
  EXPECT_EQ(launches_of_a_copy_after(4), 1);
}

TEST_F(Cuda, AnEnvelopeTimesItselfAndOtherWorkIsTimedBetweenTwo) {
  const Started gpu;
  int values[2] = {};
  const Transfer transfer{address_of(&values[1]), address_of(&values[0]), sizeof(int)};
  const auto duration = [&](unsigned query, const auto& submit) {
    EXPECT_TRUE(gpu.queue->time_next(query));
    wait(*gpu.queue, submit());
    const Interval interval = gpu.queue->read_interval(query);
    return interval.end - interval.start;
  };
  EXPECT_EQ(duration(3, [&] { return gpu.queue->submit({.in = {&transfer, 1}, .out = {}}); }), 10);
  EXPECT_EQ(duration(4, [&] { return gpu.queue->fill({transfer.to, 4}, 0); }), 1000 + 100 / 2);
}

TEST_F(Cuda, TheBypassQueueLaunchesNoKernel) {
  const Started gpu;
  const std::unique_ptr<Queue> bypass = gpu.backend->create_queue(bypass_queue);
  const long before = stand_in::counts().launches;
  int values[2] = {5, 0};
  const Transfer transfer{address_of(&values[1]), address_of(&values[0]), sizeof(int)};
  wait(*bypass, bypass->submit({.in = {}, .out = {&transfer, 1}}));
  EXPECT_EQ(values[1], 5);
  EXPECT_EQ(stand_in::counts().launches, before);
}

TEST_F(Cuda, OnASharedGpuCopiesGoByTheCopyEngine) {
  const Started gpu;
  stand_in::share_gpu();
  std::vector<std::uint8_t> source(100_KiB);
  std::vector<std::uint8_t> on_device(source.size());
  const auto copy = [&](std::size_t bytes) {
    return gpu.queue->copy({address_of(on_device.data()), address_of(source.data()), bytes}, Route::to_device);
  };
  for (const std::size_t bytes : {1, 2, 3, 8, 1001, 90'000}) {
    long launches = 0;
    // The GPU counts as shared only for a while.
    for (bool was_shared = false; !was_shared;) {
      while (!gpu.queue->wants_idle_for_copies()) wait(*gpu.queue, copy(source.size()));
      std::ranges::fill(source, 1);
      std::ranges::fill(on_device, 0);
      const long before = stand_in::counts().launches;
      const Ticket ticket = copy(bytes);
      launches = stand_in::counts().launches - before;
      was_shared = gpu.queue->wants_idle_for_copies();
      wait(*gpu.queue, ticket);
    }
    EXPECT_EQ(launches, 0) << bytes;
    EXPECT_EQ(std::ranges::find(on_device, 0) - on_device.begin(), bytes);
    EXPECT_EQ(std::ranges::count(on_device, 1), bytes);
  }
}

TEST_F(Cuda, CopiesABlockInOneTransfer) {
  const Started gpu;
  std::array<char, 24> from{};
  std::array<char, 8> to{};
  std::iota(from.begin(), from.end(), 0);
  const BlockTransfer block{{address_of(to.data()), 2, 4}, {address_of(&from[1]), 4, 12}, 2, 2, 2};
  wait(*gpu.queue, gpu.queue->copy_block(block, Route::within_device));
  EXPECT_THAT(to, testing::ElementsAre(1, 2, 5, 6, 13, 14, 17, 18));
}

TEST_F(Cuda, CopiesRowsThatLieFurtherApartThanTheDriverAllows) {
  const Started gpu;
  constexpr std::size_t pitch = 2048_MiB;
  const std::unique_ptr<char, decltype(&std::free)> from(static_cast<char*>(std::malloc(pitch + 1)), std::free);
  std::array<char, 2> to{};
  from.get()[0] = 5;
  from.get()[pitch] = 6;
  const BlockTransfer block{{address_of(to.data()), 1, 2}, {address_of(from.get()), pitch, 2 * pitch}, 1, 2, 1};
  wait(*gpu.queue, gpu.queue->copy_block(block, Route::within_device));
  EXPECT_THAT(to, testing::ElementsAre(5, 6));
}

TEST_F(Cuda, AFailureOfAnyCallIsAnErrorThatNamesItAndLeaksNothing) {
  std::vector<char> memory(2_MiB);
  const Transfer small{address_of(memory.data()), address_of(&memory[1_MiB]), 8};
  const Transfer large{small.to, small.from, 1_MiB};
  const auto use_everything = [&] {
    const Started gpu;
    gpu.driver->devices();
    gpu.backend->raise_limits({.stack_bytes = 4096, .heap_bytes = 0});
    gpu.backend->await_foreign_work();
    const Function function = gpu.module->function("plain").value();
    KernelDispatch dispatch;
    dispatch.function = &function;
    dispatch.prints = true;
    dispatch.dynamic_group_bytes = 64_KiB;
    gpu.module->variable("plain");
    gpu.backend->memory_usage();
    gpu.backend->is_pinned(memory.data(), 1);
    for (const MemoryKind kind : {MemoryKind::device, MemoryKind::pinned, MemoryKind::managed})
      gpu.backend->release(kind, gpu.backend->allocate(kind, 1));
    if (gpu.backend->pin(memory.data(), 1) != 0) gpu.backend->unpin(memory.data());

    gpu.queue->follow_stream(*gpu.backend->share_stream(nullptr));
    gpu.queue->submit({.in = {&small, 1}, .dispatch = &dispatch, .out = {&large, 1}});
    gpu.queue->copy_block({{small.to, 8, 8}, {small.from, 8, 8}, 8, 1, 1}, Route::within_device);
    const Ticket last = gpu.queue->fill({small.to, 8}, 1);
    // Polling would make a different number of calls each time.
    gpu.queue->sleep(last + 1, {});
    gpu.backend->quiesce();
    EXPECT_TRUE(gpu.queue->reached(last));
    gpu.backend->leave_thread();
  };
  std::set<std::string> reported;
  for (long call = 1;; ++call) {
    stand_in::reset();
    stand_in::fail_call(call);
    try {
      use_everything();
      if (stand_in::failed_call().empty()) break;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::AllOf(HasSubstr(stand_in::failed_call()), HasSubstr("planted failure")));
      reported.insert(stand_in::failed_call());
    }
    ASSERT_EQ(stand_in::counts().live_objects, 0) << stand_in::failed_call();
  }
  // Those that only give something back, or only ask, may fail unreported.
  EXPECT_THAT(reported, testing::IsSupersetOf({"cuInit",
                                               "cuDriverGetVersion",
                                               "cuDeviceGetCount",
                                               "cuDeviceGet",
                                               "cuDeviceGetAttribute",
                                               "cuDeviceGetName",
                                               "cuDeviceGetPCIBusId",
                                               "cuDeviceGetUuid",
                                               "cuDeviceTotalMem_v2",
                                               "cuCtxGetCurrent",
                                               "cuCtxSetCurrent",
                                               "cuDevicePrimaryCtxRetain",
                                               "cuCtxGetLimit",
                                               "cuCtxSetLimit",
                                               "cuMemAlloc_v2",
                                               "cuMemAllocManaged",
                                               "cuMemHostAlloc",
                                               "cuMemFree_v2",
                                               "cuMemFreeHost",
                                               "cuMemHostUnregister",
                                               "cuMemGetInfo_v2",
                                               "cuPointerGetAttributes",
                                               "cuMemcpyAsync",
                                               "cuMemcpy3DAsync_v2",
                                               "cuMemsetD8Async",
                                               "cuLinkCreate_v2",
                                               "cuLinkAddData_v2",
                                               "cuLinkComplete",
                                               "cuModuleLoadData",
                                               "cuModuleGetFunction",
                                               "cuModuleGetGlobal_v2",
                                               "cuFuncGetAttribute",
                                               "cuFuncSetAttribute",
                                               "cuLaunchKernel",
                                               "cuStreamCreate",
                                               "cuStreamQuery",
                                               "cuStreamSynchronize",
                                               "cuStreamWriteValue64_v2",
                                               "cuStreamWaitEvent",
                                               "cuEventCreate",
                                               "cuEventRecord"}));
}

}  // namespace
}  // namespace doorbell
