// Branches, barriers, traps, clocks and the mode register.

#include <fmt/core.h>

#include <atomic>
#include <cfenv>

#include "simulator/fault.h"
#include "simulator/host.h"
#include "simulator/isa/integers.h"

namespace doorbell::sim {
namespace {

/// Jumps by src[0] words if src[1], which the decoder supplies, is or is not zero.
template <bool on_nonzero>
void branch(Wave& wave, const Step& step) {
  if ((wave.read<u64>(step.src[1]) != 0) == on_nonzero) wave.pc += 4 * i64{wave.read<i16>(step.src[0])};
}

void jump(Wave& wave, const Step& step) { wave.pc = wave.read<u64>(step.src[0]); }

void call(Wave& wave, const Step& step) {
  wave.write_scalar(step.dst.index, std::exchange(wave.pc, wave.read<u64>(step.src[0])));
}

void call_relative(Wave& wave, const Step& step) {
  wave.write_scalar(step.dst.index, std::exchange(wave.pc, wave.pc + 4 * i64{wave.read<i16>(step.src[0])}));
}

template <Wave::State state>
void enter(Wave& wave, const Step&) {
  wave.state = state;
}

void trap(Wave& wave, const Step& step) {
  constexpr u16 debug_trap = 3;  // Passed over unless a debugger is attached.
  if (wave.read<u16>(step.src[0]) != debug_trap) throw Fault(Fault::Kind::trap, "trap");
}

u64 real_time(const Wave& wave) { return static_cast<__uint128_t>(now()) * wave.real_time_hertz / 1'000'000'000; }

template <class T>
void ask(Wave& wave, const Step& step) {
  constexpr u32 real_time_message = 0x83;
  const bool wants_time = (wave.read<u32>(step.src[0]) & 0xff) == real_time_message;
  wave.write_scalar<T>(step.dst.index, wants_time ? real_time(wave) : 0);
}

/// The operand of s_getreg and s_setreg.
struct HardwareField {
  explicit HardwareField(u32 code) : id(code & 63), offset(code >> 6 & 31), count((code >> 11 & 31) + 1) {}
  u32 id, offset, count;
};

constexpr u32 mode_register = 1;

void get_register(Wave& wave, const Step& step) {
  constexpr u32 clamp_and_ieee = 0x300, apertures = 15, cycles = 29;
  const HardwareField field(wave.read<u32>(step.src[0]));
  // The rest tell where the wave runs and which exceptions it has raised, and read as zero.
  const u32 value = field.id == mode_register ? wave.mode.fields | clamp_and_ieee
                    : field.id == apertures   ? 0x0001'0002
                    : field.id == cycles      ? static_cast<u32>(now())
                                              : 0;
  wave.write_scalar(step.dst.index, bit_field(value, field.offset, field.count));
}

void set_mode(Wave& wave, u32 offset, u32 count, u32 value) {
  const u32 mask = low_bits<u32>(count) << offset;
  wave.mode.fields = (wave.mode.fields & ~mask) | (value << offset & mask);
}

void set_register(Wave& wave, const Step& step) {
  // Compilers set only the mode, and the base of scratch memory to the value that it has.
  const HardwareField field(wave.read<u32>(step.src[0]));
  if (field.id == mode_register) set_mode(wave, field.offset, field.count, wave.read<u32>(step.src[1]));
}

template <u32 offset>
void set_mode_nibble(Wave& wave, const Step& step) {
  set_mode(wave, offset, 4, wave.read<u32>(step.src[0]));
}

void set_host_rounding(Wave& wave, const Step& step) {
  constexpr int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
  std::fesetround(modes[wave.read<u32>(step.src[0])]);
}

void fence(Wave&, const Step&) { std::atomic_thread_fence(std::memory_order_seq_cst); }

}  // namespace

void add_control_operations(Table& table) {
  using enum Type;
  using enum Wave::State;
  table.add("s_branch s_cbranch_scc0 s_cbranch_vccz s_cbranch_execz", {Kind::control, branch<false>, none, {i16, u64}});
  table.add("s_cbranch_scc1 s_cbranch_vccnz s_cbranch_execnz", {Kind::control, branch<true>, none, {i16, u64}});
  table.add("s_setpc_b64", {Kind::control, jump, none, {u64}});
  table.add("s_swappc_b64", {Kind::control, call, u64, {u64}});
  table.add("s_call_b64", {Kind::control, call_relative, u64, {i16}});
  table.add("s_endpgm", {Kind::control, enter<ended>});
  table.add("s_sleep s_sleep_var", {Kind::control, enter<sleeping>});
  table.add("s_barrier", {Kind::control, enter<arrived_and_waiting>});
  table.add("s_barrier_signal", {Kind::control, enter<arrived>});
  table.add("s_barrier_wait", {Kind::control, enter<waiting>});
  table.add("s_trap s_sethalt", {Kind::control, trap, none, {u16}});

  table.add("s_getreg_b32", {Kind::scalar, get_register, u32, {u32}});
  table.add("s_setreg_b32 s_setreg_imm32_b32", {Kind::control, set_register, none, {u32, u32}});
  table.add("s_round_mode", {Kind::control, set_mode_nibble<0>, none, {u32}});
  table.add("s_denorm_mode", {Kind::control, set_mode_nibble<4>, none, {u32}});
  table.add(".round", {Kind::scalar, set_host_rounding, none, {u32}});

  table.add("s_memtime",
            {Kind::scalar, [](Wave& wave, const Step& step) { wave.write_scalar(step.dst.index, now()); }, u64});
  table.add(
      "s_memrealtime",
      {Kind::scalar, [](Wave& wave, const Step& step) { wave.write_scalar(step.dst.index, real_time(wave)); }, u64});
  table.add("s_sendmsg_rtn_b32", {Kind::scalar, ask<uint32_t>, u32, {u32}});
  table.add("s_sendmsg_rtn_b64", {Kind::scalar, ask<uint64_t>, u64, {u32}});

  table.add(".fence", {Kind::scalar, fence});
  table.add(
      "buffer_wbinvl1 buffer_wbinvl1_vol buffer_gl0_inv buffer_gl1_inv buffer_inv buffer_invl2 buffer_wbl2 "
      "global_inv global_wb global_wbinv s_dcache_wb s_dcache_wb_vol s_dcache_inv s_dcache_inv_vol s_gl1_inv",
      {Kind::fence, fence});
  table.add(
      "s_nop v_nop ds_nop s_waitcnt s_waitcnt_vscnt s_waitcnt_vmcnt s_waitcnt_lgkmcnt s_waitcnt_expcnt "
      "s_waitcnt_depctr s_wait_alu s_wait_idle s_wait_loadcnt s_wait_storecnt s_wait_samplecnt s_wait_bvhcnt "
      "s_wait_expcnt s_wait_dscnt s_wait_kmcnt s_wait_loadcnt_dscnt s_wait_storecnt_dscnt s_delay_alu s_clause "
      "s_setprio s_wakeup s_icache_inv s_inst_prefetch s_set_inst_prefetch_distance s_prefetch_data s_prefetch_inst "
      "s_sendmsg s_version s_singleuse_vdst",
      {});
}

}  // namespace doorbell::sim
