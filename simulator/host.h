// What the simulator takes from the process around it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace doorbell::sim {

/// Writes one line to standard error.
void say(std::string_view message);

/// Ends the process at once. Exit handlers would call back into the driver, whose caller holds locks.
[[noreturn]] void die(std::string_view message);

/// An environment variable in lower case and without blanks at either end; empty if it is unset.
std::string setting(const char* name);

/// Nanoseconds on the clock that the real driver reports to ROCr.
uint64_t now();

/// The number of cores that this process may use.
unsigned host_cores();

/// Zeroed pages that take no memory until they are touched.
class Pages {
 public:
  Pages() = default;
  explicit Pages(size_t size);
  /// A view of part of a file, shared with its other mappings.
  Pages(size_t size, int file, uint64_t offset);
  Pages(Pages&& other) noexcept { *this = std::move(other); }
  Pages& operator=(Pages&& other) noexcept;
  ~Pages();

  std::byte* data() const { return bytes_.data(); }
  size_t size() const { return bytes_.size(); }

 private:
  std::span<std::byte> bytes_;
};

/// The program, or one of its libraries.
struct LoadedObject {
  std::string path;
  std::vector<std::string_view> segments;

  bool is_rocr() const { return path.find("libhsa-runtime") != std::string::npos; }
};

/// The program comes first.
std::vector<LoadedObject> loaded_objects();

}  // namespace doorbell::sim
