#include "plugin/core/settings.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <cstdlib>
#include <fstream>
#include <random>

#include "plugin/core/error.h"
#include "plugin/core/threads.h"

namespace doorbell {
namespace {

Settings parse(std::vector<const char*> environment) {
  environment.push_back(nullptr);
  return parse_settings(environment.data());
}

std::string complaint(const std::string& assignment) {
  try {
    parse({assignment.c_str()});
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(Settings, AreReadAsPeopleTypeThem) {
  const Settings settings =
      parse({"PATH=/bin", "DOORBELL_DEVICE= SIM:gfx906, GFX90A ", "DOORBELL_RUNTIME=Plugin", "DOORBELL_CHECK=yes",
             "DOORBELL_REPORT=0", "DOORBELL_LOG=", "DOORBELL_TRACE=My Trace.json",
             "DOORBELL_DISABLE=pools;Copy_Threads", "DOORBELL_BIND=rank", "OMP_TARGET_OFFLOAD=MANDATORY"});
  EXPECT_EQ(settings.device, DeviceChoice::sim);
  EXPECT_EQ(settings.simulated_targets, (std::vector<std::string>{"gfx906", "gfx90a"}));
  EXPECT_EQ(settings.runtime, RuntimeChoice::plugin);
  EXPECT_TRUE(settings.check && !settings.report && settings.bind_to_rank);
  EXPECT_EQ(settings.log_level, LogLevel::warn);
  EXPECT_EQ(settings.trace, "My Trace.json");
  EXPECT_EQ(settings.disabled, 1U << unsigned(Optimisation::pools) | 1U << unsigned(Optimisation::copy_threads));
  EXPECT_EQ(settings.offload, OffloadPolicy::mandatory);
  EXPECT_NE(parse({"DOORBELL_DISABLE=All"}).disabled & 1U << unsigned(Optimisation::cache), 0U);
}

TEST(Settings, MistakesAreAnsweredWithTheRightWords) {
  EXPECT_EQ(complaint("DOORBELL_LOG=loud"),
            "DOORBELL_LOG: unknown value 'loud'; the values are error, warn, info, debug");
  EXPECT_TRUE(complaint("DOORBELL_DEVICES=sim")
                  .starts_with("unknown variable DOORBELL_DEVICES; the variables are DOORBELL_DEVICE, "));
  EXPECT_EQ(complaint("DOORBELL_TRACE=" + std::string(5000, 'x')), "DOORBELL_TRACE is longer than 4096 bytes");
}

TEST(Settings, MutatedOnesAreReadOrRefusedByName) {
  const std::string seeds[] = {"DOORBELL_DEVICE=sim:gfx906,gfx90a", "DOORBELL_DISABLE=pools,spin", "DOORBELL_CHECK=1",
                               "DOORBELL_STACK_SIZE=64K"};
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string text = seeds[random() % std::size(seeds)];
    for (unsigned edits = random() % 4; edits > 0; --edits)
      text.replace(random() % text.size(), random() % 3, random() % 3, static_cast<char>(1 + random() % 255));
    const std::string message = complaint(text);
    refused += int{!message.empty()};
    ASSERT_TRUE(message.empty() || message.find("DOORBELL_") != std::string::npos) << message;
  }
  EXPECT_GT(refused, 500);
}

TEST(Settings, CountsTakeUnitsAndRefuseTheRest) {
  const auto count = [](const char* text) {
    setenv("TEST_COUNT", text, 1);
    return environment_count("TEST_COUNT");
  };
  EXPECT_EQ(count(" 32 kB"), 32768U);
  EXPECT_EQ(count("3G"), std::uint64_t{3} << 30);
  EXPECT_EQ(count(""), std::nullopt);
  for (const char* const bad : {"-1", "12x", "K", "99999999999999G"}) EXPECT_THROW(count(bad), Error) << bad;
}

TEST(Cores, TheTightestQuotaOfAnyAncestorBindsInEitherCgroupVersion) {
  std::string root = testing::TempDir() + "cgroup-XXXXXX";
  ASSERT_NE(mkdtemp(root.data()), nullptr);
  std::vector<std::string> made{root};
  const auto put = [&](const char* name, const char* contents = nullptr) {
    made.push_back(root + name);
    contents != nullptr ? void(std::ofstream(made.back()) << contents) : void(mkdir(made.back().c_str(), 0700));
  };
  put("/job");
  put("/job/step");
  put("/job/cpu.max", "350000 100000\n");
  put("/job/step/cpu.max", "max 100000\n");
  put("/cpu,cpuacct");
  put("/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  put("/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  put("/version2", "0::/job/step\n");
  put("/version1", "5:cpuset:/job\n4:cpu,cpuacct:/container/outside\n");
  put("/unlimited", "0::/\n");
  EXPECT_EQ(cgroup_core_quota(root + "/version2", root), 3U);
  EXPECT_EQ(cgroup_core_quota(root + "/version1", root), 1U);
  EXPECT_EQ(cgroup_core_quota(root + "/unlimited", root), std::nullopt);
  for (; !made.empty(); made.pop_back()) std::remove(made.back().c_str());
}

}  // namespace
}  // namespace doorbell
