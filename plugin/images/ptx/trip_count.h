#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "plugin/images/ptx/flow.h"

namespace doorbell::ptx {

/// The arithmetic by which a kernel gets its loop's trip count from its arguments, for the host to repeat. It only
/// guides the choice of geometry, so overflow and signs are not followed exactly.
class TripCount {
 public:
  /// Nothing if `operand` depends on more than the arguments' own words.
  static std::optional<TripCount> of(const Flow& flow, std::string_view operand);

  std::optional<std::uint64_t> evaluate(std::span<const std::uint64_t> arguments) const;

 private:
  static constexpr std::size_t max_steps = 48;

  struct Step {
    enum class Kind { constant, word, half_word, add, subtract, multiply, divide, shift_left, shift_right, min, max };
    Kind kind = Kind::constant;
    std::int64_t value = 0;  ///< The constant, or the argument's number.
  };

  bool compile(const Flow& flow, std::string_view operand, std::size_t depth);

  std::array<Step, max_steps> steps_;  ///< In postfix order.
  std::size_t size_ = 0;
};

}  // namespace doorbell::ptx
