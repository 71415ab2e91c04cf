#include "simulator/target.h"

namespace doorbell::sim {
namespace {

constexpr Target all_targets[] = {
    {"gfx906", 0x2f, 90006, "5.2", ""},
    {"gfx900", 0x2c, 90000, "5.2", ""},
    {"gfx908", 0x30, 90008, "5.2", ""},
    {"gfx90a", 0x3f, 90010, "5.2", ""},
    {"gfx90c", 0x32, 90012, "5.2", ""},
    {"gfx1030", 0x36, 100300, "5.2", ""},
    {"gfx1036", 0x45, 100306, "6.3", ""},
    {"gfx942", 0x4c, 90402, "6.3", ""},
    {"gfx1100", 0x41, 110000, "6.3", ""},
    {"gfx1103", 0x44, 110003, "6.3", ""},
    {"gfx1200", 0x48, 120000, "6.3", ""},
    {"gfx1201", 0x4e, 120001, "6.3", ""},
    {"gfx9-generic", 0x51, 0, "6.4", "gfx906"},
    {"gfx9-4-generic", 0x5f, 0, "6.4", "gfx942"},
    {"gfx10-3-generic", 0x53, 0, "6.4", "gfx1030"},
    {"gfx11-generic", 0x54, 0, "6.4", "gfx1100"},
    {"gfx12-generic", 0x59, 0, "6.4", "gfx1200"},
};

}  // namespace

std::span<const Target> targets() { return all_targets; }

const Target* find_target(std::string_view name) {
  for (const Target& target : all_targets)
    if (target.name == name) return &target;
  return nullptr;
}

}  // namespace doorbell::sim
