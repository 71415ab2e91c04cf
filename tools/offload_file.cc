#include "tools/offload_file.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "plugin/core/error.h"
#include "plugin/images/bundle.h"
#include "plugin/images/clang_entries.h"
#include "plugin/images/gcc_devices.h"
#include "tools/gcn_object.h"
#include "tools/process.h"
#include "tools/targets.h"
#include "tools/text.h"

namespace doorbell::tools {
namespace {

/// Zero past the end.
template <class T>
T read_at(std::string_view bytes, std::size_t offset) {
  T value{};
  if (offset + sizeof value <= bytes.size()) std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

std::string_view contents_of(const ElfFile& file, std::string_view section) {
  return file.section(section).value_or(ElfSection{}).contents;
}

std::string amd_format(const ElfFile& object) {
  return fmt::format("code object v{}", object.header().abi_version + 2);
}

/// From GCC 13 an image starts with its `requires` mask. Only a symbol leads there, so a stripped file shows none.
unsigned gcc_requirements(const ElfFile& host) {
  for (const char* name : {"gcn_data", "nvptx_data"})
    if (const auto image = host.symbol(name))
      return read_at<std::uint32_t>(host.contents(image->address, sizeof(std::uint32_t)).value_or(""), 0);
  return 0;
}

template <class Entry>
bool clang_requires_shared_memory(const ElfFile& host) {
  const std::string_view entries = contents_of(host, Entry::section);
  for (std::size_t at = 0; at < entries.size(); at += sizeof(Entry)) {
    const auto entry = read_at<Entry>(entries, at);
    if ((entry.flags & clang_table::requirements) != 0 && (entry.data & clang_table::requires_shared_memory) != 0)
      return true;
  }
  return false;
}

}  // namespace

OffloadFile::OffloadFile(std::string path) : path_(std::move(path)), file_(path_) {
  if (!ElfFile::has_magic(file_.bytes())) fail("{} is not a program or a shared library", path_);
  try {
    const ElfFile host(file_.bytes());
    if (host.header().type == ET_REL) fail("an object file has no device code until it is linked");
    if (contents_of(host, ".dynstr").find("GOMP_offload_register_ver") != std::string_view::npos) read_gcc_code(host);
    read_clang_code(host);
  } catch (const Error& error) {
    fail("{}: {}", path_, error.what());
  }
}

void OffloadFile::read_gcc_code(const ElfFile& host) {
  requirements_ |= gcc_requirements(host);
  const auto add = [&](const ElfFile& object) {
    gcn_targets_.push_back(TargetId::of(object));
    code_objects_.push_back({Compiler::gcc, gcn_targets_.back().text(), amd_format(object), object.bytes().size()});
  };
  for (const ElfFile& object : registered_gcn_objects(host)) add(object);
  for (const std::string_view bundled : read_bundle(contents_of(host, bundle_section))) add(ElfFile(bundled));

  // mkoffload embeds each PTX module as a C string that starts with this line.
  const std::string_view bytes = file_.bytes();
  std::size_t size = 0;
  for (std::size_t at = 0, end = 0; (at = bytes.find("// BEGIN PREAMBLE", end)) != std::string_view::npos;) {
    end = std::min(bytes.find('\0', at), bytes.size());
    ptx_needs_.include(bytes.substr(at, end - at));
    size += end - at;
  }
  if (size != 0)
    code_objects_.push_back({Compiler::gcc, fmt::format("sm_{}", ptx_needs_.target),
                             fmt::format("PTX {}.{}", ptx_needs_.version / 10, ptx_needs_.version % 10), size});
}

void OffloadFile::read_clang_code(const ElfFile& host) {
  clang_shares_memory_ = clang_requires_shared_memory<clang_table::Entry>(host) ||
                         clang_requires_shared_memory<clang_table::Clang19Entry>(host);
  for (const std::uint16_t machine : {elf_machine_amdgpu, elf_machine_cuda, elf_machine_x86_64}) {
    for (const ElfFile& object : find_embedded_objects(contents_of(host, ".llvm.offloading"), machine)) {
      const ClangCode& code = clang_codes_.emplace_back(object.bytes());
      const char* const other_format = machine == elf_machine_cuda ? "cubin" : "shared object";
      code_objects_.push_back({Compiler::clang, code.target,
                               machine == elf_machine_amdgpu ? amd_format(object) : other_format, code.bytes.size()});
    }
  }
  // Bitcode does not say where it ends, but the wrapper of the next image begins there.
  std::string_view rest = contents_of(host, ".llvm.offloading");
  for (std::size_t at = 0; (at = rest.find(ClangCode::bitcode_magic)) != std::string_view::npos;) {
    const ClangCode code(rest.substr(at, rest.find("\x10\xff\x10\xad", at) - at));
    rest.remove_prefix(at + code.bytes.size());
    if (!code.architecture) continue;
    clang_codes_.push_back(code);
    code_objects_.push_back({Compiler::clang, code.target, "compiled at first use", code.bytes.size()});
  }
}

Verdict OffloadFile::verdict(const DeviceInfo& device) const {
  Verdict verdict{true, ""};
  if (clang_codes_.size() < code_objects_.size()) verdict = gcc_verdict(device);
  if (verdict.runs && !clang_codes_.empty()) {
    const std::optional<std::string> mismatch = clang_code_mismatch(clang_codes_, device);
    verdict = {!mismatch, mismatch ? *mismatch : best_clang_code(clang_codes_, device)->target};
    if (verdict.runs && clang_shares_memory_ && !device.reaches_pageable_memory)
      verdict.detail += ", but shares only managed and pinned memory";
  }
  if (const auto unmet = unmet_requirement(requirements_, device); verdict.runs && unmet) return {false, *unmet};
  return verdict;
}

Verdict OffloadFile::gcc_verdict(const DeviceInfo& device) const {
  if (device.architecture == Architecture::amdgcn) {
    if (const auto best = best_target(gcn_targets_, device)) return {true, gcn_targets_[*best].text()};
    return {false, *target_mismatch(gcn_targets_, device, Compiler::gcc)};
  }
  if (device.architecture == Architecture::host) return {false, "only Clang builds for the host device"};
  if (ptx_needs_.target == 0) return {false, "there is no code for NVIDIA GPUs; compile with -foffload=nvptx-none"};
  const std::optional<std::string> mismatch = ptx_needs_.unmet_by(device);
  return {!mismatch, mismatch.value_or(fmt::format("sm_{}", ptx_needs_.target))};
}

bool OffloadFile::covers(const std::string& target) const {
  if (is_amd_target(target)) {
    return std::ranges::any_of(code_objects_, [&](const CodeObject& object) {
      return is_amd_target(object.target) && doorbell::covers(TargetId::parse(object.target), TargetId::parse(target));
    });
  }
  DeviceInfo device;
  device.architecture = is_nvidia_target(target) ? Architecture::nvptx : Architecture::host;
  device.target = target;
  return best_clang_code(clang_codes_, device) != nullptr ||
         (is_nvidia_target(target) && ptx_needs_.target != 0 && ptx_needs_.target <= compute_capability(target));
}

std::vector<std::string> libraries_of(const std::string& program) {
  std::vector<std::string> libraries;
  for (const std::string& line : split(capture({"env", "-u", "LD_PRELOAD", "ldd", "--", program}).output, "\n")) {
    // "libx.so => /folder/libx.so (0x...)", or the path alone for one that was linked by its path.
    const std::size_t arrow = line.find(" => "), end = line.rfind(" (0x");
    const std::size_t start = arrow == std::string::npos ? line.find_first_not_of('\t') : arrow + 4;
    if (end != std::string::npos && line.find('/', start) < end) libraries.push_back(line.substr(start, end - start));
  }
  return libraries;
}

}  // namespace doorbell::tools
