#include "plugin/images/ptx/trip_count.h"

#include <algorithm>

namespace doorbell::ptx {
namespace {

bool is_argument_table(const Flow& flow, std::string_view name) {
  const Statement* writer = flow.only_writer(name);
  if (writer != nullptr && writer->operation() == "mov") writer = flow.only_writer(writer->operands.at(1));
  return writer != nullptr && writer->name.starts_with("ld.param");
}

}  // namespace

std::optional<TripCount> TripCount::of(const Flow& flow, std::string_view operand) {
  TripCount count;
  return count.compile(flow, operand, 0) ? std::optional(count) : std::nullopt;
}

bool TripCount::compile(const Flow& flow, std::string_view operand, std::size_t depth) {
  using Kind = Step::Kind;
  const auto emit = [&](Kind kind, std::int64_t value = 0) {
    if (size_ == max_steps) return false;
    steps_[size_++] = {kind, value};
    return true;
  };
  if (const std::optional<std::int64_t> constant = integer_of(operand)) return emit(Kind::constant, *constant);
  const Statement* const writer = flow.only_writer(operand);
  if (writer == nullptr || depth > max_steps) return false;

  const std::string_view op = writer->operation();
  const auto input = [&](std::size_t i) {
    return i < writer->operands.size() && compile(flow, writer->operands[i], depth + 1);
  };
  if (op == "ld") {
    const Address address(writer->operands.at(1));
    const std::int64_t offset = integer_of(address.offset).value_or(-1);
    return is_argument_table(flow, address.base) && offset >= 0 && offset % 8 == 0 &&
           emit(writer->type().ends_with("64") ? Kind::word : Kind::half_word, offset / 8);
  }
  if (writer->type().starts_with('f') || writer->name.find(".hi") != std::string::npos) return false;
  if (op == "mov" || op == "cvt") return input(1);
  if (op == "neg") return emit(Kind::constant, 0) && input(1) && emit(Kind::subtract);
  if (op == "not") return emit(Kind::constant, -1) && input(1) && emit(Kind::subtract);
  if (op == "mad") return input(1) && input(2) && emit(Kind::multiply) && input(3) && emit(Kind::add);

  static constexpr std::pair<std::string_view, Kind> binary[] = {
      {"add", Kind::add},        {"sub", Kind::subtract},    {"mul", Kind::multiply}, {"div", Kind::divide},
      {"shl", Kind::shift_left}, {"shr", Kind::shift_right}, {"min", Kind::min},      {"max", Kind::max}};
  const auto* const found = std::ranges::find(binary, op, &std::pair<std::string_view, Kind>::first);
  return found != std::end(binary) && input(1) && input(2) && emit(found->second);
}

std::optional<std::uint64_t> TripCount::evaluate(std::span<const std::uint64_t> arguments) const {
  using Kind = Step::Kind;
  std::array<std::int64_t, max_steps> stack;
  std::size_t depth = 0;
  for (const Step& step : std::span(steps_).first(size_)) {
    if (step.kind == Kind::constant) {
      stack[depth++] = step.value;
      continue;
    }
    if (step.kind == Kind::word || step.kind == Kind::half_word) {
      if (step.value >= std::ssize(arguments)) return std::nullopt;
      const auto word = static_cast<std::int64_t>(arguments[step.value]);
      stack[depth++] = step.kind == Kind::word ? word : static_cast<std::int32_t>(word);
      continue;
    }
    const std::int64_t right = stack[--depth];
    std::int64_t& left = stack[depth - 1];
    bool overflowed = false;
    switch (step.kind) {
      case Kind::add: overflowed = __builtin_add_overflow(left, right, &left); break;
      case Kind::subtract: overflowed = __builtin_sub_overflow(left, right, &left); break;
      case Kind::multiply: overflowed = __builtin_mul_overflow(left, right, &left); break;
      case Kind::divide:
        overflowed = right == 0 || left == INT64_MIN;
        if (!overflowed) left /= right;
        break;
      case Kind::shift_left: left <<= right & 63; break;
      case Kind::shift_right: left >>= right & 63; break;
      case Kind::min: left = std::min(left, right); break;
      default: left = std::max(left, right); break;
    }
    if (overflowed) return std::nullopt;
  }
  // A count that looks negative may be a large unsigned one.
  return stack[0] >= 0 ? std::optional<std::uint64_t>(stack[0]) : std::nullopt;
}

}  // namespace doorbell::ptx
