// The driver and its queues, under the real ROCr.

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <hsa/amd_hsa_queue.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <linux/kfd_ioctl.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <numeric>
#include <vector>

#include "simulator/device/dispatch.h"
#include "simulator/device/events.h"
#include "simulator/driver/selection.h"

namespace doorbell::sim {
namespace {

#define OK(call) EXPECT_EQ(call, HSA_STATUS_SUCCESS)

constexpr uint32_t end_program = 0xbf810000;
constexpr uint16_t acquire = HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE;
constexpr uint16_t release = HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;

// Kernels for gfx9. Each takes the address of one counter in place of its arguments.

/// Adds one, and then spins without sleeping until the counter reaches 12.
const std::vector<uint32_t> meet = {
    0x7e000280,               // v_mov_b32 v0, 0
    0x7e020281,               // v_mov_b32 v1, 1
    0xdd088000,  0x00000100,  // global_atomic_add v0, v1, s[0:1]
    0xc0030080,  0x00000000,  // s_load_dword s2, s[0:1], 0 glc
    0xbf0a8c02,               // s_cmp_lt_u32 s2, 12
    0xbf85fffc,               // s_cbranch_scc1 -4
    end_program,
};

class Rocr : public testing::Test {
 protected:
  void SetUp() override {
    setenv("DOORBELL_DEVICE", " Sim: GFX906 , gfx90a", 1);
    ASSERT_EQ(hsa_init(), HSA_STATUS_SUCCESS);
    OK(hsa_iterate_agents(
        [](hsa_agent_t agent, void* found) {
          static_cast<std::vector<hsa_agent_t>*>(found)->push_back(agent);
          return HSA_STATUS_SUCCESS;
        },
        &agents_));
    ASSERT_EQ(agents_.size(), 3);
  }

  hsa_agent_t cpu() const { return agents_[0]; }
  hsa_agent_t gpu(size_t index = 0) const { return agents_[1 + index]; }

  /// Memory in the agent's first pool that both GPUs may use.
  template <class T>
  T* allocate(hsa_agent_t agent, size_t count) const {
    hsa_amd_memory_pool_t pool{};
    hsa_amd_agent_iterate_memory_pools(
        agent,
        [](hsa_amd_memory_pool_t first, void* found) {
          *static_cast<hsa_amd_memory_pool_t*>(found) = first;
          return HSA_STATUS_INFO_BREAK;
        },
        &pool);
    void* memory = nullptr;
    OK(hsa_amd_memory_pool_allocate(pool, count * sizeof(T), 0, &memory));
    OK(hsa_amd_agents_allow_access(2, &agents_[1], nullptr, memory));
    return static_cast<T*>(memory);
  }

  hsa_queue_t* queue(size_t index = 0) {
    hsa_queue_t* created = nullptr;
    const auto on_error = [](hsa_status_t status, hsa_queue_t*, void* signal) {
      hsa_signal_store_screlease(*static_cast<hsa_signal_t*>(signal), status);
    };
    error_ = signal(0);
    OK(hsa_queue_create(gpu(index), 64, HSA_QUEUE_TYPE_MULTI, on_error, &error_, 0, 0, &created));
    return created;
  }

  static hsa_signal_t signal(hsa_signal_value_t value = 1) {
    hsa_signal_t created{};
    OK(hsa_signal_create(value, 0, nullptr, &created));
    return created;
  }

  static hsa_signal_value_t wait(hsa_signal_t signal, hsa_signal_condition_t condition = HSA_SIGNAL_CONDITION_EQ) {
    return hsa_signal_wait_scacquire(signal, condition, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED);
  }

  template <class Packet>
  static void submit(hsa_queue_t* queue, Packet packet) {
    const uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
    Packet& slot = static_cast<Packet*>(queue->base_address)[index % queue->size];
    const uint16_t header = std::exchange(packet.header, HSA_PACKET_TYPE_INVALID);
    slot = packet;
    std::atomic_ref(slot.header) = header;
    hsa_signal_store_screlease(queue->doorbell_signal, static_cast<hsa_signal_value_t>(index));
  }

