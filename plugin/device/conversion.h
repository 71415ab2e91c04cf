// The grammar of printf's conversions. The host and our code on an NVIDIA GPU both compile this file.
#pragma once

#include <stdint.h>

namespace doorbell::device {

/// A bit for each.
consteval uint32_t letters(const char* lower) {
  uint32_t set = 0;
  for (; *lower != '\0'; ++lower) set |= 1U << (*lower - 'a');
  return set;
}

struct Conversion {
  /// A GPU's long double is a double.
  enum Type : uint32_t { none, integer, long_integer, real, string, ignored };
  static constexpr int32_t absent = -1;
  static constexpr int32_t star = -2;  ///< An argument gives it.

  /// `at` is just past a per cent sign, in a text that ends with a zero.
  explicit Conversion(const char* at) {
    while (*at == '-' || *at == '+' || *at == ' ' || *at == '#' || *at == '0') ++at;
    width = read_count(at);
    if (*at == '.') precision = read_count(++at);
    length = at;
    bool is_long = false;
    for (; is_one_of(*at, letters("hljzt")) || *at == 'L'; ++at) is_long |= *at != 'h';
    letter = at;

    if (is_number() || *at == 'c') type = is_long && *at != 'c' ? long_integer : integer;
    if (is_one_of(static_cast<char>(*at | lower_case), letters("aefg"))) type = real;
    if (*at == 'p') type = long_integer;
    if (*at == 's') type = string;
    if (*at == 'n') type = ignored;
  }

  bool is_number() const { return is_one_of(*letter, letters("bdioux")) || *letter == 'X'; }
  uint32_t value_bytes() const { return type == integer ? 4 : 8; }
  const char* end() const { return *letter != '\0' ? letter + 1 : letter; }

  Type type = none;  ///< With `none` it takes no argument, whatever its stars say.
  int32_t width;
  int32_t precision = absent;
  const char* length;  ///< Where any length modifier starts.
  const char* letter;

 private:
  static constexpr char lower_case = 'a' - 'A';

  static bool is_one_of(char candidate, uint32_t set) {
    return candidate >= 'a' && candidate <= 'z' && (set >> (candidate - 'a') & 1) != 0;
  }

  static int32_t read_count(const char*& at) {
    if (*at == '*') return ++at, star;
    int32_t count = 0;
    for (; *at >= '0' && *at <= '9'; ++at) count = count < INT32_MAX / 10 ? count * 10 + (*at - '0') : INT32_MAX;
    return count;
  }
};

}  // namespace doorbell::device
