#include <set>

#include "plugin/core/sharing.h"
#include "plugin/hsa/api.h"
#include "plugin/images/elf_file.h"
#include "plugin/images/target_id.h"
#include "testsuite/doorbell.dg/amd/support/watched-rocr.h"
#include "testsuite/unit/hsa/fixture.h"

namespace doorbell::hsa {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(HsaBackend, DescribesItsDevices) {
  const std::vector<DeviceInfo> devices = TestGpu().driver->devices();
  ASSERT_EQ(devices.size(), 2);
  EXPECT_TRUE(devices[0].simulated);
  EXPECT_EQ(TargetId::parse(devices[0].target).processor, "gfx906");
  EXPECT_EQ(devices[0].registers_per_unit, 4 * 64 * 256);
  EXPECT_EQ(devices[0].group_bytes_per_unit, 64_KiB);
  EXPECT_NE(devices[0].uid, devices[1].uid);
  EXPECT_NE(devices[0].uuid, devices[1].uuid);
  EXPECT_THAT(devices[0].pci_address, testing::MatchesRegex("[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\\.[0-7]"));
}

TEST(HsaBackend, AccountsForMemoryAndSurvivesRunningOut) {
  TestGpu gpu;
  const MemoryUsage before = gpu.backend->memory_usage();
  EXPECT_EQ(gpu.backend->allocate(MemoryKind::device, 2 * before.total), 0);
  EXPECT_EQ(gpu.device_memory(8_MiB) % 256, 0);
  EXPECT_EQ(gpu.backend->memory_usage().free, before.free - 8_MiB);
  EXPECT_THROW(gpu.backend->release(MemoryKind::device, 4096), Error);

  const std::span pinned = gpu.pinned<char>(8_KiB);
  const std::vector<char> pageable(8_KiB);
  EXPECT_TRUE(gpu.backend->is_pinned(&pinned[100], 8_KiB - 100));
  EXPECT_FALSE(gpu.backend->is_pinned(&pinned[100], 8_KiB));
  EXPECT_FALSE(gpu.backend->is_pinned(pageable.data(), 1));
}

// The simulator has no caches, so nothing else would notice the wrong kind.
TEST(HsaBackend, PinnedMemoryIsFineGrainedAndDeviceMemoryCoarse) {
  TestGpu gpu;
  const auto flags_of = [](const void* memory) {
    hsa_amd_pointer_info_t info{};
    info.size = sizeof info;
    api().amd_pointer_info(memory, &info, nullptr, nullptr, nullptr);
    return info.global_flags;
  };
  EXPECT_EQ(flags_of(gpu.pinned<char>(1).data()), HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED);
  EXPECT_EQ(flags_of(pointer_to(gpu.device_memory(1))), HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED);
}

TEST(HsaBackend, EachModuleHasItsOwnVariables) {
  TestGpu gpu;
  const std::string_view code = test_code_object();
  const std::unique_ptr<Module> second = gpu.backend->load({&code, 1});
  const DeviceRange numbers = gpu.module->variable("numbers").value();
  EXPECT_NE(numbers.address, second->variable("numbers").value().address);
  EXPECT_FALSE(second->variable("absent"));
  EXPECT_FALSE(second->function("numbers"));

  const std::span seen = gpu.pinned<int>(3);
  wait(gpu.queue(), gpu.queue().copy({address_of(seen.data()), numbers.address, numbers.bytes}, Route::to_host));
  EXPECT_THAT(seen, ElementsAre(4, 5, 6));
}

TEST(HsaBackend, RefusesCodeForAnotherTarget) {
  std::string code(test_code_object());
  code[48] = static_cast<char>(find_processor("gfx900")->elf_code);  // The first byte of e_flags.
  const std::string_view view = code;
  EXPECT_THAT([&] { TestGpu().backend->load({&view, 1}); },
              ThrowsMessage<Error>(AllOf(HasSubstr("gfx900"), HasSubstr("gfx906"))));
}

/// Touches every part of the back end.
void exercise() {
  TestGpu gpu;
  TestGpu other(1);
  std::span words = gpu.pinned<std::uint64_t>(1);
  const DeviceAddress host = address_of(words.data());
  const DeviceAddress near = gpu.device_memory(8);
  const DeviceAddress far = other.device_memory(8);
  const KernelDispatch dispatch = gpu.dispatch("append_digit", near, std::uint64_t{2});
  gpu.module->variable("numbers");
  gpu.backend->memory_usage();
  gpu.backend->is_pinned(words.data(), 8);

  words[0] = 1;
  Queue& queue = gpu.queue();
  if (gpu.backend->pin(&words, 8) != 0) gpu.backend->unpin(&words);
  queue.time_next(0);
  wait(queue, queue.copy({near, host, 8}, Route::to_device));
  queue.time_next(0);
  wait(queue, launch(queue, dispatch));
  queue.read_interval(0);
  constexpr ForeignRuntime runtime = ForeignRuntime::hsa;
  gpu.backend->sharing().view({&runtime, 1}, true).stream->wait();
  wait(other.queue(), other.queue().copy({far, near, 8}, Route::between_devices));
  wait(other.queue(), other.queue().copy({host, far, 8}, Route::to_host));
  EXPECT_EQ(words[0], 12);
}

TEST(HsaBackend, AFailureInAnyCallIsNamedAndLeaksNothing) {
  exercise();
  const long objects = watched_objects();
  std::set<std::string> failed;
  for (long turn = 1;; ++turn) {
    watched_fail_at(turn);
    std::string message;
    try {
      exercise();
    } catch (const DriverError& error) {
      message = error.what();
    }
    if (watched_failure() == nullptr) break;

    const std::string call = watched_failure();
    SCOPED_TRACE(call + ", turn " + std::to_string(turn));
    if (!call.ends_with("_destroy") && !call.ends_with("_free") && !call.ends_with("_lock")) {
      EXPECT_THAT(message, HasSubstr(call + ": HSA_STATUS_ERROR"));
    }
    ASSERT_EQ(watched_objects(), objects);
    failed.insert(call);
  }
  watched_fail_at(0);
  EXPECT_THAT(failed,
              testing::IsSupersetOf({"hsa_init", "hsa_amd_signal_create", "hsa_queue_create", "hsa_executable_freeze",
                                     "hsa_amd_memory_async_copy", "hsa_amd_agents_allow_access", "hsa_amd_memory_lock",
                                     "hsa_amd_memory_unlock", "hsa_amd_profiling_get_dispatch_time",
                                     "hsa_amd_profiling_get_async_copy_time"}));
}

TEST(ElfFile, ReadsSymbolsAndFindsEmbeddedObjects) {
  const std::string_view code = test_code_object();
  const std::string program = "\177ELF, but not one" + std::string(code) + std::string(code.substr(0, 200));
  const std::vector<ElfFile> objects = find_embedded_objects(program, elf_machine_amdgpu);
  ASSERT_EQ(objects.size(), 1);
  const ElfFile& elf = objects.front();
  EXPECT_EQ(elf.bytes(), code);
  EXPECT_EQ(TargetId::of(elf).text(), "gfx906");
  EXPECT_TRUE(elf.symbol("trap").value().is_function);
  EXPECT_FALSE(elf.section(".text").value().contents.empty());

  const ElfSymbol numbers = elf.symbol("numbers").value();
  EXPECT_EQ(elf.contents(numbers.address + 4, 4), std::string_view("\5\0\0\0", 4));
  EXPECT_FALSE(elf.contents(numbers.address, 1_MiB));
}

}  // namespace
}  // namespace doorbell::hsa
