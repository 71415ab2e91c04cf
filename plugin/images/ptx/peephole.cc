#include "plugin/images/ptx/peephole.h"

#include <algorithm>
#include <unordered_set>

#include "plugin/images/ptx/flow.h"
#include "plugin/images/ptx/parser.h"

namespace doorbell::ptx {
namespace {

bool is_declaration(const Statement& statement) {
  return statement.kind == Statement::Kind::directive &&
         (statement.name.starts_with(".reg") || statement.name.starts_with(".local"));
}

}  // namespace

std::vector<PlainLoop> plain_loops(const Body& body) {
  std::vector<PlainLoop> loops;
  PlainLoop loop;
  for (std::size_t index = 0; index < body.size(); ++index) {
    const Statement& statement = body[index];
    if (statement.kind == Statement::Kind::label) loop = {.label = index};
    const bool is_shared = statement.name.find(".shared") != std::string::npos;
    loop.loads |= statement.operation() == "ld" && !is_shared;
    loop.stores |= statement.operation() == "st" && !is_shared;
    loop.branch = index;
    if (statement.operation() == "bra" && statement.operands.at(0) == body[loop.label].name) loops.push_back(loop);
  }
  return loops;
}

void replace_divisions(Program& program, Body& body) {
  for (Statement& division : body) {
    const std::string_view op = division.operation();
    // By a constant, the driver multiplies.
    if ((op == "div" || op == "rem") && (division.type() == "u64" || division.type() == "s64") &&
        division.guard.empty() && division.operands.size() == 3 && is_register(division.operands[2]))
      division = make_call(program.at(fmt::format("doorbell_{}_{}", op, division.type())), division.operands);
  }
}

void save_stack_in_register(Body& body) {
  const auto is_access = [](const Statement& access, std::string_view opcode, std::size_t address) {
    return access.name == opcode && access.guard.empty() && access.operands.size() == 2 &&
           access.operands[1 - address] == "%stack" && access.operands[address].ends_with("+-8]");
  };
  Edits edits;
  int unmatched = 0;
  for (std::size_t index = 1, start = 0; index < body.size(); ++index) {
    if (body[index - 1].kind == Statement::Kind::open) start = index;
    const bool enters = is_access(body[index], "st.u64", 0) && body[start].name == "cvta.local.u64";
    const bool leaves = is_access(body[index], "ld.u64", 1) && start == index;
    if (enters) edits.replace(index, statements("mov.u64 %outer_stack,%stack;"));
    if (leaves) edits.replace(index, statements("mov.u64 %stack,%outer_stack;"));
    unmatched += int{enters} - int{leaves};
  }
  if (unmatched != 0 || edits.empty()) return;
  edits.apply(body);
  body.insert(body.begin(), statements(".reg .u64 %outer_stack;").front());
}

void remove_unused(Body& body) {
  static constexpr std::string_view harmless[] = {"abs", "add", "and", "cvt", "cvta", "div",  "fma",  "isspacep",
                                                  "ld",  "mad", "max", "min", "mov",  "mul",  "neg",  "not",
                                                  "or",  "rem", "shl", "shr", "sub",  "selp", "setp", "xor"};
  const Flow flow(body);
  std::vector<bool> needed(body.size());
  std::vector<std::size_t> pending;
  std::unordered_set<std::string_view> names;
  const auto need = [&](std::size_t index) {
    if (!needed[index]) pending.push_back(index);
    needed[index] = true;
  };
  const auto need_writers = [&](std::string_view name) {
    if (names.insert(name).second) std::ranges::for_each(flow.writers(name), need);
  };
  for (std::size_t index = 0; index < body.size(); ++index) {
    const Statement& statement = body[index];
    const bool has_more_to_it =
        statement.name.find(".volatile") != std::string::npos || statement.name.find(".cc") != std::string::npos;
    if (!is_declaration(statement) && (has_more_to_it || std::ranges::count(harmless, statement.operation()) == 0))
      need(index);
  }
  while (!pending.empty()) {
    const Statement& statement = body[pending.back()];
    pending.pop_back();
    for_each_word(statement.guard, need_writers);
    for (const std::string& operand : statement.operands) for_each_word(operand, need_writers);
  }

  Edits edits;
  for (std::size_t index = 0; index < body.size(); ++index) {
    bool is_used = needed[index];
    if (is_declaration(body[index]))
      for_each_word(body[index].name, [&](std::string_view name) { is_used |= names.contains(name); });
    if (!is_used) edits.remove(index);
  }
  edits.apply(body);
}

Body rolled(const Statement& label) { return statements("{}: .pragma \"nounroll\";", label.name); }

void keep_storing_loops_rolled(Body& body) {
  Edits edits;
  for (const PlainLoop& loop : plain_loops(body))
    if (loop.stores) edits.replace(loop.label, rolled(body[loop.label]));
  edits.apply(body);
}

bool has_reading_loop(const Body& body) {
  return std::ranges::any_of(plain_loops(body), [](const PlainLoop& loop) { return loop.loads && !loop.stores; });
}

}  // namespace doorbell::ptx
