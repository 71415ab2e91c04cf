// What all instructions share, and the scalar ones.

#include "simulator/isa/decoder.h"

#include <fmt/core.h>

#include <cmath>
#include "simulator/isa/table.h"

namespace doorbell::sim {

std::string_view float_suffix(Type type) { return type == Type::f16 ? "f16" : type == Type::f32 ? "f32" : "f64"; }

const Semantics& Decoder::meaning(std::string_view name) {
  const Semantics* semantics = Table::instance().find(std::string(name));
  if (!semantics) throw Unsupported("unknown instruction");
  return *semantics;
}

Step& Decoder::emit(const Semantics& semantics, const Operand& dst, const Sources& sources, const Operand& flag) {
  return steps_.emplace_back(Step{.run = semantics.run,
                                  .dst = dst,
                                  .src = sources,
                                  .flag = flag,
                                  .wide = widest(semantics),
                                  .semantics = &semantics,
                                  .pc = instruction_.pc});
}

Operand Decoder::derive(std::string_view name, const Sources& sources) {
  const Semantics& semantics = meaning(name);
  return emit(semantics, semantics.kind == Kind::scalar ? scalar_temporary() : vector_temporary(), sources).dst;
}

void Decoder::compute(const Semantics& semantics, const Operand& dst, Sources sources, const Operand& flag) {
  // Compilers multiply by a power of two in this way, which is far more work for the host.
  if (const auto exponent = static_cast<int32_t>(sources[1].constant);
      semantics.result == Type::f64 && &semantics == &meaning("v_ldexp_f64") && sources[1].is_constant() &&
      exponent > -1023 && exponent < 1024)
    return compute(meaning("v_mul_f64"), dst, {sources[0], Operand::literal(bits(std::ldexp(1.0, exponent)))});
  const auto flush = [&](Type type) {
    return fmt::format(".{}_flush_{}", semantics.kind == Kind::scalar ? 's' : 'v', float_suffix(type));
  };
  for (size_t i = 0; i < sources.size(); ++i)
    if (const Type type = semantics.sources[i]; is_float(type) && mode_.flushes_input(type))
      sources[i] = derive(flush(type), {sources[i]});

  // Rounding to an integer is the same in every mode.
  const bool rounds = is_float(semantics.result) && instruction_.text.find("_rndne_") == std::string_view::npos;
  const unsigned rounding = rounds ? mode_.rounding(semantics.result) : 0;
  if (rounding) emit(meaning(".round"), {}, {Operand::literal(rounding)});
  emit(semantics, dst, sources, flag);
  if (rounding) emit(meaning(".round"), {}, {Operand::literal(0)});
  if (is_float(semantics.result) && mode_.flushes_output(semantics.result))
    emit(meaning(flush(semantics.result)), dst, {dst});
}

void Decoder::place(const Operand& dst, Operand value, const Placement& placement) {
  uint32_t mask = static_cast<uint32_t>((1ULL << placement.width) - 1) << placement.offset;
  if (placement.sign_extends && placement.width < 32) {
    value = derive("v_bfe_i32", {value, Operand::literal(0), Operand::literal(placement.width)});
    mask = ~0U << placement.offset;
  }
  emit(meaning(".insert"), dst,
       {value, placement.preserves ? dst : Operand(), Operand::literal(placement.offset), Operand::literal(mask)});
}

Operand Decoder::vector_temporary() {
  // Each has room for 64 bits.
  const unsigned index = slot::vector_temporaries + 2 * max_lanes * vector_temporaries_++;
  if (index >= slot::vgprs) throw Unsupported("too many modifiers");
  return Operand::vector(index);
}

Operand Decoder::scalar_temporary() { return Operand::scalar(slot::scalar_temporaries + 2 * scalar_temporaries_++); }

Operand Decoder::destination(std::string_view text) {
  const Operand operand = Argument(text).operand(Type::none);
  return operand.is_constant() ? Operand::scalar(slot::discard) : operand;
}

Operand Decoder::mask_destination(Operand mask) const {
  if (wave_size_ == 32) mask.stride = static_cast<int16_t>(slot::discard + 1 - mask.index);
  return mask;
}

Operand Decoder::lane_mask(unsigned index) const {
  Operand mask = Operand::scalar(index);
  if (wave_size_ == 32) mask.stride = static_cast<int16_t>(slot::zero - index);
  return mask;
}

Operand Decoder::source(const Argument& argument, Type type) {
  if (argument.name.ends_with("vccz") || argument.name.ends_with("execz")) {
    // Computed like any comparison, with SCC put back afterwards.
    const Operand scc = Operand::scalar(slot::scc), saved = derive("s_mov_b32", {scc});
    emit(meaning("s_cmp_eq_u64"), {}, {lane_mask(argument.name.ends_with("vccz") ? slot::vcc : slot::exec)});
    const Operand is_zero = derive("s_mov_b64", {scc});
    emit(meaning("s_mov_b32"), scc, {saved});
    return is_zero;
  }
  if (argument.name.starts_with("hwreg(")) return Operand::literal(instruction_.first_word & 0xffff);
  if (argument.name.starts_with("sendmsg(")) return Operand::literal(instruction_.first_word & 0xff);
  const Operand operand = argument.operand(type);
  if (type != Type::bit || !operand.is_constant()) return operand;
  // Masks are read from registers alone.
  return derive("s_mov_b64", {operand});
}

void Decoder::decode(const Instruction& instruction) {
  instruction_ = instruction;
  vector_temporaries_ = scalar_temporaries_ = 0;
  constexpr std::string_view dual = " :: ";
  if (const size_t split = instruction.text.find(dual); split != std::string_view::npos)
    return decode_dual(instruction.text.substr(0, split), instruction.text.substr(split + dual.size()));
  Statement statement(instruction.text);
  decode_statement(statement);
}

void Decoder::decode_statement(Statement& statement) {
  const std::string_view mnemonic = statement.mnemonic;
  const Semantics* semantics = Table::instance().find(std::string(mnemonic));
  if (semantics && semantics->kind == Kind::ignored) return;
  if (semantics && semantics->kind == Kind::fence) {
    emit(*semantics, {}, {});
    return;
  }
  if (decode_indexing(statement)) return statement.finish();
  if (mnemonic == "s_getpc_b64")
    emit(meaning("s_mov_b64"), destination(statement.arguments.at(0)), {Operand::literal(instruction_.pc + 4)});
  else if (semantics && (semantics->kind == Kind::scalar || semantics->kind == Kind::control))
    decode_scalar(statement, *semantics);
  else if (mnemonic.starts_with("v_pk_"))
    decode_packed(statement);
  else if (mnemonic.starts_with("v_fma_mix") || mnemonic.starts_with("v_mad_mix"))
    decode_mixed(statement);
  else if (!decode_memory(statement))
    decode_vector(statement);
  statement.finish();
}

bool Decoder::decode_indexing(const Statement& statement) {
  constexpr unsigned source_bit = 1, result_bit = 8;
  const std::string_view mnemonic = statement.mnemonic;
  const Operand m0 = Operand::scalar(slot::m0);
  const auto argument = [&](size_t i) { return Argument(statement.arguments.at(i)).operand(Type::u32); };
  if (mnemonic == "s_set_gpr_idx_off") return indexed_ = 0, true;
  if (mnemonic == "s_set_gpr_idx_on") {
    indexed_ = instruction_.first_word >> 8 & 15;
    emit(meaning(".index"), m0, {argument(0), m0, Operand::literal(indexed_)});
    return true;
  }

  unsigned indexed = indexed_;
  if (mnemonic.substr(1).starts_with("_movrel"))
    indexed = mnemonic == "v_movrelsd_b32"                  ? source_bit | result_bit
              : mnemonic.substr(1).starts_with("_movrels_") ? source_bit
                                                            : result_bit;
  else if (indexed == 0 || (mnemonic.starts_with("s_") && meaning(mnemonic).kind != Kind::control))
    return false;
  else if (mnemonic != "v_mov_b32")
    throw Unsupported("only moves are simulated with register indexing");
  const auto offset = [&](unsigned operand) { return indexed & operand ? m0 : Operand(); };
  for (unsigned word = 0; word < (mnemonic.ends_with("b64") ? 2 : 1); ++word)
    emit(meaning(".move_indexed"), argument(0).word(word),
         {argument(1).word(word), offset(source_bit), offset(result_bit)});
  return true;
}

void Decoder::decode_scalar(Statement& statement, const Semantics& semantics) {
  const std::string_view mnemonic = statement.mnemonic;
  std::span<const std::string_view> arguments = statement.arguments;
  Operand dst;
  if (semantics.result != Type::none) {
    dst = destination(statement.arguments.at(0));
    arguments = arguments.subspan(1);
  }

  const auto has = [&](std::string_view part) { return mnemonic.find(part) != std::string_view::npos; };
  const auto unnamed = [&](Type type) {
    if (type == Type::bit || has("_scc")) return Operand::scalar(slot::scc);
    if (has("_vcc")) return lane_mask(slot::vcc);
    if (has("exec")) return lane_mask(slot::exec);
    return dst;
  };
  Sources sources;
  for (size_t i = 0; i < sources.size() && semantics.sources[i] != Type::none; ++i) {
    const Type type = semantics.sources[i];
    if (i >= arguments.size()) {
      sources[i] = unnamed(type);
      continue;
    }
    // Only the v_s_ forms have modifiers.
    const Argument argument(arguments[i]);
    sources[i] = apply_sign(source(argument, type), type, argument.absolute, argument.negated);
  }
  compute(semantics, dst, sources);
}

}  // namespace doorbell::sim
