#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "plugin/core/stager.h"
#include "plugin/core/tuning.h"
#include "testsuite/unit/core/rig.h"

namespace doorbell::test {
namespace {

const TestKernel increment([](std::uint64_t address) { ++*pointer_to<long>(address); });

void add_one(Session& session, DeviceAddress cell, long& value) {
  session.copy_to_device(cell, &value, sizeof value);
  increment.launch_in(session, cell);
  session.copy_to_host(&value, cell, sizeof value);
}

TEST(Session, ARegionIsOneBatchAndAdjacentOrNestedCopiesAreOneTransfer) {
  Rig rig;
  const DeviceAddress cells = rig.device.allocate(64);
  std::array<long, 3> values{1, 2, 3};
  const long patch = 40;
  Session session(rig.device);
  for (std::size_t index = 0; index < 3; ++index) session.copy_to_device(cells + 8 * index, &values[index], 8);
  session.copy_to_device(cells + 8, &patch, 8);
  session.copy_to_device(cells, nullptr, 0);
  increment.launch_in(session, cells + 8);
  session.copy_to_host(values.data(), cells, sizeof values);
  session.run();
  EXPECT_EQ(values, (std::array<long, 3>{1, 41, 3}));
  EXPECT_EQ(rig.probe.batches, 1U);
  EXPECT_EQ(rig.probe.transfers_in, 1U);
  EXPECT_EQ(rig.probe.foreign_waits, 1U);

  Session(rig.device).run();
  Session bypassing(rig.device, Session::Urgency::bypass);
  add_one(bypassing, cells, values[0]);
  bypassing.run();
  EXPECT_EQ(rig.probe.foreign_waits, 1U);
}

TEST(Session, SteadyStateTouchesNeitherTheHeapNorTheDriversAllocator) {
  Rig rig;
  TestKernel kernel([](std::uint64_t table) { ++**pointer_to<long*>(table); });
  kernel.on_prepare = [](std::uint64_t& argument, LaunchResources& resources, KernelDispatch& dispatch) {
    resources.workspace(1_MiB);
    argument = resources.upload(std::as_bytes(std::span(&argument, 1)), 8);
    dispatch.shared_state = {&increment, 1};
  };
  long value = 0;
  const auto region = [&](bool detached) {
    Session session(rig.device);
    const DeviceAddress cell = rig.device.allocate(sizeof value);
    session.copy_to_device(cell, &value, sizeof value);
    kernel.launch_in(session, cell);
    session.copy_to_host(&value, cell, sizeof value);
    session.release_when_complete(cell);
    detached ? rig.device.wait(session.detach()) : session.run();
  };
  for (int round = 0; round < 10; ++round) region(round % 3 == 0);
  const std::size_t from_driver = rig.probe.allocations;
  const std::size_t from_heap = heap_allocations();
  for (int round = 0; round < 300; ++round) region(round % 3 == 0);
  EXPECT_EQ(heap_allocations(), from_heap);
  EXPECT_EQ(rig.probe.allocations, from_driver);
  EXPECT_EQ(rig.probe.queues, 1U);
  EXPECT_EQ(value, 310);
}

TEST(Session, ATableThatItsQueueHasIsNotSentAgain) {
  Rig rig;
  std::uint64_t seen = 0;
  TestKernel kernel([&](std::uint64_t table) { seen = *pointer_to<std::uint64_t>(table); });
  kernel.on_prepare = [](std::uint64_t& argument, LaunchResources& resources, KernelDispatch& /*dispatch*/) {
    argument = resources.upload_table({&argument, 1});
  };
  const auto transfers_for = [&](std::uint64_t word) {
    const std::size_t before = rig.probe.transfers_in;
    kernel.run_on(rig.device, word);
    EXPECT_EQ(seen, word);
    return rig.probe.transfers_in - before;
  };
  EXPECT_EQ(transfers_for(7), 1U);
  EXPECT_EQ(transfers_for(7), 0U);
  for (std::uint64_t word = 0; word < 1000; ++word) transfers_for(word % 300);
  transfers_for(7);
  rig.device.trim();
  EXPECT_EQ(transfers_for(7), 1U);
}

/// Applies each operation to the device and, at once, to a copy of it on the host.
class ModelledSessions {
 public:
  explicit ModelledSessions(Device& device) : memory_(device.allocate(size)) {
    device.copy_to_device(memory_, model_.data(), size);
  }

