#include "plugin/images/gcn_lanes.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cstring>

namespace doorbell {
namespace {

/// GCC keeps each lane's number in v1, and a vector loop computes its addresses from it.
bool reads_lane_number(std::uint32_t first, std::uint32_t second) {
  constexpr std::uint32_t v1 = 257;
  if (const bool is_vop3 = first >> 27 == 0b11010; is_vop3)
    return (second & 0x1ff) == v1 || (second >> 9 & 0x1ff) == v1 || (second >> 18 & 0x1ff) == v1;
  if (first >> 31 != 0) return false;
  constexpr std::uint32_t opcode_bits = 0x7e000000;
  constexpr std::uint32_t frame_offsets = 0x00060282;  // v3 = v1 << 2, with which any function saves its registers.
  const bool has_second_source = (first & opcode_bits) != opcode_bits;
  return (first & 0x1ff) == v1 ||
         (has_second_source && (first >> 9 & 0xff) == 1 && (first & ~opcode_bits) != frame_offsets);
}

/// The long encodings, and those of the short ones that a literal follows.
bool has_second_word(std::uint32_t first) {
  constexpr std::uint32_t literal = 0xff;
  if (first >> 31 == 0) return (first & 0x1ff) == literal;
  const bool has_immediate = first >> 28 == 0xb && first >> 23 != 0x17d && first >> 23 != 0x17e;  // SOPK and SOPP.
  return first >> 30 == 0b11 || (!has_immediate && ((first & 0xff) == literal || (first >> 8 & 0xff) == literal));
}

/// s_swappc_b64 to the link register, by its opcodes in gfx9, gfx10 and gfx11.
bool is_call(std::uint32_t word) { return word >> 8 == 0xbe921e || word >> 8 == 0xbe9221 || word >> 8 == 0xbe9249; }

bool works_in_one_lane(std::string_view code) {
  // A loop asks for the numbers and counts of teams and threads. Any further callee might hold the vector loop.
  constexpr int queries = 4;
  int calls = 0;
  for (std::array<std::uint32_t, 2> words{}; code.size() >= sizeof words;) {
    std::memcpy(words.data(), code.data(), sizeof words);
    if (reads_lane_number(words[0], words[1])) return false;
    calls += int{is_call(words[0])};
    code.remove_prefix(has_second_word(words[0]) ? sizeof words : sizeof words[0]);
  }
  return calls <= queries;
}

}  // namespace

bool gcn_kernel_lacks_simd(const ElfFile& object, std::string_view kernel) {
  // A function's regions are numbered in order, so a kernel's own follow it, up to the next kernel.
  const std::string_view stem = kernel.substr(0, kernel.rfind('.') + 1);
  unsigned number = 0;
  if (!stem.ends_with("._omp_fn.") || std::from_chars(stem.end(), kernel.end(), number).ptr != kernel.end())
    return false;
  while (true) {
    const std::string name = fmt::format("{}{}", stem, ++number);
    const std::optional<ElfSymbol> region = object.symbol(name);
    if (!region || object.symbol(name + ".kd")) return false;
    if (const auto code = object.contents(region->address, region->size); code && works_in_one_lane(*code)) return true;
  }
}

}  // namespace doorbell
