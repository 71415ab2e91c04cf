// PTX as GCC and Clang write it, in a form that can be rewritten. Operands stay text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plugin/core/error.h"

namespace doorbell::ptx {

/// PTX that we do not understand well enough to change. The driver may still take it as it is.
struct Unsupported : Error {
  using Error::Error;
};

struct Statement {
  enum class Kind { nothing, instruction, call, label, directive, open, close };

  Kind kind = Kind::nothing;
  std::string guard = {};  ///< "%p" or "!%p".
  /// The opcode with its modifiers, the callee, the label, or the whole directive.
  std::string name = {};
  /// A call has its result first, which may be empty, then its arguments: the `.param` plumbing is folded into it.
  std::vector<std::string> operands = {};
  std::vector<std::string> types = {};  ///< Of a call's operands, such as "u64". Empty first if nothing is returned.
  std::string prototype = {};           ///< Of an indirect call.

  /// "add" of "add.rn.f64". Empty for anything but an instruction.
  std::string_view operation() const {
    return kind == Kind::instruction ? std::string_view(name).substr(0, name.find('.')) : std::string_view();
  }
  /// "f64" of "add.rn.f64".
  std::string_view type() const { return std::string_view(name).substr(name.rfind('.') + 1); }
  bool calls(std::string_view callee) const { return kind == Kind::call && name == callee; }
  bool calls_indirectly() const { return kind == Kind::call && name.starts_with('%'); }
  /// Whether the first operand is written rather than read.
  bool has_result() const;
};

using Body = std::vector<Statement>;

struct Parameter {
  std::string declaration;
  std::string name;
  std::string type;  ///< Empty for an array.
};

struct Definition {
  enum class Kind { variable, function, kernel };
  enum class Linkage { local, visible, weak, external };

  Kind kind = Kind::function;
  Linkage linkage = Linkage::local;
  std::string name;
  /// A variable's declaration, less its linkage, or whatever follows a function's parameters.
  std::string text;
  std::optional<Parameter> result;
  std::vector<Parameter> parameters;
  Body body;
};

/// The width of a type such as "u64".
inline std::string_view bits_of(std::string_view type) { return type.substr(1); }

/// The same as a number: 1 for "pred", and 0 for what is no type.
unsigned width_of(std::string_view type);

/// Nothing unless the operand is a decimal or hexadecimal integer.
std::optional<std::int64_t> integer_of(std::string_view operand);
/// "a" and "b" of "{a,b}". Any other operand is its own only element.
std::vector<std::string> elements_of(std::string_view operand);

constexpr bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '$' || c == '%';
}

/// Visits the registers and symbols in an operand or a declaration, as views into `text`.
template <class Visit>
void for_each_word(std::string_view text, Visit visit) {
  for (std::size_t start = 0; start < text.size(); ++start) {
    if (!is_word_character(text[start])) continue;
    std::size_t end = start;
    while (end < text.size() && is_word_character(text[end])) ++end;
    const bool is_number = text[start] >= '0' && text[start] <= '9';
    if (!is_number && (start == 0 || text[start - 1] != '.')) visit(text.substr(start, end - start));
    start = end;
  }
}

/// Puts what `replacement` gives, if anything, in each word's place.
template <class Replacement>
void replace_words(std::string& text, Replacement replacement) {
  std::string replaced;
  std::size_t copied = 0;
  for_each_word(text, [&](std::string_view word) {
    const std::optional<std::string> other = replacement(word);
    if (!other) return;
    const std::size_t start = word.data() - text.data();
    replaced.append(text, copied, start - copied).append(*other);
    copied = start + word.size();
  });
  if (copied != 0) text = replaced.append(text, copied);
}

inline bool is_register(std::string_view word) { return word.starts_with('%'); }

/// "[base+offset]".
struct Address {
  std::string base;
  std::string offset;

  explicit Address(std::string_view operand);
};

/// A call whose types are the callee's. `operands` begins with the result.
Statement make_call(const Definition& callee, std::vector<std::string> operands);

/// Appends the declaration alone, or the whole definition.
void print_prototype(const Definition& function, std::string& out);
void print_definition(const Definition& definition, std::string& out);

}  // namespace doorbell::ptx
