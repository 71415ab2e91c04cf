#include "plugin/host/module.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <mutex>
#include <set>
#include <span>

#include "plugin/core/error.h"

namespace doorbell::host {
namespace {

/// With the process's number: a debugger opens this path too, and under "self" would hang on a pipe of its own.
std::string path_of(int file) {
  std::array<char, 32> process{};
  const bool known = readlink("/proc/self", process.data(), process.size() - 1) > 0;
  return fmt::format("/proc/{}/fd/{}", known ? process.data() : "self", file);
}

/// When a library is linked again, Clang takes its `-soname` for an input, so the image inside it needs it. Closing
/// the image would then unmap the library while that is unregistering the image, so such a library stays for good.
void keep_if_needed_by(void* image, const void* in_library) {
  Dl_info place;
  link_map* library = nullptr;
  link_map* own = nullptr;
  if (dladdr1(in_library, &place, reinterpret_cast<void**>(&library), RTLD_DL_LINKMAP) == 0 ||
      dlinfo(image, RTLD_DI_LINKMAP, static_cast<void*>(&own)) != 0)
    return;
  const char* names = nullptr;
  for (const ElfW(Dyn)* entry = own->l_ld; entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == DT_STRTAB) names = pointer_to<const char>(entry->d_un.d_ptr);
  for (const ElfW(Dyn)* entry = own->l_ld; names != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag != DT_NEEDED) continue;
    // glibc's handles are its link maps.
    void* const needed = dlopen(names + entry->d_un.d_val, RTLD_LAZY | RTLD_NOLOAD);
    if (needed != nullptr && needed != library) dlclose(needed);
  }
}

struct Loaded {
  std::mutex mutex;
  std::set<const link_map*> images;
};

Loaded& loaded() {
  static auto& all = *new Loaded;  // Exit handlers ask.
  return all;
}

}  // namespace

HostModule::HostModule(std::string_view object) : file_(memfd_create("doorbell-image", MFD_CLOEXEC)) {
  const char* const start = object.data();
  if (file_ < 0) throw DriverError("memfd_create", std::strerror(errno));
  try {
    while (!object.empty()) {
      const ssize_t written = write(file_, object.data(), object.size());
      if (written < 0) throw DriverError("write", std::strerror(errno));
      object.remove_prefix(written);
    }
    library_ = dlopen(path_of(file_).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library_ == nullptr) throw DriverError("dlopen", dlerror());
    keep_if_needed_by(library_, start);
    const std::lock_guard lock(loaded().mutex);
    loaded().images.insert(static_cast<const link_map*>(library_));
  } catch (...) {
    close(file_);
    throw;
  }
}

bool HostModule::is_among_callers() {
  // `exit` is near the top, with the kernel's functions just below it.
  std::array<void*, 128> callers{};
  const auto found = std::span(callers).first(backtrace(callers.data(), callers.size()));
  const std::lock_guard lock(loaded().mutex);
  return std::ranges::any_of(loaded().images, [&](const link_map* image) {
    // An object's code lies between its start and its dynamic section.
    return std::ranges::any_of(
        found, [&](void* caller) { return address_of(caller) >= image->l_addr && caller < image->l_ld; });
  });
}

HostModule::~HostModule() {
  {
    const std::lock_guard lock(loaded().mutex);
    loaded().images.erase(static_cast<const link_map*>(library_));
  }
  dlclose(library_);
  // The loader may keep the object, and would then hand it to the next image that got the same path.
  if (void* const kept = dlopen(path_of(file_).c_str(), RTLD_NOW | RTLD_NOLOAD))
    dlclose(kept);
  else
    close(file_);
}

std::optional<Function> HostModule::function(const std::string& name) const {
  const std::optional<DeviceRange> symbol = variable(name);
  if (!symbol) return std::nullopt;
  return Function{.name = name, .handle = symbol->address, .max_lanes_per_group = 1};
}

std::optional<DeviceRange> HostModule::variable(const std::string& name) const {
  // dlsym also searches the libraries that the object needs.
  void* const address = dlsym(library_, name.c_str());
  Dl_info place;
  void* symbol = nullptr;
  if (address == nullptr || dladdr1(address, &place, &symbol, RTLD_DL_SYMENT) == 0 || symbol == nullptr ||
      place.dli_fname != path_of(file_))
    return std::nullopt;
  return DeviceRange{address_of(address), static_cast<const ElfW(Sym)*>(symbol)->st_size};
}

}  // namespace doorbell::host
