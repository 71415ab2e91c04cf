#include "plugin/images/ptx/crowded_atomics.h"

#include <unordered_set>

#include "plugin/images/ptx/merges.h"
#include "plugin/images/ptx/parser.h"

namespace doorbell::ptx {
namespace {

using RegisterNames = std::unordered_set<std::string_view>;

/// Those that follow from the team's number, and the addresses of the merges that are already put off to the end.
RegisterNames registers_to_pass_over(const Body& main, const Flow& flow) {
  std::vector<std::string_view> pending{"%solo_team"};
  for (const Statement& statement : main)
    if (statement.has_result() && statement.operands[0].starts_with("%merge_at"))
      pending.emplace_back(statement.operands[0]);
  RegisterNames found(pending.begin(), pending.end());
  while (!pending.empty()) {
    const std::string_view name = pending.back();
    pending.pop_back();
    for (const std::size_t reader : flow.readers(name))
      if (main[reader].has_result())
        for_each_word(main[reader].operands[0], [&](std::string_view written) {
          if (found.insert(written).second) pending.push_back(written);
        });
  }
  return found;
}

/// Null unless plugin/device has a function for this `red` or `atom`.
const Definition* combining_form(Program& program, const Statement& atomic) {
  const std::string_view rest = std::string_view(atomic.name).substr(0, atomic.name.rfind('.'));
  const std::string_view action = rest.substr(rest.find('.') + 1);
  return program.find(
      fmt::format("{}{}_{}", atomic.operation() == "red" ? abreast_merge : abreast_fetch, action, atomic.type()));
}

}  // namespace

void combine_crowded_atomics(Program& program, Body& main) {
  const Flow flow(main);
  const RegisterNames passed_over = registers_to_pass_over(main, flow);
  Edits edits;
  for (std::size_t index = 0; index < flow.label("$solo_done"); ++index) {
    const Statement& atomic = main[index];
    const bool fetches = atomic.operation() == "atom";
    if ((!fetches && atomic.operation() != "red") || !atomic.guard.empty()) continue;
    const Definition* const function = combining_form(program, atomic);
    const Address address(atomic.operands.at(fetches ? 1 : 0));
    if (function == nullptr || !is_register(address.base) || passed_over.contains(address.base)) continue;

    Body replacement = statements(
        "{{ .reg .u64 %crowded_at; .reg .{0} %crowded_value; add.u64 %crowded_at,{1},{2};"
        "mov.{0} %crowded_value,{3};",
        atomic.type(), address.base, address.offset, atomic.operands.back());
    const std::string result = !fetches ? "" : atomic.operands[0] == "_" ? "%crowded_value" : atomic.operands[0];
    replacement.push_back(make_call(*function, {result, "%crowded_at", "%crowded_value"}));
    append(replacement, statements("}}"));
    edits.replace(index, std::move(replacement));
  }
  edits.apply(main);
}

}  // namespace doorbell::ptx
