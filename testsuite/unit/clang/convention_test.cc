#include <elf.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <string>
#include <vector>

#include "plugin/images/clang_code.h"
#include "plugin/images/clang_geometry.h"
#include "plugin/images/elf_file.h"

namespace doorbell {
namespace {

using testing::AllOf;
using testing::HasSubstr;

std::string header_of(std::uint16_t machine, std::uint8_t os_abi, std::uint8_t abi_version, std::uint32_t flags) {
  Elf64_Ehdr header{};
  std::memcpy(header.e_ident, ELFMAG, SELFMAG);
  header.e_ident[EI_CLASS] = ELFCLASS64;
  header.e_ident[EI_DATA] = ELFDATA2LSB;
  header.e_ident[EI_VERSION] = EV_CURRENT;
  header.e_ident[EI_OSABI] = os_abi;
  header.e_ident[EI_ABIVERSION] = abi_version;
  header.e_type = ET_EXEC;
  header.e_machine = machine;
  header.e_version = EV_CURRENT;
  header.e_flags = flags;
  header.e_ehsize = sizeof header;
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

DeviceInfo device_of(Architecture architecture, const std::string& target) {
  DeviceInfo device;
  device.architecture = architecture;
  device.target = target;
  return device;
}

TEST(ClangCode, EachDeviceGetsTheNewestCodeOfItsGeneration) {
  const std::vector<std::string> objects{
      header_of(elf_machine_cuda, 0x33, 7, 0x500550),   // CUDA 12
      header_of(elf_machine_cuda, 0x41, 8, 0x6005604),  // CUDA 13
      header_of(elf_machine_cuda, 0x33, 7, 0x5a0d5a),  header_of(elf_machine_cuda, 0x41, 8, 0x600640a),
      header_of(elf_machine_amdgpu, 0x40, 3, 0x53f),   "BC\xc0\xde"};
  const std::vector<ClangCode> codes(objects.begin(), objects.end());
  const auto chosen = [&](Architecture architecture, const std::string& target) -> std::string {
    const ClangCode* const code = best_clang_code(codes, device_of(architecture, target));
    return code ? code->target : "none";
  };
  EXPECT_EQ(chosen(Architecture::nvptx, "sm_80"), "sm_80");
  EXPECT_EQ(chosen(Architecture::nvptx, "sm_89"), "sm_86");
  EXPECT_EQ(chosen(Architecture::nvptx, "sm_90"), "sm_90a");
  EXPECT_EQ(chosen(Architecture::nvptx, "sm_100"), "sm_100a");
  EXPECT_EQ(chosen(Architecture::nvptx, "sm_103"), "none");
  EXPECT_EQ(chosen(Architecture::amdgcn, "gfx90a:sramecc+:xnack-"), "gfx90a");
  EXPECT_EQ(chosen(Architecture::host, "x86_64"), "none");

  EXPECT_THAT(clang_code_mismatch(codes, device_of(Architecture::nvptx, "sm_75")).value(),
              AllOf(HasSubstr("sm_80 and sm_86"), HasSubstr("LLVM bitcode"), HasSubstr("--offload-arch=sm_75")));
  EXPECT_THAT(clang_code_mismatch(codes, device_of(Architecture::amdgcn, "gfx906")).value(),
              AllOf(HasSubstr("gfx90a"), HasSubstr("--offload-arch=gfx906")));
}

class Geometry : public testing::Test {
 protected:
  using Configuration = ClangKernelConfiguration;

  Geometry() {
    device_.compute_units = 100;
    device_.lanes_per_wave = 32;
    device_.max_lanes_per_group = 1024;
    device_.max_lanes_per_unit = 2048;
    device_.registers_per_unit = 65536;
    device_.group_bytes_per_unit = 200_KiB;
    function_.registers_per_lane = 32;
  }

  std::pair<std::uint32_t, std::uint32_t> shape(const Configuration& configuration, const LaunchRequest& request,
                                                TeamBounds bounds = {}, bool calls_malloc = false) const {
    const auto [teams, threads] =
        ClangGeometry(device_, function_, configuration, bounds, calls_malloc).choose(request);
    return {teams, threads};
  }

  static LaunchRequest request(std::int64_t teams, std::int64_t threads, std::uint64_t trips) {
    LaunchRequest made;
    made.teams = teams;
    made.thread_limit = threads;
    made.trip_count = trips;
    return made;
  }

  DeviceInfo device_ = device_of(Architecture::nvptx, "sm_90");
  Function function_;
};

TEST_F(Geometry, ClausesComeBeforeTheEnvironment) {
  EXPECT_EQ(shape({.mode = Configuration::spmd}, request(7, 200, 1), {2, 8}), std::pair(7U, 200U));
  EXPECT_EQ(shape({.mode = Configuration::spmd}, request(0, 0, 1000), {2, 8}), std::pair(2U, 8U));
  EXPECT_EQ(shape({.mode = Configuration::spmd, .max_threads = 64}, request(1, 200, 0)), std::pair(1U, 64U));
}

TEST_F(Geometry, AGenericTeamHasAWaveForItsSerialCodeAndTakesOneIteration) {
  EXPECT_EQ(shape({.mode = Configuration::generic}, request(0, 64, 10)), std::pair(10U, 96U));
  EXPECT_EQ(shape({.mode = Configuration::generic | Configuration::spmd}, request(0, 64, 10)), std::pair(10U, 64U));
}

TEST_F(Geometry, WithNoTripCountTheTeamsFillTheDevice) {
  const Configuration spmd{.mode = Configuration::spmd};
  EXPECT_EQ(shape(spmd, {}).first, 1600U);
  function_.registers_per_lane = 125;
  EXPECT_EQ(shape(spmd, {}).first, 400U);
  function_.group_bytes = 90_KiB;
  EXPECT_EQ(shape(spmd, {}).first, 200U);
}

TEST_F(Geometry, ALongLoopGetsWholeRoundsOfTeamsUnlessItReduces) {
  Configuration spmd{.mode = Configuration::spmd};
  EXPECT_EQ(shape(spmd, request(0, 0, 1000)).first, 8U);
  EXPECT_EQ(shape(spmd, request(0, 0, 300'000)).first, 1600U);
  EXPECT_EQ(shape(spmd, request(0, 0, 3'000'000)).first, 4800U);
  spmd.reduction_record_bytes = 8;
  spmd.reduction_records = 1024;
  EXPECT_EQ(shape(spmd, request(0, 0, 3'000'000)).first, 1600U);
}

TEST_F(Geometry, AFewRoundsOfIterationsThatEachTakeATeamGetOneEach) {
  const Configuration nested{.mode = Configuration::generic | Configuration::spmd};
  EXPECT_EQ(shape(nested, request(0, 0, 4096)).first, 4096U);
  EXPECT_EQ(shape(nested, request(0, 0, 16'000)).first, 3200U);
  EXPECT_EQ(shape(nested, request(0, 0, 16'000), {.reuses_teams = false}).first, 16'000U);
}

TEST_F(Geometry, ADynamicScheduleGetsNoMoreThreadsThanTheHeapServes) {
  const Configuration spmd{.mode = Configuration::spmd};
  EXPECT_EQ(shape(spmd, request(0, 0, 300'000), {}, true), std::pair(1600U, 128U));
  function_.group_bytes = 16;
  EXPECT_EQ(shape(spmd, request(0, 0, 3'000'000), {}, true), std::pair(1024U, 32U));
  EXPECT_EQ(shape(spmd, request(0, 256, 3'000'000), {}, true), std::pair(128U, 256U));
  EXPECT_EQ(shape(spmd, request(2, 0, 1000), {}, true), std::pair(2U, 128U));
  function_.group_bytes = 2_KiB;
  EXPECT_EQ(shape(spmd, request(0, 0, 300'000), {}, true), std::pair(1600U, 128U));
}

TEST_F(Geometry, AKernelWithNoLoopGetsAThreadForEveryIteration) {
  EXPECT_EQ(shape({.mode = Configuration::spmd | Configuration::no_loop}, request(0, 0, 128'000'001), {2, 0}),
            std::pair(1'000'001U, 128U));
}

}  // namespace
}  // namespace doorbell
