#include "plugin/images/target_id.h"

#include <gmock/gmock.h>

#include <vector>

#include "plugin/core/error.h"

namespace doorbell {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Optional;
using testing::ThrowsMessage;

std::vector<TargetId> targets(std::initializer_list<std::string_view> names) {
  std::vector<TargetId> parsed;
  for (const std::string_view name : names) parsed.push_back(TargetId::parse(name));
  return parsed;
}

DeviceInfo gpu(std::string target, std::vector<std::string> generic_targets = {}) {
  DeviceInfo info;
  info.architecture = Architecture::amdgcn;
  info.target = std::move(target);
  info.generic_targets = std::move(generic_targets);
  return info;
}

TEST(TargetId, ReadsWhatPeopleAndDriversWrite) {
  EXPECT_EQ(TargetId::parse("amdgcn-amd-amdhsa--gfx906:sramecc+:xnack-").text(), "gfx906:sramecc+:xnack-");
  EXPECT_EQ(TargetId::parse(" GFX90A : XNACK+ : sramecc- ").text(), "gfx90a:sramecc-:xnack+");
  EXPECT_EQ(TargetId::parse("fiji").text(), "gfx803");
  EXPECT_TRUE(TargetId::parse("gfx9-4-generic").is_generic());
}

TEST(TargetId, NamesTheFaultInABadOne) {
  const auto refused = [](const char* text, const char* reason) {
    EXPECT_THAT([&] { TargetId::parse(text); }, ThrowsMessage<Error>(HasSubstr(reason))) << text;
  };
  refused("", "not an AMD GPU target");
  refused("sm_80", "not an AMD GPU target");
  refused("gfx906:", "the choices are");
  refused("gfx906:xnack", "the choices are");
  refused("gfx906:xnack1", "the choices are");
  refused("gfx906:xnack+:xnack-", "sets xnack twice");
}

TEST(TargetId, CoversByProcessorFamilyAndFeature) {
  const auto covered = [](const char* code, const char* target) {
    return covers(TargetId::parse(code), TargetId::parse(target));
  };
  EXPECT_TRUE(covered("gfx906", "gfx906:xnack+"));
  EXPECT_TRUE(covered("gfx906:xnack-", "gfx906"));
  EXPECT_TRUE(covered("gfx9-generic", "gfx906"));
  EXPECT_FALSE(covered("gfx9-generic", "gfx90a"));
  EXPECT_FALSE(covered("gfx906", "gfx9-generic"));
  EXPECT_FALSE(covered("gfx1200", "gfx1201"));
  EXPECT_FALSE(covered("gfx906:sramecc-", "gfx906:sramecc+"));
}

TEST(TargetId, PrefersTheExactProcessorThenMoreFeatures) {
  const DeviceInfo device = gpu("gfx906:sramecc+:xnack-", {"gfx9-generic:xnack-"});
  EXPECT_EQ(best_target(targets({"gfx900", "gfx9-generic:xnack-", "gfx906"}), device), 2);
  EXPECT_EQ(best_target(targets({"gfx906", "gfx906:xnack+", "gfx906:xnack-"}), device), 2);
  EXPECT_EQ(best_target(targets({"gfx906:xnack+", "gfx9-generic"}), device), 1);
  EXPECT_EQ(best_target(targets({"gfx906", "gfx906"}), device), 0);
  EXPECT_EQ(best_target(targets({"gfx900", "gfx10-3-generic"}), device), std::nullopt);
  EXPECT_EQ(target_mismatch(targets({"gfx900", "gfx906"}), device, Compiler::gcc), std::nullopt);
}

TEST(TargetId, ARefusalNamesBothTargetsAndTheFix) {
  const DeviceInfo device = gpu("gfx906:sramecc+:xnack-");
  EXPECT_EQ(target_mismatch(targets({"gfx900", "gfx90a"}), device, Compiler::gcc),
            "the code is for gfx900, gfx90a and the device is gfx906:sramecc+:xnack-; "
            "compile with -foffload-options=amdgcn-amdhsa=-march=gfx906");
  EXPECT_THAT(target_mismatch(targets({"gfx906:xnack+"}), device, Compiler::clang),
              Optional(AllOf(HasSubstr("HSA_XNACK=1"), HasSubstr("--offload-arch=gfx906:xnack-"))));
  EXPECT_THAT(target_mismatch(targets({"gfx906:sramecc-"}), device, Compiler::gcc),
              Optional(HasSubstr("'amdgcn-amdhsa=-march=gfx906 -msram-ecc=on'")));
  EXPECT_THAT(target_mismatch(targets({"gfx9-generic"}), device, Compiler::gcc), Optional(HasSubstr("ROCr 6.4")));
}

}  // namespace
}  // namespace doorbell
