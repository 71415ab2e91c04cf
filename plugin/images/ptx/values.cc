#include "plugin/images/ptx/values.h"

#include <algorithm>
#include <array>

namespace doorbell::ptx {
namespace {

constexpr std::uint64_t minus_one = ~std::uint64_t{0};

std::uint64_t mask_of(unsigned bits) { return bits >= 64 ? minus_one : (std::uint64_t{1} << bits) - 1; }

std::int64_t with_sign(std::uint64_t number, unsigned bits) {
  return static_cast<std::int64_t>((number & mask_of(bits) & ~(mask_of(bits) >> 1)) != 0 ? number | ~mask_of(bits)
                                                                                         : number);
}

bool is_integer_type(std::string_view type) { return width_of(type) != 0 && !type.starts_with('f'); }

}  // namespace

Value Values::intern(Form form) {
  form.constant &= mask_of(form.bits);
  for (auto& [unknown, multiple] : form.multiples) multiple &= mask_of(form.bits);
  std::erase_if(form.multiples, [](const auto& term) { return term.second == 0; });
  const auto [found, is_new] = numbers_.try_emplace(std::move(form), static_cast<Value>(forms_.size()));
  if (is_new) forms_.push_back(&found->first);
  return found->second;
}

Value Values::constant(unsigned bits, std::uint64_t number) { return intern({bits, number, {}}); }

Value Values::unknown(unsigned bits, const std::string& key) {
  const auto [found, is_new] = unknowns_.try_emplace(fmt::format("{} {}", bits, key));
  if (is_new) found->second = intern({bits, 0, {{static_cast<Value>(forms_.size()), 1}}});
  return found->second;
}

Value Values::counter(unsigned bits, bool is_signed) {
  counter_is_signed_ = is_signed;
  return counter_ = unknown(bits, "counter");
}

Value Values::function_of(unsigned bits, std::string_view name, std::span<const Value> inputs) {
  std::string key(name);
  for (const Value input : inputs) key += fmt::format(" {}", static_cast<std::uint32_t>(input));
  return unknown(bits, key);
}

std::optional<std::uint64_t> Values::constant_of(Value value) const {
  return value != Value::undefined && form(value).multiples.empty() ? std::optional(form(value).constant)
                                                                    : std::nullopt;
}

std::pair<Value, std::int64_t> Values::split(Value value) {
  const Form& whole = form(value);
  return {intern({whole.bits, 0, whole.multiples}), with_sign(whole.constant, whole.bits)};
}

Value Values::add(Value a, Value b, std::uint64_t times_b) {
  constexpr std::size_t max_terms = 16;
  Form sum = form(a);
  sum.constant += times_b * form(b).constant;
  for (const auto& [unknown, multiple] : form(b).multiples) sum.multiples[unknown] += times_b * multiple;
  if (sum.multiples.size() > max_terms) return function_of(sum.bits, "add", std::array{a, b, constant(64, times_b)});
  return intern(std::move(sum));
}

Value Values::resize(Value value, unsigned bits, bool is_signed) {
  const Form& old = form(value);
  if (old.bits == bits) return value;
  if (old.multiples.empty()) return constant(bits, is_signed ? with_sign(old.constant, old.bits) : old.constant);
  if (bits > old.bits) {
    const Value extended = function_of(bits, is_signed ? "with sign" : "with zeros", std::array{value});
    extended_from_[extended] = value;
    return extended;
  }
  Value sum = constant(bits, old.constant);
  for (const auto& [unknown, multiple] : old.multiples) {
    const auto source = extended_from_.find(unknown);
    const bool is_undone = source != extended_from_.end() && bits_of(source->second) == bits;
    sum = add(sum, is_undone ? source->second : intern({bits, 0, {{unknown, 1}}}), multiple);
  }
  return sum;
}

Value Values::multiply(Value a, Value b) {
  if (constant_of(a)) std::swap(a, b);
  if (const std::optional<std::uint64_t> factor = constant_of(b)) return add(constant(bits_of(a), 0), a, *factor);
  return function_of(bits_of(a), "mul", std::array{std::min(a, b), std::max(a, b)});
}

/// Negative if a is less than b, 0 if they are equal, and 2 if a is only known to be no less.
std::optional<int> Values::order(Value a, Value b, bool is_signed) {
  if (a == b) return 0;
  const unsigned bits = bits_of(a);
  const std::optional<std::uint64_t> x = constant_of(a);
  const std::optional<std::uint64_t> y = constant_of(b);
  if (x && y) return (is_signed ? with_sign(*x, bits) < with_sign(*y, bits) : *x < *y) ? -1 : 1;

  const auto past_counter = [&](Value value) {
    const auto [base, offset] = split(value);
    return base == counter_ && (counter_is_signed_ || !is_signed) && (offset == 0 || offset == 1) ? offset : -1;
  };
  if (past_counter(a) >= 0 && past_counter(b) >= 0) return past_counter(a) < past_counter(b) ? -1 : 1;
  if (past_counter(a) >= 0 && y == 0) return 2;
  return std::nullopt;
}

std::optional<bool> Values::compare(std::string_view test, bool is_signed, Value a, Value b) {
  if (test == "eq" || test == "ne") {
    const std::optional<std::uint64_t> difference = constant_of(add(a, b, minus_one));
    return difference ? std::optional((*difference == 0) == (test == "eq")) : std::nullopt;
  }
  if (test == "gt" || test == "le") std::swap(a, b);
  const std::optional<int> known = order(a, b, is_signed);
  if (!known || (test != "lt" && test != "gt" && test != "le" && test != "ge")) return std::nullopt;
  return (*known < 0) == (test == "lt" || test == "gt");
}

std::optional<Value> Values::fold(std::string_view operation, bool is_signed, Value a, Value b) {
  const unsigned bits = bits_of(a);
  if (operation == "add") return add(a, b);
  if (operation == "sub") return add(a, b, minus_one);
  if (operation == "min" || operation == "max") {
    const std::optional<int> known = order(a, b, is_signed);
    return known ? std::optional((*known < 0) == (operation == "min") ? a : b) : std::nullopt;
  }

  const std::optional<std::uint64_t> x = constant_of(a);
  const std::optional<std::uint64_t> y = constant_of(b);
  if (!y) return std::nullopt;
  if (operation == "shl" && *y < bits) return multiply(a, constant(bits, std::uint64_t{1} << *y));
  if (operation == "div" && *y == 1) return a;
  if (operation == "rem" && *y == 1) return constant(bits, 0);
  if (!x) return std::nullopt;
  if (operation == "and") return constant(bits, *x & *y);
  if (operation == "or") return constant(bits, *x | *y);
  if (operation == "xor") return constant(bits, *x ^ *y);
  const bool divides = operation == "div" || operation == "rem";
  if (is_signed) {
    const std::int64_t left = with_sign(*x, bits);
    const std::int64_t right = with_sign(*y, bits_of(b));
    if (operation == "shr" && *y < bits) return constant(bits, left >> *y);
    if (divides && right != 0 && left != INT64_MIN)
      return constant(bits, operation == "div" ? left / right : left % right);
    return std::nullopt;
  }
  if (operation == "shr" && *y < bits) return constant(bits, *x >> *y);
  if (divides && *y != 0) return constant(bits, operation == "div" ? *x / *y : *x % *y);
  return std::nullopt;
}

std::optional<Value> Values::evaluate(const Statement& instruction, std::span<const Value> inputs) {
  const std::string_view op = instruction.operation();
  const std::string_view type = instruction.type();
  if (inputs.empty() || op.size() + type.size() >= instruction.name.size()) return std::nullopt;
  if (op == "selp" && inputs.size() == 3 && constant_of(inputs[2])) return inputs[constant_of(inputs[2]) == 1 ? 0 : 1];
  if (!is_integer_type(type)) return std::nullopt;

  // "lo" of "mul.lo.u32".
  std::string_view modifier = std::string_view(instruction.name).substr(op.size() + 1);
  modifier.remove_suffix(std::min(type.size() + 1, modifier.size()));
  const unsigned bits = width_of(type);
  const bool is_signed = type.starts_with('s');
  const auto input = [&](std::size_t i) { return resize(inputs[i], bits); };

  if (op == "cvt")
    return is_integer_type(modifier) ? std::optional(resize(input(0), width_of(modifier), is_signed)) : std::nullopt;
  if (op == "setp" && inputs.size() == 2) {
    const std::optional<bool> holds = compare(modifier, is_signed, input(0), input(1));
    return holds ? constant(1, *holds ? 1 : 0) : function_of(1, instruction.name, inputs);
  }
  if ((op == "mul" || op == "mad") && (modifier == "lo" || modifier == "wide") && inputs.size() >= 2) {
    const unsigned width = modifier == "wide" ? 2 * bits : bits;
    const Value product = multiply(resize(input(0), width, is_signed), resize(input(1), width, is_signed));
    return inputs.size() == 2 ? product : add(product, resize(inputs[2], width));
  }
  if (!modifier.empty()) return std::nullopt;
  if (op == "neg" || op == "not") return add(constant(bits, op == "not" ? minus_one : 0), input(0), minus_one);

  constexpr std::string_view binary[] = {"add", "sub", "div", "rem", "min", "max", "and", "or", "xor", "shl", "shr"};
  if (inputs.size() != 2 || std::ranges::count(binary, op) == 0) return std::nullopt;
  const std::optional<Value> folded = fold(op, is_signed, input(0), op.starts_with("sh") ? inputs[1] : input(1));
  return folded ? *folded : function_of(bits, instruction.name, inputs);
}

}  // namespace doorbell::ptx
