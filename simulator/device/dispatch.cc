#include "simulator/device/dispatch.h"

#include <fmt/core.h>

#include "simulator/code_object.h"

namespace doorbell::sim {
namespace {

/// The axes beyond the packet's number of dimensions do not count.
Extent used_axes(const hsa_kernel_dispatch_packet_t& packet, Extent extent) {
  const unsigned dimensions = packet.setup & 3;
  if (dimensions == 0) throw Fault(Fault::Kind::packet, "a dispatch has no dimensions");
  for (unsigned axis = dimensions; axis < 3; ++axis) extent[axis] = 1;
  return extent;
}

Extent count_groups(const Extent& grid, const Extent& size) {
  const uint64_t items = uint64_t{size[0]} * size[1] * size[2];
  if (items == 0 || items > Gpu::largest_group)
    throw Fault(Fault::Kind::packet, fmt::format("a dispatch has work-groups of {} work-items; 1 to {} are possible",
                                                 items, Gpu::largest_group));
  Extent groups;
  for (unsigned axis = 0; axis < 3; ++axis) groups[axis] = (uint64_t{grid[axis]} + size[axis] - 1) / size[axis];
  return groups;
}

}  // namespace

Dispatch::Dispatch(Gpu& gpu, Owner& owner, const Origin& origin, const hsa_kernel_dispatch_packet_t& packet)
    : gpu(gpu),
      owner(owner),
      origin(origin),
      packet(packet),
      descriptor(gpu.memory.at<KernelDescriptor>(packet.kernel_object, Use::read)),
      code(gpu.code()),
      grid(used_axes(packet, {packet.grid_size_x, packet.grid_size_y, packet.grid_size_z})),
      group_size(used_axes(packet, {packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z})),
      groups(count_groups(grid, group_size)),
      group_count(uint64_t{groups[0]} * groups[1] * groups[2]) {
  if (packet.private_segment_size > Gpu::most_private_bytes)
    throw Fault(Fault::Kind::packet, fmt::format("{} asks for {} bytes of stack for each lane; {} are possible",
                                                 title(), packet.private_segment_size, Gpu::most_private_bytes));
  if (packet.group_segment_size > Gpu::lds_bytes)
    throw Fault(Fault::Kind::packet, fmt::format("{} asks for {} bytes of team-local memory; there are {}", title(),
                                                 packet.group_segment_size, Gpu::lds_bytes));
}

std::optional<Extent> Dispatch::claim_group() {
  const uint64_t n = next_group_.fetch_add(1, std::memory_order_relaxed);
  if (n >= group_count) return std::nullopt;
  return Extent{static_cast<uint32_t>(n % groups[0]), static_cast<uint32_t>(n / groups[0] % groups[1]),
                static_cast<uint32_t>(n / groups[0] / groups[1])};
}

unsigned Dispatch::wave_size() const {
  return gpu.target.generation() >= 10 && (descriptor.properties & KernelDescriptor::wave32) ? 32 : 64;
}

std::optional<std::string> Dispatch::kernel_name() const {
  const std::optional<LoadedCode> loaded = LoadedCode::around(gpu.memory, packet.kernel_object);
  return loaded ? loaded->kernel_name(packet.kernel_object) : std::nullopt;
}

std::string Dispatch::title() const {
  const std::optional<std::string> name = kernel_name();
  return name ? "kernel " + *name : "ROCr's copy kernel";
}

}  // namespace doorbell::sim
