#include "plugin/images/ptx/merges.h"

#include <algorithm>

#include "plugin/images/ptx/locked_sections.h"
#include "plugin/images/ptx/swap_loops.h"

namespace doorbell::ptx {
namespace {

/// `visiting` are the registers that are taken to, for as long as their own writers are being looked at.
bool points_into_frame(const Body& body, const Flow& flow, std::string_view name, Names visiting = {}) {
  constexpr std::size_t max_depth = 6;
  if (name == "%frame" || name == "%stack") return true;
  if (!visiting.emplace(name).second) return true;
  return visiting.size() <= max_depth && !flow.writers(name).empty() &&
         std::ranges::all_of(flow.writers(name), [&](std::size_t index) {
           const Statement& writer = body[index];
           const auto leads_there = [&](std::size_t i) {
             return points_into_frame(body, flow, writer.operands[i], visiting);
           };
           return writer.name == "add.u64" ? leads_there(1) || leads_there(2)
                                           : writer.name == "mov.u64" && leads_there(1);
         });
}

}  // namespace

bool is_idempotent(const Statement& merge) {
  const std::string_view kind = std::string_view(merge.name).substr(warp_merge.size());
  return kind.starts_with("min") || kind.starts_with("max") || kind.starts_with("and") || kind.starts_with("or");
}

const Statement* merged_value(const Body& body, std::size_t index) {
  for (; index != 0 && body[index].kind != Statement::Kind::open; --index)
    if (body[index].has_result() && body[index].operands[0] == "%merged_value") return &body[index];
  return nullptr;
}

bool is_incidental_load(const Body& body, const Flow& flow, const Statement& load) {
  if (points_into_frame(body, flow, Address(load.operands.at(1)).base)) return true;
  const std::string& result = load.operands[0];
  const auto uses_as_address = [&](std::size_t reader) {
    const std::vector<std::string>& operands = body[reader].operands;
    return operands.front() == "%merged_at" || std::ranges::count(operands, result) == 0;
  };
  return is_register(result) && std::ranges::all_of(flow.readers(result), uses_as_address);
}

void convert_merges(Program& program, const Names& functions, bool is_openmp) {
  for (const std::string& name : functions) convert_atomics(program, program.at(name), is_openmp);
  if (is_openmp) convert_locked_sections(program, functions);
}

}  // namespace doorbell::ptx
