#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "plugin/core/memory.h"
#include "plugin/device/conversion.h"

namespace doorbell {

/// A device's call of printf. The host learns the format first, then the bytes of the arguments, then the strings that
/// they point to.
class DevicePrintf {
 public:
  /// `packed`: arguments follow each other with no padding, as on AMD GPUs.
  DevicePrintf(std::string_view format, bool packed);

  std::size_t argument_bytes() const { return argument_bytes_; }
  /// Throws if there are too few.
  void set_arguments(std::string bytes);

  /// The device's address of the next string that is needed; 0 when all are here.
  DeviceAddress wanted_string() const;
  void add_string(std::string text);

  std::string text() const;

 private:
  using Type = device::Conversion::Type;

  struct Piece {
    std::string format;  ///< Of one conversion, as the host's printf takes it; for Type::none, the text itself.
    Type type = Type::none;
    std::vector<std::size_t> stars;  ///< Where the width and the precision are, if they are arguments.
    std::size_t offset = 0;
  };

  /// `start` is at a per cent sign. Returns what follows the conversion.
  const char* add_conversion(const char* start);
  std::size_t place_argument(std::size_t bytes);
  template <class T>
  T argument(std::size_t offset) const;
  template <class T>
  std::string convert(const Piece& piece, T value) const;

  bool packed_;
  std::vector<Piece> pieces_;
  std::size_t argument_bytes_ = 0;
  std::string arguments_;
  std::vector<DeviceAddress> string_addresses_;
  std::vector<std::string> strings_;
};

}  // namespace doorbell
