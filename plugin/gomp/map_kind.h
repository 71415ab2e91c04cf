#pragma once

#include <cstdint>

namespace doorbell::gcc {

/// The low byte of a clause's kind. The high byte is the logarithm of its alignment.
enum MapKind : std::uint8_t {
  // To these the two lowest bits add `to` and `from`.
  plain = 0x00,
  always = 0x10,
  implicit = 0x60,
  forced = 0x80,
  always_present = 0x94,

  pointer = 0x04,
  descriptor = 0x05,
  present = 0x06,
  remove = 0x07,
  firstprivate = 0x0c,
  firstprivate_word = 0x0d,
  use_device = 0x0e,
  empty_section = 0x0f,
  use_device_if_present = 0x10,
  release = 0x17,
  structure = 0x1c,
  always_pointer = 0x1d,
  pointer_to_empty_section = 0x1e,
  remove_empty_section = 0x1f,
  attach = 0x50,
  detach = 0x51,
  attach_empty_section = 0x52,
  unordered_structure = 0x5c,
};

}  // namespace doorbell::gcc
