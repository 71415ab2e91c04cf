#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

#include "simulator/fault.h"
#include "simulator/isa/floats.h"
#include "testsuite/unit/simulator/machine.h"

namespace doorbell::sim {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Scalar, CarriesThroughScc) {
  const Machine machine;
  machine.run({"s_mov_b64 s[0:1], 0xffffffff", "s_add_u32 s0, s0, 1", "s_addc_u32 s1, s1, 0", "s_mov_b32 s2, src_scc",
               "s_movk_i32 s3, 0xffe8", "s_cmpk_lt_i32 s3, 0xfff0", "s_cselect_b32 s4, 7, 9"});
  EXPECT_EQ(machine.s<u64>(0), 1ULL << 32);
  EXPECT_EQ(machine.s(2), 0);
  EXPECT_EQ(machine.s<i32>(3), -24);
  EXPECT_EQ(machine.s(4), 7);
}

TEST(Constants, TakeTheTypeOfTheirOperand) {
  const Machine machine;
  machine.run({"v_add_f64 v[2:3], 0x40080000, -0.5", "v_add_f16_e32 v4, 2.0, v0", "v_mov_b32_e32 v5, 4.0",
               "s_ashr_i64 s[0:1], 0x80000000, 31", "s_lshr_b64 s[2:3], lit(0x80000000), 31"});
  EXPECT_EQ(machine.v<double>(2), 2.5);
  EXPECT_EQ(machine.v(4), 0x4000);
  EXPECT_EQ(machine.v<float>(5), 4.0F);
  EXPECT_EQ(machine.s<i64>(0), -1);
  EXPECT_EQ(machine.s<i64>(2), 1);
}

TEST(Masks, LeaveInactiveLanesAlone) {
  const Machine machine;
  machine.run({"v_mov_b32_e32 v1, 5", "v_cmpx_gt_u32_e32 vcc, 40, v0", "v_cmp_lt_u32_e64 s[0:1], 35, v0",
               "s_and_saveexec_b64 s[2:3], s[0:1]", "v_mov_b32_e32 v1, 6"});
  EXPECT_EQ(machine.s<u64>(2), (1ULL << 40) - 1);
  EXPECT_EQ(machine.wave->exec(), 0xfULL << 36);
  for (unsigned lane = 0; lane < 64; ++lane) EXPECT_EQ(machine.v(1, lane), lane >= 36 && lane < 40 ? 6 : 5);
}

TEST(Masks, TakeOneRegisterInWave32) {
  const Machine machine("gfx1100", 32);
  machine.run(
      {"s_mov_b32 s1, 77", "v_cmp_gt_u32_e64 s0, 3, v0", "v_add_co_u32 v1, null, v0, -1", "v_cmpx_lt_u32_e32 29, v0"});
  EXPECT_EQ(machine.s(0), 7);
  EXPECT_EQ(machine.s(1), 77);
  EXPECT_EQ(machine.wave->exec(), 3U << 30);
}

TEST(Modifiers, ChangeSignScaleAndClamp) {
  const Machine machine;
  machine.run({"v_mov_b32_e32 v1, -2.0", "v_fma_f32 v2, -|v1|, -v1, 1.0 mul:2", "v_mul_f32_e64 v3, v1, v1 clamp",
               "v_sub_u32_e64 v4, 3, v0 clamp"});
  EXPECT_EQ(machine.v<float>(2), -6.0F);
  EXPECT_EQ(machine.v<float>(3), 1.0F);
  EXPECT_EQ(machine.v(4, 1), 2);
  EXPECT_EQ(machine.v(4, 9), 0);
}

TEST(Modifiers, SelectBytesAndWords) {
  const Machine machine;
  machine.run({"v_mov_b32_e32 v1, 0x1234f678", "v_mov_b32_e32 v2, -1",
               "v_add_u32_sdwa v2, sext(v1), v1 dst_sel:BYTE_2 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_1 "
               "src1_sel:WORD_1",
               "v_mov_b32_sdwa v3, v1 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:BYTE_1"});
  EXPECT_EQ(machine.v(2), 0xff2affff);
  EXPECT_EQ(machine.v(3), 0xfffff600);
}

TEST(Modifiers, KeepTheOtherHalfFromGfx10On) {
  const Machine older, newer("gfx1100");
  older.run({"v_mov_b32_e32 v1, 0x70005", "v_add_u16_e32 v1, 1, v1"});
  newer.run(
      {"v_mov_b32_e32 v1, 0x70005", "v_add_nc_u16 v1.l, 1, v1.l", "v_add_nc_u16 v1.h, v1.h, v1.l op_sel:[1,0,1]"});
  EXPECT_EQ(older.v(1), 6);
  EXPECT_EQ(newer.v(1), 0xd0006);
}