  /// `groups` work-groups of one work-item.
  hsa_kernel_dispatch_packet_t launch(const std::vector<uint32_t>& code, uint32_t groups = 1,
                                      uint32_t* counter = nullptr) const {
    auto* kernel = allocate<KernelDescriptor>(cpu(), 8);
    *kernel = {};
    kernel->entry_offset = 256;
    kernel->properties = KernelDescriptor::kernarg_address;
    kernel->resources2 = 2 << 1;
    std::memcpy(kernel + 4, code.data(), code.size() * sizeof code[0]);
    hsa_kernel_dispatch_packet_t packet{};
    packet.header = HSA_PACKET_TYPE_KERNEL_DISPATCH | acquire | release;
    packet.setup = packet.workgroup_size_x = 1;
    packet.grid_size_x = groups;
    packet.kernel_object = reinterpret_cast<uint64_t>(kernel);
    packet.kernarg_address = counter;
    packet.completion_signal = signal();
    return packet;
  }

  static hsa_barrier_and_packet_t barrier(uint16_t header, hsa_signal_t first = {}, hsa_signal_t second = {}) {
    return {header, 0, 0, {first, {}, second}, 0, signal()};
  }

  std::vector<hsa_agent_t> agents_;
  hsa_signal_t error_{};
};

TEST_F(Rocr, ListsOneAgentForEachName) {
  char name[64], product[64];
  for (const auto& [index, target] : {std::pair{0, "gfx906"}, {1, "gfx90a"}}) {
    OK(hsa_agent_get_info(gpu(index), HSA_AGENT_INFO_NAME, name));
    OK(hsa_agent_get_info(gpu(index), static_cast<hsa_agent_info_t>(HSA_AMD_AGENT_INFO_PRODUCT_NAME), product));
    EXPECT_STREQ(name, target);
    EXPECT_STREQ(product, "Doorbell simulator");
  }
}

TEST_F(Rocr, CopiesBetweenTheHostAndBothGpus) {
  constexpr size_t word_count = 3 << 19, total_bytes = word_count * sizeof(uint32_t);
  auto* host = allocate<uint32_t>(cpu(), word_count);
  auto* first = allocate<uint32_t>(gpu(0), word_count);
  auto* second = allocate<uint32_t>(gpu(1), word_count);
  std::iota(host, host + word_count, 0);
  const hsa_signal_t go = signal(), arrived = signal(), passed_on = signal();
  OK(hsa_amd_memory_async_copy(first, gpu(0), host, cpu(), total_bytes, 1, &go, arrived));
  OK(hsa_amd_memory_async_copy(second, gpu(1), first, gpu(0), total_bytes, 1, &arrived, passed_on));
  host[5] = 77;
  hsa_signal_store_screlease(go, 0);
  wait(passed_on);
  OK(hsa_amd_memory_fill(second, 9, 3));

  std::vector<uint32_t> back(word_count), expected(host, host + word_count);
  std::fill_n(expected.begin(), 3, 9);
  OK(hsa_memory_copy(back.data(), second, total_bytes));
  EXPECT_EQ(back, expected);
}

TEST_F(Rocr, CopiesABox) {
  auto* from = allocate<uint32_t>(cpu(), 512);
  auto* to = allocate<uint32_t>(gpu(), 8);
  std::iota(from, from + 512, 0);
  const hsa_pitched_ptr_t source{from, 32, 256}, destination{to, 8, 16};
  const hsa_dim3_t corner{4, 2, 3}, origin{0, 0, 0}, size{8, 2, 2};
  const hsa_signal_t done = signal();
  OK(hsa_amd_memory_async_copy_rect(&destination, &origin, &source, &corner, &size, gpu(), hsaHostToDevice, 0, nullptr,
                                    done));
  wait(done);
  uint32_t back[8];
  OK(hsa_memory_copy(back, to, sizeof back));
  EXPECT_THAT(back, testing::ElementsAre(209, 210, 217, 218, 273, 274, 281, 282));
}

TEST_F(Rocr, SpinningWavesLetEveryOtherGroupAndQueueRun) {
  auto* counter = allocate<uint32_t>(cpu(), 1);
  *counter = 0;
  hsa_queue_t* const shared = queue(0);
  const auto many = launch(meet, 10, counter), overlapping = launch(meet, 1, counter);
  const auto elsewhere = launch(meet, 1, counter);
  submit(shared, many);
  submit(shared, overlapping);
  submit(queue(1), elsewhere);
  for (const auto& packet : {many, overlapping, elsewhere}) wait(packet.completion_signal);
  EXPECT_EQ(*counter, 12);
  EXPECT_EQ(hsa_queue_load_read_index_scacquire(shared), 2);
}

TEST_F(Rocr, BarriersHoldBackTheirQueue) {
  hsa_queue_t *const held = queue(), *const free = queue();
  auto* counter = allocate<uint32_t>(cpu(), 1);
  *counter = 0;
  const hsa_signal_t first = signal(), second = signal();
  const auto any = barrier(HSA_PACKET_TYPE_BARRIER_OR, first, second);
  const auto all = barrier(HSA_PACKET_TYPE_BARRIER_AND, first, second);
  const auto spinner = launch(meet, 1, counter);
  const auto after = barrier(HSA_PACKET_TYPE_BARRIER_AND | 1 << HSA_PACKET_HEADER_BARRIER);
  submit(held, any);
  submit(held, all);
  submit(held, spinner);
  submit(held, after);
  // Each trip through another queue has the device look at the held one too.
  const auto still_waits = [&](hsa_signal_t completion) {
    for (int trip = 0; trip < 3; ++trip) {
      const auto kernel = launch({end_program});
      submit(free, kernel);
      wait(kernel.completion_signal);
    }
    return hsa_signal_load_scacquire(completion) == 1;
  };

  EXPECT_TRUE(still_waits(any.completion_signal));
  hsa_signal_store_screlease(second, 0);
  wait(any.completion_signal);
  EXPECT_TRUE(still_waits(all.completion_signal));
  hsa_signal_store_screlease(first, 0);
  wait(all.completion_signal);
  EXPECT_TRUE(still_waits(after.completion_signal));
  std::atomic_ref(counter[0]) += 11;
  wait(after.completion_signal);
  EXPECT_EQ(hsa_signal_load_scacquire(spinner.completion_signal), 0);
}

TEST_F(Rocr, StampsDispatchesWithTheSystemsClock) {
  hsa_queue_t* const profiled = queue();
  OK(hsa_amd_profiling_set_profiler_enabled(profiled, 1));
  const auto kernel = launch({end_program}, 1000);
  uint64_t before = 0, after = 0;
  OK(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP, &before));
  submit(profiled, kernel);
  wait(kernel.completion_signal);
  OK(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP, &after));
  hsa_amd_profiling_dispatch_time_t time{};
  OK(hsa_amd_profiling_get_dispatch_time(gpu(), kernel.completion_signal, &time));
  EXPECT_LE(before, time.start);
  EXPECT_LT(time.start, time.end);
  EXPECT_LE(time.end, after);
}

