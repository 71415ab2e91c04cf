// The syntax of one line of disassembly.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "simulator/isa/step.h"

namespace doorbell::sim {

/// An instruction, an operand or a modifier that the simulator does not know.
struct Unsupported : std::runtime_error {
  using runtime_error::runtime_error;
};

bool remove_prefix(std::string_view& text, std::string_view prefix);
bool remove_suffix(std::string_view& text, std::string_view suffix);

/// A decimal or hexadecimal integer, perhaps negative.
int64_t parse_integer(std::string_view text);

/// An operand as it is written.
struct Argument {
  explicit Argument(std::string_view text);

  /// A constant's bits depend on the type that the operation expects.
  Operand operand(Type type) const;

  std::string_view name;  ///< Without its modifiers.
  bool negated = false;
  bool absolute = false;
  bool sign_extended = false;
  bool high_half = false;
};

/// Refers to the text that it was made from.
class Statement {
 public:
  explicit Statement(std::string_view text);

  /// The value of a modifier, which is empty if it has none. Each can be taken once.
  std::optional<std::string_view> take(std::string_view modifier);
  /// The elements of a list such as "op_sel:[0,1]", `width` bits each, with the first lowest.
  std::optional<uint32_t> take_list(std::string_view modifier, unsigned width = 1);
  int64_t take_integer(std::string_view modifier, int64_t otherwise = 0);

  /// Refuses the instruction if it has a modifier that nothing took.
  void finish() const;

  std::string_view mnemonic;  ///< Without its encoding suffix.
  std::vector<std::string_view> arguments;

 private:
  std::vector<std::string_view> modifiers_;
};

}  // namespace doorbell::sim
