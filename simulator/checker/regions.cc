#include "simulator/checker/regions.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

namespace doorbell::sim {
namespace {

using Kind = Region::Kind;

uint64_t low_end(const Region& region) { return region.address - region.guard; }
uint64_t high_end(const Region& region) { return region.address + region.bytes + region.guard; }

}  // namespace

Region* Regions::around(uint64_t address) const {
  const auto next = regions_.upper_bound(address);
  return next != regions_.end() && low_end(*next->second) <= address ? next->second.get() : nullptr;
}

void Regions::allocate(uint64_t address, uint64_t bytes, uint64_t guard, bool is_whole, const char* site) {
  const auto region = std::make_shared<Region>(is_whole ? Kind::whole : Kind::block, address, bytes, guard, site);
  const std::lock_guard lock(mutex_);
  regions_[high_end(*region)] = region;
  ++version_;
}

void Regions::release(uint64_t address, const char* site) {
  const std::lock_guard lock(mutex_);
  Region* const region = around(address);
  if (!region) return;
  warn_of_changes(*region);
  region->is_released = true;
  region->release_site = site;
  ++version_;
}

void Regions::forget(uint64_t address) {
  const std::lock_guard lock(mutex_);
  if (const Region* region = around(address)) regions_.erase(high_end(*region));
  ++version_;
}

void Regions::map(uint64_t address, uint64_t bytes, uint64_t host, const char* name, const char* site, bool is_hidden) {
  const std::lock_guard lock(mutex_);
  Region* region = around(address);
  if (!region) {
    const auto next = regions_.upper_bound(address);
    if (bytes == 0 || (next != regions_.end() && low_end(*next->second) < address + bytes)) return;
    region = (regions_[address + bytes] = std::make_shared<Region>(Kind::variable, address, bytes, 0, nullptr)).get();
  }
  region->add({address, bytes, host, name, region->kind == Kind::variable ? nullptr : site, is_hidden});
  ++version_;
}

void Regions::unmap(uint64_t address) {
  const std::lock_guard lock(mutex_);
  Region* const region = around(address);
  // Mapped storage keeps its names, for when it is used after its release.
  if (!region || region->kind == Kind::mapped) return;
  std::erase_if(region->mappings, [&](const Mapping& mapping) { return mapping.device == address; });
  if (region->kind == Kind::variable && region->mappings.empty()) regions_.erase(high_end(*region));
  ++version_;
}

Place Regions::find(uint64_t address) const {
  const std::shared_lock lock(mutex_);
  const auto next = regions_.upper_bound(address);
  const uint64_t gap_end = next == regions_.end() ? UINT64_MAX : low_end(*next->second);
  if (address < gap_end || next == regions_.end()) {
    const uint64_t gap = next == regions_.begin() ? 0 : std::prev(next)->first;
    Place place{gap, gap_end - gap, nullptr};
    place.follows_variable = gap != 0 && std::prev(next)->second->kind == Kind::variable;
    place.precedes_variable = next != regions_.end() && next->second->kind == Kind::variable;
    return place;
  }
  const Region& region = *next->second;
  if (region.is_released || address < region.begin || address >= region.end) return {address, 1, next->second, true};
  return {region.begin, region.end - region.begin, next->second, false, region.kind == Kind::variable};
}

std::string Regions::offence(uint64_t address) const {
  const std::shared_lock lock(mutex_);
  const Region* const region = around(address);
  const bool is_mapped = region && region->kind == Kind::mapped;
  if (region && region->is_released) return is_mapped ? "after unmapping" : "in freed device memory";
  return is_mapped ? "outside a mapped section" : "outside a device allocation";
}

std::string Regions::locate(uint64_t address) const {
  const std::shared_lock lock(mutex_);
  const Region* const region = around(address);
  return region ? fmt::format("\n  the address is {}", region->locate(address)) : "";
}

std::string Regions::locate_on_host(uint64_t address) const {
  const std::shared_lock lock(mutex_);
  for (const auto& [end, region] : regions_)
    for (const Mapping& mapping : region->mappings)
      if (!region->is_released && address - mapping.host < mapping.bytes)
        return fmt::format("\n  the address is at offset {} of {}\n  the pointer to it was not translated or attached",
                           address - mapping.host, mapping.describe());
  return "";
}

std::string Regions::describe(uint64_t address) const {
  const std::shared_lock lock(mutex_);
  const Region* const region = around(address);
  return region ? region->describe(address) : "a variable";
}

void Regions::warn(const std::string& key, const std::string& text) {
  const std::lock_guard lock(mutex_);
  warnings_.try_emplace(key, Warning{text, 1, UINT64_MAX});
}

void Regions::warn(const Mapping& mapping, const char* kind, const std::string& text, uint64_t changed) {
  if (mapping.is_hidden) return;
  Warning& warning =
      warnings_[fmt::format("{} {} {} {}", kind, mapping.site ? mapping.site : "", mapping.name, mapping.bytes)];
  if (warning.count++ == 0) warning.text = text;
  warning.changed = std::max(warning.changed, changed);
}

void Regions::warn_of_changes(const Region& region) {
  // What kernels write and read again may be their working storage. It is if the host has never seen it, and it is
  // taken to be if the program goes on to fetch other results.
  if (region.kind != Kind::mapped || (region.was_reused && !region.was_copied)) return;
  for (const Mapping& mapping : region.mappings)
    if (const uint64_t bytes = region.unread_bytes(mapping))
      warn(mapping, "changed",
           fmt::format("the device changed {} bytes that nobody copied back, in {}", bytes, mapping.describe()),
           region.was_reused ? region.last_changed.load() : UINT64_MAX);
}

std::vector<std::string> Regions::warnings(uint64_t fetched, bool has_failed) {
  const std::lock_guard lock(mutex_);
  for (const auto& [end, region] : regions_) {
    if (region->is_released || region->kind != Kind::mapped) continue;
    warn_of_changes(*region);
    if (has_failed) continue;
    for (const Mapping& mapping : region->mappings) warn(mapping, "kept", "never released: " + mapping.describe());
  }
  std::vector<std::string> lines;
  lines.reserve(warnings_.size());
  for (const auto& [key, warning] : warnings_)
    if (warning.changed >= fetched)
      lines.push_back(warning.count > 1 ? fmt::format("{}; and {} more like it", warning.text, warning.count - 1)
                                        : warning.text);
  return lines;
}

}  // namespace doorbell::sim