TEST(Packed, ComputesEachHalf) {
  const Machine machine("gfx90a");
  machine.run({"v_mov_b32_e32 v1, 0x40003c00", "v_pk_add_f16 v2, v1, v1 op_sel:[0,1] op_sel_hi:[1,0] neg_hi:[0,1]",
               "v_mov_b32_e32 v4, 1.0", "v_mov_b32_e32 v5, 4.0", "v_pk_mul_f32 v[6:7], v[4:5], 2.0 op_sel_hi:[1,0]",
               "v_pk_mov_b32 v[4:5], v[4:5], v[6:7] op_sel:[1,0]",
               "v_fma_mix_f32 v8, v1, v7, v1 op_sel:[1,0,0] op_sel_hi:[1,0,1]"});
  EXPECT_EQ(machine.v(2), 0x3c004200);
  EXPECT_EQ(machine.v<float>(4), 4.0F);
  EXPECT_EQ(machine.v<float>(5), 2.0F);
  EXPECT_EQ(machine.v<float>(8), 17.0F);
}

TEST(Dual, ReadsBeforeItWrites) {
  const Machine machine("gfx1201", 32);
  machine.run({"v_mov_b32_e32 v1, 9", "v_dual_mov_b32 v0, v1 :: v_dual_add_nc_u32 v1, 1, v0"});
  EXPECT_EQ(machine.v(0, 3), 9);
  EXPECT_EQ(machine.v(1, 3), 4);
}

TEST(CrossLane, SumsWithDpp) {
  const Machine machine;
  machine.run({"v_add_u32_dpp v0, v0, v0 row_shr:1 row_mask:0xf bank_mask:0xf bound_ctrl:1",
               "v_add_u32_dpp v0, v0, v0 row_shr:2 row_mask:0xf bank_mask:0xf bound_ctrl:1",
               "v_add_u32_dpp v0, v0, v0 row_shr:4 row_mask:0xf bank_mask:0xe",
               "v_add_u32_dpp v0, v0, v0 row_shr:8 row_mask:0xf bank_mask:0xc",
               "v_add_u32_dpp v0, v0, v0 row_bcast:15 row_mask:0xa bank_mask:0xf",
               "v_add_u32_dpp v0, v0, v0 row_bcast:31 row_mask:0xc bank_mask:0xf", "v_readlane_b32 s0, v0, 63"});
  EXPECT_EQ(machine.s(0), 63 * 64 / 2);
  EXPECT_EQ(machine.v(0, 20), 20 * 21 / 2);
  EXPECT_EQ(machine.wave->exec(), UINT64_MAX);
}

TEST(CrossLane, PermutesWithinHalvesOnRdna) {
  for (const auto& [target, reached] : {std::pair{"gfx906", 40U}, {"gfx1030", 8U}}) {
    const Machine machine(target);
    machine.run({"v_mov_b32_e32 v1, 0xa0", "ds_bpermute_b32 v2, v1, v0"});
    EXPECT_EQ(machine.v(2, 0), reached) << target;
    EXPECT_EQ(machine.v(2, 63), 40) << target;
  }
}

TEST(Indexing, ChoosesRegistersAtRunTime) {
  const Machine older, newer("gfx1030", 32);
  constexpr u32 indexes_source = 1 << 8;
  older.run(older.decode({"v_mov_b32_e32 v7, 42", "s_set_gpr_idx_on 3, gpr_idx(SRC0)", "v_mov_b32_e32 v1, v4",
                          "s_set_gpr_idx_off", "v_mov_b32_e32 v2, v0"},
                         indexes_source));
  newer.run({"s_mov_b32 m0, 2", "v_movreld_b32_e32 v4, v0"});
  EXPECT_EQ(older.v(1, 5), 42);
  EXPECT_EQ(older.v(2, 5), 5);
  EXPECT_EQ(newer.v(6, 5), 5);
}

