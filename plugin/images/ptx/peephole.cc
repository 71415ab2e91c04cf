#include "plugin/images/ptx/peephole.h"

#include "plugin/images/ptx/flow.h"
#include "plugin/images/ptx/parser.h"

namespace doorbell::ptx {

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

Body rolled(const Statement& label) { return statements("{}: .pragma \"nounroll\";", label.name); }

void keep_storing_loops_rolled(Body& body) {
  Edits edits;
  std::size_t label = 0;
  bool stores = false;
  for (std::size_t index = 0; index < body.size(); ++index) {
    const Statement& statement = body[index];
    if (statement.kind == Statement::Kind::label) {
      label = index;
      stores = false;
    }
    stores |= statement.operation() == "st" && !statement.name.starts_with("st.shared");
    if (stores && statement.operation() == "bra" && statement.operands.at(0) == body[label].name)
      edits.replace(label, rolled(body[label]));
  }
  edits.apply(body);
}

}  // namespace doorbell::ptx
