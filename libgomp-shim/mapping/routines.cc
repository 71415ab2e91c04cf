#include "libgomp-shim/mapping/routines.h"

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <optional>
#include <vector>

#include "libgomp-shim/mapping/devices.h"
#include "libgomp-shim/mapping/table.h"
#include "plugin/core/log.h"
#include "plugin/core/session.h"

namespace doorbell::mapping {
namespace {

/// Null for the host; nothing for a number that names neither it nor a device.
std::optional<Target*> target_or_host(int number) {
  if (is_host(number)) return nullptr;
  Target* const target = find_target(number);
  return target ? std::optional(target) : std::nullopt;
}

/// Copies between two memories, either of which may be the host's.
class Copier {
 public:
  static std::optional<Copier> between(int to_device, int from_device) {
    const std::optional<Target*> to = target_or_host(to_device);
    const std::optional<Target*> from = target_or_host(from_device);
    if (!to || !from) return std::nullopt;
    return Copier(*to ? &(*to)->device() : nullptr, *from ? &(*from)->device() : nullptr);
  }

  void copy(DeviceAddress to, DeviceAddress from, std::size_t bytes) const {
    if (bytes == 0) return;
    if (!to_ && !from_) {
      std::memmove(pointer_to(to), pointer_to(from), bytes);
    } else if (!from_) {
      to_->copy_to_device(to, pointer_to(from), bytes);
    } else if (!to_) {
      from_->copy_to_host(pointer_to(to), from, bytes);
    } else if (to_->info().architecture == from_->info().architecture) {
      Session session(*to_);
      session.copy_from_device(to, *from_, from, bytes);
      session.run();
    } else {
      std::vector<std::byte> buffer(std::min(bytes, 16_MiB));
      for (std::size_t done = 0; done < bytes; done += buffer.size()) {
        const std::size_t part = std::min(buffer.size(), bytes - done);
        from_->copy_to_host(buffer.data(), from + done, part);
        to_->copy_to_device(to + done, buffer.data(), part);
      }
    }
  }

  void copy(const BlockTransfer& block) const {
    if ((to_ || from_) && (!to_ || !from_ || to_ == from_)) {
      Session session(to_ ? *to_ : *from_);
      session.copy_block(block, !from_ ? Route::to_device : !to_ ? Route::to_host : Route::within_device);
      return session.run();
    }
    for_each_row(block, [this](const Transfer& row) { copy(row.to, row.from, row.bytes); });
  }

 private:
  Copier(Device* to, Device* from) : to_(to), from_(from) {}

