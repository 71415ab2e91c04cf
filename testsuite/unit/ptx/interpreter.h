#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <map>

#include "plugin/images/ptx/flow.h"

namespace doorbell::ptx {

/// Runs integer PTX for one lane, from the instruction set's manual and with none of the code under test's arithmetic.
/// Local memory starts at address 64.
class Interpreter {
 public:
  using Memory = std::array<std::uint8_t, 128>;
  static constexpr std::uint64_t frame = 64;

  Interpreter(const Body& body, Memory memory) : memory_(memory) {
    const Flow flow(body);
    for (std::size_t index = 0; index < body.size(); ++index) {
      const Statement& statement = body[index];
      const bool negated = statement.guard.starts_with('!');
      if (statement.kind != Statement::Kind::instruction ||
          (!statement.guard.empty() && (read(statement.guard.substr(negated ? 1 : 0)) != 0) == negated))
        continue;
      if (statement.name == "ret") return;
      if (statement.name == "bra")
        index = flow.label(statement.operands[0]);
      else
        execute(statement);
    }
  }

  const Memory& memory() const { return memory_; }

 private:
  using Wide = __int128;

  static Wide as(std::string_view type, Wide value) {
    const unsigned unused = 128 - width_of(type);
    const auto raised = static_cast<unsigned __int128>(value) << unused;
    return type.starts_with('s') ? static_cast<Wide>(raised) >> unused : static_cast<Wide>(raised >> unused);
  }

  std::uint64_t read(const std::string& operand) {
    if (operand.starts_with('[')) return read(Address(operand).base) + read(Address(operand).offset);
    if (const std::vector<std::string> halves = elements_of(operand); halves.size() == 2)
      return static_cast<std::uint32_t>(registers_[halves[0]]) | registers_[halves[1]] << 32;
    return is_register(operand) ? registers_[operand] : integer_of(operand).value();
  }

  void write(const std::string& operand, Wide value) {
    for (const std::string& name : elements_of(operand)) {
      registers_[name] = static_cast<std::uint64_t>(value);
      value >>= 32;
    }
  }

  static Wide compute(const Statement& statement, Wide a, Wide b, Wide c) {
    const auto times = [](Wide x, Wide y) { return static_cast<Wide>(static_cast<unsigned __int128>(x) * y); };
    const int shift = static_cast<int>(b & 63);
    const std::map<std::string_view, Wide> results{{"mov", a},
                                                   {"cvt", a},
                                                   {"add", a + b},
                                                   {"sub", a - b},
                                                   {"mul", times(a, b)},
                                                   {"mad", times(a, b) + c},
                                                   {"neg", -a},
                                                   {"not", ~a},
                                                   {"min", std::min(a, b)},
                                                   {"max", std::max(a, b)},
                                                   {"and", a & b},
                                                   {"or", a | b},
                                                   {"xor", a ^ b},
                                                   {"shl", times(a, Wide{1} << shift)},
                                                   {"shr", a >> shift},
                                                   {"div", b != 0 ? a / b : 0},
                                                   {"rem", b != 0 ? a % b : 0},
                                                   {"selp", c != 0 ? a : b}};
    const std::map<std::string_view, bool> tests{{"eq", a == b}, {"ne", a != b}, {"lt", a < b},
                                                 {"le", a <= b}, {"gt", a > b},  {"ge", a >= b}};
    return statement.operation() == "setp" ? Wide{tests.at(statement.name.substr(5, 2))}
                                           : results.at(statement.operation());
  }

  void execute(const Statement& statement) {
    const std::string_view type = statement.type();
    const std::vector<std::string>& operands = statement.operands;
    const auto input = [&](std::size_t i) { return i < operands.size() ? as(type, read(operands[i])) : 0; };
    std::uint64_t word = 0;
    if (statement.operation() == "cvta") return write(operands[0], frame);
    if (statement.operation() == "st") {
      word = read(operands[1]);
      std::memcpy(&memory_.at(read(operands[0])), &word, width_of(type) / 8);
    } else if (statement.operation() == "ld") {
      std::memcpy(&word, &memory_.at(read(operands[1])), width_of(type) / 8);
      write(operands[0], as(type, word));
    } else {
      write(operands[0], compute(statement, input(1), input(2), input(3)));
    }
  }

  Memory memory_;
  std::map<std::string, std::uint64_t> registers_;
};

}  // namespace doorbell::ptx
