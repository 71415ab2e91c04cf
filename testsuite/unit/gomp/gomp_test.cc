#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "plugin/gomp/libgomp.h"
#include "plugin/images/gcc_devices.h"

namespace doorbell::gomp {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Optional;
using testing::ThrowsMessage;

Abi abi_of(std::string names, bool sessions = false, bool device_capabilities = false) {
  names = " GOMP_parallel GOMP_PLUGIN_debug OMP_6.1 GOMP_5.0.1 GOMP_5.1 GOMP_PLUGIN_1.3 " + names + " ";
  std::ranges::replace(names, ' ', '\0');
  return identify_abi(names, sessions, device_capabilities);
}

TEST(Libgomp, IsKnownByItsSymbolVersions) {
  EXPECT_EQ(abi_of(""), Abi::gcc12);
  EXPECT_EQ(abi_of("GOMP_5.1.1 GOMP_PLUGIN_1.4"), Abi::gcc13);
  EXPECT_EQ(abi_of("GOMP_5.1.2 GOMP_5.1.1 GOMP_PLUGIN_1.4"), Abi::gcc14);
  EXPECT_EQ(abi_of("GOMP_5.1.3 GOMP_6.0 GOMP_PLUGIN_1.4"), Abi::gcc15);
  EXPECT_EQ(abi_of("GOMP_6.0.1 GOMP_6.0 GOMP_PLUGIN_1.4"), Abi::gcc16);
  EXPECT_EQ(abi_of("GOMP_6.0.2 GOMP_PLUGIN_1.4", true, true), Abi::sessions);
}

TEST(Libgomp, UnknownOnesAreRefusedWithBothVersions) {
  const auto names = [](const char* theirs, const char* ours) {
    return ThrowsMessage<Error>(AllOf(HasSubstr(theirs), HasSubstr(ours)));
  };
  EXPECT_THAT([] { abi_of("GOMP_6.0.2 GOMP_6.0.10", true, true); }, names("GOMP_6.0.10", "GOMP_6.0.2"));
  EXPECT_THAT([] { abi_of("GOMP_6.0.2 GOMP_PLUGIN_1.5", true, true); }, names("PLUGIN_1.5", "PLUGIN_1.4"));
  EXPECT_THAT([] { abi_of("GOMP_6.0.2", true, false); }, names("development branch", "GOMP_6.0.2"));
  EXPECT_THAT([] { abi_of("GOMP_6.0.1", true, false); }, names("GOMP_6.0.1", "GOMP_6.0.2"));
}

TEST(LaunchArguments, ComeInlineOrInTheNextWordAndMayNameADevice) {
  const auto word = [](std::intptr_t value) { return pointer_to(value); };
  void* const args[] = {word(-2 * 65536 + 0x100), word(0x280), word(std::intptr_t{1} << 40), word(7 << 16 | 0x208),
                        nullptr};
  LaunchRequest nvidia, amd;
  read_gcc_launch_arguments(args, Architecture::nvptx, nvidia);
  read_gcc_launch_arguments(args, Architecture::amdgcn, amd);
  EXPECT_EQ(nvidia.teams, 1);
  EXPECT_EQ(nvidia.thread_limit, INT32_MAX);
  EXPECT_EQ(amd.thread_limit, 7);
}

TEST(Requirements, AreAcceptedOnlyWhereTheyAreMet) {
  using namespace gcc_requires;
  DeviceInfo device;
  EXPECT_FALSE(unmet_requirement(unified_address | reverse_offload | target_used, device));
  EXPECT_THAT(unmet_requirement(unified_shared_memory, device), Optional(HasSubstr("unified_shared_memory")));
  EXPECT_THAT(unmet_requirement(self_maps, device), Optional(HasSubstr("self_maps")));
  device.reaches_pageable_memory = true;
  EXPECT_FALSE(unmet_requirement(unified_shared_memory | self_maps, device));
  EXPECT_THAT(unmet_requirement(0x800, device), Optional(HasSubstr("0x800")));
}

TEST(InitialIcvs, TakeTheMostSpecificWellFormedVariable) {
  setenv("OMP_NUM_TEAMS", "9", 1);
  setenv("OMP_NUM_TEAMS_DEV_1", " 4 ", 1);
  setenv("OMP_NUM_TEAMS_DEV_2", "4x", 1);
  EXPECT_EQ(gcc_initial_icvs(0).teams, 0);
  setenv("OMP_NUM_TEAMS_ALL", "5", 1);
  EXPECT_EQ(gcc_initial_icvs(1).teams, 4);
  EXPECT_EQ(gcc_initial_icvs(2).teams, 5);
  setenv("OMP_NUM_TEAMS_DEV", "6", 1);
  EXPECT_EQ(gcc_initial_icvs(0).teams, 6);
}

}  // namespace
}  // namespace doorbell::gomp
