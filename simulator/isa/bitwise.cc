// Vector moves, logic and shifts.

#include "simulator/isa/integers.h"

namespace doorbell::sim {
namespace {

u32 permute_bytes(u32 high, u32 low, u32 selectors) {
  const u64 bytes = u64{high} << 32 | low;
  u32 result = 0;
  for (unsigned at = 0; at < 32; at += 8) {
    const u32 selector = selectors >> at & 0xff;
    // After the eight bytes come the signs of the four 16-bit words, then zero, then ones.
    const u32 byte = selector < 8    ? bytes >> 8 * selector
                     : selector < 12 ? -(bytes >> (16 * (selector - 8) + 15) & 1)
                                     : -u32{selector > 12};
    result |= (byte & 0xff) << at;
  }
  return result;
}

template <class T>
void add_logic(Table& table, std::string_view suffix) {
  const auto add = [&](std::string_view names, auto op) { table.add(names, vector_of<T>(op), suffix); };
  add("v_not_#", [](T a) -> T { return ~a; });
  add("v_and_#", [](T a, T b) -> T { return a & b; });
  add("v_or_#", [](T a, T b) -> T { return a | b; });
  add("v_xor_#", [](T a, T b) -> T { return a ^ b; });
  add("v_cndmask_#", [](T a, T b, bool second) { return second ? b : a; });
}

template <class T>
void add_shifts(Table& table, std::string_view width) {
  using Signed = std::make_signed_t<T>;
  using Count = std::conditional_t<sizeof(T) == 2, u16, u32>;
  const auto add = [&](std::string_view names, auto op) { table.add(names, vector_of<T>(op), width); };
  add("v_mov_b#", [](T a) { return a; });
  add("v_lshlrev_b#", [](Count count, T a) { return shift_left(a, count); });
  add("v_lshrrev_b#", [](Count count, T a) { return shift_right(a, count); });
  add("v_ashrrev_i#", [](Count count, Signed a) { return shift_right(a, count); });
  const auto set_sign = [](T a, T keep, T flip) -> T { return (a & keep) ^ flip; };
  add(".v_sign_b#", set_sign);
  table.add(".s_sign_b#", scalar(set_sign), width);
}

}  // namespace

void add_bit_operations(Table& table) {
  add_logic<u16>(table, "b16");
  add_logic<u32>(table, "b32");
  add_shifts<u16>(table, "16");
  add_shifts<u32>(table, "32");
  add_shifts<u64>(table, "64");
  table.add("v_accvgpr_read_b32 v_accvgpr_write_b32 v_accvgpr_mov_b32", *table.find("v_mov_b32"));

  const auto add = [&](std::string_view names, auto op) { table.add(names, vector(op)); };
  add("v_xnor_b32", [](u32 a, u32 b) { return ~(a ^ b); });
  add("v_or3_b32", [](u32 a, u32 b, u32 c) { return a | b | c; });
  add("v_xor3_b32", [](u32 a, u32 b, u32 c) { return a ^ b ^ c; });
  add("v_and_or_b32", [](u32 a, u32 b, u32 c) { return (a & b) | c; });
  add("v_lshl_or_b32", [](u32 a, u32 count, u32 c) { return shift_left(a, count) | c; });
  add("v_bfi_b32", [](u32 mask, u32 a, u32 b) { return (mask & a) | (~mask & b); });
  add("v_bfe_u32", [](u32 a, u32 offset, u32 count) { return bit_field(a, offset, count % 32); });
  add("v_bfe_i32", [](i32 a, u32 offset, u32 count) { return bit_field(a, offset, count % 32); });
  add("v_alignbit_b32", [](u32 high, u32 low, u32 count) -> u32 { return (u64{high} << 32 | low) >> count % 32; });
  add(".insert",
      [](u32 value, u32 old, u32 offset, u32 mask) { return (old & ~mask) | (value << offset % 32 & mask); });

  const auto add_rare = [&](std::string_view names, auto op) { table.add(names, per_lane(op)); };
  add_rare("v_alignbyte_b32", [](u32 high, u32 low, u32 n) -> u32 { return (u64{high} << 32 | low) >> n % 4 * 8; });
  add_rare("v_perm_b32", [](u32 high, u32 low, u32 selectors) { return permute_bytes(high, low, selectors); });
  add_rare("v_pack_b32_f16", [](u16 low, u16 high) { return u32{high} << 16 | low; });
  add_rare("v_bfm_b32", bit_mask);
  add_rare("v_bfrev_b32", [](u32 a) { return reverse_bits(a); });
  add_rare("v_bcnt_u32_b32", [](u32 a, u32 sum) { return std::popcount(a) + sum; });
  add_rare("v_ffbh_u32 v_clz_i32_u32", first_bit_from_left<u32>);
  add_rare("v_ffbh_i32 v_cls_i32", first_bit_from_left<i32>);
  add_rare("v_ffbl_b32 v_ctz_i32_b32", first_bit_from_right<u32>);
  add_rare("v_mbcnt_lo_u32_b32", [](u32 mask, u32 sum, LaneId lane) {
    return std::popcount(mask & low_bits<u64>(static_cast<u32>(lane))) + sum;
  });
  add_rare("v_mbcnt_hi_u32_b32", [](u32 mask, u32 sum, LaneId lane) {
    return std::popcount(u64{mask} << 32 & low_bits<u64>(static_cast<u32>(lane))) + sum;
  });
}

}  // namespace doorbell::sim
