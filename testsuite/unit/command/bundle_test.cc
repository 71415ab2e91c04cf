// The bundle format, and what PTX asks of a device.
#include "plugin/images/bundle.h"

#include <gtest/gtest.h>

#include "plugin/core/error.h"
#include "plugin/images/ptx_needs.h"

namespace doorbell {
namespace {

using Objects = std::vector<std::string_view>;
constexpr std::size_t version_offset = 24, count_offset = 28, first_size_offset = 40;

std::string refusal_of(std::string_view notes) {
  try {
    read_bundle(notes);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

std::string with_byte(std::string bytes, std::size_t offset, char value) {
  bytes.at(offset) = value;
  return bytes;
}

TEST(Bundle, IsFoundAmongOtherNotes) {
  const std::string other("\4\0\0\0\2\0\0\0\3\0\0\0GNU\0id\0\0", 20);
  const Objects objects{"odd", "", "multiple"};
  const std::string notes = other + write_bundle(objects) + other;
  EXPECT_EQ(read_bundle(notes), objects);
  EXPECT_EQ(read_bundle(other), Objects{});
  EXPECT_EQ(bundled_code_objects(&version_offset), Objects{});
}

TEST(Bundle, RefusesWhatItCannotRead) {
  const std::string good = write_bundle({"code"});
  EXPECT_EQ(refusal_of(with_byte(good, version_offset, 2)),
            "the bundle of code objects has version 2, and this Doorbell reads version 1; install a newer one");
  EXPECT_EQ(refusal_of(with_byte(good, count_offset, 65)), "the bundle claims 65 code objects, and the limit is 64");
  EXPECT_EQ(refusal_of(with_byte(good, count_offset, 2)), "the bundle of code objects is cut short");
  EXPECT_EQ(refusal_of(with_byte(good, first_size_offset, 5)), "code object 0 lies outside its bundle");
  EXPECT_THROW(write_bundle(Objects(max_bundled_objects + 1)), Error);
}

TEST(PtxNeeds, NamesTheGpuOrTheDriverThatIsTooOld) {
  PtxNeeds needs;
  needs.include("// BEGIN PREAMBLE\n.version 7.3\n.target sm_80\n.address_size 64\n");
  needs.include("// BEGIN PREAMBLE\n\t.version\t6.0\n\t.target\tsm_30\n");
  DeviceInfo device;
  device.name = "V100";
  device.target = "sm_70";
  device.driver = "CUDA Driver 11.2";
  EXPECT_EQ(needs.unmet_by(device),
            "the program's PTX needs sm_80, and V100 is sm_70; compile with "
            "-foffload-options=nvptx-none=-march-map=sm_70");

  device.target = "sm_100";
  EXPECT_TRUE(needs.unmet_by(device).value_or("").starts_with(
      "the program's PTX has version 7.3, which needs the driver of CUDA 11.3, and this is CUDA Driver 11.2; update"));
  device.driver = "CUDA Driver 11.3";
  EXPECT_EQ(needs.unmet_by(device), std::nullopt);
}

}  // namespace
}  // namespace doorbell
