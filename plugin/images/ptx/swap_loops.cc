#include "plugin/images/ptx/swap_loops.h"

#include <algorithm>
#include <map>

#include "plugin/images/ptx/merge_call.h"
#include "plugin/images/ptx/merges.h"

namespace doorbell::ptx {
namespace {

class AtomicConverter {
 public:
  AtomicConverter(Program& program, Body& body) : program_(program), body_(body), flow_(body) {}

  void run(bool is_openmp) {
    for (std::size_t index = 0; index < body_.size(); ++index) {
      const Statement& atom = body_[index];
      // In OpenMP code the guard picks the one lane that acts for its warp. OpenACC code has no such guard.
      if (atom.operation() != "atom" || atom.guard.empty() == is_openmp || atom.operands.size() < 3) continue;
      std::string_view action = std::string_view(atom.name).substr(std::size("atom"));
      const bool is_global = action.starts_with("global.");
      if (is_global) action.remove_prefix(std::size("global"));
      const MergeSite site{lane_merge, atom.guard, atom.operands[1], is_global};
      if (action.starts_with("cas.") && atom.operands.size() == 4) {
        if (!convert_retry_loop(index, site) && !is_openmp) convert_guarded_retry(index, site);
      } else if (atom.operands[0] == "_" && is_openmp) {
        const Merge merge{std::string(action.substr(0, action.find('.'))), std::string(atom.type()),
                          fmt::format("mov.{} %merged_value,{};", atom.type(), atom.operands[2])};
        if (std::optional<Body> call = call_for(program_, merge, site)) edits_.replace(index, std::move(*call));
      }
    }
    edits_.apply(body_);
  }

 private:
  /// The way from a failed compare-and-swap back to it.
  struct Retry {
    enum class Value { expected, found, merged, differed, matched };

    std::map<std::string_view, Value> values;
    std::vector<std::size_t> statements;
    std::optional<Merge> merge;
    std::optional<std::size_t> branch;
    bool leaves_by_jumping = false;

    bool holds(std::string_view name, Value value) const {
      const auto found = values.find(name);
      return found != values.end() && found->second == value;
    }
  };

  /// False if the statement is no part of a plain retry.
  static bool interpret(const Statement& statement, Retry& retry) {
    using Value = Retry::Value;
    const std::string_view op = statement.operation();
    const std::vector<std::string>& operands = statement.operands;
    // The lane that acted tells the others what it found.
    if (!statement.guard.empty()) return op == "shfl" || statement.name == "mov.b64";
    if (op == "mov" && operands.size() == 2 && retry.values.contains(operands[1])) {
      retry.values[operands[0]] = retry.values[operands[1]];
      return true;
    }
    if (operands.size() < 3) return false;
    if (op == "setp") {
      const bool compares = (retry.holds(operands[1], Value::expected) && retry.holds(operands[2], Value::found)) ||
                            (retry.holds(operands[1], Value::found) && retry.holds(operands[2], Value::expected));
      retry.values[operands[0]] = statement.name.starts_with("setp.ne.") ? Value::differed : Value::matched;
      return compares && !statement.type().starts_with('f') &&
             (statement.name.starts_with("setp.ne.") || statement.name.starts_with("setp.eq."));
    }
    const auto is_known = [&](const std::string& operand) { return retry.values.contains(operand); };
    const auto old = std::find_if(operands.begin() + 1, operands.end(), is_known);
    if (retry.merge || old == operands.end() || !retry.holds(*old, Value::found) ||
        std::any_of(old + 1, operands.end(), is_known))
      return false;
    retry.merge = merge_of(statement, *old);
    retry.values[operands[0]] = Value::merged;
    return retry.merge.has_value();
  }

  std::optional<Retry> follow_retry(std::size_t swap) const {
    using Value = Retry::Value;
    constexpr std::size_t max_steps = 32;
    const std::vector<std::string>& operands = body_[swap].operands;
    Retry retry;
    retry.values = {{operands[2], Value::expected}};
    retry.values[operands[0]] = Value::found;
    retry.statements = {swap};
    std::size_t index = swap + 1;
    for (std::size_t step = 0; index != swap; ++step, ++index) {
      if (step == max_steps || index == body_.size()) return std::nullopt;
      const Statement& statement = body_[index];
      if (statement.kind == Statement::Kind::label) continue;
      if (statement.operation() != "bra") {
        if (!interpret(statement, retry)) return std::nullopt;
        retry.statements.push_back(index);
        continue;
      }
      if (!statement.guard.empty()) {
        const bool negated = statement.guard.starts_with('!');
        const std::string_view predicate = std::string_view(statement.guard).substr(negated ? 1 : 0);
        const bool differed = retry.holds(predicate, Value::differed);
        if (retry.branch || (!differed && !retry.holds(predicate, Value::matched))) return std::nullopt;
        retry.branch = index;
        retry.statements.push_back(index);
        retry.leaves_by_jumping = differed == negated;
        if (retry.leaves_by_jumping) continue;
      }
      index = flow_.label(statement.operands.at(0));
    }
    if (!retry.branch || !retry.holds(operands[2], Value::found) || !retry.holds(operands[3], Value::merged))
      return std::nullopt;
    return retry;
  }

