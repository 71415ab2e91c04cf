#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

#include "plugin/core/tuning.h"
#include "testsuite/unit/core/rig.h"

namespace doorbell::test {
namespace {

template <class Callable>
Completion calling(Callable& callable) {
  return {[](void* context) { (*static_cast<Callable*>(context))(); }, &callable};
}

/// Runs `on_request` when a kernel asks, and holds the kernel until then.
struct Requests final : Service {
  void ask() {
    asked = true;
    await([this] { return !asked; });
  }
  void poll() override {
    if (!asked) return;
    on_request();
    asked = false;
  }
  void finish() override { on_finish(); }
  void attach_to(TestKernel& kernel) {
    kernel.on_prepare = [this](auto&, auto&, KernelDispatch& dispatch) { dispatch.service = this; };
  }

  std::atomic<bool> asked{false};
  std::function<void()> on_request = [] {};
  std::function<void()> on_finish = [] {};
};

TEST(Detached, AHundredThousandChainedSessionsWaitBehindOneKernelOnOneQueue) {
  Rig rig;
  Gate gate;
  constexpr std::size_t count = 100'000;
  std::size_t ran = 0;
  std::size_t completed = 0;
  auto on_completion = [&] { ++completed; };
  const TestKernel kernel([&](std::uint64_t index) {
    if (index == 0) gate.pass();
    if (ran == index) ++ran;
  });
  Fence fence;
  for (std::size_t index = 0; index < count; ++index) {
    Session session(rig.device);
    session.after(fence);
    kernel.launch_in(session, index);
    fence = session.detach(calling(on_completion));
  }
  EXPECT_FALSE(rig.device.is_complete(fence));
  gate.open();
  rig.device.wait(fence);
  EXPECT_EQ(ran, count);
  EXPECT_EQ(completed, count);
  EXPECT_EQ(rig.probe.queues, 1U);
  EXPECT_EQ(rig.probe.follows, 0U);
}

TEST(Detached, IndependentSessionsOverlapAndASuccessorFollowsThemAllOnTheDevice) {
  Rig rig;
  Gate gate;
  std::atomic<int> started = 0;
  std::atomic<int> ended = 0;
  const TestKernel branch([&](auto) {
    ++started;
    gate.pass();
    ++ended;
  });
  const TestKernel join([&](auto) { EXPECT_EQ(ended, 3); });
  Session session(rig.device);
  for (int index = 0; index < 3; ++index) session.after(branch.detach_on(rig.device));
  join.launch_in(session);
  const Fence fence = session.detach();
  await([&] { return started == 3; });
  EXPECT_EQ(rig.probe.follows, 2U);
  gate.open();
  rig.device.wait(fence);
}

TEST(Detached, LongKernelsNeverBlockAnAwaitedRegion) {
  Rig rig;
  Gate gate;
  const TestKernel blocked([&](auto) { gate.pass(); });
  for (unsigned index = 0; index < 3 * tuning::kernel_queues; ++index) blocked.detach_on(rig.device);
  TestKernel([&](auto) { gate.open(); }).run_on(rig.device);
  rig.device.drain();
  EXPECT_EQ(rig.probe.queues, tuning::detached_queues + 1);
}

TEST(Detached, LargeCopiesDoNotHoldTheCallerUpAndCompletionsComeWithNoWaiter) {
  Rig rig;
  Gate gate;
  const TestKernel blocked([&](auto) { gate.pass(); });
  const Bytes source = pattern(30_MiB, 1);
  Bytes result(source.size());
  const DeviceAddress memory = rig.device.allocate(source.size());
  std::atomic<bool> completed = false;
  auto on_completion = [&] {
    EXPECT_TRUE(result == source);
    EXPECT_FALSE(rig.device.allocation_at(memory));
    completed = true;
  };
  Session session(rig.device);
  session.after(blocked.detach_on(rig.device));
  session.stream_to_device(memory, source.data(), source.size());
  session.copy_to_host(result.data(), memory, result.size());
  session.release_when_complete(memory);
  session.detach(calling(on_completion));
  gate.open();
  await([&] { return completed.load(); });
  rig.device.drain();
}

TEST(Detached, ACompletionCanRunAndAwaitKernelsThatNeedServing) {
  Rig rig;
  Requests requests;
  int served = 0;
  requests.on_request = [&] { ++served; };
  TestKernel asking([&](auto) { requests.ask(); });
  requests.attach_to(asking);
  std::atomic<bool> completed = false;
  auto on_completion = [&] {
    asking.run_on(rig.device);
    rig.device.wait(asking.detach_on(rig.device));
    rig.device.drain();
    completed = true;
  };
  Session(rig.device).detach(calling(on_completion));
  await([&] { return completed.load(); });
  rig.device.drain();
  EXPECT_EQ(served, 2);
}

TEST(Services, AnUnattendedKernelIsServedWithCopiesThatBypassIt) {
  Rig rig;
  const Bytes source = pattern(1_MiB, 2);
  const DeviceAddress memory = rig.device.allocate(source.size());
  std::atomic<int> finished = 0;
  Requests requests;
  requests.on_request = [&] {
    Session session(rig.device, Session::Urgency::bypass);
    session.copy_to_device(memory, source.data(), source.size());
    session.run();
  };
  requests.on_finish = [&] { ++finished; };
  TestKernel kernel([&](auto) {
    requests.ask();
    EXPECT_TRUE(peek(memory, source.size()) == source);
  });
  requests.attach_to(kernel);
  kernel.detach_on(rig.device);
  await([&] { return finished == 1; });
  kernel.run_on(rig.device);
  EXPECT_EQ(finished, 2);
}

TEST(SharedState, OnlyKernelsWithEqualKeysOverlap) {
  Rig rig;
  std::array<std::atomic<int>, 3> running{};
  std::atomic<int> gathered = 0;
  TestKernel kernel([&](std::uint64_t key) {
    const int equals = running[key]++;
    ++gathered;
    await([&] { return gathered >= 2; });
    std::this_thread::yield();
    EXPECT_EQ(running[(key + 1) % 3] + running[(key + 2) % 3] + (key == 2 ? equals : 0), 0);
    --running[key];
  });
  kernel.on_prepare = [&](std::uint64_t key, auto&, KernelDispatch& dispatch) {
    dispatch.shared_state = {&rig, key == 2 ? SharedState::unique : key};
  };
  // These two end only if they run at the same time.
  for (int index = 0; index < 2; ++index) kernel.detach_on(rig.device, {}, 0);
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (unsigned thread = 0; thread < 4; ++thread)
    threads.emplace_back([&, thread] {
      for (unsigned round = 0; round < 200; ++round)
        thread == 0 ? kernel.run_on(rig.device, round % 3) : void(kernel.detach_on(rig.device, {}, round / thread % 3));
    });
  threads.clear();
  rig.device.drain();
  EXPECT_EQ(gathered, 802);
}

/// A kernel prints, then faults. An exit handler drains the device, as the fronts' do.
void fault_after_output(bool detached) {
  static Rig* const rig = new Rig;
  std::atexit([] { rig->device.drain(); });
  Requests requests;
  requests.on_finish = [] { std::fputs("earlier output\n", stderr); };
  TestKernel kernel([](auto) {
    rig->probe.faulted = true;
    Gate().pass();
  });
  requests.attach_to(kernel);
  try {
    if (!detached) kernel.run_on(rig->device);
    kernel.detach_on(rig->device);
    Gate().pass();
  } catch (const DeviceFault& fault) {
    EXPECT_THROW(Session{rig->device}, DeviceFault);
    fatal(rig->device.lost() && !testing::Test::HasFailure() ? fault.what() : "the device is still in use");
  }
}

TEST(FaultDeathTest, EndsTheProgramWithTheCauseAfterEarlierOutput) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  for (const bool detached : {false, true})
    EXPECT_EXIT(fault_after_output(detached), testing::ExitedWithCode(1),
                "^earlier output\ndoorbell: kernel test_kernel: injected fault\n$");
}

void exit_from_service(bool detached, bool while_running) {
  static Rig* const rig = new Rig;
  static TestKernel destructor([](auto) { std::fputs("destructor ran", stderr); });
  const auto share_state = [](KernelDispatch& dispatch) { dispatch.shared_state = {rig, SharedState::unique}; };
  destructor.on_prepare = [=](auto&, auto&, KernelDispatch& dispatch) { share_state(dispatch); };
  std::atexit([] {
    rig->device.drain();
    destructor.run_on(rig->device);
  });
  Requests requests;
  (while_running ? requests.on_request : requests.on_finish) = [] { std::exit(7); };
  TestKernel kernel([&](auto) { requests.ask(); });
  kernel.on_prepare = [&](auto&, auto&, KernelDispatch& dispatch) {
    dispatch.service = &requests;
    share_state(dispatch);
  };
  detached ? void(kernel.detach_on(rig->device)) : kernel.run_on(rig->device);
  Gate().pass();
}

TEST(ServiceDeathTest, ExitHandlersCanOffloadWhenAServiceEndsTheProcess) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  for (const bool detached : {false, true})
    for (const bool while_running : {false, true})
      EXPECT_EXIT(exit_from_service(detached, while_running), testing::ExitedWithCode(7), "^destructor ran$");
}

