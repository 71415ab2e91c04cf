// Memory instructions. Every segment's way of forming an address comes down to a sum of two operands and an offset.

#include <fmt/core.h>

#include <utility>

#include "simulator/isa/decoder.h"
#include "simulator/isa/table.h"

namespace doorbell::sim {
namespace {

bool remove_part(std::string& text, std::string_view part) {
  const size_t at = text.find(part);
  if (at != std::string::npos) text.erase(at, part.size());
  return at != std::string::npos;
}

/// Whether the cache policy is that of an atomic or volatile access.
bool take_cache_policy(Statement& statement) {
  bool coherent = false;
  for (const std::string_view modifier : {"glc", "sc0", "sc1", "scc", "scope"})
    coherent |= statement.take(modifier).has_value();
  for (const std::string_view modifier : {"slc", "dlc", "nt", "th"}) statement.take(modifier);
  return coherent;
}

}  // namespace

bool Decoder::decode_memory(Statement& statement) {
  const size_t split = statement.mnemonic.find('_');
  const std::string_view segment = statement.mnemonic.substr(0, split);
  std::string_view operation = statement.mnemonic.substr(split + 1);
  if (segment == "v") return false;
  if (segment == "ds") {
    decode_local(statement, operation);
    return true;
  }
  const bool is_atomic = remove_prefix(operation, "atomic_"), is_store = operation.starts_with("store_");
  if (!is_atomic && !is_store && !operation.starts_with("load_")) throw Unsupported("unknown instruction");

  std::span<const std::string_view> arguments = statement.arguments;
  const auto next = [&] {
    if (arguments.empty()) throw Unsupported("unknown form");
    return Argument(std::exchange(arguments, arguments.subspan(1)).front()).operand(Type::u32);
  };
  Step access;
  access.dst = Operand::scalar(slot::discard);
  access.offset = static_cast<int32_t>(statement.take_integer("offset"));
  access.coherent = take_cache_policy(statement);
  Operand& data = access.src[2];

  if (segment == "s") {
    access.space = Space::scalar;
    data = next();
    if (!is_store && (!is_atomic || access.coherent)) access.dst = destination(statement.arguments.front());
    access.src[0] = next();
    access.src[1] = next();
    // A constant displacement may be negative.
    access.offset += static_cast<int32_t>(std::exchange(access.src[1].constant, 0));
  } else if (segment == "buffer") {
    access.space = Space::scratch;
    data = next();
    if (!is_store && (!is_atomic || access.coherent)) access.dst = data;
    access.src[0] = next();
    statement.take("offen");
    const Operand descriptor = next();
    access.src[1] = derive(".buffer_offset", {descriptor, next()});
  } else if (segment == "flat" || segment == "global" || segment == "scratch") {
    const bool has_base = segment != "flat";
    if (!is_store && (!is_atomic || arguments.size() == 3U + has_base)) access.dst = next();
    access.src[0] = next();
    if (is_store || is_atomic) data = next();
    // With a scalar base, the vector register holds 32 bits to add to it.
    if (const Operand base = has_base ? next() : Operand(); !base.is_constant())
      access.src[1] = std::exchange(access.src[0], base);
    if (segment == "scratch") access.space = Space::scratch;
  } else {
    throw Unsupported("unknown instruction");
  }

  if (operation.starts_with("cmpswap")) access.src[3] = data.word(meaning(operation).bytes / 4);
  emit_access(access, segment == "s" && !is_atomic ? fmt::format("scalar_{}", operation) : std::string(operation));
  return true;
}

void Decoder::emit_access(Step access, std::string_view operation) {
  // The d16 forms move one half of a register.
  std::string name(operation);
  const bool high = remove_part(name, "_d16_hi"), half = high || remove_part(name, "_d16");
  const Semantics& semantics = meaning(name);
  const Operand dst = access.dst;
  if (high && semantics.kind == Kind::store)
    access.src[2] = derive("v_lshrrev_b32", {Operand::literal(16), access.src[2]});
  if (half && semantics.kind == Kind::load) access.dst = vector_temporary();
  // The host may let a load overtake an earlier store, which a sequentially consistent one must not.
  if (access.coherent && semantics.kind == Kind::load) emit(meaning(".fence"), {}, {});

  Step& step = emit(semantics, access.dst, access.src);
  step.offset = access.offset;
  step.space = access.space;
  step.coherent = access.coherent;
  if (half && semantics.kind == Kind::load) place(dst, access.dst, {high ? 16U : 0U, 16, true});
}

void Decoder::decode_local(Statement& statement, std::string_view operation) {
  const auto operand = [&](size_t i) { return Argument(statement.arguments.at(i)).operand(Type::u32); };
  if (const Semantics* across_lanes = Table::instance().find(std::string(statement.mnemonic))) {
    // RDNA permutes each half of a wave64 by itself.
    const Operand reach = Operand::literal(target_.generation() >= 10 ? 31 : 63);
    const Sources sources = {operand(1), operand(statement.arguments.size() - 1), reach};
    emit(*across_lanes, operand(0), sources).offset = static_cast<int32_t>(instruction_.first_word & 0xffff);
    statement.take("offset");
    return;
  }

  std::string name(operation);
  if (name.starts_with("read")) name.replace(0, 4, "load");
  if (name.starts_with("write")) name.replace(0, 5, "store");
  const bool is_load = name.starts_with("load"), returns = remove_part(name, "_rtn") || is_load;
  const unsigned scale = remove_part(name, "_stride64") || remove_part(name, "st64") ? 64 : 1;
  if (remove_part(name, "_2addr")) return decode_local_pair(statement, meaning(name), scale);
  if (const size_t end = name.find('_'); end != std::string::npos && name[end - 1] == '2')
    return decode_local_pair(statement, meaning(name.erase(end - 1, 1)), scale);

  Step access;
  access.space = Space::local;
  access.offset = static_cast<int32_t>(statement.take_integer("offset"));
  access.dst = returns ? operand(0) : Operand::scalar(slot::discard);
  access.src[0] = operand(returns);
  if (!is_load) access.src[2] = operand(returns + 1);
  if (name.starts_with("cmpst")) access.src[3] = operand(returns + 2);
  // Before gfx11, the value to compare with comes first.
  if (name.starts_with("cmpst_")) std::swap(access.src[2], access.src[3]);
  emit_access(access, name);
}

void Decoder::decode_local_pair(Statement& statement, const Semantics& semantics, unsigned scale) {
  if (semantics.kind == Kind::atomic) throw Unsupported("unknown instruction");
  const auto operand = [&](size_t i) { return Argument(statement.arguments.at(i)).operand(Type::u32); };
  const bool is_load = semantics.kind == Kind::load;
  // The first load may overwrite the address.
  const Operand address = is_load ? derive("v_mov_b32", {operand(1)}) : operand(0);
  for (unsigned part = 0; part < 2; ++part) {
    Step& step = is_load ? emit(semantics, operand(0).word(part * semantics.bytes / 4), {address})
                         : emit(semantics, {}, {address, {}, operand(1 + part)});
    step.space = Space::local;
    step.offset = static_cast<int32_t>(statement.take_integer(part ? "offset1" : "offset0") * semantics.bytes * scale);
  }
}

}  // namespace doorbell::sim
