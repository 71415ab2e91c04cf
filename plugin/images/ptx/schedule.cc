#include "plugin/images/ptx/schedule.h"

#include <algorithm>

#include "plugin/images/ptx/parser.h"

namespace doorbell::ptx {
namespace {

std::optional<std::size_t> only_call(const Body& body, std::string_view callee) {
  const auto matches = [&](const Statement& statement) { return statement.calls(callee); };
  if (std::ranges::count_if(body, matches) != 1) return std::nullopt;
  return std::ranges::find_if(body, matches) - body.begin();
}

/// A call's result, followed through its copies.
struct Spread {
  struct Use {
    std::size_t index;
    std::string_view name;
  };
  std::vector<std::size_t> copies;
  std::vector<Use> uses;
};

std::optional<Spread> follow_result(const Body& body, const Flow& flow, std::size_t call) {
  Spread spread;
  for (std::vector<std::string_view> pending{body[call].operands[0]}; !pending.empty();) {
    const std::string_view name = pending.back();
    pending.pop_back();
    if (flow.only_writer(name) == nullptr) return std::nullopt;
    for (const std::size_t reader : flow.readers(name)) {
      const Statement& statement = body[reader];
      const bool is_whole = statement.name.find('f') == std::string::npos &&
                            (statement.type().ends_with("32") || statement.type().ends_with("64"));
      if ((statement.operation() == "mov" || statement.operation() == "cvt") && is_whole) {
        spread.copies.push_back(reader);
        pending.emplace_back(statement.operands[0]);
      } else {
        spread.uses.push_back({reader, name});
      }
    }
  }
  return spread;
}

}  // namespace

bool comes_from(const Body& body, const Flow& flow, std::string_view name, std::size_t source, int depth) {
  return std::ranges::any_of(flow.writers(name), [&](std::size_t writer) {
    const std::string_view op = body[writer].operation();
    if (writer == source) return true;
    if (depth == 0 || (op != "mov" && op != "add" && op != "selp" && op != "cvt")) return false;
    return std::ranges::any_of(std::span(body[writer].operands).subspan(1), [&](const std::string& operand) {
      return comes_from(body, flow, operand, source, depth - 1);
    });
  });
}

std::optional<StaticSchedule> find_static_schedule(const Body& body, const Flow& flow, const Queries& queries) {
  const std::optional<std::size_t> count_call = only_call(body, queries.count);
  const std::optional<std::size_t> index_call = only_call(body, queries.index);
  if (!count_call || !index_call) return std::nullopt;
  const std::optional<Spread> count = follow_result(body, flow, *count_call);
  const std::optional<Spread> index = follow_result(body, flow, *index_call);
  if (!count || !index || count->uses.size() != 2 || index->uses.empty()) return std::nullopt;

  const bool divides_first = body[count->uses[0].index].operation() == "div";
  const std::size_t divide = count->uses[divides_first ? 0 : 1].index;
  const std::size_t remainder = count->uses[divides_first ? 1 : 0].index;
  const auto is_division = [&](const Spread::Use& use) {
    const Statement& statement = body[use.index];
    return statement.guard.empty() && statement.operands.size() == 3 && statement.operands[2] == use.name;
  };
  // Adjacent, so that both see the same trip count.
  if (body[divide].operation() != "div" || body[remainder].operation() != "rem" || remainder != divide + 1 ||
      !std::ranges::all_of(count->uses, is_division) || body[divide].operands[1] != body[remainder].operands[1] ||
      body[divide].operands[0] == body[divide].operands[1])
    return std::nullopt;

  for (const Spread::Use& use : index->uses) {
    const Statement& statement = body[use.index];
    const std::string_view op = statement.operation();
    if ((op != "setp" && op != "mad" && op != "mul") || statement.operands.size() < 3) return std::nullopt;
    if (statement.operands[1] != use.name && statement.operands[2] != use.name) return std::nullopt;
    const std::string& other = statement.operands[statement.operands[1] == use.name ? 2 : 1];
    if (!comes_from(body, flow, other, op == "setp" ? remainder : divide)) return std::nullopt;
  }
  return StaticSchedule{*count_call, *index_call, divide, remainder, index->copies};
}

void take_index_from(std::string_view source, const Body& body, const StaticSchedule& schedule, Edits& edits) {
  const auto take = [&](std::size_t index, std::string_view bits) {
    edits.replace(index, statements("cvt.u{}.u{} {},{};", bits, bits_of(body[schedule.divide].type()),
                                    body[index].operands[0], source));
  };
  take(schedule.index_call, "32");
  // An index from `int` would be too narrow.
  for (const std::size_t copy : schedule.index_copies)
    if (body[copy].name.starts_with("cvt.s64") || body[copy].name.starts_with("cvt.u64")) take(copy, "64");
}

}  // namespace doorbell::ptx
