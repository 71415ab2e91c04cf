#include "plugin/images/gcc_devices.h"

#include <strings.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "plugin/absence.h"
#include "plugin/core/log.h"
#include "plugin/images/bundle.h"
#include "plugin/images/byte_search.h"
#include "plugin/images/loaded_object.h"
#include "plugin/images/target_id.h"

namespace doorbell {
namespace {

using namespace std::string_view_literals;

/// libgomp tells a plugin of images only after it has counted the devices, so they are found where mkoffload put them.
struct EmbeddedCode {
  bool ptx = false;
  std::vector<TargetId> code_objects;

  bool empty() const { return !ptx && code_objects.empty(); }

  void add(const ElfFile& code_object) {
    const TargetId target = TargetId::of(code_object);
    if (std::ranges::count(code_objects, target) == 0) code_objects.push_back(target);
  }
};

bool contains(std::string_view bytes, std::string_view needle) {
  return find_in_segment(bytes, needle) != std::string_view::npos;
}

/// A bundle has a table, and searching it would page in megabytes of code for other GPUs.
std::vector<std::string_view> outside_notes(const LoadedObject& object) {
  std::vector<std::string_view> parts;
  for (std::string_view rest : object.segments) {
    for (const std::string_view notes : object.notes) {
      const std::size_t start = address_of(notes.data()) - address_of(rest.data());
      if (start >= rest.size()) continue;
      parts.push_back(rest.substr(0, start));
      rest.remove_prefix(std::min(start + notes.size(), rest.size()));
    }
    parts.push_back(rest);
  }
  return parts;
}

EmbeddedCode find_embedded_code() {
  EmbeddedCode code;
  visit_loaded_objects([&](const LoadedObject& object) {
    if (!contains(object.dynamic_strings, "GOMP_offload_register_ver\0"sv)) return;
    for (const std::string_view bytes : outside_notes(object)) {
      code.ptx = code.ptx || contains(bytes, "// BEGIN PREAMBLE");
      for (const ElfFile& code_object : find_embedded_objects(bytes, elf_machine_amdgpu)) code.add(code_object);
    }
    for (const std::string_view notes : object.notes)
      for (const std::string_view bundled : read_bundle(notes)) code.add(ElfFile(bundled));
  });
  return code;
}

struct Census {
  std::vector<Device*> devices;
  bool holds_code = false;
  Absence absence;

  void add(Architecture architecture, std::span<const TargetId> targets) {
    for (Device* device : absence.look_for(architecture)) {
      const std::optional<std::string> mismatch =
          targets.empty() ? std::nullopt : target_mismatch(targets, device->info(), Compiler::gcc);
      if (mismatch)
        absence.add(*mismatch);
      else
        devices.push_back(device);
    }
  }
};

Census take_census() {
  const EmbeddedCode code = find_embedded_code();
  Census census;
  census.holds_code = !code.empty();
  if (code.empty() || code.ptx) census.add(Architecture::nvptx, {});
  if (code.empty() || !code.code_objects.empty()) census.add(Architecture::amdgcn, code.code_objects);
  if (!census.devices.empty() || code.empty()) {
    for (const std::string& reason : census.absence.reasons()) log(LogLevel::info, "{}", reason);
  } else if (code.code_objects.empty()) {
    census.absence.add("the program has no code for AMD GPUs or the simulator; -foffload=amdgcn-amdhsa adds it");
  } else if (!code.ptx && !simulating()) {
    census.absence.add("the program has no code for NVIDIA GPUs; -foffload=nvptx-none adds it");
  }
  return census;
}

const Census& census() {
  static const Census& census = *new Census(take_census());  // Never destroyed: exit handlers may offload.
  return census;
}

bool openacc_asked_for_the_host() {
  const char* const type = std::getenv("ACC_DEVICE_TYPE");
  return type != nullptr && strcasecmp(type, "host") == 0;
}

std::int32_t initial_icv(std::string_view variable, int device_number) {
  for (const std::string& suffix : {fmt::format("_DEV_{}", device_number), std::string("_DEV"), std::string("_ALL")}) {
    // libgomp has reported a malformed value already, and ignores it.
    const char* const text = std::getenv(fmt::format("{}{}", variable, suffix).c_str());
    if (text == nullptr) continue;
    char* end = nullptr;
    const long value = std::strtol(text, &end, 10);
    if (end != text && end[std::strspn(end, " \t")] == '\0' && value >= 0 && value <= INT32_MAX) return value;
  }
  return 0;
}

}  // namespace

std::atomic<bool> shim_keeps_mappings{false};

std::span<Device* const> gcc_devices() { return census().devices; }

std::span<Device* const> gcc_devices(Architecture architecture) {
  const auto matches = [&](const Device* device) { return device->info().architecture == architecture; };
  const auto first = std::ranges::find_if(gcc_devices(), matches);
  return {first, std::find_if_not(first, gcc_devices().end(), matches)};
}

void report_host_fallback(bool enforce_mandatory) {
  static std::atomic<bool> reported{false};
  const Census& found = census();
  if (!found.devices.empty()) return;

  if (settings().offload == OffloadPolicy::mandatory) {
    const std::string message = "OMP_TARGET_OFFLOAD is MANDATORY, but " + found.absence.text();
    if (enforce_mandatory) fatal(message);
    if (!reported.exchange(true)) print_message(message);
  } else if (found.holds_code && !openacc_asked_for_the_host() && !reported.exchange(true)) {
    log(found.absence.level(), "offloaded regions run on the host, because {}", found.absence.text());
  }
}

std::optional<std::string> unmet_requirement(unsigned mask, const DeviceInfo& device) {
  using namespace gcc_requires;
  const unsigned unknown =
      mask & ~(unified_address | unified_shared_memory | reverse_offload | target_used | self_maps);
  if (unknown != 0)
    return fmt::format("the program has a `requires` clause that Doorbell does not know ({:#x})", unknown);
  if ((mask & (unified_shared_memory | self_maps)) != 0 && !device.reaches_pageable_memory) {
    return fmt::format("the program requires {}, but {} ({}) cannot reach the host's pageable memory",
                       (mask & self_maps) != 0 ? "self_maps" : "unified_shared_memory", device.name, device.target);
  }
  return std::nullopt;
}

GccDeviceIcvs gcc_initial_icvs(int device_number) {
  return {.device_number = device_number,
          .default_device = initial_icv("OMP_DEFAULT_DEVICE", device_number),
          .teams = initial_icv("OMP_NUM_TEAMS", device_number),
          .teams_thread_limit = initial_icv("OMP_TEAMS_THREAD_LIMIT", device_number)};
}

}  // namespace doorbell
