#include "plugin/gomp/libgomp.h"

#include <dlfcn.h>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <string>

#include "config.h"
#include "plugin/core/error.h"
#include "plugin/images/loaded_object.h"

namespace doorbell::gomp {
namespace {

constexpr const char* newest_known_version = "GOMP_6.0.2";
constexpr const char* newest_known_plugin_version = "GOMP_PLUGIN_1.4";

/// The highest symbol version that is `prefix` and a number.
std::string newest_version(std::string_view strings, std::string_view prefix) {
  std::string newest;
  for (std::size_t at = 0; (at = strings.find(prefix, at)) != std::string_view::npos; at += prefix.size()) {
    const std::string name(strings.substr(at, strings.find('\0', at) - at));
    if (std::isdigit(name[prefix.size()]) != 0 && strverscmp(name.c_str(), newest.c_str()) > 0) newest = name;
  }
  return newest;
}

bool at_least(const std::string& version, const char* other) { return strverscmp(version.c_str(), other) >= 0; }

[[noreturn]] void refuse(std::string_view found, std::string_view known) {
  fail("this libgomp ({}) speaks a plugin interface that " PACKAGE_STRING
       " does not know; it serves GCC 12 (GOMP_5.1) to "
       "GCC 17 ({}). Update Doorbell, or run with --runtime=stock",
       found, known);
}

}  // namespace

Libgomp libgomp;

Abi identify_abi(std::string_view dynamic_strings, bool names_sessions, bool names_device_capabilities) {
  const std::string version = newest_version(dynamic_strings, "GOMP_");
  const std::string plugin = newest_version(dynamic_strings, "GOMP_PLUGIN_");
  if (!at_least(version, "GOMP_5.1") || !at_least(newest_known_version, version.c_str()))
    refuse(version, newest_known_version);
  if (!at_least(newest_known_plugin_version, plugin.c_str())) refuse(plugin, newest_known_plugin_version);

  // Between releases the interface changes in steps that no symbol version marks.
  const bool newest = version == newest_known_version;
  if (names_sessions != newest || names_device_capabilities != newest)
    refuse(version + ", a development branch", newest_known_version);

  if (newest) return Abi::sessions;
  if (at_least(version, "GOMP_6.0.1")) return Abi::gcc16;
  if (at_least(version, "GOMP_5.1.3")) return Abi::gcc15;
  if (at_least(version, "GOMP_5.1.2")) return Abi::gcc14;
  return at_least(plugin, "GOMP_PLUGIN_1.4") ? Abi::gcc13 : Abi::gcc12;
}

unsigned plugin_version(Abi abi) {
  if (abi == Abi::sessions) return 4;
  if (abi >= Abi::gcc14) return 3;
  return abi == Abi::gcc13 ? 2 : 1;
}

void meet_libgomp(const void* caller) {
  const std::optional<LoadedObject> library = loaded_object_holding(caller);
  if (!library || library->is_program())
    fail("libgomp is linked into the program itself, where no plugin can call it; link to libgomp.so");

  const auto names = [&](std::string_view entry_point) {
    return std::ranges::any_of(library->segments, [&](std::string_view segment) {
      return memmem(segment.data(), segment.size(), entry_point.data(), entry_point.size()) != nullptr;
    });
  };
  libgomp.abi =
      identify_abi(library->dynamic_strings, names("GOMP_OFFLOAD_session_start"), names("GOMP_OFFLOAD_get_dev_caps"));

  // The handle is kept, and with it the library, for as long as our threads may call back.
  void* const handle = dlopen(library->path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) fail("cannot open {}: {}", library->path, dlerror());
  const auto find = [&]<class Function>(Function*& entry, const char* name) {
    entry = reinterpret_cast<Function*>(dlsym(handle, name));
    if (entry == nullptr) fail("{} lacks {}", library->path, name);
  };
  find(libgomp.debug, "GOMP_PLUGIN_debug");
  find(libgomp.error, "GOMP_PLUGIN_error");
  find(libgomp.target_task_completion, "GOMP_PLUGIN_target_task_completion");
  if (libgomp.abi >= Abi::gcc13) find(libgomp.target_rev, "GOMP_PLUGIN_target_rev");
  find(libgomp.acc_thread, "GOMP_PLUGIN_acc_thread");
  find(libgomp.acc_default_dim, "GOMP_PLUGIN_acc_default_dim");
  find(libgomp.goacc_thread, "GOMP_PLUGIN_goacc_thread");
  find(libgomp.goacc_profiling_dispatch, "GOMP_PLUGIN_goacc_profiling_dispatch");
}

}  // namespace doorbell::gomp
