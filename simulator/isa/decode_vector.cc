// Vector instructions and their modifiers.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "simulator/isa/cross_lane.h"
#include "simulator/isa/decoder.h"
#include "simulator/isa/table.h"

namespace doorbell::sim {
namespace {

struct Field {
  unsigned offset = 0;
  unsigned width = 32;
};

/// The part of a register that an SDWA selector names.
Field take_selector(Statement& statement, std::string_view modifier) {
  std::string_view selector = statement.take(modifier).value_or("DWORD");
  const unsigned width = remove_prefix(selector, "BYTE_") ? 8 : remove_prefix(selector, "WORD_") ? 16 : 32;
  return {width == 32 ? 0 : width * static_cast<unsigned>(parse_integer(selector)), width};
}

size_t count_sources(const Semantics& semantics) {
  return std::ranges::count_if(semantics.sources, [](Type type) { return type != Type::none; });
}

std::optional<DppControl> take_dpp(Statement& statement) {
  using enum DppControl::Pattern;
  constexpr std::pair<std::string_view, DppControl::Pattern> patterns[] = {
      {"row_shl", row_shl},        {"row_shr", row_shr},       {"row_ror", row_ror},
      {"wave_shl", wave_shl},      {"wave_shr", wave_shr},     {"wave_rol", wave_rol},
      {"wave_ror", wave_ror},      {"row_bcast", row_bcast},   {"row_share", row_share},
      {"row_newbcast", row_share}, {"row_mirror", row_mirror}, {"row_half_mirror", row_half_mirror},
      {"row_xmask", row_xmask}};
  std::optional<DppControl> control;
  if (const auto lanes = statement.take_list("quad_perm", 3)) control = {*lanes, quad_perm};
  if (const auto lanes = statement.take_list("dpp8", 3)) control = {*lanes, dpp8};
  for (const auto& [name, pattern] : patterns)
    if (const auto argument = statement.take(name))
      control = {argument->empty() ? 0 : static_cast<uint32_t>(parse_integer(*argument)), pattern};
  if (!control) return std::nullopt;
  control->row_mask = statement.take_integer("row_mask", 0xf);
  control->bank_mask = statement.take_integer("bank_mask", 0xf);
  control->zero_if_missing = statement.take("bound_ctrl") || control->pattern == dpp8;
  control->fetch_inactive = statement.take_integer("fi") != 0;
  return control;
}

}  // namespace

Operand Decoder::apply_dpp(Statement& statement, const Operand& value, std::optional<Operand>& saved_exec) {
  const std::optional<DppControl> control = take_dpp(statement);
  if (!control) return value;
  saved_exec = derive("s_mov_b64", {Operand::scalar(slot::exec)});
  return derive(".dpp", {value, Operand::literal(bits(*control))});
}

Operand Decoder::apply_sign(const Operand& value, Type type, bool absolute, bool negated) {
  if (!absolute && !negated) return value;
  const uint64_t sign = 1ULL << (width(type) - 1), keep = absolute ? ~sign : ~0ULL, flip = negated ? sign : 0;
  if (value.is_constant()) return Operand::literal((value.constant & keep) ^ flip);
  return derive(fmt::format(".{}_sign_b{}", value.is_vector() ? 'v' : 's', width(type)),
                {value, Operand::literal(keep), Operand::literal(flip)});
}

Operand Decoder::apply_output_modifiers(Statement& statement, Operand value, Type type, bool clamp) {
  const int64_t multiplier = statement.take_integer("mul", 1), divisor = statement.take_integer("div", 1);
  if (multiplier != divisor) {
    const Argument factor(divisor == 2 ? "0.5" : multiplier == 2 ? "2.0" : "4.0");
    value = derive(fmt::format("v_mul_{}", float_suffix(type)), {value, factor.operand(type)});
  }
  return clamp ? derive(fmt::format(".clamp_{}", float_suffix(type)), {value}) : value;
}

bool Decoder::keeps_other_half(std::string_view mnemonic) const {
  // On gfx9, only the instructions that can write the upper half leave the other one alone.
  constexpr std::string_view selecting[] = {"v_mad_",  "v_fma_",  "v_div_fixup_", "v_min3_",
                                            "v_max3_", "v_med3_", "v_add_i16",    "v_sub_i16"};
  return target_.generation() >= 10 ||
         (mnemonic.find("legacy") == std::string_view::npos &&
          std::ranges::any_of(selecting, [&](std::string_view prefix) { return mnemonic.starts_with(prefix); }));
}

void Decoder::decode_dual(std::string_view first, std::string_view second) {
  // Both halves read before either writes.
  const std::string texts[] = {fmt::format("v{}", first.substr(first.find('_', 2))),
                               fmt::format("v{}", second.substr(second.find('_', 2)))};
  Statement x(texts[0]), y(texts[1]);
  const std::string_view result = x.arguments.at(0);
  if (std::ranges::find(y.arguments, result) == y.arguments.end()) {
    decode_vector(x);
    decode_vector(y);
    return;
  }
  const Operand held = vector_temporary();
  decode_vector(x, &held);
  decode_vector(y);
  emit(meaning("v_mov_b32"), destination(result), {held});
}

void Decoder::decode_vector(Statement& statement, const Operand* redirected) {
  std::string name(statement.mnemonic);
  std::span<const std::string_view> arguments = statement.arguments;
  const auto next = [&] {
    if (arguments.empty()) throw Unsupported("unknown form");
    return std::exchange(arguments, arguments.subspan(1)).front();
  };
  if (name == "v_swap_b32") {
    const Operand a = destination(next()), b = destination(next()), held = derive("v_mov_b32", {a});
    emit(meaning("v_mov_b32"), a, {b});
    emit(meaning("v_mov_b32"), b, {held});
    return;
  }
  const bool writes_exec = name.starts_with("v_cmpx_");
  if (writes_exec) name.erase(name.find('x'), 1);
  bool clamp = statement.take("clamp").has_value();
  if (clamp && !is_float(meaning(name).result)) name += ".clamp", clamp = false;
  const Semantics& semantics = meaning(name);
  const size_t count = count_sources(semantics);

  const bool has_result = semantics.result != Type::none;
  const std::string_view result = has_result ? next() : "null";
  const Operand dst = destination(result), exec = Operand::scalar(slot::exec);
  // From gfx10 on, v_cmpx writes EXEC alone.
  const bool names_flag = semantics.sets_flag && !(writes_exec && target_.generation() >= 10);
  const Operand flag = mask_destination(names_flag ? destination(next()) : exec);

  const uint32_t high_halves = statement.take_list("op_sel").value_or(0);
  const size_t named = arguments.size();
  std::optional<Operand> saved_exec;
  Sources sources;
  for (size_t i = 0; i < count; ++i) {
    const Type type = semantics.sources[i];
    if (arguments.empty()) {
      sources[i] = type == Type::bit       ? Operand::scalar(slot::vcc)
                   : type == Type::lane_id ? Operand::vector(slot::lane_ids)
                                           : dst;
      if (width(type) == 16 && Argument(result).high_half)
        sources[i] = derive("v_lshrrev_b32", {Operand::literal(16), dst});
      continue;
    }
    const Argument argument(next());
    Operand value = source(argument, type);
    if (i == 0) value = apply_dpp(statement, value, saved_exec);
    Field field = i < 2 ? take_selector(statement, i == 0 ? "src0_sel" : "src1_sel") : Field();
    if (width(type) == 16 && (argument.high_half || (high_halves >> i & 1))) field = {16, 16};
    if (field.width < 32)
      value = derive(argument.sign_extended ? "v_bfe_i32" : "v_bfe_u32",
                     {value, Operand::literal(field.offset), Operand::literal(field.width)});
    sources[i] = apply_sign(value, type, argument.absolute, argument.negated);
  }
  if (!arguments.empty()) throw Unsupported("unknown form");

  const std::optional<std::string_view> unused = statement.take("dst_unused");
  const Field field = take_selector(statement, "dst_sel");
  Placement placement{field.offset, field.width, unused == "UNUSED_PRESERVE", unused == "UNUSED_SEXT"};
  if (!unused && width(semantics.result) == 16) {
    const bool high = Argument(result).high_half || (high_halves >> named & 1);
    if (high || keeps_other_half(name)) placement = {high ? 16U : 0U, 16, true};
  }

  const Operand target = redirected ? *redirected : dst;
  const bool scales = instruction_.text.find(" mul:") != std::string_view::npos ||
                      instruction_.text.find(" div:") != std::string_view::npos;
  if (placement.width == 32 && !clamp && !scales) {
    compute(semantics, target, sources, flag);
  } else {
    Operand value = vector_temporary();
    compute(semantics, value, sources, flag);
    value = apply_output_modifiers(statement, value, semantics.result, clamp);
    if (width(semantics.result) == 64)
      emit(meaning("v_mov_b64"), target, {value});
    else
      place(target, value, placement);
  }
  if (writes_exec && names_flag) emit(meaning("s_mov_b64"), exec, {flag});
  if (saved_exec && !writes_exec) emit(meaning("s_mov_b64"), exec, {*saved_exec});
}

void Decoder::decode_packed(Statement& statement) {
  std::string name = fmt::format("v_{}", statement.mnemonic.substr(statement.mnemonic.find('_', 2) + 1));
  bool clamp = statement.take("clamp").has_value();
  if (clamp && !is_float(meaning(name).result)) name += ".clamp", clamp = false;
  const Semantics& semantics = meaning(name);
  const uint32_t selected[] = {statement.take_list("op_sel").value_or(0), statement.take_list("op_sel_hi").value_or(7)};
  const uint32_t negated[] = {statement.take_list("neg_lo").value_or(0), statement.take_list("neg_hi").value_or(0)};
  const bool in_one_register = width(semantics.result) == 16;

  const auto element = [&](size_t i, unsigned half) {
    // An integer operation takes an inline constant such as 1.0 in its binary32 form.
    const Type type = is_float(semantics.result) ? semantics.result : Type::u32;
    // An accumulating form names no third source.
    const Operand whole =
        source(Argument(statement.arguments.at(i + 1 < statement.arguments.size() ? i + 1 : 0)), type);
    if (!(selected[half] >> i & 1)) return whole;
    if (!in_one_register) return whole.word(1);
    return derive("v_lshrrev_b32", {Operand::literal(16), whole});
  };
  Operand results[2];
  for (unsigned half = 0; half < 2; ++half) {
    Sources sources;
    if (name == "v_mov_b32")
      sources[0] = element(half, 0);  // Each half has a source of its own, and op_sel chooses for both.
    else
      for (size_t i = 0; i < count_sources(semantics); ++i)
        sources[i] = apply_sign(element(i, half), semantics.sources[i], false, negated[half] >> i & 1);
    results[half] = vector_temporary();
    compute(semantics, results[half], sources);
    results[half] = apply_output_modifiers(statement, results[half], semantics.result, clamp);
  }

  const Operand dst = destination(statement.arguments.at(0));
  if (in_one_register)
    emit(meaning("v_pack_b32_f16"), dst, {results[0], results[1]});
  else
    for (unsigned half = 0; half < 2; ++half) emit(meaning("v_mov_b32"), dst.word(half), {results[half]});
}

void Decoder::decode_mixed(Statement& statement) {
  const uint32_t high = statement.take_list("op_sel").value_or(0),
                 halves = statement.take_list("op_sel_hi").value_or(0);
  Sources sources;
  for (size_t i = 0; i < 3; ++i) {
    const Argument argument(statement.arguments.at(i + 1));
    Operand value = source(argument, halves >> i & 1 ? Type::f16 : Type::f32);
    if (halves >> i & 1) {
      if (high >> i & 1) value = derive("v_lshrrev_b32", {Operand::literal(16), value});
      value = derive("v_cvt_f32_f16", {value});
    }
    sources[i] = apply_sign(value, Type::f32, argument.absolute, argument.negated);
  }
  const std::string_view mnemonic = statement.mnemonic;
  Operand value = vector_temporary();
  compute(meaning(mnemonic.starts_with("v_fma") ? "v_fma_f32" : "v_mad_f32"), value, sources);
  value = apply_output_modifiers(statement, value, Type::f32, statement.take("clamp").has_value());

  const Operand dst = destination(statement.arguments.at(0));
  if (mnemonic.ends_with("f32"))
    place(dst, value, {});
  else
    place(dst, derive("v_cvt_f16_f32", {value}), {mnemonic.ends_with("hi_f16") ? 16U : 0U, 16, true});
}

}  // namespace doorbell::sim
