#include "plugin/images/ptx/inliner.h"

#include <algorithm>

#include "plugin/images/ptx/flow.h"
#include "plugin/images/ptx/support.h"

namespace doorbell::ptx {
namespace {

constexpr std::size_t tiny_statements = 24;
constexpr std::size_t max_depth = 32;

std::size_t size_of(const Definition& function) {
  return std::ranges::count_if(function.body, [](const Statement& statement) {
    return statement.kind == Statement::Kind::instruction || statement.kind == Statement::Kind::call;
  });
}

bool fits(const Statement& call, const Definition& callee) {
  if (callee.kind != Definition::Kind::function || callee.linkage == Definition::Linkage::external) return false;
  if (call.operands.size() != callee.parameters.size() + 1 || call.types[0].empty() == callee.result.has_value())
    return false;
  for (std::size_t i = callee.result ? 0 : 1; i < call.types.size(); ++i) {
    const std::string& type = i == 0 ? callee.result->type : callee.parameters[i - 1].type;
    if (type.empty() || bits_of(type) != bits_of(call.types[i])) return false;
  }
  // A copy would have shared memory of its own.
  return std::ranges::none_of(callee.body, [](const Statement& statement) {
    return statement.kind == Statement::Kind::directive && statement.name.starts_with(".shared");
  });
}

/// Loads and stores of integers may be narrower than their registers, which `cvt` allows and `mov` does not.
Statement register_move(const Statement& access, std::string to, std::string from) {
  const std::string_view type = access.type();
  const bool is_integer = (type.starts_with('u') || type.starts_with('s')) && is_register(from);
  return {.kind = Statement::Kind::instruction,
          .guard = access.guard,
          .name = is_integer ? fmt::format("cvt.{0}.{0}", type) : fmt::format("mov.{}", type),
          .operands = {std::move(to), std::move(from)}};
}

class Inliner {
 public:
  Inliner(Program& program, const Definition& function, std::size_t budget, const Names& required)
      : program_(program), budget_(budget), required_(required), active_{&function} {}

  /// Labels in inner blocks hide those outside, but ours must differ from any that an earlier inlining left.
  Body expand(const Body& body) {
    serial_ = body.size();
    for (std::size_t index = 0; index < body.size(); ++index) add(body[index], ends_in_trap(body, index));
    return std::move(out_);
  }

 private:
  static bool ends_in_trap(const Body& body, std::size_t index) {
    for (++index; index < body.size() && body[index].kind == Statement::Kind::close;) ++index;
    return index < body.size() && (body[index].operation() == "trap" || body[index].operation() == "exit");
  }

  bool chooses(const Definition& callee, bool is_cold) {
    if (active_.size() > max_depth || std::ranges::find(active_, &callee) != active_.end()) return false;
    if (required_.contains(callee.name) ||
        (callee.name.starts_with("doorbell_") && !callee.name.starts_with(math_replacement)))
      return true;
    if (is_cold) return false;
    const std::size_t size = size_of(callee);
    if (size > budget_) return size <= tiny_statements && active_.size() <= max_depth / 8;
    budget_ -= size;
    return true;
  }

  void add(Statement statement, bool is_cold) {
    const bool is_direct = statement.kind == Statement::Kind::call && !statement.calls_indirectly();
    const Definition* const callee = is_direct ? program_.find(statement.name) : nullptr;
    if (callee != nullptr && fits(statement, *callee) && chooses(*callee, is_cold))
      add_body(statement, *callee);
    else
      out_.push_back(std::move(statement));
  }

  // The callee's registers are in a block of their own. What crosses into it is declared in a block around that.
  void add_body(const Statement& call, const Definition& callee) {
    const std::string suffix = fmt::format("$i{}", ++serial_);
    const auto passed = [&](std::size_t i) { return fmt::format("%passed{}{}", i, suffix); };
    const std::string done = "$done" + suffix;

    out_.push_back({.kind = Statement::Kind::open});
    for (std::size_t i = callee.result ? 0 : 1; i < call.operands.size(); ++i) {
      append(out_, statements(".reg .b{} {};", bits_of(call.types[i]), passed(i)));
      if (i != 0) out_.push_back(register_move({.name = call.types[i]}, passed(i), call.operands[i]));
    }
    if (!call.guard.empty())
      append(out_,
             statements("@{} bra {};", call.guard.starts_with('!') ? call.guard.substr(1) : "!" + call.guard, done));

    out_.push_back({.kind = Statement::Kind::open});
    active_.push_back(&callee);
    for (std::size_t index = 0; index < callee.body.size(); ++index) {
      Statement statement = callee.body[index];
      if (statement.kind == Statement::Kind::label) statement.name += suffix;
      if (!statement.prototype.empty()) statement.prototype += suffix;
      if (statement.operation() == "bra") {
        // What was the same for the whole warp in the callee need not be under the caller's branches.
        statement.name = "bra";
        statement.operands.at(0) += suffix;
      } else if (statement.operation() == "ret") {
        statement.name = "bra";
        statement.operands = {done};
      } else if (statement.name.starts_with("ld.param")) {
        statement =
            register_move(statement, statement.operands.at(0), passed(position(callee, statement.operands.at(1))));
      } else if (statement.name.starts_with("st.param")) {
        statement = register_move(statement, passed(0), statement.operands.at(1));
      }
      add(std::move(statement), ends_in_trap(callee.body, index));
    }
    active_.pop_back();
    append(out_, statements("}} {}:", done));
    if (!call.operands[0].empty()) out_.push_back(register_move({.name = call.types[0]}, call.operands[0], passed(0)));
    out_.push_back({.kind = Statement::Kind::close});
  }

  /// Among the call's operands.
  static std::size_t position(const Definition& callee, std::string_view operand) {
    const Address address(operand);
    const auto found = std::ranges::find(callee.parameters, address.base, &Parameter::name);
    if (found == callee.parameters.end() || address.offset != "0")
      fail<Unsupported>("{} reads {}, which is not one of its parameters", callee.name, operand);
    return found - callee.parameters.begin() + 1;
  }

  Program& program_;
  std::size_t budget_;
  const Names& required_;
  std::vector<const Definition*> active_;
  std::size_t serial_ = 0;
  Body out_;
};

}  // namespace

void inline_calls(Program& program, Definition& function, std::size_t budget, const Names& required) {
  function.body = Inliner(program, function, budget, required).expand(function.body);
}

}  // namespace doorbell::ptx