  /// Nothing outside reads what the loop computes, and only the first guess comes from outside, so the first trip is
  /// like the others.
  bool is_closed(const Retry& retry) const {
    const auto is_inside = [&](std::size_t index) { return std::ranges::count(retry.statements, index) != 0; };
    bool is_invariant = true;
    for_each_word(retry.merge->value, [&](std::string_view word) { is_invariant &= !retry.values.contains(word); });
    if (!is_invariant) return false;
    int from_outside = 0;
    for (const auto& [name, value] : retry.values) {
      if (!std::ranges::all_of(flow_.readers(name), is_inside)) return false;
      if (std::ranges::all_of(flow_.writers(name), is_inside)) continue;
      if (++from_outside > 1 || value == Retry::Value::merged) return false;
    }
    return true;
  }

  bool convert_retry_loop(std::size_t swap, const MergeSite& site) {
    const std::optional<Retry> retry = follow_retry(swap);
    if (!retry || !is_closed(*retry) || retry->values.contains(Address(site.address).base) ||
        bits_of(retry->merge->type) != bits_of(body_[swap].type()))
      return false;
    std::optional<Body> call = call_for(program_, *retry->merge, site);
    if (!call) return false;
    // The shuffle that brought the lanes back together goes with the rest.
    const auto is_shuffle = [&](std::size_t index) { return body_[index].operation() == "shfl"; };
    if (const auto shuffle = std::ranges::find_if(retry->statements, is_shuffle); shuffle != retry->statements.end())
      append(*call, statements("@{} bar.warp.sync 0xffffffff;", body_[*shuffle].guard));
    for (const std::size_t index : retry->statements) edits_.remove(index);
    edits_.replace(swap, std::move(*call));
    if (retry->leaves_by_jumping)
      edits_.replace(*retry->branch, statements("bra {};", body_[*retry->branch].operands[0]));
    return true;
  }

  /// In OpenACC code one lane runs the loop, and tells the others whether to go round again. That stays as it is, and
  /// the swap is said to have found what it expected.
  void convert_guarded_retry(std::size_t swap, const MergeSite& site) {
    const std::vector<std::string>& operands = body_[swap].operands;
    const std::string& expected = operands[2];
    std::size_t index = swap;
    while (index != 0 && body_[index - 1].kind == Statement::Kind::instruction && body_[index - 1].guard.empty())
      --index;

    Retry retry;
    retry.values = {{expected, Retry::Value::found}};
    for (; index != swap; ++index) {
      const auto is_known = [&](const std::string& operand) { return retry.values.contains(operand); };
      if (std::ranges::none_of(body_[index].operands, is_known)) continue;
      if (!interpret(body_[index], retry)) return;
      retry.statements.push_back(index);
    }
    const auto copy = std::ranges::find_if(flow_.writers(expected), [&](std::size_t writer) {
      return body_[writer].operation() == "mov" && body_[writer].operands[1] == operands[0];
    });
    if (!retry.holds(operands[3], Retry::Value::merged) || !retry.holds(expected, Retry::Value::found) ||
        copy == flow_.writers(expected).end() || bits_of(retry.merge->type) != bits_of(body_[swap].type()))
      return;

    retry.values[expected] = Retry::Value::expected;
    retry.values[operands[0]] = Retry::Value::found;
    retry.statements.insert(retry.statements.end(), {swap, swap + 1, *copy});
    if (body_.at(swap + 1).operation() != "setp" || !interpret(body_[swap + 1], retry)) return;
    retry.values.erase(body_[swap + 1].operands[0]);
    std::optional<Body> call = is_closed(retry) ? call_for(program_, *retry.merge, site) : std::nullopt;
    if (!call) return;
    append(*call, statements("mov.{} {},{};", body_[swap].type(), operands[0], expected));
    edits_.replace(swap, std::move(*call));
  }

  Program& program_;
  Body& body_;
  Flow flow_;
  Edits edits_;
};

}  // namespace

void convert_atomics(Program& program, Definition& function, bool is_openmp) {
  if (std::ranges::any_of(function.body, [](const Statement& each) { return each.operation() == "atom"; }))
    AtomicConverter(program, function.body).run(is_openmp);
}

}  // namespace doorbell::ptx
