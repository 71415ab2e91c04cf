#include "plugin/images/ptx/visibility.h"

#include <algorithm>
#include <set>

#include "plugin/device/protocol.h"
#include "plugin/images/ptx/merges.h"

namespace doorbell::ptx {
namespace {

using Registers = std::set<std::string_view>;

bool is_arithmetic(const Statement& statement) {
  constexpr std::string_view operations[] = {"add", "cvt", "mad", "max", "min", "mov", "mul", "neg", "shl", "sub"};
  return std::ranges::count(operations, statement.operation()) != 0 && !statement.type().starts_with('f') &&
         statement.name.find(".f") == std::string::npos;
}

class Tracer {
 public:
  Tracer(const Body& body, const Flow& flow, const Queries& queries) : body_(body), flow_(flow), queries_(queries) {
    const Registers counts = follow_counts();
    const Registers indices = follow(results_of(queries.index));
    Registers quotients;
    for (const Statement& statement : body)
      if (is_division(statement, counts)) quotients.insert(statement.operands[0]);
    const Registers shares = follow(quotients);

    const auto reads = [](const Statement& statement, const Registers& set) {
      return std::ranges::any_of(std::span(statement.operands).subspan(1), [&](const std::string& input) {
        return input != statement.operands[0] && set.contains(input);
      });
    };
    const auto note_iterations = [&](auto gives_iteration) {
      for (const Statement& statement : body)
        if (is_arithmetic(statement) && indices.contains(statement.operands[0]) &&
            gives_iteration(statement, statement.operation()))
          iterations_.insert(statement.operands[0]);
    };
    // The start of a share, or what strides on by the count.
    note_iterations([&](const Statement& statement, std::string_view op) {
      return ((op == "mul" || op == "mad") && reads(statement, shares) && reads(statement, indices)) ||
             ((op == "add" || op == "sub" || op == "mad") && reads(statement, counts) && feeds_itself(statement));
    });
    // The compiler may also keep the one before, or the one after.
    const Registers strides = follow_counts();
    note_iterations([&](const Statement& statement, std::string_view op) {
      return reads(statement, iterations_) && (op == "mov" || (op == "add" && reads(statement, strides)));
    });
  }

  bool hides_both() const {
    const Registers counts = follow_counts();
    const Registers indices = follow(results_of(queries_.index));
    const auto is_hidden = [&](std::string_view name) {
      return std::ranges::all_of(flow_.readers(name), [&](std::size_t reader) {
        const Statement& use = body_[reader];
        return is_arithmetic(use) || (is_division(use, counts) && use.operands[1] != name) ||
               (indices.contains(name) && bounds_a_loop(use));
      });
    };
    return std::ranges::all_of(counts, is_hidden) && std::ranges::all_of(indices, is_hidden);
  }

 private:
  static bool is_division(const Statement& statement, const Registers& counts) {
    return (statement.operation() == "div" || statement.operation() == "rem") && counts.contains(statement.operands[2]);
  }

  /// A test for equality, or against a small number, may be asking whether some particular thread exists.
  static bool bounds_a_loop(const Statement& use) {
    const auto is_small = [](const std::string& operand) {
      return integer_of(operand).value_or(INT64_MAX) < device::warp_lanes;
    };
    return use.operation() == "setp" && !use.name.starts_with("setp.eq") && !use.name.starts_with("setp.ne") &&
           std::ranges::none_of(use.operands, is_small);
  }

  bool feeds_itself(const Statement& sum) const {
    return std::ranges::any_of(std::span(sum.operands).subspan(sum.operation() == "mad" ? 3 : 1),
                               [&](const std::string& input) { return input == sum.operands[0]; });
  }

  Registers results_of(std::string_view function) const {
    Registers results;
    for (const Statement& statement : body_)
      if (statement.calls(function)) results.insert(statement.operands[0]);
    return results;
  }

  Registers follow_counts() const { return follow(results_of(queries_.count)); }

  /// With all that is computed from them, short of the numbers of iterations.
  Registers follow(Registers found) const {
    for (std::vector<std::string_view> pending(found.begin(), found.end()); !pending.empty();) {
      const std::string_view name = pending.back();
      pending.pop_back();
      for (const std::size_t reader : flow_.readers(name)) {
        if (!is_arithmetic(body_[reader])) continue;
        const std::string_view result = body_[reader].operands[0];
        // A member of a vector is on its way to memory, and is listed by the vector's name.
        const std::string_view whole = result.substr(0, result.find('.'));
        if (!iterations_.contains(whole) && found.insert(whole).second) pending.push_back(whole);
      }
    }
    return found;
  }

  const Body& body_;
  const Flow& flow_;
  const Queries& queries_;
  Registers iterations_;
};

/// Whether the register is an accumulator: it is set to constants, and all of them are zero.
bool starts_at_zero(const Body& body, const Flow& flow, std::string_view name) {
  bool has_zero = false;
  Registers seen{name};
  for (std::vector<std::string_view> pending{name}; !pending.empty();) {
    const std::span<const std::size_t> writers = flow.writers(pending.back());
    pending.pop_back();
    for (const std::size_t writer : writers) {
      if (body[writer].operation() != "mov") continue;
      const std::string& source = body[writer].operands[1];
      if (is_register(source) && seen.insert(source).second) pending.emplace_back(source);
      if (is_register(source)) continue;
      if (source != "0" && source != "0f00000000" && source != "0d0000000000000000") return false;
      has_zero = true;
    }
  }
  return has_zero;
}

}  // namespace

bool counts_members(const Body& body, const Flow& flow, const Flow::Test& ends) {
  for (std::size_t index = 0; index < body.size(); ++index) {
    const Statement& update = body[index];
    const bool accumulates = is_merge(update) && !is_idempotent(update);
    if ((!accumulates && update.operation() != "atom") || flow.in_loop(index, ends)) continue;
    const Statement* const value = accumulates ? merged_value(body, index) : nullptr;
    if (value == nullptr || value->operation() != "mov" || !starts_at_zero(body, flow, value->operands[1])) return true;
  }
  return false;
}

bool only_shares_out_work(const Body& body, const Flow& flow, const Queries& queries) {
  return find_static_schedule(body, flow, queries) || Tracer(body, flow, queries).hides_both();
}

}  // namespace doorbell::ptx