TEST_F(Rocr, DestroyingAQueueStopsItsKernel) {
  auto* counter = allocate<uint32_t>(cpu(), 1);
  *counter = 0;
  hsa_queue_t* const doomed = queue();
  const auto endless = launch(meet, 1, counter), marker = launch({end_program});
  submit(doomed, endless);
  submit(doomed, marker);
  wait(marker.completion_signal);
  OK(hsa_queue_destroy(doomed));
  EXPECT_EQ(hsa_signal_load_scacquire(endless.completion_signal), 1);
}

TEST_F(Rocr, KeepsWorkingWhenTheProgramOpensTheDeviceToo) {
  EXPECT_EQ(close(open("/dev/kfd", O_RDWR)), 0);
  EXPECT_NE(queue(), nullptr);
}

TEST_F(Rocr, LetsTheGpuUseHostMemoryOnRequest) {
  const Pages page(page_size);
  auto* counter = reinterpret_cast<uint32_t*>(page.data());
  *counter = 11;
  hsa_amd_svm_attribute_pair_t access{HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE, gpu().handle};
  OK(hsa_amd_svm_attributes_set(counter, page_size, &access, 1));
  const auto kernel = launch(meet, 1, counter);
  submit(queue(), kernel);
  wait(kernel.completion_signal);
  EXPECT_EQ(*counter, 12);
}