  Device* to_;
  Device* from_;
};

struct Axis {
  std::size_t count;
  std::size_t to_pitch;
  std::size_t from_pitch;
};

/// `axes` begins with the bytes of a row, and has at least three.
void copy_axes(const Copier& copier, DeviceAddress to, DeviceAddress from, std::span<const Axis> axes) {
  if (axes.size() > 3) {
    const Axis& outer = axes.back();
    for (std::size_t index = 0; index < outer.count; ++index)
      copy_axes(copier, to + index * outer.to_pitch, from + index * outer.from_pitch, axes.first(axes.size() - 1));
  } else if (axes[1].count == 1 && axes[2].count == 1) {
    copier.copy(to, from, axes[0].count);
  } else {
    copier.copy({.to = {to, axes[1].to_pitch, axes[2].to_pitch},
                 .from = {from, axes[1].from_pitch, axes[2].from_pitch},
                 .row_bytes = axes[0].count,
                 .rows = axes[1].count,
                 .slices = axes[2].count});
  }
}

}  // namespace

void* target_alloc(std::size_t bytes, int device) {
  const std::optional<Target*> target = target_or_host(device);
  if (!target || bytes == 0) return nullptr;
  if (!*target) return std::malloc(bytes);
  try {
    return pointer_to((*target)->device().allocate(bytes));
  } catch (const OutOfMemory& error) {
    log(LogLevel::info, "omp_target_alloc: {}", error.what());
    return nullptr;
  }
}

void target_free(void* memory, int device) {
  const std::optional<Target*> target = target_or_host(device);
  if (!target || !memory) return;
  if (*target)
    (*target)->device().release(address_of(memory));
  else
    std::free(memory);
}

bool target_is_present(const void* host, int device) {
  const std::optional<Target*> target = target_or_host(device);
  if (!target || !*target) return target.has_value();
  Table& table = (*target)->table();
  const TableLock::Reading reading(table.lock);
  if (table.holding(address_of(host))) return true;
  // libgomp calls a link variable present even while it is not mapped.
  const auto next_link = table.links.upper_bound(address_of(host));
  return next_link != table.links.begin() && address_of(host) < std::prev(next_link)->second.end &&
         !table.shared_memory;
}

bool target_is_accessible(const void* host, std::size_t bytes, int device) {
  const std::optional<Target*> target = target_or_host(device);
  if (!target || !*target) return target.has_value();
  Device& found = (*target)->device();
  if (const std::optional<DeviceRange> own = found.allocation_at(address_of(host)))
    return bytes <= own->address + own->bytes - address_of(host);
  // The host device stands in for a GPU, so it owns to the host's memory only where the program requires that.
  const bool keeps_apart = found.info().architecture == Architecture::host && !(*target)->shares_memory();
  return (found.info().reaches_pageable_memory && !keeps_apart) ||
         found.backend().is_accessible({address_of(host), bytes});
}

void* get_mapped_ptr(const void* host, int device) {
  const std::optional<Target*> target = target_or_host(device);
  if (!target) return nullptr;
  if (!*target) return const_cast<void*>(host);
  Table& table = (*target)->table();
  DeviceAddress address;
  Flight::Number flight;
  {
    const TableLock::Reading reading(table.lock);
    const Mapping* mapping = table.holding(address_of(host));
    if (!mapping) return nullptr;
    address = mapping->translate(address_of(host));
    flight = mapping->leader->flight;
  }
  flight.await_copies((*target)->device());
  (*target)->device().complete_held_copies();
  return pointer_to(address);
}

int target_associate_ptr(const void* host, const void* storage, std::size_t bytes, std::size_t offset, int device) {
  Target* const target = target_or_host(device).value_or(nullptr);
  if (!target || !host) return EINVAL;
  const HostRange range{address_of(host), address_of(host) + std::max<std::size_t>(bytes, 1)};
  const DeviceAddress address = address_of(storage) + offset;
  Table& table = target->table();
  const std::lock_guard writing(table.lock);
  if (const Mapping* mapping = table.overlapping(range))
    return mapping->host.contains(range) && mapping->translate(range.begin) == address ? 0 : EINVAL;
  table.create(range, address, Mapping::Life::associated);
  return 0;
}

int target_disassociate_ptr(const void* host, int device) {
  Target* const target = target_or_host(device).value_or(nullptr);
  if (!target) return EINVAL;
  Table& table = target->table();
  const std::lock_guard writing(table.lock);
  Mapping* const mapping = table.holding(address_of(host));
  if (!mapping || mapping->life != Mapping::Life::associated || mapping->host.begin != address_of(host)) return EINVAL;
  if (mapping->holds != 0) return EBUSY;
  table.remove(*mapping);
  return 0;
}

int target_memcpy(void* to, const void* from, std::size_t bytes, std::size_t to_offset, std::size_t from_offset,
                  int to_device, int from_device) {
  const std::optional<Copier> copier = Copier::between(to_device, from_device);
  if (!copier || (bytes != 0 && (!to || !from))) return EINVAL;
  copier->copy(address_of(to) + to_offset, address_of(from) + from_offset, bytes);
  return 0;
}

int target_memcpy_rect(void* to, const void* from, const Rectangle& rectangle, int to_device, int from_device) {
  if (!to && !from) return INT_MAX;  // Asks how many dimensions are supported.
  const std::optional<Copier> copier = Copier::between(to_device, from_device);
  if (!copier || !to || !from || rectangle.dimensions < 1) return EINVAL;

  bool overflows = false;
  const auto times = [&](std::size_t a, std::size_t b) {
    std::size_t product;
    overflows |= __builtin_mul_overflow(a, b, &product);
    return product;
  };
  DeviceAddress to_first = address_of(to);
  DeviceAddress from_first = address_of(from);
  std::vector<Axis> axes{{rectangle.element_bytes, 1, 1}};
  Axis axis{0, rectangle.element_bytes, rectangle.element_bytes};
  for (int dimension = rectangle.dimensions - 1; dimension >= 0; --dimension) {
    axis.count = rectangle.volume[dimension];
    to_first += times(rectangle.to_offsets[dimension], axis.to_pitch);
    from_first += times(rectangle.from_offsets[dimension], axis.from_pitch);
    // A dimension that continues the one before it, on both sides, only makes that one longer.
    if (Axis& inner = axes.back();
        times(inner.count, inner.to_pitch) == axis.to_pitch && times(inner.count, inner.from_pitch) == axis.from_pitch)
      inner.count = times(inner.count, axis.count);
    else
      axes.push_back(axis);
    if (dimension == 0) break;
    axis.to_pitch = times(axis.to_pitch, rectangle.to_extents[dimension]);
    axis.from_pitch = times(axis.from_pitch, rectangle.from_extents[dimension]);
  }
  if (overflows) return EINVAL;
  if (std::ranges::any_of(axes, [](const Axis& each) { return each.count == 0; })) return 0;
  while (axes.size() < 3) {
    const Axis inner = axes.back();
    axes.push_back({1, inner.count * inner.to_pitch, inner.count * inner.from_pitch});
  }
  copy_axes(*copier, to_first, from_first, axes);
  return 0;
}

void* target_memset(void* memory, int value, std::size_t bytes, int device) {
  if (bytes == 0) return memory;
  Target* const target = target_or_host(device).value_or(nullptr);
  if (!target) return std::memset(memory, value, bytes);
  Session session(target->device());
  session.fill({address_of(memory), bytes}, static_cast<std::uint8_t>(value));
  session.run();
  return memory;
}

std::string describe_mappings(int device) {
  Target* const target = numbered_device(device).started() ? find_target(device) : nullptr;
  if (!target) return fmt::format("device {} has not been used", device);
  const TableLock::Reading reading(target->table().lock);
  std::string text = fmt::format("mappings on device {}: {}", device, target->table().mappings().size());
  target->table().mappings().for_each([&](const Mapping& mapping) {
    const Mapping& leader = *mapping.leader;
    const std::string life = leader.life == Mapping::Life::declared ? "declare target"
                             : leader.life == Mapping::Life::associated
                                 ? "associated"
                                 : fmt::format("references: {}", leader.references + leader.regions);
    text += fmt::format("\n  {:#x} ({} bytes) at {:#x}, {}{}", mapping.host.begin, mapping.host.bytes(), mapping.device,
                        life, leader.holds != 0 ? fmt::format(", holds: {}", leader.holds) : "");
  });
  return text;
}

int pause_device(int device) {
  if (device < 0 || device >= device_count()) return is_host(device) ? 0 : -1;
  if (!numbered_device(device).started()) return 0;
  if (Target* const target = find_target(device)) {
    target->device().drain();
    target->device().trim();
  }
  return 0;
}

int pause_devices() {
  int status = 0;
  for (int device = 0; status == 0 && device < device_count(); ++device) status = pause_device(device);
  return status;
}

const char* uid_of(int device) {
  if (is_host(device)) return "OMP_INITIAL_DEVICE";
  return device >= 0 && device < device_count() ? numbered_device(device).info().uid.c_str() : nullptr;
}

std::optional<int> device_with_uid(std::string_view uid) {
  for (int device = initial_device; device < device_count(); ++device)
    if (uid == uid_of(device)) return device;
  return std::nullopt;
}

}  // namespace doorbell::mapping
