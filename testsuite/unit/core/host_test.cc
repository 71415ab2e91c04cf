// The host device as programs get it: the waiting thread does its own work, and nothing is staged.
#include <gtest/gtest.h>

#include <cstring>
#include <thread>

#include "plugin/core/copy_crew.h"
#include "plugin/core/tuning.h"
#include "testsuite/unit/core/rig.h"

namespace doorbell::test {
namespace {

class OnHost : public testing::Test {
 protected:
  OnHost() { rig.probe.works_on_host = true; }

  Rig rig;
};

TEST_F(OnHost, OnlyAnAwaitedKernelThatAllowsItRunsOnTheCallingThread) {
  std::thread::id ran_on;
  TestKernel kernel([&](auto) { ran_on = std::this_thread::get_id(); });
  kernel.run_on(rig.device);
  EXPECT_EQ(ran_on, std::this_thread::get_id());
  rig.device.wait(kernel.detach_on(rig.device));
  EXPECT_NE(ran_on, std::this_thread::get_id());
  kernel.run_on(rig.device);
  EXPECT_EQ(ran_on, std::this_thread::get_id());
  kernel.may_use_calling_thread = false;
  kernel.run_on(rig.device);
  EXPECT_NE(ran_on, std::this_thread::get_id());
}

TEST_F(OnHost, KernelsOnTheirCallersThreadsRunAtOnce) {
  constexpr unsigned count = 4;
  std::atomic<unsigned> arrived = 0;
  const TestKernel meet([&](auto) {
    ++arrived;
    await([&] { return arrived == count; });
  });
  std::vector<std::jthread> callers;
  for (unsigned started = 1; started <= count; ++started) {
    callers.emplace_back([&] { meet.run_on(rig.device); });
    await([&] { return arrived == started; });
  }
  callers.clear();
  EXPECT_EQ(rig.probe.queues, count);
}

TEST_F(OnHost, MoreThreadsThanQueuesNeverRunEachOthersKernels) {
  constexpr long rounds = 500;
  static thread_local long* own_count = nullptr;
  const TestKernel kernel([](std::uint64_t count) {
    EXPECT_TRUE(own_count == nullptr || address_of(own_count) == count);
    ++*pointer_to<long>(count);
    std::this_thread::yield();
  });
  std::array<long, 2 * std::size_t{tuning::kernel_queues}> counts{};
  std::vector<std::jthread> callers;
  callers.reserve(counts.size());
  for (long& count : counts)
    callers.emplace_back([&] {
      own_count = &count;
      for (long round = 0; round < rounds; ++round) kernel.run_on(rig.device, address_of(&count));
    });
  callers.clear();
  for (const long count : counts) EXPECT_EQ(count, rounds);
}

TEST_F(OnHost, WhatAThreadLeftForItselfIsDoneWhenAnotherNeedsIt) {
  const DeviceAddress cell = rig.device.allocate(sizeof(long));
  const long value = 7;
  rig.device.hold_copy_to_device(cell, &value, sizeof value);
  Session unfinished(rig.device);
  const TestKernel nothing([](auto) {});
  nothing.launch_in(unfinished);
  unfinished.copy_to_device(cell, &value, sizeof value);  // Submits the kernel, behind the held copy.
  std::jthread([&] { rig.device.drain(); }).join();
  EXPECT_EQ(*pointer_to<long>(cell), value);
  unfinished.run();
}

TEST_F(OnHost, CopiesOfEverySizeTakeNoStagingBuffer) {
  for (const std::size_t bytes : {tuning::max_small_copy_on_host + 1, 300_KiB + 3, tuning::min_streaming_copy + 77}) {
    const Bytes source = pattern(bytes, bytes);
    Bytes result(bytes);
    const DeviceAddress memory = rig.device.allocate(bytes + 1) + 1;
    rig.device.copy_to_device(memory, source.data(), bytes);
    rig.device.copy_to_host(result.data(), memory, bytes);
    EXPECT_TRUE(result == source) << bytes;
  }
  EXPECT_EQ(rig.probe.pinned_bytes, 0U);
}

TEST(CopyOnHost, RangesMayOverlap) {
  Bytes memory = pattern(3_MiB, 1);
  Bytes expected = memory;
  std::memmove(&expected[1000], expected.data(), 2_MiB);
  copy_on_host({address_of(&memory[1000]), address_of(memory.data()), 2_MiB});
  EXPECT_TRUE(memory == expected);
}

}  // namespace
}  // namespace doorbell::test
