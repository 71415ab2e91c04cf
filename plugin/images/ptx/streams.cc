#include "plugin/images/ptx/streams.h"

#include <map>
#include <utility>

#include "plugin/images/ptx/parser.h"

namespace doorbell::ptx {
namespace {

/// 0 unless it is a small constant.
std::size_t small_number(std::string_view text) {
  const std::int64_t value = integer_of(text).value_or(0);
  return value >= 0 && value <= 16 ? value : 0;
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

struct StreamingLoad {
  std::size_t index;
  std::size_t bytes;
};

/// One for each address register.
std::vector<StreamingLoad> find_streaming_loads(const Body& body, const Flow& flow,
                                                std::vector<std::string_view> pending) {
  std::map<std::string_view, std::size_t> steps;
  for (const std::string_view name : pending) steps[name] = 1;
  const auto note = [&](const Statement& writer, std::size_t step) {
    if (step != 0 && steps.emplace(writer.operands[0], step).second) pending.emplace_back(writer.operands[0]);
  };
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

}  // namespace

void prefetch_streams(const Body& body, const Flow& flow, const std::vector<std::string_view>& iterations,
                      std::string_view stride, std::string_view more, Edits& edits) {
  constexpr std::size_t max_streams = 8;
  const std::vector<StreamingLoad> loads = find_streaming_loads(body, flow, iterations);
  if (loads.size() > max_streams) return;
  for (const auto [index, bytes] : loads) {
    const Address address(body[index].operands[1]);
    Body replacement = statements("{{ .reg .u64 %ahead; mad.wide.u32 %ahead,{},{},{}; @{} prefetch.L2 [%ahead+{}]; }}",
                                  stride, bytes, address.base, more, address.offset);
    replacement.push_back(body[index]);
    edits.replace(index, std::move(replacement));
  }
}

}  // namespace doorbell::ptx
