#include "plugin/images/ptx/syntax.h"

#include <fmt/format.h>

#include <charconv>
#include <iterator>
#include <ranges>

namespace doorbell::ptx {
namespace {

std::string_view linkage_of(const Definition& definition) {
  switch (definition.linkage) {
    case Definition::Linkage::local: return "";
    case Definition::Linkage::external: return ".extern ";
    default: return ".visible ";
  }
}

void print_guard(const Statement& statement, std::string& out) {
  if (!statement.guard.empty()) out.append("@").append(statement.guard).append(" ");
}

void print_call(const Statement& call, std::string& out) {
  const auto end = std::back_inserter(out);
  const bool returns = !call.types[0].empty();
  std::string arguments;
  out += "{\n";
  if (returns) fmt::format_to(end, ".param .{} %passed0;\n", call.types[0]);
  for (std::size_t i = 1; i < call.operands.size(); ++i) {
    fmt::format_to(end, ".param .{0} %passed{1};\nst.param.{0} [%passed{1}],{2};\n", call.types[i], i,
                   call.operands[i]);
    arguments += fmt::format("{}%passed{}", i == 1 ? "" : ",", i);
  }
  print_guard(call, out);
  out.append(returns ? "call (%passed0)," : "call ").append(call.name);
  if (!arguments.empty()) fmt::format_to(end, ",({})", arguments);
  if (!call.prototype.empty()) out.append(",").append(call.prototype);
  out += ";\n";
  if (!call.operands[0].empty()) fmt::format_to(end, "ld.param.{} {},[%passed0];\n", call.types[0], call.operands[0]);
  out += "}\n";
}

void print_statement(const Statement& statement, std::string& out) {
  switch (statement.kind) {
    case Statement::Kind::nothing: break;
    case Statement::Kind::open: out += "{\n"; break;
    case Statement::Kind::close: out += "}\n"; break;
    case Statement::Kind::label: out.append(statement.name).append(":\n"); break;
    case Statement::Kind::directive: out.append(statement.name).append(";\n"); break;
    case Statement::Kind::call: print_call(statement, out); break;
    case Statement::Kind::instruction:
      print_guard(statement, out);
      out += statement.name;
      for (char separator = ' '; const std::string& operand : statement.operands)
        (out += std::exchange(separator, ',')) += operand;
      out += ";\n";
      break;
  }
}

void print_header(const Definition& function, std::string& out) {
  out.append(linkage_of(function)).append(function.kind == Definition::Kind::kernel ? ".entry " : ".func ");
  if (function.result) out.append("(").append(function.result->declaration).append(") ");
  fmt::format_to(std::back_inserter(out), "{} ({})", function.name,
                 fmt::join(function.parameters | std::views::transform(&Parameter::declaration), ", "));
}

}  // namespace

bool Statement::has_result() const {
  if (kind == Kind::call) return true;
  const std::string_view op = operation();
  return !op.empty() && !operands.empty() && !operands[0].starts_with('[') && op != "bra" && op != "bar" &&
         op != "barrier" && op != "nanosleep";
}

unsigned width_of(std::string_view type) {
  if (type == "pred") return 1;
  const std::int64_t bits = type.find_first_of("usbf") == 0 ? integer_of(bits_of(type)).value_or(0) : 0;
  return bits == 8 || bits == 16 || bits == 32 || bits == 64 ? bits : 0;
}

std::optional<std::int64_t> integer_of(std::string_view operand) {
  const bool negative = operand.starts_with('-');
  operand.remove_prefix(negative ? 1 : 0);
  const bool is_hexadecimal = operand.starts_with("0x");
  if (!is_hexadecimal && operand.size() > 1 && operand.starts_with('0')) return std::nullopt;
  operand.remove_prefix(is_hexadecimal ? 2 : 0);
  std::uint64_t magnitude = 0;
  const auto [end, error] = std::from_chars(operand.begin(), operand.end(), magnitude, is_hexadecimal ? 16 : 10);
  if (error != std::errc{} || end != operand.end()) return std::nullopt;
  return static_cast<std::int64_t>(negative ? -magnitude : magnitude);
}

std::vector<std::string> elements_of(std::string_view operand) {
  if (!operand.starts_with('{') || !operand.ends_with('}')) return {std::string(operand)};
  std::vector<std::string> elements;
  for (const auto element : operand.substr(1, operand.size() - 2) | std::views::split(','))
    elements.emplace_back(element.begin(), element.end());
  return elements;
}

Address::Address(std::string_view operand) {
  if (!operand.starts_with('[') || !operand.ends_with(']')) fail<Unsupported>("'{}' is not an address", operand);
  const std::string_view inner = operand.substr(1, operand.size() - 2);
  const std::size_t plus = inner.find('+');
  base = inner.substr(0, plus);
  offset = plus == std::string_view::npos ? "0" : inner.substr(plus + 1);
}

Statement make_call(const Definition& callee, std::vector<std::string> operands) {
  Statement call{.kind = Statement::Kind::call, .name = callee.name, .operands = std::move(operands)};
  call.types.push_back(callee.result ? callee.result->type : "");
  for (const Parameter& parameter : callee.parameters) call.types.push_back(parameter.type);
  if (call.types.size() != call.operands.size()) fail<Unsupported>("{} takes other arguments", callee.name);
  return call;
}

void print_prototype(const Definition& function, std::string& out) {
  print_header(function, out);
  // A kernel's directives belong to its definition alone.
  if (function.kind == Definition::Kind::function) out.append(" ").append(function.text);
  out += ";\n";
}

void print_definition(const Definition& definition, std::string& out) {
  if (definition.kind == Definition::Kind::variable) {
    out.append(linkage_of(definition)).append(definition.text).append(";\n");
    return;
  }
  print_header(definition, out);
  out.append(" ").append(definition.text).append("\n{\n");
  for (const Statement& statement : definition.body) print_statement(statement, out);
  out += "}\n";
}

}  // namespace doorbell::ptx
