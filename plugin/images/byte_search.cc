#include "plugin/images/byte_search.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>

#include <cstring>

namespace doorbell {
namespace {

/// The C library's own.
auto* unwatched_memmem() {
  static auto* const own =
      reinterpret_cast<decltype(&memmem)>(dlsym(dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), "memmem"));
  return own;
}

/// A search may come during a visit of the loaded objects, which must not call the dynamic loader.
[[gnu::constructor]] void look_up_early() { unwatched_memmem(); }

}  // namespace

std::size_t find_in_segment(std::string_view bytes, std::string_view needle, std::size_t from) {
  const std::string_view rest = bytes.substr(from);
  const void* const found = unwatched_memmem()(rest.data(), rest.size(), needle.data(), needle.size());
  return found != nullptr ? static_cast<const char*>(found) - bytes.data() : std::string_view::npos;
}

}  // namespace doorbell
