#include "plugin/images/ptx/unroll.h"

#include <algorithm>
#include <span>

#include "plugin/images/ptx/flow.h"
#include "plugin/images/ptx/parser.h"
#include "plugin/images/ptx/peephole.h"

namespace doorbell::ptx {
namespace {

constexpr std::size_t max_unrolled_statements = 16;
constexpr int usual_copies = 8;

/// A loop that goes on while `counter`, which rises by `step` each time, is not `end`.
struct Count {
  std::string_view counter;
  std::string_view end;
  std::int64_t step;
};

bool is_plain(const Statement& statement) {
  constexpr std::string_view operations[] = {"abs", "add", "and", "cvt", "fma", "mad", "max", "min",  "mov", "mul",
                                             "neg", "not", "or",  "shl", "shr", "sub", "xor", "selp", "setp"};
  return std::ranges::count(operations, statement.operation()) != 0 ||
         statement.name == fmt::format("ld.{}", statement.type());
}

/// `loop` ends with the comparison.
std::optional<Count> count_of(std::span<const Statement> loop) {
  const auto writes = [](std::string_view name) {
    return [name](const Statement& each) { return std::ranges::count(elements_of(each.operands[0]), name) != 0; };
  };
  const std::vector<std::string>& compared = loop.back().operands;
  for (const auto& [counter, end] : {std::tie(compared[1], compared[2]), std::tie(compared[2], compared[1])}) {
    if (std::ranges::count_if(loop, writes(counter)) != 1 || std::ranges::any_of(loop, writes(end))) continue;
    const Statement& rise = *std::ranges::find_if(loop, writes(counter));
    if (rise.operation() != "add" || rise.type() != loop.back().type() || !rise.guard.empty() ||
        rise.operands[1] != counter)
      continue;
    if (const std::int64_t step = integer_of(rise.operands[2]).value_or(0); step > 0 && step < 1 << 24)
      return Count{counter, end, step};
  }
  return std::nullopt;
}

}  // namespace

void unroll_reading_loops(Body& body) {
  Edits edits;
  for (const PlainLoop& found : plain_loops(body)) {
    const std::span<const Statement> loop(&body[found.label + 1], &body[found.branch]);
    if (!found.loads || loop.size() > max_unrolled_statements || !std::ranges::all_of(loop, is_plain)) continue;
    const Statement& test = loop.back();
    if ((test.name != "setp.ne.u32" && test.name != "setp.ne.u64") || !test.guard.empty() ||
        test.operands[0] != body[found.branch].guard)
      continue;
    const std::optional<Count> count = count_of(loop);
    if (!count) continue;

    const bool has_one_load = std::ranges::count(loop, "ld", &Statement::operation) == 1;
    const int copies = has_one_load ? 2 * usual_copies : usual_copies;

    // With more than this left, the counter meets the end in none of the copies.
    const std::string& label = body[found.label].name;
    Body head = rolled(body[found.label]);
    append(head, statements("{{ .reg .{0} %unrolled_left; .reg .pred %unrolled_few; sub.{0} %unrolled_left,{1},{2};"
                            "setp.le.{0} %unrolled_few,%unrolled_left,{3}; @%unrolled_few bra {4}$rest; }}",
                            test.type(), count->end, count->counter, count->step * copies, label));
    for (int copy = 0; copy < copies; ++copy) head.insert(head.end(), loop.begin(), loop.end());
    append(head, statements("bra {0}; {0}$rest:", label));
    edits.replace(found.label, std::move(head));
    edits.replace(found.branch, statements("@{} bra {}$rest;", test.operands[0], label));
  }
  edits.apply(body);
}

}  // namespace doorbell::ptx
