#include "plugin/cuda/foreign_code.h"

#include <link.h>

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>

#include "plugin/core/memory.h"

namespace doorbell::cuda {
namespace {

/// These have `dlsym` or the driver's names, and put nothing on a stream of their own accord.
bool is_bystander(std::string_view path) {
  constexpr std::string_view names[] = {"ld-linux", "libc.so",     "libdl.so", "libcuda.so", "libnvidia-",
                                        "libgomp",  "libdoorbell", "libomp",   "libhsa-",    "libhsakmt"};
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return std::ranges::any_of(names, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

/// The names of what the object imports and exports, and of the libraries that it needs.
std::string_view dynamic_names(const dl_phdr_info& object) {
  DeviceRange table;
  for (const ElfW(Phdr) & segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    for (const auto* entry = pointer_to<ElfW(Dyn)>(object.dlpi_addr + segment.p_vaddr); entry->d_tag != DT_NULL;
         ++entry) {
      if (entry->d_tag == DT_STRTAB) table.address = entry->d_un.d_ptr;
      if (entry->d_tag == DT_STRSZ) table.bytes = entry->d_un.d_val;
    }
  }
  // The loader relocates the entry only where the section is writable.
  if (table.address < object.dlpi_addr) table.address += object.dlpi_addr;
  return {pointer_to<char>(table.address), table.bytes};
}

/// The linker may store a name as the tail of another, so these are looked for anywhere.
bool may_reach_driver(std::string_view names) {
  for (std::size_t at = names.find("cu"); at != std::string_view::npos; at = names.find("cu", at + 1))
    if (at + 2 < names.size() && names[at + 2] >= 'A' && names[at + 2] <= 'Z') return true;
  return names.find("dlsym") != std::string_view::npos || names.find("dlvsym") != std::string_view::npos;
}

}  // namespace

bool ForeignCode::may_use_cuda() {
  if (found_.load(std::memory_order_relaxed)) return true;

  struct Search {
    unsigned long long loads;
    bool is_first = true;
    bool found = false;
  } search{loads_seen_.load(std::memory_order_acquire)};
  const unsigned long long seen = search.loads;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
        auto& search = *static_cast<Search*>(data);
        if (std::exchange(search.is_first, false) &&
            std::exchange(search.loads, object->dlpi_adds) == object->dlpi_adds)
          return 1;
        search.found = !is_bystander(object->dlpi_name) && may_reach_driver(dynamic_names(*object));
        return search.found ? 1 : 0;
      },
      &search);
  if (search.found)
    found_ = true;
  else if (search.loads != seen)
    loads_seen_.store(search.loads, std::memory_order_release);
  return search.found;
}

}  // namespace doorbell::cuda