  void add_operation(Session& session) {
    const std::size_t bytes = random_() % 5 == 0 ? tuning::max_small_copy + random_() % 200_KiB : random_() % 300;
    const std::size_t at = place(bytes);
    const std::size_t other = place(bytes);
    switch (random_() % 7) {
      case 0: session.stream_to_device(memory_ + at, &source_[other], bytes); break;
      case 1: {
        Bytes passing(&source_[other], &source_[other + bytes]);
        session.copy_to_device(memory_ + at, passing.data(), bytes);
        break;
      }
      case 2:
      case 3:
        session.copy_to_host(&results_[other], memory_ + at, bytes);
        return void(std::memcpy(&expected_[other], &model_[at], bytes));
      case 4: session.fill({memory_ + at, bytes}, other); return void(std::memset(&model_[at], other, bytes));
      case 5:
        increment.launch_in(session, memory_ + at / 8 * 8);
        return void(++*reinterpret_cast<long*>(&model_[at / 8 * 8]));
      default:
        if (at < other + bytes && other < at + bytes) return;
        session.copy_block({{memory_ + at, 0, 0}, {memory_ + other, 0, 0}, bytes, 1, 1}, Route::within_device);
        return void(std::memcpy(&model_[at], &model_[other], bytes));
    }
    std::memcpy(&model_[at], &source_[other], bytes);
  }

  bool agrees() const { return results_ == expected_ && peek(memory_, size) == model_; }

 private:
  static constexpr std::size_t size = 1_MiB;

  /// Mostly in one corner, so that small operations collide.
  std::size_t place(std::size_t bytes) { return random_() % (random_() % 4 == 0 ? size - bytes - 8 : 512); }

