// Vector integer arithmetic. The names that end in ".clamp" are the saturating forms.

#include "simulator/isa/integers.h"

namespace doorbell::sim {
namespace {

template <class T>
constexpr T min(T a, T b) {
  return a < b ? a : b;
}

template <class T>
constexpr T max(T a, T b) {
  return a > b ? a : b;
}

template <class T>
void add_ordering(Table& table, std::string_view suffix) {
  table.add("v_min_#", vector_of<T>([](T a, T b) { return min(a, b); }), suffix);
  table.add("v_max_#", vector_of<T>([](T a, T b) { return max(a, b); }), suffix);
  table.add("v_min3_#", per_lane([](T a, T b, T c) { return min(min(a, b), c); }), suffix);
  table.add("v_max3_#", per_lane([](T a, T b, T c) { return max(max(a, b), c); }), suffix);
  table.add("v_med3_#", per_lane([](T a, T b, T c) { return max(min(a, b), min(max(a, b), c)); }), suffix);
  table.add("v_minmax_#", per_lane([](T a, T b, T c) { return max(min(a, b), c); }), suffix);
  table.add("v_maxmin_#", per_lane([](T a, T b, T c) { return min(max(a, b), c); }), suffix);
}

template <class T>
void add_saturating(Table& table, std::string_view suffix) {
  table.add("v_add_#.clamp v_add_nc_#.clamp", per_lane([](T a, T b) { return saturate<T>(i64{a} + b); }), suffix);
  table.add("v_sub_#.clamp v_sub_nc_#.clamp", per_lane([](T a, T b) { return saturate<T>(i64{a} - b); }), suffix);
  table.add("v_subrev_#.clamp v_subrev_nc_#.clamp", per_lane([](T a, T b) { return saturate<T>(i64{b} - a); }), suffix);
}

/// The 24-bit multiplications, signed or not as T is.
template <class T>
constexpr i64 product24(T a, T b) {
  return i64{bit_field(a, 0, 24)} * bit_field(b, 0, 24);
}

/// The dot product of two registers that each hold elements of `size` bits.
template <class T, unsigned size>
constexpr auto dot = [](T a, T b, u32 sum) {
  for (unsigned at = 0; at < 32; at += size) sum += bits(bit_field(a, at, size)) * bits(bit_field(b, at, size));
  return sum;
};

template <unsigned size>
constexpr auto sum_of_differences = [](u32 a, u32 b, u32 sum) {
  for (unsigned at = 0; at < 32; at += size)
    sum += max(bit_field(a, at, size), bit_field(b, at, size)) - min(bit_field(a, at, size), bit_field(b, at, size));
  return sum;
};

void add_16_bit(Table& table) {
  const auto add = [&](std::string_view names, auto op) { table.add(names, per_lane(op)); };
  add("v_add_u16 v_add_nc_u16 v_add_i16 v_add_nc_i16", [](u16 a, u16 b) -> u16 { return a + b; });
  add("v_sub_u16 v_sub_nc_u16 v_sub_i16 v_sub_nc_i16", [](u16 a, u16 b) -> u16 { return a - b; });
  add("v_subrev_u16", [](u16 a, u16 b) -> u16 { return b - a; });
  add("v_mul_lo_u16", [](u16 a, u16 b) -> u16 { return u32{a} * b; });
  add("v_mad_u16 v_mad_i16 v_mad_legacy_u16 v_mad_legacy_i16",
      [](u16 a, u16 b, u16 c) -> u16 { return u32{a} * b + c; });
  add("v_mad_u32_u16", [](u16 a, u16 b, u32 c) { return u32{a} * b + c; });
  add("v_mad_i32_i16", [](i16 a, i16 b, u32 c) { return a * b + c; });
}

}  // namespace

void add_integer_operations(Table& table) {
  add_ordering<u32>(table, "u32");
  add_ordering<i32>(table, "i32");
  add_ordering<u16>(table, "u16");
  add_ordering<i16>(table, "i16");
  add_saturating<u32>(table, "u32");
  add_saturating<i32>(table, "i32");
  add_saturating<u16>(table, "u16");
  add_saturating<i16>(table, "i16");
  add_16_bit(table);

  const auto add = [&](std::string_view names, auto op) { table.add(names, vector(op)); };
  add("v_add_u32 v_add_nc_u32 v_add_i32 v_add_nc_i32", [](u32 a, u32 b) { return a + b; });
  add("v_sub_u32 v_sub_nc_u32 v_sub_i32 v_sub_nc_i32", [](u32 a, u32 b) { return a - b; });
  add("v_subrev_u32 v_subrev_nc_u32", [](u32 a, u32 b) { return b - a; });
  add("v_add_co_u32", add_carrying);
  add("v_addc_co_u32 v_add_co_ci_u32", add_carry);
  add("v_sub_co_u32", subtract);
  add("v_subb_co_u32 v_sub_co_ci_u32", subtract_borrow);
  add("v_subrev_co_u32", [](u32 a, u32 b) { return subtract(b, a); });
  add("v_subbrev_co_u32 v_subrev_co_ci_u32", [](u32 a, u32 b, bool borrow) { return subtract_borrow(b, a, borrow); });
  add("v_add3_u32", [](u32 a, u32 b, u32 c) { return a + b + c; });
  add("v_xad_u32", [](u32 a, u32 b, u32 c) { return (a ^ b) + c; });
  add("v_lshl_add_u32", [](u32 a, u32 count, u32 c) { return shift_left(a, count) + c; });
  add("v_add_lshl_u32", [](u32 a, u32 b, u32 count) { return shift_left(a + b, count); });
  add("v_lshl_add_u64", [](u64 a, u32 count, u64 c) { return shift_left(a, count % 8) + c; });

  add("v_mul_lo_u32", multiply);
  add("v_mul_hi_u32", multiply_high);
  add("v_mul_hi_i32", multiply_high_signed);
  add("v_mul_u32_u24", [](u32 a, u32 b) -> u32 { return product24(a, b); });
  add("v_mul_i32_i24", [](i32 a, i32 b) -> u32 { return product24(a, b); });
  add("v_mad_u32_u24", [](u32 a, u32 b, u32 c) -> u32 { return product24(a, b) + c; });
  add("v_mad_i32_i24", [](i32 a, i32 b, u32 c) -> u32 { return product24(a, b) + c; });
  add("v_mad_u64_u32 v_mad_co_u64_u32", [](u32 a, u32 b, u64 c) {
    const u64 sum = u64{a} * b + c;
    return Flagged<u64>{sum, sum < c};
  });
  add("v_mad_i64_i32 v_mad_co_i64_i32", [](i32 a, i32 b, i64 c) {
    // The flag is bit 64 of the exact sum, which is its sign.
    const i64 product = i64{a} * b;
    return Flagged<u64>{bits(product) + bits(c), (product >> 1) + (c >> 1) + (product & c & 1) < 0};
  });

  const auto add_rare = [&](std::string_view names, auto op) { table.add(names, per_lane(op)); };
  add_rare("v_mul_hi_u32_u24", [](u32 a, u32 b) -> u32 { return product24(a, b) >> 32; });
  add_rare("v_mul_hi_i32_i24", [](i32 a, i32 b) -> u32 { return product24(a, b) >> 32; });
  add_rare("v_sad_u8", sum_of_differences<8>);
  add_rare("v_sad_u16", sum_of_differences<16>);
  add_rare("v_sad_u32", sum_of_differences<32>);
  add_rare("v_dot2_u32_u16", dot<u32, 16>);
  add_rare("v_dot2_i32_i16 v_dot2c_i32_i16", dot<i32, 16>);
  add_rare("v_dot4_u32_u8", dot<u32, 8>);
  add_rare("v_dot4_i32_i8 v_dot4c_i32_i8", dot<i32, 8>);
}

}  // namespace doorbell::sim
