#include "plugin/images/ptx/propagation.h"

#include <algorithm>

namespace doorbell::ptx {

// A register that varies becomes an unknown where it is first read, named after that place. No state can hold the
// unknown of an earlier visit there: the way back passes a label, which keeps only what its first arrival had.
Propagation::Propagation(const Body& body, Declarations declarations, Counter counter)
    : body_(body), flow_(body), declarations_(std::move(declarations)), counter_(std::move(counter)) {
  for (const std::string& frame : declarations_.frames) frames_[values_.unknown(64, "frame " + frame)] = frame;
  do settle();
  while (slots_.start_again());
}

void Propagation::settle() {
  states_.clear();
  decisions_.clear();
  outputs_.assign(body_.size(), {});
  walk(0, {});
  while (!pending_.empty()) {
    const std::size_t label = pending_.extract(pending_.begin()).value();
    outputs_[label] = {body_[label]};
    walk(label + 1, states_.at(label));
  }
}

void Propagation::walk(std::size_t index, State state) {
  for (; index < body_.size(); ++index) {
    if (body_[index].kind == Statement::Kind::label) return arrive(index, state);
    if (!step(index, state)) return;
  }
}

void Propagation::arrive(std::size_t label, const State& state) {
  const auto [found, is_new] = states_.try_emplace(label, state);
  if (is_new) pending_.insert(label);
  State& known = found->second;
  known.resize(widths_.size());
  for (std::size_t number = 0; number < known.size(); ++number) {
    if (known[number] == (number < state.size() ? state[number] : Value::undefined) || known[number] == Value::varying)
      continue;
    known[number] = Value::varying;
    pending_.insert(label);
  }
}

std::size_t Propagation::number_of(std::string_view name, State& state) {
  auto found = numbers_.find(name);
  if (found == numbers_.end()) {
    found = numbers_.emplace(name, widths_.size()).first;
    const auto declared = declarations_.registers.find(name);
    widths_.push_back(declared != declarations_.registers.end() ? declared->second : 0);
  }
  state.resize(widths_.size());
  return found->second;
}

/// `bits` is the width of a number.
std::optional<Value> Propagation::read(const std::string& operand, unsigned bits, State& state) {
  if (const std::optional<std::int64_t> number = integer_of(operand)) return values_.constant(bits, *number);
  if (!declarations_.registers.contains(operand)) return std::nullopt;
  const std::size_t number = number_of(operand, state);
  if (state[number] == Value::undefined || state[number] == Value::varying)
    state[number] = values_.unknown(widths_[number], fmt::format("{} at {}", operand, index_));
  return state[number];
}

std::optional<bool> Propagation::holds(std::string_view guard, State& state) {
  if (guard.empty()) return true;
  const bool negated = guard.starts_with('!');
  const std::optional<Value> value = read(std::string(guard.substr(negated ? 1 : 0)), 1, state);
  const std::optional<std::uint64_t> known = value ? values_.constant_of(*value) : std::nullopt;
  return known ? std::optional((*known != 0) != negated) : std::nullopt;
}

std::optional<Body> Propagation::convert_access(const Statement& access, State& state) {
  const std::string_view op = access.operation();
  if ((op != "ld" && op != "st") || access.operands.size() != 2) return std::nullopt;
  const Address address(access.operands[op == "ld" ? 1 : 0]);
  const std::optional<Value> base = read(address.base, 64, state);
  const std::optional<std::int64_t> offset = integer_of(address.offset);
  if (!base || !offset) return std::nullopt;
  const auto [start, distance] = values_.split(*base);
  const auto frame = frames_.find(start);
  return frame != frames_.end() ? slots_.convert(access, frame->second, distance + *offset) : std::nullopt;
}

std::optional<Value> Propagation::evaluate(const Statement& instruction, State& state) {
  if (instruction.kind != Statement::Kind::instruction || instruction.operands.size() < 2) return std::nullopt;
  if (instruction.name == "cvta.local.u64") {
    const Address address(fmt::format("[{}]", instruction.operands[1]));
    const std::optional<std::int64_t> offset = integer_of(address.offset);
    if (!offset || !declarations_.frames.contains(address.base)) return std::nullopt;
    return values_.add(values_.unknown(64, "frame " + address.base), values_.constant(64, *offset));
  }

  const std::string_view op = instruction.operation();
  const unsigned bits = width_of(instruction.type());
  std::vector<Value> inputs;
  for (const std::string& operand : std::span(instruction.operands).subspan(1)) {
    const std::optional<Value> input = read(operand, op == "mov" || op == "selp" ? bits : 64, state);
    if (!input || (bits == 0 && !is_register(operand))) return std::nullopt;
    inputs.push_back(*input);
  }
  if (op == "mov") return inputs[0];
  if (instruction.name == "isspacep.local" && frames_.contains(values_.split(inputs[0]).first))
    return values_.constant(1, 1);
  return values_.evaluate(instruction, inputs);
}

Value Propagation::assign(std::string_view name, Value value, State& state) {
  const std::size_t number = number_of(name, state);
  if (name == counter_.name) {
    value = values_.counter(widths_[number], counter_.is_signed);
    // Whatever was computed from the last one would pass for this one's.
    for (Value& other : state)
      if (other != Value::undefined && other != Value::varying && !values_.constant_of(other) &&
          !frames_.contains(values_.split(other).first))
        other = Value::varying;
  }
  const bool fits = value != Value::varying && values_.bits_of(value) == widths_[number];
  return state[number] = fits ? value : Value::varying;
}

/// A move in place of a statement whose result is a constant or one of its factors.
Statement Propagation::cheapen(Statement statement, Value value, State& state) {
  const unsigned bits = values_.bits_of(value);
  const std::string opcode = bits == 1 ? "mov.pred" : fmt::format("mov.b{}", bits);
  const std::vector<std::string>& operands = statement.operands;
  const auto move_from = [&](std::string source) {
    return Statement{.kind = statement.kind, .name = opcode, .operands = {operands[0], std::move(source)}};
  };
  if (const std::optional<std::uint64_t> constant = values_.constant_of(value); constant && bits != 8)
    return move_from(fmt::format("{:#x}", *constant));
  if (statement.operation() == "mul" || statement.operation() == "mad")
    for (const std::string& factor : std::span(operands).subspan(1, 2))
      if (factor != operands[0] && read(factor, bits, state) == value) return move_from(factor);
  return statement;
}

Statement Propagation::execute(Statement statement, State& state) {
  if (!statement.has_result()) return statement;
  const std::string& result = statement.operands[0];
  Value value = statement.guard.empty() ? evaluate(statement, state).value_or(Value::varying) : Value::varying;
  if (declarations_.registers.contains(result)) {
    value = assign(result, value, state);
    return value != Value::varying ? cheapen(std::move(statement), value, state) : statement;
  }
  for_each_word(result, [&](std::string_view name) { assign(name, Value::varying, state); });
  // Of a word that is split, only the low half is ever an index.
  if (const std::vector<std::string> halves = elements_of(result); halves.size() == 2 && value != Value::varying)
    assign(halves[0], values_.resize(value, values_.bits_of(value) / 2), state);
  return statement;
}

/// False if the next statement cannot follow it.
bool Propagation::step(std::size_t index, State& state) {
  index_ = index;
  Body& out = outputs_[index] = {};
  Statement statement = body_[index];
  const std::optional<bool> runs = holds(statement.guard, state);
  const std::string_view op = body_[index].operation();
  if (op == "bra") decisions_[index] = runs;
  if (runs == false) return true;
  if (runs == true) statement.guard.clear();

  if (op == "bra") arrive(flow_.label(statement.operands.at(0)), state);
  for (Statement& part : convert_access(statement, state).value_or(Body{statement}))
    out.push_back(execute(std::move(part), state));
  return !runs || (op != "bra" && op != "ret" && op != "exit" && op != "trap");
}

std::optional<bool> Propagation::decision(std::size_t index) const {
  const auto found = decisions_.find(index);
  return found != decisions_.end() ? found->second : std::nullopt;
}

Body Propagation::simplified() const {
  Body body = slots_.declarations();
  for (const Body& output : outputs_) append(body, output);
  return body;
}

}  // namespace doorbell::ptx
