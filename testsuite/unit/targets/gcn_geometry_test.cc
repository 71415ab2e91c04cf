#include "plugin/images/gcn_geometry.h"

#include <gmock/gmock.h>

namespace doorbell {
namespace {

using testing::FieldsAre;

/// On a GPU of 60 compute units and 16 GiB, as gfx906 is.
class GcnGeometryTest : public testing::Test {
 protected:
  GcnGeometryTest() {
    device.target = "gfx906:xnack-";
    device.memory_bytes = 16384_MiB;
    device.compute_units = 60;
    device.max_lanes_per_unit = 40 * 64;
    device.registers_per_unit = 4 * 64 * 256;
    device.group_bytes_per_unit = 64_KiB;
    function.group_bytes = 1536;
    use_registers(24, 16);
  }

  void use_registers(std::uint32_t registers, std::uint32_t threads_that_fit) {
    function.registers_per_lane = registers;
    function.max_lanes_per_group = threads_that_fit * gcn_lanes_per_thread;
  }

  GcnGeometry geometry(std::array<std::int32_t, 3> compiled_in = {}) const {
    return {convention, device, function, compiled_in, convention.stacks_are_scratch ? 0 : convention.stack_bytes};
  }

  GcnConvention convention;
  DeviceInfo device;
  Function function;
};

TEST_F(GcnGeometryTest, OpenMpFillsEachUnitAndNoMore) {
  EXPECT_THAT(geometry().for_openmp(0, 0), FieldsAre(60, 16));
  EXPECT_THAT(geometry().for_openmp(1, 0), FieldsAre(1, 16));
  EXPECT_THAT(geometry().for_openmp(-1, 1000), FieldsAre(60, 16));
  EXPECT_THAT(geometry().for_openmp(0, 4), FieldsAre(120, 4));
  use_registers(256, 4);
  EXPECT_THAT(geometry().for_openmp(0, 16), FieldsAre(60, 4));
  use_registers(24, 16);
  device.target = "gfx900";
  EXPECT_THAT(geometry().for_openmp(7, 0), FieldsAre(7, 4));
  EXPECT_THAT(geometry().for_openmp(7, 16), FieldsAre(7, 16));
}

TEST_F(GcnGeometryTest, AskedTeamsAreGivenUnlessGroupsLoopOrStacksOutgrowTheirOffsets) {
  EXPECT_THAT(geometry().for_openmp(1000, 0), FieldsAre(1000, 16));
  EXPECT_THAT(geometry().for_openmp(INT32_MAX, 0), FieldsAre(2048_MiB / (64_KiB + 16 * 32_KiB), 16));
  convention.stacks_are_scratch = true;
  EXPECT_THAT(geometry().for_openmp(70'000, 0), FieldsAre(INT32_MAX / 64_KiB, 16));
  convention.loops_over_teams = true;
  EXPECT_THAT(geometry().for_openmp(1000, 0), FieldsAre(120, 16));
}

TEST_F(GcnGeometryTest, OpenAccPrefersTheUserThenTheCompilerThenTheProgram) {
  EXPECT_THAT(geometry().for_openacc({0, 0, 0}), FieldsAre(240, 8));
  EXPECT_THAT(geometry().for_openacc({0, 100, 0}), FieldsAre(120, 16));
  EXPECT_THAT(geometry().for_openacc({960, 0, 0}), FieldsAre(960, 2));
  EXPECT_THAT(geometry().for_openacc({1'000'000, 0, 0}), FieldsAre(INT32_MAX / 32_KiB, 1));
  EXPECT_THAT(geometry({100'000, 1, 64}).for_openacc({5, 5, 0}), FieldsAre(100'000, 1));
  convention.teams = 3;
  EXPECT_THAT(geometry({100, -1, 64}).for_openacc({5, 5, 0}), FieldsAre(3, 5));
}

TEST_F(GcnGeometryTest, TeamsOnOneUnitShareItsLowLatencyMemory) {
  EXPECT_EQ(geometry().low_latency_pool(1), 0);
  convention.has_low_latency_pool = true;
  EXPECT_EQ(geometry().low_latency_pool(1), 64_KiB - 1536);
  EXPECT_EQ(geometry().low_latency_pool(120), 32_KiB - 1536);
  EXPECT_EQ(geometry().low_latency_pool(100'000), 0);
  convention.low_latency_bytes = 1_MiB;
  EXPECT_EQ(geometry().low_latency_pool(120), 64_KiB - 1536);
}

}  // namespace
}  // namespace doorbell
