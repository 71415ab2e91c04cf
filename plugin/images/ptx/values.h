// What a register holds, as far as that can be known before the program runs.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plugin/images/ptx/syntax.h"

namespace doorbell::ptx {

/// Equal numbers stand for equal bits. Different ones may or may not. The two that have names stand for none.
enum class Value : std::uint32_t { undefined, varying = UINT32_MAX };

/// Each value is a constant plus multiples of unknowns, modulo 2 to the power of its width.
class Values {
 public:
  Value constant(unsigned bits, std::uint64_t number);
  /// The same for the same `key`.
  Value unknown(unsigned bits, const std::string& key);
  /// An unknown that is not negative, and that 1 can be added to without overflow.
  Value counter(unsigned bits, bool is_signed);

  unsigned bits_of(Value value) const { return form(value).bits; }
  std::optional<std::uint64_t> constant_of(Value value) const;
  /// The value less its constant, and that constant.
  std::pair<Value, std::int64_t> split(Value value);

  Value add(Value a, Value b, std::uint64_t times_b = 1);
  /// Keeps the low bits, or extends.
  Value resize(Value value, unsigned bits, bool is_signed = false);

  /// What the instruction makes of its `inputs`. Nothing unless it is integer arithmetic.
  std::optional<Value> evaluate(const Statement& instruction, std::span<const Value> inputs);

 private:
  struct Form {
    unsigned bits = 0;
    std::uint64_t constant = 0;
    std::map<Value, std::uint64_t> multiples;

    auto operator<=>(const Form&) const = default;
  };

  const Form& form(Value value) const { return *forms_[static_cast<std::uint32_t>(value)]; }
  Value intern(Form form);
  Value function_of(unsigned bits, std::string_view name, std::span<const Value> inputs);
  Value multiply(Value a, Value b);
  std::optional<Value> fold(std::string_view operation, bool is_signed, Value a, Value b);
  std::optional<int> order(Value a, Value b, bool is_signed);
  std::optional<bool> compare(std::string_view test, bool is_signed, Value a, Value b);

  std::map<Form, Value> numbers_{{Form{}, Value::undefined}};
  std::vector<const Form*> forms_{&numbers_.begin()->first};
  std::map<std::string, Value> unknowns_;
  std::map<Value, Value> extended_from_;
  Value counter_ = Value::undefined;
  bool counter_is_signed_ = false;
};

}  // namespace doorbell::ptx
