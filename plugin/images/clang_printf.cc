#include "plugin/images/clang_printf.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "plugin/core/error.h"

namespace doorbell {
namespace {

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

bool is_one_of(char letter, std::string_view letters) { return letters.find(letter) != std::string_view::npos; }

}  // namespace

DevicePrintf::DevicePrintf(std::string_view format, bool packed) : packed_(packed) {
  format = format.substr(0, format.find('\0'));
  while (!format.empty()) {
    const std::size_t plain = std::min(format.find('%'), format.size());
    pieces_.emplace_back().format = format.substr(0, plain);
    format.remove_prefix(plain);
    if (!format.empty()) format = add_conversion(format);
  }
}

std::string_view DevicePrintf::add_conversion(std::string_view format) {
  std::size_t at = 1;
  std::size_t stars = 0;
  const auto skip = [&](std::string_view letters) {
    at = std::min(format.find_first_not_of(letters, at), format.size());
  };
  const auto take = [&](char letter) {
    const bool found = format.substr(at).starts_with(letter);
    at += found;
    return found;
  };
  const auto skip_count = [&] {
    if (take('*')) return void(++stars);
    const std::size_t first = at;
    skip("0123456789");
    check_field(std::strtoll(std::string(format.substr(first, at - first)).c_str(), nullptr, 10));
  };
  skip("-+ #0");
  skip_count();
  if (take('.')) skip_count();
  const std::string_view head = format.substr(0, at);
  skip("hlLjzt");
  const std::string_view length = format.substr(head.size(), at - head.size());
  const char letter = at < format.size() ? format[at++] : '\0';

  Piece& piece = pieces_.emplace_back();
  const bool is_long = length.find_first_not_of('h') != std::string_view::npos;
  if (letter == 'p' || (is_long && is_one_of(letter, "diouxXb")))
    piece.type = Type::long_integer;
  else if (is_one_of(letter, "cdiouxXb"))
    piece.type = Type::integer;
  else if (is_one_of(letter, "aAeEfFgG"))
    piece.type = Type::real;  // A GPU's long double is a double.
  else if (letter == 's')
    piece.type = Type::string;
  else if (letter == 'n')
    piece.type = Type::ignored;

  if (piece.type == Type::none) {
    piece.format = letter == '%' ? "%" : format.substr(0, at);
    return format.substr(at);
  }
  const bool is_number = is_one_of(letter, "diouxXb");
  piece.format = fmt::format("{}{}{}", head, !is_number ? "" : is_long ? "ll" : length.substr(0, 2), letter);
  while (piece.stars.size() < stars) piece.stars.push_back(place_argument(sizeof(int)));
  piece.offset = place_argument(piece.type == Type::integer ? sizeof(int) : sizeof(long long));
  return format.substr(at);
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
