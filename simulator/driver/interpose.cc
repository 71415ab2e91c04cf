// The library's only exports: the calls by which ROCr reaches the kernel driver. Everything that is not about the
// driver, and everything at all unless simulation is asked for, goes on to the next library.

// The checked inline versions of these functions would clash with the definitions here.
#undef _FORTIFY_SOURCE

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <libdrm/amdgpu.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "simulator/driver/driver.h"

using doorbell::sim::Driver;
using doorbell::sim::Gpu;
using doorbell::sim::topology_root;

namespace {

constexpr std::string_view render_nodes = "/dev/dri/renderD";
constexpr char product_name[] = "Doorbell simulator";

/// The definition that this library hides. libdrm is not in the global scope when ROCr was opened with dlopen.
template <class Function>
Function* hidden(Function*, const char* name, const char* library = nullptr) {
  return reinterpret_cast<Function*>(dlsym(library ? dlopen(library, RTLD_LAZY) : RTLD_NEXT, name));
}

#define NEXT(function, ...)                                                          \
  [] {                                                                               \
    static const auto next = hidden(function, #function __VA_OPT__(, ) __VA_ARGS__); \
    return next;                                                                     \
  }()
#define NEXT_AMDGPU(function) NEXT(function, "libdrm_amdgpu.so.1")

/// The simulated driver if `path` starts with `prefix`.
Driver* serving(const char* path, std::string_view prefix) {
  return path && std::strncmp(path, prefix.data(), prefix.size()) == 0 ? Driver::get() : nullptr;
}

int open_path(int (*next)(const char*, int, ...), const char* path, int flags, va_list rest) {
  if (Driver* driver = serving(path, "/dev/kfd")) return driver->open_device();
  if (Driver* driver = serving(path, render_nodes)) return driver->open_render_node(atoi(path + render_nodes.size()));
  const bool has_mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
  return next(path, flags, has_mode ? va_arg(rest, mode_t) : 0);
}

/// A stream with a descriptor behind it, which C++'s streams need.
FILE* stream_of(std::string_view content) {
  const int file = memfd_create("doorbell-sim", MFD_CLOEXEC);
  if (file < 0) return nullptr;
  FILE* stream = pwrite(file, content.data(), content.size(), 0) >= 0 ? fdopen(file, "r") : nullptr;
  if (!stream) close(file);
  return stream;
}

FILE* open_stream(FILE* (*next)(const char*, const char*), const char* path, const char* mode) {
  // rocminfo looks for the kernel module before it asks ROCr.
  if (serving(path, "/sys/module/amdgpu/initstate")) return stream_of("live\n");
  const Driver* driver = serving(path, topology_root);
  if (!driver) return next(path, mode);
  const auto file = driver->topology().find(std::string_view(path + topology_root.size()));
  if (file == driver->topology().end()) return errno = ENOENT, nullptr;
  return stream_of(file->second);
}

/// The folder of nodes, which ROCr reads under a lock and only to count them.
struct NodeListing {
  unsigned next;
  dirent entry;
} listing;

DIR* listing_handle() { return reinterpret_cast<DIR*>(&listing); }

dirent* next_node() {
  std::snprintf(listing.entry.d_name, sizeof listing.entry.d_name, "%u", listing.next);
  const bool exists = Driver::existing()->topology().contains("nodes/" + std::to_string(listing.next++) + "/gpu_id");
  return exists ? &listing.entry : nullptr;
}

/// What libdrm's opaque handle points to.
struct RenderDevice {
  int descriptor;
  const Gpu* gpu;
};

RenderDevice* render_device(amdgpu_device_handle handle) { return reinterpret_cast<RenderDevice*>(handle); }

}  // namespace

#define EXPORT extern "C" [[gnu::visibility("default")]]

EXPORT int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int descriptor = open_path(NEXT(open), path, flags, rest);
  va_end(rest);
  return descriptor;
}

EXPORT int open64(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int descriptor = open_path(NEXT(open64), path, flags, rest);
  va_end(rest);
  return descriptor;
}

