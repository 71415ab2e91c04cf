// Conversions between formats.

#include "simulator/isa/floats.h"
#include "simulator/isa/integers.h"

namespace doorbell::sim {
namespace {

/// Truncates and saturates. A NaN gives zero.
template <class Integer>
Integer to_integer(double x) {
  constexpr double lowest = std::numeric_limits<Integer>::min(), highest = std::numeric_limits<Integer>::max();
  const double number = x == x ? x : 0;  // NOLINT(misc-redundant-expression)
  const double raised = number > lowest ? number : lowest;
  return static_cast<Integer>(raised < highest ? raised : highest);
}

u32 half_toward_zero(float x) {
  const auto nearest = static_cast<Half>(x);
  return bits(nearest) - (std::abs(static_cast<float>(nearest)) > std::abs(x));
}

template <class To, class From>
constexpr auto convert = [](From x) {
  if constexpr (std::is_integral_v<To>)
    return to_integer<To>(x);
  else
    return static_cast<To>(x);
};

template <unsigned byte>
constexpr auto byte_to_float = [](u32 a) { return static_cast<float>(static_cast<i32>(a >> 8 * byte & 0xff)); };

}  // namespace

void add_conversions(Table& table) {
  const auto add = [&](std::string_view names, auto op) { table.add(names, vector(op)); };
  const auto add_rare = [&](std::string_view names, auto op) { table.add(names, per_lane(op)); };
  const auto add_both = [&](const std::string& name, auto op, const Semantics& in_lanes) {
    table.add("v_" + name, in_lanes);
    table.add("s_" + name, scalar(op));
  };
  add_both("cvt_f32_i32", convert<float, i32>, vector(convert<float, i32>));
  add_both("cvt_f32_u32", convert<float, u32>, vector(convert<float, u32>));
  add_both("cvt_i32_f32", convert<i32, float>, vector(convert<i32, float>));
  add_both("cvt_u32_f32", convert<u32, float>, vector(convert<u32, float>));
  add_both("cvt_f16_f32", convert<Half, float>, per_lane(convert<Half, float>));
  add_both("cvt_f32_f16", convert<float, Half>, per_lane(convert<float, Half>));
  table.add("s_cvt_hi_f32_f16", scalar([](u32 a) -> float { return from_bits<Half>(a >> 16); }));
  add("v_cvt_f64_i32", convert<double, i32>);
  add("v_cvt_f64_u32", convert<double, u32>);
  add("v_cvt_i32_f64", convert<i32, double>);
  add("v_cvt_u32_f64", convert<u32, double>);
  add("v_cvt_f32_f64", convert<float, double>);
  add("v_cvt_f64_f32", convert<double, float>);
  add("v_cvt_f32_ubyte0", byte_to_float<0>);
  add_rare("v_cvt_f32_ubyte1", byte_to_float<1>);
  add_rare("v_cvt_f32_ubyte2", byte_to_float<2>);
  add_rare("v_cvt_f32_ubyte3", byte_to_float<3>);
  add_rare("v_cvt_f16_i16", convert<Half, i16>);
  add_rare("v_cvt_f16_u16", convert<Half, u16>);
  add_rare("v_cvt_i16_f16", convert<i16, Half>);
  add_rare("v_cvt_u16_f16", convert<u16, Half>);
  add_rare("v_cvt_i32_i16", [](i16 a) -> i32 { return a; });
  add_rare("v_cvt_u32_u16", [](u16 a) -> u32 { return a; });
  add_rare("v_cvt_flr_i32_f32 v_cvt_floor_i32_f32", [](float x) { return to_integer<i32>(std::floor(x)); });
  add_rare("v_cvt_rpi_i32_f32 v_cvt_nearest_i32_f32", [](float x) { return to_integer<i32>(std::floor(x + 0.5)); });
  add_rare("v_cvt_pk_u8_f32", [](float x, u32 byte, u32 old) {
    return (old & ~(0xffU << byte % 4 * 8)) | u32{to_integer<uint8_t>(std::nearbyint(x))} << byte % 4 * 8;
  });
  add_rare("v_sat_pk_u8_i16",
           [](i32 a) -> u16 { return saturate<uint8_t>(bit_field(a, 0, 16)) | saturate<uint8_t>(a >> 16) << 8; });
  add_rare("v_cvt_pk_u16_u32", [](u32 a, u32 b) { return saturate<u16>(a) | u32{saturate<u16>(b)} << 16; });
  add_rare("v_cvt_pk_i16_i32", [](i32 a, i32 b) { return bits(saturate<i16>(a)) | u32{bits(saturate<i16>(b))} << 16; });

  const auto pack_toward_zero = [](float a, float b) { return half_toward_zero(a) | half_toward_zero(b) << 16; };
  add_rare("v_cvt_pkrtz_f16_f32 v_cvt_pk_rtz_f16_f32", pack_toward_zero);
  table.add("s_cvt_pk_rtz_f16_f32", scalar(pack_toward_zero));
}

}  // namespace doorbell::sim
