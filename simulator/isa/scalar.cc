// Scalar integer operations. A source that the instruction does not name is SCC if it is a bool, and otherwise the
// old value of the destination.

#include <functional>

#include "simulator/isa/integers.h"

namespace doorbell::sim {
namespace {

template <class T>
constexpr Flagged<T> nonzero(T value) {
  return {value, value != 0};
}

constexpr Flagged<i32> overflowing(i64 value) { return {static_cast<i32>(value), value != static_cast<i32>(value)}; }

template <class T, class Op, bool saves_old>
void update_exec(Wave& wave, const Step& step) {
  const T old = wave.read<T>(step.src[1]), mask = Op{}(wave.read<T>(step.src[0]), old);
  wave.write_scalar(step.dst.index, saves_old ? old : mask);
  wave.write_scalar(slot::exec, mask);
  wave.registers[slot::scc] = mask != 0;
}

/// The decoder supplies EXEC as the second source.
template <class T, bool saves_old = true, class Op>
constexpr Semantics exec_update(Op) {
  return {Kind::scalar, update_exec<T, Op, saves_old>, type_of<T>(), {type_of<T>(), type_of<T>()}, true};
}

template <class T>
void add_logic(Table& table, std::string_view suffix) {
  const auto add = [&]<class Op>(std::string_view names, std::string_view saving_names, Op op) {
    table.add(names, scalar([](T a, T b) { return nonzero<T>(Op{}(a, b)); }), suffix);
    table.add(saving_names, exec_update<T>(op), suffix);
  };
  const auto and_not_second = [](T a, T b) { return a & ~b; };
  const auto and_not_first = [](T a, T b) { return ~a & b; };
  add("s_and_#", "s_and_saveexec_#", std::bit_and<T>());
  add("s_or_#", "s_or_saveexec_#", std::bit_or<T>());
  add("s_xor_#", "s_xor_saveexec_#", std::bit_xor<T>());
  add("s_andn2_# s_and_not1_#", "s_andn2_saveexec_# s_and_not1_saveexec_#", and_not_second);
  add("s_orn2_# s_or_not1_#", "s_orn2_saveexec_# s_or_not1_saveexec_#", [](T a, T b) { return a | ~b; });
  add("s_nand_#", "s_nand_saveexec_#", [](T a, T b) { return ~(a & b); });
  add("s_nor_#", "s_nor_saveexec_#", [](T a, T b) { return ~(a | b); });
  add("s_xnor_#", "s_xnor_saveexec_#", [](T a, T b) { return ~(a ^ b); });
  table.add("s_andn1_saveexec_# s_and_not0_saveexec_#", exec_update<T>(and_not_first), suffix);
  table.add("s_orn1_saveexec_# s_or_not0_saveexec_#", exec_update<T>([](T a, T b) { return ~a | b; }), suffix);
  table.add("s_andn1_wrexec_# s_and_not0_wrexec_#", exec_update<T, false>(and_not_first), suffix);
  table.add("s_andn2_wrexec_# s_and_not1_wrexec_#", exec_update<T, false>(and_not_second), suffix);
}

template <class T>
void add_bitwise(Table& table, std::string_view suffix) {
  const auto add = [&](std::string_view names, auto op) { table.add(names, scalar(op), suffix); };
  add("s_mov_#", [](T a) { return a; });
  add("s_cmov_#", [](T a, T old, bool scc) { return scc ? a : old; });
  add("s_cselect_#", [](T a, T b, bool scc) { return scc ? a : b; });
  add("s_not_#", [](T a) { return nonzero<T>(~a); });
  add("s_lshl_#", [](T a, u32 count) { return nonzero(shift_left(a, count)); });
  add("s_lshr_#", [](T a, u32 count) { return nonzero(shift_right(a, count)); });
  add("s_brev_#", [](T a) { return reverse_bits(a); });
  add("s_bcnt0_i32_#", [](T a) { return nonzero<u32>(std::popcount<T>(~a)); });
  add("s_bcnt1_i32_#", [](T a) { return nonzero<u32>(std::popcount(a)); });
  add("s_ff0_i32_#", [](T a) { return first_bit_from_right<T>(~a); });
  add("s_ff1_i32_# s_ctz_i32_#", first_bit_from_right<T>);
  add("s_bitset0_#", [](u32 bit, T old) { return old & ~shift_left<T>(1, bit); });
  add("s_bitset1_#", [](u32 bit, T old) { return old | shift_left<T>(1, bit); });
  add("s_bitcmp0_#", [](T a, u32 bit) { return (shift_right(a, bit) & 1) == 0; });
  add("s_bitcmp1_#", [](T a, u32 bit) { return (shift_right(a, bit) & 1) != 0; });
  add_logic<T>(table, suffix);
}

template <class T, class Other>
void add_comparisons(Table& table, const std::string& prefix, std::string_view suffix) {
  table.add(prefix + "eq_#", scalar([](T a, Other b) { return a == T{b}; }), suffix);
  table.add(prefix + "lg_#", scalar([](T a, Other b) { return a != T{b}; }), suffix);
  table.add(prefix + "lt_#", scalar([](T a, Other b) { return a < T{b}; }), suffix);
  table.add(prefix + "le_#", scalar([](T a, Other b) { return a <= T{b}; }), suffix);
  table.add(prefix + "gt_#", scalar([](T a, Other b) { return a > T{b}; }), suffix);
  table.add(prefix + "ge_#", scalar([](T a, Other b) { return a >= T{b}; }), suffix);
}

template <class T>
constexpr auto extract_field = [](T a, u32 field) { return nonzero(bit_field(a, field, field >> 16 & 0x7f)); };

template <unsigned count>
constexpr auto shift_and_add = [](u32 a, u32 b) {
  const u64 sum = (u64{a} << count) + b;
  return Flagged<u32>{static_cast<u32>(sum), sum >> 32 != 0};
};

}  // namespace

void add_scalar_operations(Table& table) {
  add_bitwise<u32>(table, "b32");
  add_bitwise<u64>(table, "b64");
  add_comparisons<i32, i32>(table, "s_cmp_", "i32");
  add_comparisons<u32, u32>(table, "s_cmp_", "u32");
  add_comparisons<i32, i16>(table, "s_cmpk_", "i32");
  add_comparisons<u32, u16>(table, "s_cmpk_", "u32");

  const auto add = [&](std::string_view names, auto op) { table.add(names, scalar(op)); };
  add("s_cmp_eq_u64", [](u64 a, u64 b) { return a == b; });
  add("s_cmp_lg_u64", [](u64 a, u64 b) { return a != b; });
  add("s_movk_i32 s_sext_i32_i16", [](i16 a) -> i32 { return a; });
  add("s_sext_i32_i8", [](i32 a) { return bit_field(a, 0, 8); });
  add("s_cmovk_i32", [](i16 a, i32 old, bool scc) -> i32 { return scc ? a : old; });

  add("s_add_u32 s_add_co_u32", add_carrying);
  add("s_addc_u32 s_add_co_ci_u32", add_carry);
  add("s_sub_u32 s_sub_co_u32", subtract);
  add("s_subb_u32 s_sub_co_ci_u32", subtract_borrow);
  add("s_add_i32 s_add_co_i32", [](i32 a, i32 b) { return overflowing(i64{a} + b); });
  add("s_sub_i32 s_sub_co_i32", [](i32 a, i32 b) { return overflowing(i64{a} - b); });
  add("s_addk_i32 s_addk_co_i32", [](i16 a, i32 old) { return overflowing(i64{a} + old); });
  add("s_add_nc_u64", [](u64 a, u64 b) { return a + b; });
  add("s_sub_nc_u64", [](u64 a, u64 b) { return a - b; });
  add("s_lshl1_add_u32", shift_and_add<1>);
  add("s_lshl2_add_u32", shift_and_add<2>);
  add("s_lshl3_add_u32", shift_and_add<3>);
  add("s_lshl4_add_u32", shift_and_add<4>);
  add("s_mul_i32", multiply);
  add("s_mulk_i32", [](i16 a, u32 old) { return multiply(a, old); });
  add("s_mul_hi_u32", multiply_high);
  add("s_mul_hi_i32", multiply_high_signed);
  add("s_mul_u64", [](u64 a, u64 b) { return a * b; });
  add("s_abs_i32", [](i32 a) { return nonzero<u32>(a < 0 ? -bits(a) : a); });
  add("s_absdiff_i32", [](u32 a, u32 b) { return nonzero<u32>(static_cast<i32>(a - b) < 0 ? b - a : a - b); });
  add("s_min_i32", [](i32 a, i32 b) { return Flagged<i32>{a < b ? a : b, a < b}; });
  add("s_min_u32", [](u32 a, u32 b) { return Flagged<u32>{a < b ? a : b, a < b}; });
  add("s_max_i32", [](i32 a, i32 b) { return Flagged<i32>{a > b ? a : b, a > b}; });
  add("s_max_u32", [](u32 a, u32 b) { return Flagged<u32>{a > b ? a : b, a > b}; });

  add("s_ashr_i32", [](i32 a, u32 count) { return nonzero(shift_right(a, count)); });
  add("s_ashr_i64", [](i64 a, u32 count) { return nonzero(shift_right(a, count)); });
  add("s_bfe_u32", extract_field<u32>);
  add("s_bfe_i32", extract_field<i32>);
  add("s_bfe_u64", extract_field<u64>);
  add("s_bfe_i64", extract_field<i64>);
  add("s_bfm_b32", bit_mask);
  add("s_bfm_b64", [](u32 count, u32 offset) { return shift_left(low_bits<u64>(count % 64), offset); });
  add("s_flbit_i32_b32 s_clz_i32_u32", first_bit_from_left<u32>);
  add("s_flbit_i32_b64 s_clz_i32_u64", first_bit_from_left<u64>);
  add("s_flbit_i32 s_cls_i32", first_bit_from_left<i32>);
  add("s_flbit_i32_i64 s_cls_i32_i64", first_bit_from_left<i64>);
  add("s_bitreplicate_b64_b32", [](u32 a) {
    u64 doubled = 0;
    for_each_lane(a, [&](unsigned bit) { doubled |= 3ULL << 2 * bit; });
    return doubled;
  });
  add("s_pack_ll_b32_b16", [](u32 a, u32 b) { return (a & 0xffff) | b << 16; });
  add("s_pack_lh_b32_b16", [](u32 a, u32 b) { return (a & 0xffff) | (b & 0xffff0000); });
  add("s_pack_hl_b32_b16", [](u32 a, u32 b) { return a >> 16 | b << 16; });
  add("s_pack_hh_b32_b16", [](u32 a, u32 b) { return a >> 16 | (b & 0xffff0000); });
}

}  // namespace doorbell::sim