TEST(Memory, FormsAddressesInEverySegment) {
  const Machine machine;
  machine.wave->write_scalar(0, Machine::address + 16);
  machine.wave->write_scalar(4, reinterpret_cast<u64>(machine.wave->scratch));
  machine.run({"v_lshlrev_b32_e32 v1, 2, v0", "v_sub_u32_e32 v2, 0, v0", "global_store_dword v1, v2, s[0:1] offset:-16",
               "s_load_dwordx2 s[2:3], s[0:1], 0x4", "global_load_sbyte v3, v1, s[0:1] offset:-16",
               "ds_write_b32 v1, v0", "ds_read2_b32 v[4:5], v1 offset0:1 offset1:2", "s_movk_i32 s8, 0x100",
               "buffer_store_dword v0, off, s[4:7], s8 offset:8", "s_mov_b64 s[10:11], src_private_base",
               "v_mov_b32_e32 v6, 12", "v_mov_b32_e32 v7, s11", "flat_load_dword v8, v[6:7]",
               "scratch_load_dword v9, v6, off"});
  EXPECT_EQ(machine.memory()[63], -63U);
  EXPECT_EQ(machine.s<i32>(3), -6);
  EXPECT_EQ(machine.v<i32>(3, 9), -9);
  EXPECT_EQ(machine.v(5, 9), 11);
  EXPECT_EQ(machine.v(8, 33), 33);
  EXPECT_EQ(machine.v(9, 33), 33);
}

TEST(Memory, AtomicsTakeLanesInTurn) {
  const Machine older, newer("gfx1100");
  older.wave->write_scalar(0, Machine::address);
  older.run({"v_mov_b32_e32 v1, 0", "global_atomic_add v2, v1, v0, s[0:1] glc"});
  EXPECT_EQ(older.memory()[0], 63 * 64 / 2);
  EXPECT_EQ(older.v(2, 5), 10);
  // Each lane expects what the one before it stored. The two generations order these operands differently.
  older.run({"v_add_u32_e32 v3, 1, v0", "ds_cmpst_b32 v1, v0, v3", "ds_read_b32 v4, v1"});
  newer.run({"v_mov_b32_e32 v1, 0", "v_add_nc_u32_e32 v3, 1, v0", "ds_cmpstore_b32 v1, v3, v0", "ds_load_b32 v4, v1"});
  EXPECT_EQ(older.v(4), 64);
  EXPECT_EQ(newer.v(4), 64);
}

TEST(Memory, ScatteredAtomicsThatMeetLoseNothing) {
  const Machine machine;
  machine.wave->write_scalar(0, Machine::address);
  // The result replaces the operand, which the lanes that meet must still see.
  machine.run({"v_and_b32_e32 v1, 31, v0", "v_lshlrev_b32_e32 v1, 3, v1", "v_add_u32_e32 v2, 1, v0",
               "v_mov_b32_e32 v3, 1", "global_atomic_add_x2 v[2:3], v1, v[2:3], s[0:1] glc"});
  for (unsigned lane = 0; lane < 32; ++lane) {
    EXPECT_EQ(machine.memory()[2 * lane], 2 * lane + 34);
    EXPECT_EQ(machine.memory()[2 * lane + 1], 2);
    EXPECT_EQ(machine.v<u64>(2, lane), 0);
    EXPECT_EQ(machine.v<u64>(2, lane + 32), (1ULL << 32) + lane + 1);
  }
}

TEST(Memory, FaultsNameTheAddress) {
  const Machine machine;
  machine.wave->write_scalar(0, Machine::address + page_size - 8);
  machine.run({"v_lshlrev_b32_e32 v1, 2, v0"});
  const auto fault = [&](std::string_view text) { return [&machine, text] { machine.run({text}); }; };
  EXPECT_THAT(fault("global_store_dword v1, v0, s[0:1]"),
              ThrowsMessage<Fault>(HasSubstr("write to read-only address 0x700000001000")));
  EXPECT_THAT(fault("s_load_dword s2, s[0:1], 0x1008"),
              ThrowsMessage<Fault>(HasSubstr("read from unmapped address 0x700000002000")));
  EXPECT_THAT(fault("ds_write_b32 v1, v0 offset:4000"), ThrowsMessage<Fault>(HasSubstr("team-local")));
  EXPECT_THAT(fault("scratch_store_dword v1, v0, off"), ThrowsMessage<Fault>(HasSubstr("stack overflow")));
}

