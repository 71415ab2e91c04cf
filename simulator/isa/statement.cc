#include "simulator/isa/statement.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "simulator/address_space.h"
#include "simulator/isa/wave.h"

namespace doorbell::sim {
namespace {

bool unwrap(std::string_view& text, std::string_view open, std::string_view close) {
  return text.size() > open.size() && text.ends_with(close) && remove_prefix(text, open) && remove_suffix(text, close);
}

bool is_number(std::string_view text) {
  remove_prefix(text, "-");
  return !text.empty() && std::isdigit(text[0]);
}

/// The number of the first register in "v7" or "v[7:8]".
std::optional<unsigned> register_number(std::string_view text, std::string_view file) {
  if (!remove_prefix(text, file)) return std::nullopt;
  remove_prefix(text, "[");
  if (!is_number(text)) return std::nullopt;
  return parse_integer(text.substr(0, text.find(':')));
}

uint64_t constant(std::string_view text, Type type) {
  if (text.find('.') != std::string_view::npos) {
    double value = 0;
    std::from_chars(text.begin(), text.end(), value);
    // The inline constant 1/(2 pi) is printed with too few digits for binary64 by some releases.
    if (text.starts_with("0.159")) value = from_bits<double>(0x3fc45f306dc9c882);
    return width(type) == 64 ? bits(value) : width(type) == 32 ? bits<float>(value) : bits(static_cast<Half>(value));
  }
  const uint64_t value = parse_integer(text);
  // A literal has 32 bits, and is printed in hexadecimal.
  const bool is_literal = text.starts_with("0x") && value >> 32 == 0;
  if (is_literal && type == Type::f64) return value << 32;
  if (is_literal && type == Type::i64) return static_cast<int32_t>(value);
  return value;
}

}  // namespace

bool remove_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool remove_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

int64_t parse_integer(std::string_view text) {
  std::string_view digits = text;
  const bool negative = remove_prefix(digits, "-");
  const int base = remove_prefix(digits, "0x") ? 16 : 10;
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc() || end != digits.end()) throw Unsupported(fmt::format("unknown operand '{}'", text));
  return negative ? -value : value;
}

Argument::Argument(std::string_view text) : name(text) {
  negated = unwrap(name, "neg(", ")") || (!is_number(name) && remove_prefix(name, "-"));
  absolute = unwrap(name, "|", "|") || unwrap(name, "abs(", ")");
  sign_extended = unwrap(name, "sext(", ")");
  unwrap(name, "lit(", ")");
  high_half = remove_suffix(name, ".h");
  remove_suffix(name, ".l");
}

Operand Argument::operand(Type type) const {
  if (is_number(name)) return Operand::literal(constant(name, type));
  if (const auto n = register_number(name, "v")) return Operand::vector(slot::vgprs + *n * max_lanes);
  if (const auto n = register_number(name, "a")) return Operand::vector(slot::agprs + *n * max_lanes);
  if (const auto n = register_number(name, "s")) return Operand::scalar(*n);
  if (const auto n = register_number(name, "ttmp")) return Operand::scalar(slot::trap_temporaries + *n);

  std::string_view base = name;
  remove_prefix(base, "src_");
  const unsigned word = remove_suffix(base, "_hi");
  remove_suffix(base, "_lo");
  if (base == "vcc") return Operand::scalar(slot::vcc + word);
  if (base == "exec") return Operand::scalar(slot::exec + word);
  if (base == "flat_scratch") return Operand::scalar(slot::flat_scratch + word);
  if (base == "xnack_mask") return Operand::scalar(slot::xnack_mask + word);
  if (base == "m0") return Operand::scalar(slot::m0);
  if (base == "scc") return Operand::scalar(slot::scc);
  if (base == "null" || base == "off") return {};
  if (base == "shared_base") return Operand::literal(local_aperture);
  if (base == "private_base") return Operand::literal(private_aperture);
  if (base == "shared_limit") return Operand::literal(local_aperture + UINT32_MAX);
  if (base == "private_limit") return Operand::literal(private_aperture + UINT32_MAX);
  throw Unsupported(fmt::format("unknown operand '{}'", name));
}

Statement::Statement(std::string_view text) {
  const auto next_word = [&] {
    size_t end = 0;
    for (int depth = 0; end < text.size() && (depth > 0 || (text[end] != ' ' && text[end] != ',')); ++end)
      depth += (text[end] == '(' || text[end] == '[') - (text[end] == ')' || text[end] == ']');
    const std::string_view word = text.substr(0, end);
    text.remove_prefix(end);
    return word;
  };
  mnemonic = next_word();
  for (const std::string_view suffix : {"_dpp", "_sdwa", "_e32", "_e64"}) remove_suffix(mnemonic, suffix);
  while (!text.empty()) {
    const bool is_argument = remove_prefix(text, ",") || arguments.empty();
    while (remove_prefix(text, " ")) {
    }
    if (!text.empty()) (is_argument ? arguments : modifiers_).push_back(next_word());
  }
}

std::optional<std::string_view> Statement::take(std::string_view modifier) {
  const auto found = std::ranges::find_if(
      modifiers_, [&](std::string_view written) { return written.substr(0, written.find(':')) == modifier; });
  if (found == modifiers_.end()) return std::nullopt;
  const std::string_view value = found->substr(std::min(found->size(), modifier.size() + 1));
  modifiers_.erase(found);
  return value;
}

std::optional<uint32_t> Statement::take_list(std::string_view modifier, unsigned width) {
  const auto list = take(modifier);
  if (!list) return std::nullopt;
  uint32_t elements = 0;
  unsigned at = 0;
  for (const char c : *list)
    if (std::isdigit(c)) elements |= static_cast<uint32_t>(c - '0') << width * at++;
  return elements;
}

int64_t Statement::take_integer(std::string_view modifier, int64_t otherwise) {
  const auto value = take(modifier);
  return value ? parse_integer(*value) : otherwise;
}

void Statement::finish() const {
  if (!modifiers_.empty()) throw Unsupported(fmt::format("unknown modifier '{}'", modifiers_.front()));
}

}  // namespace doorbell::sim
