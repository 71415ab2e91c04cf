#include "plugin/images/ptx/collapse.h"

#include <algorithm>
#include <map>

#include "plugin/images/ptx/flow.h"
#include "plugin/images/ptx/parser.h"
#include "plugin/images/ptx/schedule.h"

namespace doorbell::ptx {
namespace {

/// Follows the code from `left = end - position`, given that nothing is left.
class IdleRounds {
 public:
  IdleRounds(const Body& body, const Flow& flow, std::size_t subtraction)
      : body_(body), flow_(flow), in_loop_(flow.before(subtraction)) {
    const std::vector<std::string>& operands = body[subtraction].operands;
    Facts start{{operands[1], Value::end}, {operands[2], Value::end}};
    start[operands[0]] = Value::zero;
    arrive(subtraction + 1, start);
    while (!pending_.empty()) {
      const std::size_t index = pending_.back();
      pending_.pop_back();
      step(index);
    }
  }

  /// Where the loop ends, if it then has no effect and computes nothing that is used afterwards.
  std::optional<std::size_t> exit() const {
    if (exits_.size() != 1) return std::nullopt;
    std::vector<bool> later = flow_.after(exits_[0]);
    later[exits_[0]] = true;
    bool is_idle = true;
    for (const auto& [index, facts] : facts_) {
      const Statement& statement = body_[index];
      is_idle &= is_pure(statement);
      if (!statement.has_result()) continue;
      for_each_word(statement.operands[0], [&](std::string_view name) {
        is_idle &= std::ranges::none_of(flow_.readers(name), [&](std::size_t reader) { return later[reader]; });
      });
    }
    return is_idle ? std::optional(exits_[0]) : std::nullopt;
  }

 private:
  enum class Value { zero, end, yes, no };
  using Facts = std::map<std::string_view, Value>;

  static bool is_pure(const Statement& statement) {
    constexpr std::string_view harmless[] = {"add", "and", "bra", "cvt",  "mad",  "max", "min", "mov", "mul",
                                             "neg", "not", "or",  "selp", "setp", "shl", "shr", "sub"};
    return statement.kind == Statement::Kind::label || std::ranges::count(harmless, statement.operation()) != 0;
  }

  void arrive(std::size_t index, const Facts& facts) {
    if (index >= body_.size()) return;
    if (!in_loop_[index]) return note_exit(index);
    const auto [known, is_new] = facts_.try_emplace(index, facts);
    const auto differs = [&](const Facts::value_type& fact) {
      const auto other = facts.find(fact.first);
      return other == facts.end() || other->second != fact.second;
    };
    if (is_new || std::erase_if(known->second, differs) != 0) pending_.push_back(index);
  }

  /// Ways out that only jump to one another are the same.
  void note_exit(std::size_t index) {
    for (std::size_t hops = 0; hops < body_.size() && index + 1 < body_.size(); ++hops) {
      const Statement& statement = body_[index];
      if (statement.kind == Statement::Kind::label)
        ++index;
      else if (statement.operation() == "bra" && statement.guard.empty())
        index = flow_.label(statement.operands.at(0));
      else
        break;
    }
    if (std::ranges::count(exits_, index) == 0) exits_.push_back(index);
  }

  static std::optional<Value> result_of(const Statement& statement, const Facts& facts) {
    const auto input = [&](std::size_t i) {
      const auto found = i < statement.operands.size() ? facts.find(statement.operands[i]) : facts.end();
      return found != facts.end() ? std::optional(found->second) : std::nullopt;
    };
    if (!statement.guard.empty() || !statement.type().starts_with('u')) return std::nullopt;
    const std::string_view op = statement.operation();
    const bool both_at_end = input(1) == Value::end && input(2) == Value::end;
    if (op == "mov") return input(1);
    if (op == "min" && (input(1) == Value::zero || input(2) == Value::zero)) return Value::zero;
    if (op == "add" && (input(1) == Value::zero || input(2) == Value::zero))
      return input(input(1) == Value::zero ? 2 : 1);
    if (op == "sub" && both_at_end) return Value::zero;
    if (op != "setp" || !both_at_end || statement.operands.size() != 3) return std::nullopt;
    const std::string_view test = std::string_view(statement.name).substr(std::size("setp"), 2);
    return test == "eq" || test == "le" || test == "ge" || test == "ls" || test == "hs" ? Value::yes : Value::no;
  }

  void step(std::size_t index) {
    const Statement& statement = body_[index];
    Facts facts = facts_.at(index);
    if (statement.operation() == "bra") {
      const bool negated = statement.guard.starts_with('!');
      const auto known = facts.find(std::string_view(statement.guard).substr(negated ? 1 : 0));
      const bool may_jump = known == facts.end() || (known->second == Value::yes) != negated;
      if (may_jump) arrive(flow_.label(statement.operands.at(0)), facts);
      if (statement.guard.empty() || (known != facts.end() && may_jump)) return;
    } else if (statement.has_result()) {
      const std::optional<Value> result = result_of(statement, facts);
      for_each_word(statement.operands[0], [&](std::string_view name) { facts.erase(name); });
      if (result) facts[statement.operands[0]] = *result;
    }
    arrive(index + 1, facts);
  }

  const Body& body_;
  const Flow& flow_;
  const std::vector<bool> in_loop_;
  std::map<std::size_t, Facts> facts_;  ///< What holds before each statement of the loop that can still run.
  std::vector<std::size_t> pending_;
  std::vector<std::size_t> exits_;
};

/// What is left of a share is carried round the outer loop, and limits the inner one.
bool counts_what_is_left(const Body& body, const Flow& flow, std::size_t index) {
  const Statement& statement = body[index];
  const auto limits = [&](std::size_t reader) { return body[reader].operation() == "min"; };
  return statement.operation() == "sub" && statement.type().starts_with('u') && statement.guard.empty() &&
         statement.operands.size() == 3 && flow.writers(statement.operands[0]).size() > 1 &&
         std::ranges::any_of(flow.readers(statement.operands[0]), limits) && flow.in_loop(index);
}

bool leave_when_idle(Body& body, bool has_one_iteration) {
  const Flow flow(body);
  const std::optional<StaticSchedule> schedule = find_static_schedule(body, flow, thread_queries);
  Edits edits;
  bool all = true;
  for (std::size_t index = 0; index < body.size(); ++index) {
    if (!counts_what_is_left(body, flow, index)) continue;
    const std::string& left = body[index].operands[0];
    const std::optional<std::size_t> exit = IdleRounds(body, flow, index).exit();
    all &= exit.has_value();
    if (!exit) continue;
    Body leave = statements("{{ .reg .pred %idle; setp.eq.{} %idle,{},0; @%idle bra $idle{}; }}", body[index].type(),
                            left, *exit);
    leave.insert(leave.begin(), body[index]);
    edits.replace(index, std::move(leave));
    edits.replace(*exit, {{.kind = Statement::Kind::label, .name = fmt::format("$idle{}", *exit)}, body[*exit]});
    if (!has_one_iteration || !schedule || !comes_from(body, flow, left, schedule->divide)) continue;
    for (const std::size_t reader : flow.readers(left))
      if (const Statement& limit = body[reader]; limit.operation() == "min")
        edits.replace(reader, statements("mov.{} {},{};", limit.type(), limit.operands[0], left));
  }
  edits.apply(body);
  return all;
}

}  // namespace

bool skip_idle_rounds(Body& body) { return leave_when_idle(body, false); }

bool take_one_row(Body& body) { return leave_when_idle(body, true); }

}  // namespace doorbell::ptx
