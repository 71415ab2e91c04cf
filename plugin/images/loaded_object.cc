#include "plugin/images/loaded_object.h"

#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <span>

#include "plugin/core/error.h"
#include "plugin/core/memory.h"
#include "plugin/images/elf_file.h"

namespace doorbell {
namespace {

std::string_view dynamic_strings(const Elf64_Dyn* entry, std::uintptr_t bias) {
  std::uintptr_t address = 0;
  std::size_t bytes = 0;
  for (; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB) address = entry->d_un.d_ptr;
    if (entry->d_tag == DT_STRSZ) bytes = entry->d_un.d_val;
  }
  // The loader relocates the entry where it can write to it, which in the vDSO it cannot.
  return {pointer_to<const char>(address < bias ? address + bias : address), bytes};
}

LoadedObject describe(const dl_phdr_info& info) {
  LoadedObject object;
  object.path = info.dlpi_name;
  object.bias = info.dlpi_addr;
  for (const Elf64_Phdr& header : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
    const std::uintptr_t start = info.dlpi_addr + header.p_vaddr;
    if (header.p_type == PT_LOAD && (header.p_flags & PF_R) != 0)
      object.segments.emplace_back(pointer_to<const char>(start), header.p_filesz);
    if (header.p_type == PT_NOTE && header.p_align <= 4)
      object.notes.emplace_back(pointer_to<const char>(start), header.p_filesz);
    if (header.p_type == PT_DYNAMIC)
      object.dynamic_strings = dynamic_strings(pointer_to<Elf64_Dyn>(start), object.bias);
  }
  return object;
}

}  // namespace

bool LoadedObject::holds(const void* address) const {
  return std::ranges::any_of(segments, [&](std::string_view segment) {
    return address_of(address) - address_of(segment.data()) < segment.size();
  });
}

std::string_view LoadedObject::section(std::string_view name) const {
  // The kernel names no interpreter if the loader was run as the program, and then /proc/self/exe is the loader.
  const char* const program = getauxval(AT_BASE) != 0 ? "/proc/self/exe" : program_invocation_name;
  const char* const file = is_program() ? program : path.c_str();
  const int descriptor = open(file, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail("cannot read {}: {}", file, std::strerror(errno));
  const std::size_t bytes = lseek(descriptor, 0, SEEK_END);
  void* const start = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  if (start == MAP_FAILED) fail("cannot map {}: {}", file, std::strerror(errno));
  const auto unmap = [&](void* mapping) { munmap(mapping, bytes); };
  const std::unique_ptr<void, decltype(unmap)> mapping(start, unmap);

  const std::optional<ElfSection> found = ElfFile({static_cast<const char*>(start), bytes}).section(name);
  if (!found || found->contents.empty()) return {};
  const std::string_view contents(pointer_to<const char>(bias + found->address), found->contents.size());
  if (!holds(&contents.front()) || !holds(&contents.back())) fail("{} has changed since it was loaded", file);
  return contents;
}

void visit_loaded_objects(const std::function<void(const LoadedObject&)>& visit) {
  const auto* visitor = &visit;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* context) {
        (**static_cast<decltype(visitor)*>(context))(describe(*info));
        return 0;
      },
      static_cast<void*>(&visitor));
}

std::optional<LoadedObject> loaded_object_holding(const void* address) {
  std::optional<LoadedObject> found;
  visit_loaded_objects([&](const LoadedObject& object) {
    if (object.holds(address)) found = object;
  });
  return found;
}

}  // namespace doorbell
