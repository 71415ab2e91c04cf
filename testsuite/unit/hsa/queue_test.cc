#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <set>
#include <thread>

#include "plugin/core/events.h"
#include "plugin/hsa/timeline.h"
#include "testsuite/doorbell.dg/amd/support/watched-rocr.h"
#include "testsuite/unit/hsa/fixture.h"

namespace doorbell::hsa {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class HsaQueueTest : public testing::Test {
 protected:
  KernelDispatch append(std::uint64_t digit) { return gpu.dispatch("append_digit", on_device, digit); }
  Transfer word_in() const { return {on_device, address_of(&word), sizeof word}; }
  Transfer word_out() const { return {address_of(&word), on_device, sizeof word}; }

  TestGpu gpu;
  Queue& queue = gpu.queue();
  std::uint64_t& word = gpu.pinned<std::uint64_t>(1)[0];
  DeviceAddress on_device = gpu.device_memory(sizeof word);
};

TEST_F(HsaQueueTest, ABatchIsOneTicketAndTwoCalls) {
  word = 4;
  const KernelDispatch dispatch = append(2);
  const Transfer in = word_in();
  const Transfer out = word_out();
  const long calls = watched_calls("hsa_");
  EXPECT_TRUE(queue.reached(0));
  EXPECT_EQ(queue.submit({{&in, 1}, &dispatch, {&out, 1}}), 1);
  wait(queue, 1);
  EXPECT_EQ(word, 42);
  EXPECT_EQ(watched_calls("hsa_") - calls, 2);
}

TEST_F(HsaQueueTest, LongListsOfOddTransfersMoveExactlyTheirBytes) {
  constexpr std::size_t size = 256_KiB;
  const std::span source = gpu.pinned<std::uint8_t>(size);
  const std::span result = gpu.pinned<std::uint8_t>(size);
  const DeviceAddress memory = gpu.device_memory(size + 32);
  std::mt19937 random(7);
  std::ranges::generate(source, random);

  std::vector<Transfer> in;
  std::vector<Transfer> out;
  std::vector<std::uint8_t> expected(size);
  for (std::size_t at = 0, index = 0; index < 400; ++index) {
    const std::size_t bytes = index % 150 == 0 ? 40'000 + index : random() % 70;
    const DeviceAddress place = memory + at + random() % 20;
    in.push_back({place, address_of(&source[at]), bytes});
    out.push_back({address_of(&result[at]), place, bytes});
    std::copy_n(&source[at], bytes, &expected[at]);
    at += bytes + 20;
  }
  wait(queue, queue.submit({in, nullptr, out}));
  EXPECT_TRUE(std::ranges::equal(result, expected));
}

TEST_F(HsaQueueTest, FillsAndCopiesBlocksAtAnyAlignment) {
  const std::span host = gpu.pinned<std::uint8_t>(4000);
  const DeviceAddress memory = gpu.device_memory(2000);
  std::iota(host.begin(), host.begin() + 2000, 0);
  queue.fill({memory, 2000}, 0);
  queue.fill({memory + 3, 1990}, 0xee);
  const BlockTransfer block{{memory + 5, 11, 600}, {address_of(&host[2]), 9, 500}, 7, 50, 3};
  queue.copy_block(block, Route::to_device);
  wait(queue, queue.copy({address_of(&host[2000]), memory, 2000}, Route::to_host));

  std::vector<std::uint8_t> expected(2000);
  std::fill_n(&expected[3], 1990, 0xee);
  for (std::size_t slice = 0; slice < block.slices; ++slice)
    for (std::size_t row = 0; row < block.rows; ++row)
      std::copy_n(&host[2 + slice * 500 + row * 9], block.row_bytes, &expected[5 + slice * 600 + row * 11]);
  EXPECT_THAT(host.subspan(2000), testing::ElementsAreArray(expected));
}

TEST_F(HsaQueueTest, TheTwoEnginesKeepOneOrder) {
  const long engine_copies = watched_calls("async_copy");
  Ticket last = 0;
  for (std::uint64_t digit = 1; digit <= 9; ++digit) {
    if (digit % 2 == 1) wait(queue, last);  // Only then can the copy engine be used.
    queue.copy(word_in(), Route::to_device);
    launch(queue, append(digit));
    last = queue.copy(word_out(), Route::to_host);
  }
  wait(queue, last);
  EXPECT_EQ(word, 123456789);
  EXPECT_GE(watched_calls("async_copy") - engine_copies, 5);
}

TEST_F(HsaQueueTest, ACopyBehindAKernelDoesNotBlockTheBypassQueue) {
  Gate gate(gpu, queue);
  const Ticket behind = queue.copy(word_out(), Route::to_host);
  Queue& bypass = gpu.queue(bypass_queue);
  const Transfer out = word_out();
  wait(bypass, bypass.submit({{}, nullptr, {&out, 1}}));
  EXPECT_FALSE(queue.reached(behind));
  gate.open();
  wait(queue, behind);
}

TEST_F(HsaQueueTest, AFullQueueWaitsAndTheRingWraps) {
  constexpr Ticket count = 3 * Timeline::slots;
  const std::span counts = gpu.pinned<std::uint64_t>(count + 1);
  const DeviceAddress memory = gpu.device_memory(counts.size_bytes());
  Gate gate(gpu, queue);
  std::atomic<Ticket> submitted = gate.ticket;
  std::thread opener([&] {
    while (submitted < Timeline::slots - 1) std::this_thread::yield();
    gate.open();
  });
  for (Ticket index = 0; index < count; ++index) {
    counts[index] = index;
    const Transfer in{memory + 8 * index, address_of(&counts[index]), 8};
    const Transfer out{in.from, in.to, 8};
    const KernelDispatch dispatch = gpu.dispatch("append_digit", in.to, std::uint64_t{1});
    submitted = queue.submit({{&in, 1}, &dispatch, {&out, 1}});
  }
  opener.join();
  wait(queue, submitted);
  EXPECT_TRUE(queue.reached(gate.ticket));
  for (Ticket index = 0; index < count; ++index) ASSERT_EQ(counts[index], index * 10 + 1);
}

TEST_F(HsaQueueTest, FollowsManyQueuesOnTheDevice) {
  Gate gate(gpu, queue);
  queue.fill({on_device, sizeof word}, 0);
  std::array<Ticket, 8> tickets{launch(queue, append(1))};
  for (unsigned number = 1; number < tickets.size(); ++number) {
    for (unsigned earlier = 0; earlier < number; ++earlier) gpu.queue(number).follow(earlier, tickets[earlier]);
    tickets[number] =
        number < 7 ? launch(gpu.queue(number), append(number + 1)) : gpu.queue(number).copy(word_out(), Route::to_host);
  }
  EXPECT_FALSE(gpu.queue(7).reached(tickets[7]));
  gate.open();
  wait(gpu.queue(7), tickets[7]);
  EXPECT_EQ(word, 1234567);
}

TEST_F(HsaQueueTest, ASlowFollowerNeitherStallsItsLeaderNorLosesItsPlace) {
  Queue& follower = gpu.queue(1);
  Gate follower_gate(gpu, follower);
  Gate first_gate(gpu, queue);
  follower.follow(0, first_gate.ticket);
  const Ticket followed = follower.submit({});
  first_gate.open();

  // The leader comes round to the slot whose signal it lent, and stops there.
  for (std::size_t index = 1; index < Timeline::slots; ++index) queue.fill({}, 0);
  Gate second_gate(gpu, queue);
  ASSERT_EQ(second_gate.ticket, first_gate.ticket + Timeline::slots);
  follower_gate.open();
  wait(follower, followed);
  second_gate.open();
  wait(queue, second_gate.ticket);
}

TEST_F(HsaQueueTest, FillsHiddenArguments) {
  const std::span hidden = gpu.pinned<std::uint32_t>(32);
  KernelDispatch dispatch = gpu.dispatch("copy_hidden_arguments", hidden.data());
  dispatch.groups = {3, 2, 1};
  dispatch.group_lanes = {5, 4, 1};
  dispatch.dynamic_group_bytes = 512;
  wait(queue, launch(queue, dispatch));
  std::array<std::uint32_t, 32> expected{3, 2, 1, 4 << 16 | 5, 1};
  expected[64 / 4] = 2;
  expected[120 / 4] = 512;
  EXPECT_THAT(hidden, testing::ElementsAreArray(expected));
}

TEST_F(HsaQueueTest, TimestampsOutliveTheirSignals) {
  const Timestamp before = timestamp_now();
  for (unsigned query = 0; query < max_queries; ++query) {
    ASSERT_TRUE(queue.time_next(query));
    const Ticket ticket = query % 64 == 0 ? queue.copy(word_in(), Route::to_device) : launch(queue, append(1));
    if (query % 64 == 63) wait(queue, ticket);
  }
  const Timestamp after = timestamp_now();

  // The clocks are matched only as well as the time that one call takes, which is within the test's own.
  const Timestamp slack = after - before;
  std::set<Timestamp> starts;
  for (unsigned query = 0; query < max_queries; ++query) {
    const Interval interval = queue.read_interval(query);
    ASSERT_LT(interval.start, interval.end) << query;
    ASSERT_GT(interval.start, before - slack) << query;
    ASSERT_LT(interval.end, after + slack) << query;
    starts.insert(interval.start);
  }
  EXPECT_EQ(starts.size(), max_queries);
}

TEST_F(HsaQueueTest, RefusesALaunchThatTheHardwareWouldNotTake) {
  const auto refused = [&](auto change, const char* reason) {
    KernelDispatch dispatch = append(1);
    change(dispatch);
    EXPECT_THAT([&] { launch(queue, dispatch); }, ThrowsMessage<Error>(HasSubstr(reason)));
  };
  refused([](KernelDispatch& dispatch) { dispatch.group_lanes = {64, 17, 1}; }, "64x17x1 lanes (it allows 1024");
  refused([](KernelDispatch& dispatch) { dispatch.groups[1] = 0; }, "1x0x1 groups");
  refused([](KernelDispatch& dispatch) { dispatch.dynamic_group_bytes = 65_KiB; }, "more shared memory than");
  wait(queue, launch(queue, append(1)));
}

/// A fault loses the device for the whole process.
void report_fault(const std::string& kernel) {
  TestGpu gpu;
  Queue& queue = gpu.queue();
  try {
    wait(queue, launch(queue, gpu.dispatch(kernel, DeviceAddress{0x7000}, std::uint64_t{1})));
  } catch (const DeviceFault& fault) {
    std::fprintf(stderr, "caught: %s\n", fault.what());
  }
  try {
    queue.fill({}, 0);
  } catch (const DeviceFault&) {
    std::_Exit(0);
  }
}

TEST(HsaQueueDeathTest, AFaultNamesTheKernelAndLosesTheDevice) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(report_fault("append_digit"), testing::ExitedWithCode(0),
              "caught: kernel append_digit faulted on .*: memory access fault at 0x7000; nothing is mapped");
  EXPECT_EXIT(report_fault("trap"), testing::ExitedWithCode(0), "caught: kernel trap faulted on .*: it trapped");
}

}  // namespace
}  // namespace doorbell::hsa