TEST(Memory, MovesEveryPatternOfAddressesAlike) {
  std::mt19937_64 random(4);
  for (int round = 0; round < 400; ++round) {
    const Machine simd, plain;
    const u64 exec = round % 3 ? UINT64_MAX : random(), pitch = round % 5 * 4;
    for (unsigned lane = 0; lane < max_lanes; ++lane) {
      const u64 offset = round % 7 ? 16 + lane * pitch : random() % 4000;
      const u64 base = !(exec >> lane & 1) ? random() : round % 11 == 0 && lane % 2 ? local_aperture : Machine::address;
      for (const Machine* machine : {&simd, &plain}) machine->set(2, lane, base + offset);
    }
    for (const Machine* machine : {&simd, &plain}) {
      std::iota(machine->memory(), machine->memory() + page_size / 4, round * 0x01234567U);
      machine->set_exec(exec);
      auto steps = machine->decode({"flat_load_dwordx4 v[4:7], v[2:3]", "flat_load_dwordx2 v[8:9], v[2:3] offset:4",
                                    "flat_load_sshort v10, v[2:3]", "flat_load_dword v11, v[2:3]",
                                    "flat_store_dwordx3 v[2:3], v[8:10]", "flat_store_byte v[2:3], v0 offset:1"});
      if (machine == &plain)
        for (Step& step : steps) step.wide = step.semantics->portable;
      machine->run(steps);
    }
    ASSERT_EQ(std::memcmp(simd.memory(), plain.memory(), 3 * page_size), 0) << round;
    for (unsigned number = 4; number < 12; ++number)
      for_each_lane(exec, [&](unsigned lane) { ASSERT_EQ(simd.v(number, lane), plain.v(number, lane)) << round; });
  }
}

TEST(Decoder, RefusesWhatItDoesNotKnow) {
  const Machine machine;
  const auto decoding = [&](std::string_view text) { return [&machine, text] { machine.decode({text}); }; };
  EXPECT_THAT(decoding("v_cubeid_f32 v0, v1, v2, v3"), ThrowsMessage<Unsupported>("unknown instruction"));
  EXPECT_THAT(decoding("ds_write_b32 v0, v1 gds"), ThrowsMessage<Unsupported>("unknown modifier 'gds'"));
  EXPECT_THAT(decoding("v_mov_b32_e32 v0, src_lds_direct"), ThrowsMessage<Unsupported>(HasSubstr("src_lds_direct")));
}

/// Which of two NaNs comes out of an operation on both is left open.
bool are_alike(Type type, u64 a, u64 b) {
  if (type == Type::f32 && is_nan(from_bits<float>(a))) return is_nan(from_bits<float>(b));
  if (type == Type::f64 && is_nan(from_bits<double>(a))) return is_nan(from_bits<double>(b));
  return a == b;
}

TEST(Simd, AgreesWithOneLaneAtATime) {
  constexpr u32 edges[] = {0, 1, 31, 0x7fffffff, 0x80000000, 0xffffffff, 0x7f800000, 0x7ff00000, 0x3f800000};
  std::mt19937_64 random(1);
  const Machine machine;
  const auto vgpr = [](unsigned number) { return Operand::vector(slot::vgprs + number * max_lanes); };
  for (const auto& [name, semantics] : Table::instance().rows()) {
    if (semantics.kind != Kind::vector || widest(semantics) == semantics.portable) continue;
    for (int round = 0; round < 16; ++round) {
      for (u32& word : std::span(machine.wave->registers + slot::vgprs, 8 * max_lanes))
        word = random() % 3 ? random() : edges[random() % std::size(edges)];
      for (unsigned number = 0; number < 8; number += 2) machine.wave->write_scalar(number, random());
      std::fill_n(machine.wave->registers + vgpr(8).index, 4 * max_lanes, 7);
      machine.set_exec(round % 5 == 4 ? 1ULL << random() % 64 : round % 2 ? random() : UINT64_MAX);

      Step lanes{.dst = vgpr(8), .src = {}, .flag = Operand::scalar(8)};
      for (unsigned i = 0; i < 4; ++i)
        lanes.src[i] = semantics.sources[i] == Type::bit || random() % 4 == 0 ? Operand::scalar(2 * i) : vgpr(2 * i);
      Step simd = lanes;
      simd.dst = vgpr(10);
      simd.flag = Operand::scalar(10);
      simd.wide = round % 4 < 2 ? widest(semantics) : semantics.avx2;
      semantics.portable(*machine.wave, lanes);
      (is_one_lane(machine.wave->exec()) && !name.starts_with("v_div_fmas") ? semantics.run : simd.wide)(*machine.wave,
                                                                                                         simd);

      ASSERT_EQ(machine.s<u64>(8), machine.s<u64>(10)) << name;
      for (unsigned lane = 0; lane < max_lanes; ++lane)
        ASSERT_PRED3(are_alike, semantics.result, machine.v<u64>(8, lane), machine.v<u64>(10, lane)) << name;
    }
  }
}

}  // namespace
}  // namespace doorbell::sim