TEST(Fork, TheChildGetsAnErrorAndLeavesTheParentsWorkAlone) {
  Rig rig;
  Gate gate;
  const DeviceAddress memory = rig.device.allocate(8);
  const TestKernel kernel([&](auto) { gate.pass(); });
  const Fence fence = kernel.detach_on(rig.device);
  const pid_t child = fork();
  if (child == 0) {
    rig.device.drain();
    rig.device.release(memory);
    try {
      kernel.run_on(rig.device);
    } catch (const Error& error) {
      _exit(rig.device.lost() && std::string_view(error.what()).starts_with("a child of fork cannot use") ? 0 : 1);
    }
    _exit(2);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  gate.open();
  rig.device.wait(fence);
}

TEST(DriverFailure, EachCallInTurnGivesItsErrorAndLeaksNothing) {
  const Bytes source = pattern(600_KiB, 3);
  TestKernel kernel([](auto) {});
  kernel.on_prepare = [](auto&, LaunchResources& resources, auto&) { resources.workspace(1_MiB); };
  const auto work = [&](Device& device, DeviceAddress memory) {
    Bytes result(source.size());
    device.hold_copy_to_device(memory, source.data(), 64);
    Session session(device);
    session.fill({session.scratch(64, 8), 64}, 0);
    session.stream_to_device(memory + 64, &source[64], source.size() - 64);
    session.copy_block({{memory, 16, 0}, {address_of(source.data()), 16, 0}, 8, 4, 1}, Route::to_device);
    kernel.launch_in(session);
    session.copy_to_host(result.data(), memory, 8);
    session.copy_to_host(&result[8], memory + 8, result.size() - 8);
    session.run();
    return result == source;
  };

  long failures = 0;
  for (bool failed = true; failed; failures += long{failed}) {
    Rig rig;
    rig.probe.calls_until_failure = failures + 1;
    DeviceAddress memory = 0;
    try {
      memory = rig.device.allocate(source.size());
      EXPECT_TRUE(work(rig.device, memory));
    } catch (const DriverError& error) {
      EXPECT_TRUE(std::string_view(error.what()).ends_with(": injected failure"));
      if (memory == 0) memory = rig.device.allocate(source.size());
      EXPECT_TRUE(work(rig.device, memory)) << error.what();
    }
    failed = rig.probe.calls_until_failure.exchange(-1) == 0;
    rig.device.release(memory);
    rig.device.trim();
    EXPECT_EQ(rig.probe.device_bytes, 0U) << failures;
    EXPECT_LE(rig.probe.pinned_bytes, tuning::min_slab) << failures;
  }
  EXPECT_GT(failures, 15);
}

}  // namespace
}  // namespace doorbell::test
