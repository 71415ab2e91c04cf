#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <map>
#include <random>
#include <thread>

#include "plugin/core/tuning.h"
#include "testsuite/unit/core/rig.h"

namespace doorbell::test {
namespace {

TEST(Memory, RandomAllocationsAreAlignedDisjointAndFound) {
  Rig rig;
  std::mt19937 random(1);
  std::map<DeviceAddress, std::size_t> live;
  for (int round = 0; round < 20000; ++round) {
    if (live.size() > 300 && random() % 2 == 0) {
      const auto victim = std::next(live.begin(), random() % 300);
      rig.device.release(victim->first);
      ASSERT_FALSE(rig.device.allocation_at(victim->first));
      live.erase(victim);
      continue;
    }
    const std::size_t bytes = 1 + random() % (std::size_t{2} << random() % 20);
    const DeviceAddress address = rig.device.allocate(bytes);
    ASSERT_EQ(address % std::min<std::size_t>(std::bit_ceil(bytes), 256), 0U);
    const auto next = live.lower_bound(address);
    ASSERT_TRUE(next == live.end() || next->first >= address + bytes);
    ASSERT_TRUE(next == live.begin() || std::prev(next)->first + std::prev(next)->second <= address);
    const std::optional<DeviceRange> found = rig.device.allocation_at(address + bytes - 1);
    ASSERT_TRUE(found && found->address == address && found->bytes >= bytes);
    live.emplace(address, bytes);
  }
  for (const auto& [address, bytes] : live) rig.device.release(address);
  rig.device.trim();
  EXPECT_EQ(rig.probe.device_bytes, 0U);
}

TEST(Memory, SteadyStateReachesNeitherTheDriverNorTheHeap) {
  Rig rig;
  const auto cycle = [&] {
    for (const std::size_t bytes : {std::size_t{0}, std::size_t{8}, 4_KiB, 1_MiB, 256_MiB})
      rig.device.release(rig.device.allocate(bytes));
  };
  cycle();
  const std::size_t from_driver = rig.probe.allocations;
  const std::size_t from_heap = heap_allocations();
  for (int round = 0; round < 100; ++round) cycle();
  EXPECT_EQ(heap_allocations(), from_heap);
  EXPECT_EQ(rig.probe.allocations, from_driver);
}

TEST(Memory, AMillionAllocationsShareFewSlabsAndLeaveLittleIdle) {
  Rig rig(128_MiB);
  std::vector<DeviceAddress> addresses(1'000'000);
  for (DeviceAddress& address : addresses) address = rig.device.allocate(64);
  EXPECT_LT(rig.probe.allocations, 300U);
  for (const DeviceAddress address : addresses) rig.device.release(address);
  EXPECT_LE(rig.probe.device_bytes, 128_MiB / tuning::idle_device_share + tuning::min_slab);
}

TEST(Memory, ABlockOverFourGibibytesIsFoundAtItsEndAndNotKept) {
  Rig rig;
  const std::size_t bytes = 4100_MiB;
  const DeviceAddress address = rig.device.allocate(bytes);
  EXPECT_EQ(rig.device.allocation_at(address + bytes - 1)->address, address);
  rig.device.copy_to_device(address + bytes - 4, "end", 4);
  EXPECT_STREQ(pointer_to<char>(address + bytes - 4), "end");
  rig.device.release(address);
  EXPECT_EQ(rig.probe.device_bytes, 0U);
}

TEST(Memory, ReleasingAnythingButALiveAllocationIsAnError) {
  Rig rig;
  for (const std::size_t bytes : {std::size_t{64}, 1_MiB}) {
    const DeviceAddress address = rig.device.allocate(bytes);
    EXPECT_THROW(rig.device.release(address + 16), Error);
    rig.device.release(address);
    EXPECT_THROW(rig.device.release(address), Error);
  }
  EXPECT_THROW(rig.device.release(address_of(&rig)), Error);
  EXPECT_THROW(rig.device.release(~DeviceAddress{0}), Error);
}

TEST(Memory, RunningOutStatesTheSizesAndLeavesTheDeviceUsable) {
  Rig rig(64_MiB);
  const DeviceAddress held = rig.device.allocate(48_MiB);
  try {
    rig.device.allocate(20'000'000);
    FAIL();
  } catch (const OutOfMemory& error) {
    EXPECT_STREQ(error.what(),
                 "out of device memory: 20000000 bytes asked for, 50331648 in use by this program's offloading, "
                 "16777216 free of 67108864");
  }
  EXPECT_THROW(rig.device.allocate(~std::size_t{0}), OutOfMemory);
  EXPECT_THROW(Session(rig.device).scratch(~std::size_t{0}, 64), OutOfMemory);
  rig.device.release(held);
  rig.device.release(rig.device.allocate(64_MiB));
}

TEST(Memory, PoolsWorkspacesAndSessionsInFlightAllGiveBackBeforeMemoryRunsOut) {
  Rig rig(64_MiB);
  rig.device.release(rig.device.allocate(6_MiB));
  rig.device.release(rig.device.allocate(100));
  const std::size_t held_before = rig.probe.device_bytes;
  // The kernel ends only once the allocation below has begun to trim.
  TestKernel kernel([&](auto) { await([&] { return rig.probe.device_bytes < 40_MiB + held_before; }); });
  kernel.on_prepare = [](auto&, LaunchResources& resources, auto&) { resources.workspace(20_MiB); };
  Session session(rig.device);
  session.release_when_complete(rig.device.allocate(20_MiB));
  kernel.launch_in(session);
  session.detach();
  rig.device.release(rig.device.allocate(64_MiB));
}

TEST(Memory, IdleMemoryGoesBackOnlyIfTheDriverIsShortOfItsOwn) {
  Rig rig(4096_MiB);
  rig.device.release(rig.device.allocate(400_MiB));
  rig.device.leave_room_for_code();
  EXPECT_EQ(rig.probe.device_bytes, 400_MiB);
  rig.device.allocate(3500_MiB);
  rig.device.leave_room_for_code();
  EXPECT_EQ(rig.probe.device_bytes, 3500_MiB);
}

TEST(Memory, ThreadsFreeEachOthersAllocations) {
  Rig rig;
  std::array<std::atomic<DeviceAddress>, 64> shelf{};
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (unsigned seed = 0; seed < 4; ++seed)
    threads.emplace_back([&, seed] {
      std::mt19937 random(seed);
      for (int round = 0; round < 20000; ++round) {
        const DeviceAddress mine = rig.device.allocate(std::size_t{8} << random() % 16);
        *pointer_to<DeviceAddress>(mine) = mine;
        const DeviceAddress theirs = shelf[random() % shelf.size()].exchange(mine);
        if (theirs == 0) continue;
        ASSERT_EQ(*pointer_to<DeviceAddress>(theirs), theirs);
        rig.device.release(theirs);
        if (round % 4096 == 0) rig.device.trim();
      }
    });
  threads.clear();
  EXPECT_EQ(rig.probe.starts, 1U);
}

}  // namespace
}  // namespace doorbell::test
