#include "plugin/images/device_printf.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <utility>

#include "plugin/core/error.h"

namespace doorbell {
namespace {

using device::Conversion;

template <class... Args>
std::string print(const std::string& format, Args... args) {
  std::string text(std::max(std::snprintf(nullptr, 0, format.c_str(), args...), 0), '\0');
  std::snprintf(text.data(), text.size() + 1, format.c_str(), args...);
  return text;
}

/// A field is built in memory, and its width may be any stray word of the device's.
void check_field(long long characters) {
  constexpr long long limit = 1 << 20;
  if (characters > limit || characters < -limit)
    fail("a device's printf asks for a field of {} characters, and the limit is {}", characters, limit);
}

}  // namespace

DevicePrintf::DevicePrintf(std::string_view format, bool packed) : packed_(packed) {
  const std::string terminated(format);
  for (const char* at = terminated.c_str(); *at != '\0';) {
    const char* const plain = std::exchange(at, strchrnul(at, '%'));
    pieces_.emplace_back().format.assign(plain, at);
    if (*at != '\0') at = add_conversion(at);
  }
}

const char* DevicePrintf::add_conversion(const char* start) {
  const Conversion conversion(start + 1);
  Piece& piece = pieces_.emplace_back();
  piece.type = conversion.type;
  if (piece.type == Type::none) {
    piece.format.assign(start, *conversion.letter == '%' ? start + 1 : conversion.end());
    return conversion.end();
  }

  piece.format.assign(start, conversion.length);
  if (conversion.is_number())
    piece.format +=
        piece.type == Type::long_integer ? "ll" : std::string(conversion.length, conversion.letter).substr(0, 2);
  piece.format += *conversion.letter;
  for (const std::int32_t count : {conversion.width, conversion.precision}) {
    check_field(count);
    if (count == Conversion::star) piece.stars.push_back(place_argument(sizeof(int)));
  }
  piece.offset = place_argument(conversion.value_bytes());
  return conversion.end();
}

std::size_t DevicePrintf::place_argument(std::size_t bytes) {
  const std::size_t offset = packed_ ? argument_bytes_ : round_up(argument_bytes_, bytes);
  argument_bytes_ = offset + bytes;
  return offset;
}

template <class T>
T DevicePrintf::argument(std::size_t offset) const {
  T value{};
  std::memcpy(&value, arguments_.data() + offset, sizeof value);
  return value;
}

void DevicePrintf::set_arguments(std::string bytes) {
  if (bytes.size() < argument_bytes_)
    fail("a device's printf sent {} bytes of arguments where its format needs {}", bytes.size(), argument_bytes_);
  arguments_ = std::move(bytes);
  for (const Piece& piece : pieces_)
    if (piece.type == Type::string && argument<DeviceAddress>(piece.offset) != 0)
      string_addresses_.push_back(argument<DeviceAddress>(piece.offset));
}

DeviceAddress DevicePrintf::wanted_string() const {
  return strings_.size() < string_addresses_.size() ? string_addresses_[strings_.size()] : 0;
}

void DevicePrintf::add_string(std::string text) { strings_.push_back(std::move(text)); }

template <class T>
std::string DevicePrintf::convert(const Piece& piece, T value) const {
  const auto star = [&](std::size_t number) {
    const int count = argument<int>(piece.stars[number]);
    check_field(count);
    return count;
  };
  if (piece.stars.empty()) return print(piece.format, value);
  return piece.stars.size() == 1 ? print(piece.format, star(0), value) : print(piece.format, star(0), star(1), value);
}

std::string DevicePrintf::text() const {
  std::string text;
  auto next_string = strings_.begin();
  for (const Piece& piece : pieces_) {
    switch (piece.type) {
      case Type::none: text += piece.format; break;
      case Type::integer: text += convert(piece, argument<int>(piece.offset)); break;
      case Type::long_integer: text += convert(piece, argument<long long>(piece.offset)); break;
      case Type::real: text += convert(piece, argument<double>(piece.offset)); break;
      case Type::string:
        text += convert(piece, argument<DeviceAddress>(piece.offset) != 0 ? (next_string++)->c_str() : "(null)");
        break;
      case Type::ignored: break;
    }
  }
  return text;
}

}  // namespace doorbell
