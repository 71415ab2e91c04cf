#include "plugin/images/ptx/streams.h"

#include <charconv>
#include <map>
#include <utility>

namespace doorbell::ptx {
namespace {

/// 0 unless it is a small constant.
std::size_t small_number(std::string_view text) {
  std::size_t value = 0;
  std::from_chars(text.begin(), text.end(), value);
  return value <= 16 ? value : 0;
}

/// How far the result moves when the operand `name` moves by one; 0 if that is not a small constant.
std::size_t gain(const Statement& statement, std::string_view name) {
  const std::string_view op = statement.operation();
  const std::vector<std::string>& operands = statement.operands;
  if (op.empty() || statement.name.find(".f") != std::string::npos) return 0;
  if (op == "add" || op == "mov" || op == "cvt" || (op == "mad" && operands[3] == name)) return 1;
  if (operands.size() < 3 || operands[1] != name) return 0;
  // The innermost index of a collapsed loop is a remainder.
  if (op == "sub" || op == "rem") return 1;
  if (op == "shl") return small_number(operands[2]) != 0 ? std::size_t{1} << small_number(operands[2]) : 0;
  return op == "mul" || op == "mad" ? small_number(operands[2]) : 0;
}

}  // namespace

std::vector<StreamingLoad> find_streaming_loads(const Body& body, const Flow& flow, std::size_t quotient) {
  std::map<std::string_view, std::size_t> steps;
  std::vector<std::string_view> pending;
  const auto note = [&](const Statement& writer, std::size_t step) {
    if (step != 0 && steps.emplace(writer.operands[0], step).second) pending.emplace_back(writer.operands[0]);
  };
  // A share begins at the quotient times the thread's number.
  for (const std::size_t reader : flow.readers(body[quotient].operands[0]))
    if (body[reader].operation() == "mad" || body[reader].operation() == "mul") note(body[reader], 1);

  std::vector<StreamingLoad> loads;
  while (!pending.empty()) {
    const std::string_view name = pending.back();
    pending.pop_back();
    const std::size_t step = steps[name];
    bool is_listed = false;
    for (const std::size_t reader : flow.readers(name)) {
      const Statement& statement = body[reader];
      const bool loads_step = statement.operation() == "ld" &&
                              statement.name == fmt::format("ld.{}", statement.type()) &&
                              bits_of(statement.type()) == std::to_string(8 * step);
      if (loads_step && !std::exchange(is_listed, true)) loads.push_back({reader, step});
      if (statement.has_result()) note(statement, step * gain(statement, name));
    }
  }
  return loads;
}

}  // namespace doorbell::ptx