EXPORT FILE* fopen(const char* path, const char* mode) { return open_stream(NEXT(fopen), path, mode); }

EXPORT FILE* fopen64(const char* path, const char* mode) { return open_stream(NEXT(fopen64), path, mode); }

/// Older releases of rocminfo look for the kernel module in this way.
EXPORT FILE* popen(const char* command, const char* mode) {
  constexpr std::string_view module_probe = "lsmod | grep amdgpu";
  return NEXT(popen)(command == module_probe && serving(command, module_probe) ? "echo amdgpu" : command, mode);
}

EXPORT DIR* opendir(const char* path) {
  if (!serving(path, topology_root)) return NEXT(opendir)(path);
  if (std::strcmp(path + topology_root.size(), "nodes") != 0) return errno = ENOENT, nullptr;
  listing.next = 0;
  return listing_handle();
}

EXPORT dirent* readdir(DIR* folder) { return folder == listing_handle() ? next_node() : NEXT(readdir)(folder); }

EXPORT int closedir(DIR* folder) { return folder == listing_handle() ? 0 : NEXT(closedir)(folder); }

EXPORT int ioctl(int descriptor, unsigned long request, ...) noexcept {
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  Driver* driver = Driver::existing();
  const bool is_kfd = driver && _IOC_TYPE(request) == 'K' && driver->is_device(descriptor);
  const bool is_drm = driver && _IOC_TYPE(request) == 'd' && driver->render_node_owner(descriptor);
  if (!is_kfd && !is_drm) return NEXT(ioctl)(descriptor, request, argument);
  const int error =
      is_kfd ? driver->control(request, argument) : driver->sync_objects().control(descriptor, request, argument);
  return error ? (errno = error, -1) : 0;
}

EXPORT int drmOpenRender(int minor) {
  Driver* driver = Driver::existing();
  return driver ? driver->open_render_node(minor) : NEXT(drmOpenRender, "libdrm.so.2")(minor);
}

EXPORT int drmClose(int descriptor) {
  return Driver::existing() ? close(descriptor) : NEXT(drmClose, "libdrm.so.2")(descriptor);
}

EXPORT int amdgpu_device_initialize(int descriptor, uint32_t* major, uint32_t* minor, amdgpu_device_handle* handle) {
  Driver* driver = Driver::existing();
  if (!driver) return NEXT_AMDGPU(amdgpu_device_initialize)(descriptor, major, minor, handle);
  const Gpu* gpu = driver->render_node_owner(descriptor);
  if (!gpu) return -EBADF;
  *major = 3;
  *minor = 0;
  *handle = reinterpret_cast<amdgpu_device_handle>(new RenderDevice{fcntl(descriptor, F_DUPFD_CLOEXEC, 0), gpu});
  return 0;
}

EXPORT int amdgpu_device_deinitialize(amdgpu_device_handle handle) {
  if (!Driver::existing()) return NEXT_AMDGPU(amdgpu_device_deinitialize)(handle);
  close(render_device(handle)->descriptor);
  delete render_device(handle);
  return 0;
}

EXPORT int amdgpu_device_get_fd(amdgpu_device_handle handle) {
  if (Driver::existing()) return render_device(handle)->descriptor;
  // ROCr looks this one up at run time, because older releases of libdrm lack it.
  const auto next = NEXT_AMDGPU(amdgpu_device_get_fd);
  return next ? next(handle) : -1;
}

EXPORT const char* amdgpu_get_marketing_name(amdgpu_device_handle handle) {
  return Driver::existing() ? product_name : NEXT_AMDGPU(amdgpu_get_marketing_name)(handle);
}

EXPORT int amdgpu_query_gpu_info(amdgpu_device_handle handle, amdgpu_gpu_info* info) {
  if (!Driver::existing()) return NEXT_AMDGPU(amdgpu_query_gpu_info)(handle, info);
  *info = {};
  info->gpu_counter_freq = render_device(handle)->gpu->target.real_time_hertz() / 1000;
  return 0;
}