  std::mt19937 random_{7};
  DeviceAddress memory_;
  Bytes source_ = pattern(size, 1);
  Bytes model_ = pattern(size, 2);
  Bytes results_ = Bytes(size);
  Bytes expected_ = Bytes(size);
};

void check_random_chains(bool works_on_host) {
  Rig rig;
  rig.probe.works_on_host = works_on_host;
  ModelledSessions model(rig.device);
  std::mt19937 random(3);
  Fence last;
  for (int round = 0; round < 1500; ++round) {
    Session session(rig.device);
    session.after(last);
    for (unsigned count = random() % 8; count > 0; --count) model.add_operation(session);
    if (random() % 8 != 0) {
      last = session.detach();
    } else {
      session.run();
      ASSERT_TRUE(model.agrees()) << "round " << round;
    }
  }
  rig.device.drain();
  EXPECT_TRUE(model.agrees());
}

TEST(Session, RandomChainsOfSessionsTakeEffectInProgramOrder) { check_random_chains(false); }
TEST(Session, SoTheyDoWhereTheWaitingThreadHelps) { check_random_chains(true); }

TEST(Session, ThousandsOfCopiesStayWithinBoundedPinnedMemory) {
  Rig rig;
  const std::size_t piece = 8_KiB;
  const Bytes source = pattern(48_MiB, 5);
  Bytes result(source.size());
  const DeviceAddress memory = rig.device.allocate(source.size());
  Session session(rig.device);
  for (std::size_t end = source.size(); end > 0; end -= piece)
    session.copy_to_device(memory + end - piece, &source[end - piece], piece);
  for (std::size_t end = source.size(); end > 0; end -= piece)
    session.copy_to_host(&result[end - piece], memory + end - piece, piece);
  session.run();
  EXPECT_TRUE(result == source);
  EXPECT_LE(rig.probe.pinned_bytes, 3 * tuning::max_gathered_bytes);
}

TEST(Session, OneThatEndsEarlyDropsWhatItHadNotSubmitted) {
  Rig rig;
  const DeviceAddress cell = rig.device.allocate(8);
  long value = 1;
  rig.device.copy_to_device(cell, &value, sizeof value);
  value = 5;
  {
    Session session(rig.device);
    add_one(session, cell, value);
  }
  rig.device.copy_to_host(&value, cell, sizeof value);
  EXPECT_EQ(value, 1);
}

TEST(Session, AWorkspaceIsKeptAndOutlivesItsKernelWhenItGrows) {
  Rig rig;
  Gate gate;
  std::vector<DeviceAddress> workspaces;
  TestKernel kernel([&](auto) { gate.pass(); });
  kernel.on_prepare = [&](std::uint64_t& bytes, LaunchResources& resources, auto&) {
    workspaces.push_back(resources.workspace(bytes));
  };
  Fence fence;
  for (const std::size_t bytes : {1_MiB, 200_KiB, 3_MiB}) fence = kernel.detach_on(rig.device, fence, bytes);
  EXPECT_EQ(workspaces[1], workspaces[0]);
  EXPECT_TRUE(rig.device.allocation_at(workspaces[0]));
  gate.open();
  rig.device.wait(fence);
  EXPECT_FALSE(rig.device.allocation_at(workspaces[0]));
  EXPECT_TRUE(rig.device.allocation_at(workspaces[2]));
}

TEST(Session, ThreadsThatComeAndGoShareABoundedSetOfQueues) {
  Rig rig;
  for (int generation = 0; generation < 4; ++generation) {
    std::vector<std::jthread> threads(12);
    for (std::jthread& thread : threads)
      thread = std::jthread([&] {
        long value = 0;
        for (int round = 0; round < 50; ++round) {
          Session session(rig.device);
          add_one(session, session.scratch(8, 8), value);
          session.run();
        }
        EXPECT_EQ(value, 50);
      });
  }
  EXPECT_EQ(rig.probe.starts, 1U);
  EXPECT_LE(rig.probe.queues, tuning::kernel_queues);
}

TEST(HeldCopies, TenThousandTravelInFewBatchesAheadOfTheNextSession) {
  Rig rig;
  const Bytes source = pattern(10000 * 64, 9);
  std::vector<DeviceAddress> buffers;
  for (std::size_t offset = 0; offset < source.size(); offset += 64) {
    buffers.push_back(rig.device.allocate(64));
    rig.device.hold_copy_to_device(buffers.back(), &source[offset], 60);
  }
  const TestKernel check([&](auto) {
    for (std::size_t index = 0; index < buffers.size(); ++index)
      ASSERT_EQ(std::memcmp(pointer_to(buffers[index]), &source[index * 64], 60), 0);
  });
  check.run_on(rig.device);
  EXPECT_LE(rig.probe.batches, 10000 / tuning::max_batch_transfers + 2);

  rig.device.hold_copy_to_device(buffers[0], "first", 6);
  rig.device.hold_copy_to_device(buffers[0] + 3, "e side", 7);
  rig.device.release(buffers[1]);
  EXPECT_STREQ(pointer_to<char>(buffers[0]), "fire side");
}

TEST(Staging, OddSizesAndAlignmentsArriveWholeFromSeveralThreadsInBoundedMemory) {
  Rig rig;
  std::vector<std::jthread> threads;
  for (const std::size_t bytes : {tuning::max_small_copy + 1, 1_MiB, 5_MiB + 77, 17_MiB - 1, 27_MiB, 61_MiB + 3})
    threads.emplace_back([&rig, bytes] {
      const Bytes source = pattern(bytes + 3, bytes);
      Bytes result(bytes + 6, 0xee);
      const DeviceAddress memory = rig.device.allocate(bytes + 1);
      rig.device.copy_to_device(memory + 1, &source[3], bytes);
      rig.device.copy_to_host(&result[5], memory + 1, bytes);
      EXPECT_EQ(std::memcmp(&result[5], &source[3], bytes), 0) << bytes;
      EXPECT_TRUE(result[4] == 0xee && result.back() == 0xee) << bytes;
    });
  threads.clear();
  EXPECT_LE(rig.probe.pinned_bytes, tuning::max_staging_buffers * tuning::staging_buffer);
  rig.device.trim();
  EXPECT_EQ(rig.probe.pinned_bytes, 0U);
}

TEST(Staging, PinnedMemoryGoesInOneTransferAndIsReadBeforeTheCallReturns) {
  Rig rig;
  const DeviceAddress pinned = rig.device.backend().allocate(MemoryKind::pinned, 8_MiB);
  const DeviceAddress memory = rig.device.allocate(8_MiB);
  std::memset(pointer_to(pinned), 1, 8_MiB);
  Session session(rig.device);
  session.copy_to_device(memory, pointer_to(pinned), 8_MiB);
  std::memset(pointer_to(pinned), 2, 8_MiB);
  session.copy_to_host(pointer_to(pinned), memory, 8_MiB);
  session.run();
  EXPECT_TRUE(peek(pinned, 8_MiB) == Bytes(8_MiB, 1));
  EXPECT_EQ(rig.probe.engine_copies, 2U);
  EXPECT_EQ(rig.probe.pinned_bytes, 8_MiB);
  rig.device.backend().release(MemoryKind::pinned, pinned);
}

TEST(Staging, ABlockTakesATransferPerBufferNotPerRow) {
  struct Shape {
    std::size_t row_bytes, rows, slices, transfers;
  };
  Rig rig;
  for (const auto [row_bytes, rows, slices, transfers] :
       {Shape{24, 100, 7, 1}, Shape{1000, 1500, 3, 2}, Shape{1000, 5000, 1, 2}, Shape{4_MiB + 5, 1, 2, 4}}) {
    const std::size_t row_pitch = row_bytes + 3;
    const std::size_t slice_pitch = row_pitch * rows + 11;
    const Bytes source = pattern(slice_pitch * slices, 4);
    Bytes result(source.size());
    Bytes expected(source.size());
    const auto host = [&](const Bytes& bytes) {
      return BlockTransfer::Side{address_of(bytes.data()), row_pitch, slice_pitch};
    };
    const BlockTransfer::Side device{rig.device.allocate(2 * source.size()), row_bytes + 8, (row_bytes + 8) * rows};
    copy_rows({host(expected), host(source), row_bytes, rows, slices});

    rig.probe.engine_copies = 0;
    Session session(rig.device);
    session.copy_block({device, host(source), row_bytes, rows, slices}, Route::to_device);
    session.copy_block({host(result), device, row_bytes, rows, slices}, Route::to_host);
    session.run();
    EXPECT_TRUE(result == expected);
    EXPECT_EQ(result[slice_pitch * (slices - 1) + row_bytes - 1], source[slice_pitch * (slices - 1) + row_bytes - 1]);
    EXPECT_EQ(rig.probe.engine_copies, 2 * transfers);
  }
}

}  // namespace
}  // namespace doorbell::test
