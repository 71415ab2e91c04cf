#include "plugin/images/ptx/merge_call.h"

#include <algorithm>

namespace doorbell::ptx {

std::optional<Merge> merge_of(const Statement& combine, std::string_view old) {
  const std::string_view op = combine.operation();
  const std::vector<std::string>& operands = combine.operands;
  const std::string type(combine.type());
  const bool is_plain =
      combine.name == fmt::format("{}.{}", op, type) || combine.name == fmt::format("{}.rn.{}", op, type);
  if (!is_plain || !combine.guard.empty() || operands.size() < 3 ||
      std::count(operands.begin() + 1, operands.end(), old) != 1)
    return std::nullopt;

  if (op == "fma" && operands.back() == old)
    return Merge{"add", type, fmt::format("mul.rn.{} %merged_value,{},{};", type, operands[1], operands[2])};
  const std::string& other = operands[1] == old ? operands[2] : operands[1];
  if (op == "sub" && operands[1] == old)
    return Merge{"add", type,
                 fmt::format("neg.{}{} %merged_value,{};", type.starts_with('f') ? 'f' : 's', bits_of(type), other)};
  return Merge{std::string(op), type, fmt::format("mov.{} %merged_value,{};", type, other)};
}

std::optional<Body> call_for(Program& program, const Merge& merge, const MergeSite& site) {
  const Definition* const function = program.find(fmt::format("{}{}_{}", site.form, merge.operation, merge.type));
  if (function == nullptr) return std::nullopt;
  const Address address(site.address);
  Body call = statements(
      "{{ .reg .u64 %merged_at; .reg .{} %merged_value; {} {}.u64 %merged_at,{};"
      "add.u64 %merged_at,%merged_at,{};",
      merge.type, merge.value, site.is_global ? "cvta.global" : "mov", address.base, address.offset);
  call.push_back(make_call(*function, {"", "%merged_at", "%merged_value"}));
  call.back().guard = site.guard;
  call.push_back({.kind = Statement::Kind::close});
  return call;
}

}  // namespace doorbell::ptx