TEST_F(Rocr, NamesAnUnknownInstruction) {
  hsa_queue_t* const failing = queue();
  testing::internal::CaptureStderr();
  submit(failing, launch({0xd1c40000, 0x040e0501, end_program}));
  EXPECT_EQ(wait(error_, HSA_SIGNAL_CONDITION_NE), HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION);
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::ContainsRegex("gfx906.: unknown instruction in .* at 0x[0-9a-f]+: v_cubeid_f32 v0, v1, v2, v3"));
}

TEST_F(Rocr, RefusesPacketsThatHardwareWouldGetWrong) {
  using Packet = hsa_kernel_dispatch_packet_t;
  const auto refuses = [&](void (*spoil)(Packet&), const char* rule) {
    Packet packet = launch({end_program});
    spoil(packet);
    testing::internal::CaptureStderr();
    submit(queue(), packet);
    EXPECT_EQ(wait(error_, HSA_SIGNAL_CONDITION_NE), HSA_STATUS_ERROR_INVALID_PACKET_FORMAT);
    EXPECT_NE(testing::internal::GetCapturedStderr().find(rule), std::string::npos) << rule;
  };
  refuses([](Packet& packet) { packet.header &= ~acquire; }, "no acquire at system scope");
  refuses([](Packet& packet) { packet.header &= ~release; }, "no release at system scope");
  refuses([](Packet& packet) { packet.kernarg_address = reinterpret_cast<void*>(8); }, "not aligned to 16 bytes");
  refuses([](Packet& packet) { reinterpret_cast<KernelDescriptor*>(packet.kernel_object)->private_segment_size = 4; },
          "less stack than the kernel declares");
}

TEST_F(Rocr, AsksForScratchMemoryAndGivesLargeBlocksBack) {
  hsa_queue_t* const ring = queue();
  const auto scratch_after = [&](uint32_t lane_bytes) {
    hsa_kernel_dispatch_packet_t packet = launch({end_program});
    packet.workgroup_size_y = packet.workgroup_size_z = packet.grid_size_y = packet.grid_size_z = 1;
    packet.private_segment_size = lane_bytes;
    submit(ring, packet);
    wait(packet.completion_signal);
    return reinterpret_cast<const amd_queue_t*>(ring)->compute_tmpring_size;
  };
  EXPECT_EQ(scratch_after(0), 0);
  EXPECT_NE(scratch_after(64), 0);
  scratch_after(100 << 10);
  EXPECT_EQ(scratch_after(0), 0);
}

TEST(Selection, NamesTheKnownTargets) {
  EXPECT_THAT([] { parse_targets("gfx906,gfx803"); },
              testing::ThrowsMessage<std::invalid_argument>(testing::StartsWith("'gfx803' is not one of gfx906, ")));
}

TEST(Events, AThreadWhoseWakeUpWasTakenDoesNotWaitForEver) {
  Events events;
  kfd_event_data event{};
  event.event_id = events.create(KFD_IOC_EVENT_SIGNAL, true).value();
  events.set(event.event_id);
  EXPECT_EQ(events.wait({&event, 1}, false, UINT32_MAX), KFD_IOC_WAIT_RESULT_COMPLETE);
  EXPECT_EQ(events.wait({&event, 1}, true, UINT32_MAX), KFD_IOC_WAIT_RESULT_TIMEOUT);
}

}  // namespace
}  // namespace doorbell::sim
