#include <gtest/gtest.h>

#include <map>

#include "plugin/images/occupancy_tuner.h"
#include "plugin/images/ptx/parser.h"
#include "plugin/images/ptx_geometry.h"

namespace doorbell {
namespace {

class Geometry : public testing::Test {
 protected:
  Geometry() {
    device_.compute_units = 100;
    device_.max_lanes_per_unit = 2048;
    device_.registers_per_unit = 65536;
    device_.group_bytes_per_unit = 228_KiB;
    function_.registers_per_lane = 32;
    function_.max_lanes_per_group = 1024;
    plan_.has_teams = plan_.has_parallel = plan_.threads_are_lanes = plan_.scales_freely = true;
    plan_.grain = ptx::LeanPlan::Grain::lane;
    const ptx::Body body = ptx::statements("ld.param.u64 %table,[%in]; ld.u64 %n,[%table];");
    plan_.trip_count = ptx::TripCount::of(ptx::Flow(body), "%n");
  }

  PtxGeometry for_trips(std::uint64_t trips, std::int64_t teams = LaunchRequest::any) const {
    LaunchRequest request;
    request.arguments = {&trips, 1};
    request.teams = teams;
    return lean_geometry({device_, function_}, plan_, request, 7);
  }

  DeviceInfo device_;
  Function function_;
  ptx::LeanPlan plan_;
};

TEST_F(Geometry, OccupancyFollowsRegisters) {
  for (const auto& [registers, blocks] : std::map<int, int>{{32, 800}, {40, 600}, {64, 400}, {168, 100}}) {
    function_.registers_per_lane = registers;
    EXPECT_EQ(PtxLimits(device_, function_).resident_blocks(8), blocks) << registers;
  }
}

TEST_F(Geometry, TeamsFollowTheTripCount) {
  EXPECT_EQ(for_trips(0).teams, 1);
  EXPECT_EQ(for_trips(7 * 32 + 1).teams, 2);
  EXPECT_NEAR(for_trips(1 << 30).teams, 16 * 800 - 50, 50);
  EXPECT_EQ(for_trips(1 << 30, 3).teams, 3);
}

TEST_F(Geometry, AProgramThatCountsItsTeamsAlwaysGetsTheSameFew) {
  plan_.scales_freely = false;
  EXPECT_EQ(for_trips(1).teams, 300);
  EXPECT_EQ(for_trips(1 << 30).teams, 300);
}

TEST_F(Geometry, TeamsThatQueueForALockAreFew) {
  plan_.contends = true;
  EXPECT_EQ(for_trips(1).teams, 1);
  EXPECT_EQ(for_trips(1 << 30).teams, 300);
}

TEST_F(Geometry, OnlyABriefLoopOfLanesSuitsTheDispatcher) {
  plan_.teams_are_lanes = true;
  plan_.brief_trip_count = 1000;
  EXPECT_TRUE(for_trips(1000).suits_dispatcher);
  EXPECT_FALSE(for_trips(1001).suits_dispatcher);
  plan_.has_parallel = false;
  EXPECT_FALSE(for_trips(1000, 64).suits_dispatcher);
}

TEST_F(Geometry, OpenAccRefusesWhatCannotBeLaunched) {
  const PtxLimits limits{device_, function_};
  EXPECT_EQ(openacc_ptx_geometry(limits, {5, 0, 0}), (std::array<std::uint32_t, 3>{5, 32, 32}));
  EXPECT_THROW(openacc_ptx_geometry(limits, {1, 32, 64}), Error);
  EXPECT_THROW(openacc_ptx_geometry(limits, {1, 16, 64}), Error);
}

OccupancyTuner::Clock::time_point fake_time;

/// The limit of the last of many launches, each of which takes `microseconds(limit, number)`.
template <class Time>
std::uint32_t settled_limit(Time microseconds) {
  OccupancyTuner tuner(nullptr, [] { return fake_time; });
  std::uint32_t limit = 0;
  for (int number = 0; number < 50; ++number) {
    KernelDispatch dispatch;
    limit = tuner.limit_for(dispatch);
    fake_time += std::chrono::microseconds(microseconds(limit, number));
    if (dispatch.service != nullptr) dispatch.service->finish();
  }
  return limit;
}

TEST(OccupancyTuner, KeepsALowerLimitOnlyIfItIsClearlyAndSteadilyFaster) {
  EXPECT_EQ(settled_limit([](int limit, int) { return limit == 0 ? 900 : 20 * limit; }), 16);
  EXPECT_EQ(settled_limit([](int limit, int) { return limit == 0 ? 900 : limit == 32 ? 300 : 500; }), 32);
  EXPECT_EQ(settled_limit([](int limit, int) { return limit == 0 ? 900 : 880; }), 0);
  EXPECT_EQ(settled_limit([](int limit, int) { return limit == 0 ? 30 : 10; }), 0);
  EXPECT_EQ(settled_limit([](int limit, int number) { return (limit == 0 ? 900 : 300) >> number % 3; }), 0);
}

}  // namespace
}  // namespace doorbell
