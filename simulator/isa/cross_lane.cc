// Operations that move values between lanes, or between registers chosen at run time.

#include "simulator/isa/cross_lane.h"

#include <array>

#include "simulator/isa/operation.h"

namespace doorbell::sim {
namespace {

constexpr int no_lane = -1;

void read_lane(Wave& wave, const Step& step) {
  wave.write_scalar(step.dst.index, wave.read<u32>(step.src[0], wave.read<u32>(step.src[1]) & (wave.size() - 1)));
}

void read_first_lane(Wave& wave, const Step& step) {
  const u64 exec = wave.exec();
  wave.write_scalar(step.dst.index, wave.read<u32>(step.src[0], exec ? std::countr_zero(exec) : 0));
}

void write_lane(Wave& wave, const Step& step) {
  wave.write(step.dst, wave.read<u32>(step.src[1]) & (wave.size() - 1), wave.read<u32>(step.src[0]));
}

/// Gives each active lane the value of `data` in the lane that `source` names, or zero if that is not in `readable`.
template <class Source>
void gather(Wave& wave, const Step& step, const Operand& data, u64 readable, Source source) {
  std::array<u32, max_lanes> values;
  for_each_lane(wave.exec(), [&](unsigned lane) {
    const int from = source(lane);
    values[lane] = from != no_lane && (readable >> from & 1) ? wave.read<u32>(data, from) : 0;
  });
  for_each_lane(wave.exec(), [&](unsigned lane) { wave.write(step.dst, lane, values[lane]); });
}

/// The lane that a byte address names. src[2] holds the number of lanes within reach, less one.
unsigned addressed_lane(const Wave& wave, const Step& step, unsigned lane) {
  const u32 reach = wave.read<u32>(step.src[2]);
  return (lane & ~reach) | ((wave.read<u32>(step.src[0], lane) + step.offset) / 4 & reach);
}

/// Reductions are made of this one, so it has SIMD versions.
struct PermuteBackward {
  template <class Simd>
  static void all_lanes(Wave& wave, const Step& step) {
    const Column<u32> addresses(wave, step.src[0]), data(wave, step.src[1]);
    const Column<bool> active(wave, Operand::scalar(slot::exec));
    const u32 reach = wave.read<u32>(step.src[2]), offset = step.offset;
    std::array<u32, max_lanes> sent;
    for (size_t first = 0; first < max_lanes; first += batch_lanes)
      for (size_t lane = 0; lane < batch_lanes; ++lane)
        sent[first + lane] = data.at(first, lane) & -u32{active.at(first, lane)};
    u32 first = 0;
    for (u64 rest = wave.exec(); rest; rest >>= batch_lanes, first += batch_lanes) {
      Batch<u32> received;
      for (size_t lane = 0; lane < batch_lanes; ++lane)
        received[lane] = sent[(first & ~reach) | ((addresses.at(first, lane) + offset) / 4 & reach)];
      Simd::merge(&wave.registers[step.dst.index + first], received, rest);
    }
  }
};

void permute_forward(Wave& wave, const Step& step) {
  std::array<int, max_lanes> sender;
  sender.fill(no_lane);
  for_each_lane(wave.exec(), [&](unsigned lane) { sender[addressed_lane(wave, step, lane)] = lane; });
  gather(wave, step, step.src[1], wave.exec(), [&](unsigned lane) { return sender[lane]; });
}

void swizzle(Wave& wave, const Step& step) {
  const u32 pattern = step.offset;
  gather(wave, step, step.src[0], wave.exec(), [&](unsigned lane) {
    if (pattern & 0x8000) return (lane & ~3U) | (pattern >> lane % 4 * 2 & 3);
    return (lane & 32) | ((((lane & pattern) | pattern >> 5) ^ pattern >> 10) & 31);
  });
}

template <unsigned other_row>
void permute_row(Wave& wave, const Step& step) {
  const u64 selectors = u64{wave.read<u32>(step.src[2])} << 32 | wave.read<u32>(step.src[1]);
  gather(wave, step, step.src[0], wave.all_lanes,
         [&](unsigned lane) { return ((lane & ~15U) ^ other_row) | (selectors >> lane % 16 * 4 & 15); });
}

void swap_halves(Wave& wave, const Step& step) {
  if (wave.size() == 64) gather(wave, step, step.src[0], wave.all_lanes, [](unsigned lane) { return lane ^ 32; });
}

/// A move between registers that lie further on by src[1] for the source and by src[2] for the result.
void move_indexed(Wave& wave, const Step& step) {
  const auto displace = [&](Operand operand, const Operand& distance) {
    const unsigned index = operand.index + (wave.read<u32>(distance) & 0xff) * operand.stride;
    // An index out of range means the first register.
    operand.index = index < (operand.is_vector() ? slot::agprs : slot::vcc) || distance.is_constant() ? index
                    : operand.is_vector()                                                             ? slot::vgprs
                                                                                                      : 0;
    return operand;
  };
  const Operand from = displace(step.src[0], step.src[1]), to = displace(step.dst, step.src[2]);
  for_each_lane(to.is_vector() ? wave.exec() : 1,
                [&](unsigned lane) { wave.write(to, lane, wave.read<u32>(from, lane)); });
}

int dpp_source(const DppControl& control, int lane) {
  using enum DppControl::Pattern;
  const int n = static_cast<int>(control.argument), row = lane & ~15, column = lane & 15;
  switch (control.pattern) {
    case quad_perm: return (lane & ~3) | (n >> lane % 4 * 3 & 3);
    case dpp8: return (lane & ~7) | (n >> lane % 8 * 3 & 7);
    case row_shl: return column + n < 16 ? lane + n : no_lane;
    case row_shr: return column >= n ? lane - n : no_lane;
    case row_ror: return row | ((column - n) & 15);
    case wave_shl: return lane < 63 ? lane + 1 : no_lane;
    case wave_shr: return lane > 0 ? lane - 1 : no_lane;
    case wave_rol: return (lane + 1) & 63;
    case wave_ror: return (lane - 1) & 63;
    case row_mirror: return lane ^ 15;
    case row_half_mirror: return lane ^ 7;
    case row_bcast: return lane <= n ? no_lane : n == 15 ? row - 1 : 31;
    case row_share: return row | n;
    case row_xmask: return lane ^ n;
  }
  return no_lane;
}

void dpp(Wave& wave, const Step& step) {
  const auto control = from_bits<DppControl>(step.src[1].constant);
  const u64 readable = control.fetch_inactive ? wave.all_lanes : wave.exec();
  u64 writing = 0;
  gather(wave, step, step.src[0], readable, [&](unsigned lane) {
    const int from = dpp_source(control, static_cast<int>(lane));
    const bool enabled = (control.row_mask >> lane / 16 & 1) && (control.bank_mask >> lane / 4 % 4 & 1);
    if (enabled && (control.zero_if_missing || (from != no_lane && (readable >> from & 1)))) writing |= 1ULL << lane;
    return from;
  });
  wave.write_scalar(slot::exec, writing);
}

}  // namespace

void add_cross_lane_operations(Table& table) {
  const auto add = [&](std::string_view names, Handler run, int sources) {
    Semantics semantics{Kind::cross_lane, run, Type::u32};
    std::fill_n(semantics.sources.begin(), sources, Type::u32);
    table.add(names, semantics);
  };
  add("v_readlane_b32", read_lane, 2);
  add("v_readfirstlane_b32", read_first_lane, 1);
  add("v_writelane_b32", write_lane, 2);
  table.add("ds_bpermute_b32",
            with_simd<PermuteBackward>({.kind = Kind::cross_lane,
                                        .run = [](Wave& wave, const Step& step) { step.wide(wave, step); },
                                        .result = Type::u32,
                                        .sources = {Type::u32, Type::u32, Type::u32},
                                        .portable = PermuteBackward::all_lanes<Portable>}));
  add("ds_permute_b32", permute_forward, 3);
  add("ds_swizzle_b32", swizzle, 1);
  add("v_permlane16_b32", permute_row<0>, 3);
  add("v_permlanex16_b32", permute_row<16>, 3);
  add("v_permlane64_b32", swap_halves, 1);
  add(".dpp", dpp, 2);
  add(".move_indexed", move_indexed, 3);
  table.add(".index",
            scalar([](u32 index, u32 m0, u32 operands) { return (m0 & ~0xf0ffU) | operands << 12 | (index & 0xff); }));
}

}  // namespace doorbell::sim
