#include "plugin/images/ptx/deferred_merges.h"

#include "plugin/images/ptx/merges.h"

namespace doorbell::ptx {
namespace {

bool is_last_effect(const Body& body, const Flow& flow, std::size_t merge, const Flow::Test& ends) {
  const std::vector<bool> later = flow.after(merge, ends);
  for (std::size_t index = 0; index < body.size(); ++index) {
    const Statement& statement = body[index];
    if (!later[index] || (is_merge(statement) && index != merge)) continue;
    if (has_effect(statement) || (statement.operation() == "ld" && !is_incidental_load(body, flow, statement)))
      return false;
  }
  return true;
}

}  // namespace

bool has_effect(const Statement& statement) {
  const std::string_view op = statement.operation();
  const bool stores =
      op == "st" && !statement.name.starts_with("st.shared") && Address(statement.operands.at(0)).base != "%frame";
  return statement.kind == Statement::Kind::call || stores || op == "atom" || op == "red" || op == "membar" ||
         op == "fence";
}

bool is_slight(const Statement& statement) { return !has_effect(statement) || is_merge(statement); }

DeferredMerges::DeferredMerges(Program& program, const Body& body, const Flow& flow, Edits& edits,
                               std::string_view form, const Flow::Test& ends)
    : head(statements(".reg .pred %merge_test;")) {
  for (std::size_t index = 0; index < body.size(); ++index) {
    const Statement& merge = body[index];
    if (!is_merge(merge) || !is_last_effect(body, flow, index, ends)) continue;
    static_assert(warp_merge.size() == lane_merge.size());
    const std::string kind = merge.name.substr(warp_merge.size());
    const std::string type = kind.substr(kind.find('_') + 1);
    const std::string at = fmt::format("%merge_at{}", index);
    const std::string total = fmt::format("%merge_total{}", index);
    const auto call = [&](std::string_view prefix) {
      return make_call(program.at(fmt::format("{}{}", prefix, kind)), {"", at, total});
    };

    append(head, statements(".reg .u64 {0}; .reg .b{2} {1}; mov.u64 {0},0; mov.b{2} {1},0;", at, total, bits_of(type)));
    Body replacement = statements(
        "setp.ne.u64 %merge_test,{0},{2}; @%merge_test bra $merge_other{4}; {5}.{6} {1},{1},{3}; bra $merge_kept{4};"
        "$merge_other{4}: setp.eq.u64 %merge_test,{0},0; @%merge_test bra $merge_first{4};",
        at, total, merge.operands[1], merge.operands[2], index, kind.substr(0, kind.find('_')), type);
    replacement.push_back(call(lane_merge));
    append(replacement, statements("$merge_first{4}: mov.u64 {0},{2}; mov.{5} {1},{3}; $merge_kept{4}:", at, total,
                                   merge.operands[1], merge.operands[2], index, type));
    edits.replace(index, std::move(replacement));
    tail.push_back(call(form));
    append(tail, statements("mov.u64 {},0;", at));
  }
}

}  // namespace doorbell::ptx
