// The libgomp that opened this plugin: which interface it speaks, and what it offers in return.
#pragma once

#include <cstdint>
#include <string_view>

namespace doorbell::gomp {

/// Named for the first release that speaks it.
enum class Abi { gcc12, gcc13, gcc14, gcc15, gcc16, sessions };

/// Tells the interface from the names of libgomp's symbol versions, given its dynamic strings, and from the entry
/// points that its read-only data names. Throws an Error that names both versions if it is not one of the above.
Abi identify_abi(std::string_view dynamic_strings, bool names_sessions, bool names_device_capabilities);

/// libgomp's GOMP_VERSION, which a plugin must echo.
unsigned plugin_version(Abi abi);

struct OpenAccThread;

struct Libgomp {
  Abi abi = Abi::gcc12;

  void (*debug)(int kind, const char* format, ...) = nullptr;
  void (*error)(const char* format, ...) = nullptr;
  void (*target_task_completion)(void* task) = nullptr;
  /// Null before GCC 13. What follows `device_number` differs by release; in each, nulls ask for plain copies.
  void (*target_rev)(std::uint64_t function, std::uint64_t count, std::uint64_t addresses, std::uint64_t sizes,
                     std::uint64_t kinds, int device_number, void*, void*, void*) = nullptr;

  void* (*acc_thread)() = nullptr;
  int (*acc_default_dim)(unsigned axis) = nullptr;
  OpenAccThread* (*goacc_thread)() = nullptr;
  void (*goacc_profiling_dispatch)(void* profile, void* event, void* api) = nullptr;
};

/// Filled by libgomp's first call.
extern Libgomp libgomp;

/// Fills `libgomp` from the library that holds `caller`. The plugin does not link to one, so that it serves whichever
/// copy the program uses, under any name.
void meet_libgomp(const void* caller);

}  // namespace doorbell::gomp
