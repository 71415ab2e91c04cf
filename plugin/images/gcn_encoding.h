// The few machine instructions that Doorbell recognises in GCC's GCN code, or adds to it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace doorbell::gcn {

using Word = std::uint32_t;

// Operands. Scalar register N is N.
inline constexpr Word frame_pointer = 14, stack_pointer = 16, m0 = 124, zero = 128, sixty_four = 192, minus_one = 193,
                      literal = 255, first_vector_register = 256;

constexpr Word sop2(Word opcode, Word to, Word left, Word right) {
  return 0x80000000 | opcode << 23 | to << 16 | right << 8 | left;
}
constexpr Word sop1(Word opcode, Word to, Word from = 0) { return 0xbe800000 | to << 16 | opcode << 8 | from; }
constexpr Word sopc(Word opcode, Word left, Word right) { return 0xbf000000 | opcode << 16 | right << 8 | left; }
constexpr Word sopp(Word opcode, Word immediate) { return 0xbf800000 | opcode << 16 | (immediate & 0xffff); }

constexpr Word destination(Word scalar_instruction) { return scalar_instruction >> 16 & 0x7f; }
/// The upper half holds the format, the destination and the opcode of a SOP2.
constexpr bool same_upper_half(Word a, Word b) { return a >> 16 == b >> 16; }

// Opcodes that are the same from gfx8 to gfx11.
inline constexpr Word s_add_u32 = 0, s_sub_u32 = 1, s_add_i32 = 2, s_addc_u32 = 4;
inline constexpr Word s_cmp_lt_i32 = 4, s_cmp_eq_u32 = 6, s_cmp_lg_u32 = 7;
inline constexpr Word s_nop = 0;

/// What differs. gfx8 is as gfx9.
struct Generation {
  Word s_mul_i32, s_mov_b32, s_getpc_b64, s_setpc_b64, s_branch, s_cbranch_scc1, s_trap;  ///< Opcodes.
  Word wait_for_scalar_loads, wait_for_loads, wait_for_stores;                            ///< Whole instructions.
  Word s_load_dword, v_readlane_b32, flat_store_dword;  ///< First words, less their operands.
  Word no_register;                                     ///< In the second word of a memory instruction.
  bool has_literals_in_vop3;

  constexpr bool reads_program_counter(Word word) const { return word == sop1(s_getpc_b64, destination(word)); }
};

inline constexpr Generation gfx9{36,         0,          28,         29,         2,          5, 18,   0xbf8cc07f,
                                 0xbf8c0000, 0xbf8c0000, 0xc0020000, 0xd2890000, 0xdc700000, 0, false};
inline constexpr Generation gfx10{38,         3,          31,         32,         2,          5,    18,  0xbf8cc07f,
                                  0xbf8c0000, 0xbbfd0000, 0xf4000000, 0xd7600000, 0xdc700000, 0x7d, true};
inline constexpr Generation gfx11{44,         0,          71,         72,         32,         34,   16,  0xbf89fc07,
                                  0xbf890000, 0xbc7c0000, 0xf4000000, 0xd7600000, 0xdc680000, 0x7c, true};

constexpr bool reads_program_counter(Word word) {
  return std::ranges::any_of(std::array{gfx9, gfx10, gfx11},
                             [&](const Generation& each) { return each.reads_program_counter(word); });
}

/// The words of an instruction, of those that GCC emits.
constexpr unsigned length_of(const Generation& generation, Word first, Word second) {
  if (first >> 31 == 0) {
    constexpr Word sdwa = 249, dpp = 250;
    const Word source = first & 0x1ff;
    return source == literal || source == sdwa || source == dpp ? 2 : 1;
  }
  if (first >> 30 == 3) {
    const bool is_vop3 = generation.has_literals_in_vop3 && first >> 26 == 0x35;
    const auto source = [&](unsigned number) { return second >> (9 * number) & 0x1ff; };
    return is_vop3 && (source(0) == literal || source(1) == literal || source(2) == literal) ? 3 : 2;
  }
  const bool is_sop1 = first >> 23 == sop1(0, 0) >> 23;
  const bool has_two_sources = first >> 28 != 0xb || first >> 23 == sopc(0, 0, 0) >> 23;
  const bool has_literal = ((is_sop1 || has_two_sources) && (first & 0xff) == literal) ||
                           (has_two_sources && (first >> 8 & 0xff) == literal);
  return has_literal ? 2 : 1;
}

}  // namespace doorbell::gcn
