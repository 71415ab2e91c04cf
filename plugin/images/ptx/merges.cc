#include "plugin/images/ptx/merges.h"

#include <algorithm>
#include <charconv>
#include <map>

namespace doorbell::ptx {
namespace {

constexpr std::string_view lock = "GOMP_atomic_start";
constexpr std::string_view unlock = "GOMP_atomic_end";

/// `*address = *address OP value`.
struct Merge {
  std::string operation;
  std::string type;
  std::string value;  ///< An instruction that puts it in %merged_value.
};

/// What `combine` does to the value in `old`, if it is one of the operations that we can merge.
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

class Converter {
 public:
  Converter(Program& program, Definition& function) : program_(program), body_(function.body), flow_(body_) {}

  void convert_atomics(bool is_openmp) {
    for (std::size_t index = 0; index < body_.size(); ++index) {
      const Statement& atom = body_[index];
      // In OpenMP code the guard picks the one lane that acts for its warp. OpenACC code has no such guard.
      if (atom.operation() != "atom" || atom.guard.empty() == is_openmp || atom.operands.size() < 3) continue;
      std::string_view action = std::string_view(atom.name).substr(std::size("atom"));
      const bool is_global = action.starts_with("global.");
      if (is_global) action.remove_prefix(std::size("global"));
      const Site site{lane_merge, atom.guard, atom.operands[1], is_global};
      if (action.starts_with("cas.") && atom.operands.size() == 4) {
        convert_retry_loop(index, site);
      } else if (atom.operands[0] == "_" && is_openmp) {
        const Merge merge{std::string(action.substr(0, action.find('.'))), std::string(atom.type()),
                          fmt::format("mov.{} %merged_value,{};", atom.type(), atom.operands[2])};
        if (std::optional<Body> call = call_for(merge, site)) edits_.replace(index, std::move(*call));
      }
    }
  }

  struct Locks {
    bool may_be_complex_sum = false;  ///< Of the converted ones.
    bool may_guard_complex = false;   ///< Of those that remain.
  };

  /// All or none, since the compiler may have made several copies of one section.
  Locks convert_locked_sections() {
    Locks locks;
    bool all = true;
    for (std::size_t index = 0; index < body_.size(); ++index) {
      if (!body_[index].calls(lock)) continue;
      const Section section = section_from(index);
      all = convert_section(section) && all;
      locks.may_guard_complex |= section.is_straight && section.stores <= 2;
      locks.may_be_complex_sum |= section.stores == 2;
    }
    if (!all) edits_ = {};
    return all ? Locks{locks.may_be_complex_sum, false} : Locks{false, locks.may_guard_complex};
  }

  void apply() { edits_.apply(body_); }

 private:
  struct Site {
    std::string_view form;
    std::string_view guard;
    std::string_view address;
    bool is_global;
  };

  struct Section {
    std::size_t first;
    std::size_t last;
    bool is_straight;
    std::size_t stores;
  };

  std::optional<Body> call_for(const Merge& merge, const Site& site) {
    const Definition* const function = program_.find(fmt::format("{}{}_{}", site.form, merge.operation, merge.type));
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

  void convert_retry_loop(std::size_t swap, const Site& site) {
    const std::optional<Retry> retry = follow_retry(swap);
    if (!retry || !is_closed(*retry) || retry->values.contains(Address(site.address).base) ||
        bits_of(retry->merge->type) != bits_of(body_[swap].type()))
      return;
    std::optional<Body> call = call_for(*retry->merge, site);
    if (!call) return;
    // The shuffle that brought the lanes back together goes with the rest.
    const auto is_shuffle = [&](std::size_t index) { return body_[index].operation() == "shfl"; };
    if (const auto shuffle = std::ranges::find_if(retry->statements, is_shuffle); shuffle != retry->statements.end())
      append(*call, statements("@{} bar.warp.sync 0xffffffff;", body_[*shuffle].guard));
    for (const std::size_t index : retry->statements) edits_.remove(index);
    edits_.replace(swap, std::move(*call));
    if (retry->leaves_by_jumping)
      edits_.replace(*retry->branch, statements("bra {};", body_[*retry->branch].operands[0]));
  }

  Section section_from(std::size_t first) const {
    Section section{first, first + 1, true, 0};
    for (; section.last < body_.size() && !body_[section.last].calls(unlock); ++section.last) {
      const Statement& statement = body_[section.last];
      const std::string_view op = statement.operation();
      section.stores += op == "st" ? 1 : 0;
      section.is_straight &= statement.kind != Statement::Kind::label && statement.kind != Statement::Kind::call &&
                             statement.guard.empty() && op != "bra" && op != "ret" && op != "atom";
    }
    section.is_straight &= section.last < body_.size();
    return section;
  }

  /// The statement in the section that computes `name` for one reader alone.
  std::optional<std::size_t> private_source(std::string_view name, const Section& section) const {
    if (flow_.only_writer(name) == nullptr || flow_.readers(name).size() != 1) return std::nullopt;
    const std::size_t index = flow_.writers(name)[0];
    return index > section.first && index < section.last ? std::optional(index) : std::nullopt;
  }

  /// Returns the load that fetched the old value.
  std::optional<std::size_t> convert_store(std::size_t store, const Section& section) {
    const std::string& address = body_[store].operands.at(0);
    const std::string_view spaces = std::string_view(body_[store].name).substr(std::size("st") - 1);
    const bool is_global = spaces == fmt::format(".global.{}", body_[store].type());
    const std::optional<std::size_t> combine = private_source(body_[store].operands.at(1), section);
    if (!combine || (!is_global && spaces != fmt::format(".{}", body_[store].type()))) return std::nullopt;

    for (const std::string& old : std::span(body_[*combine].operands).subspan(1)) {
      const std::optional<std::size_t> load = private_source(old, section);
      if (!load || body_[*load].name != fmt::format("ld{}", spaces) || body_[*load].operands.at(1) != address) continue;
      const auto moves_address = [&](std::size_t index) { return index > *load && index < store; };
      const std::optional<Merge> merge = merge_of(body_[*combine], old);
      if (!merge || bits_of(merge->type) != bits_of(body_[store].type()) ||
          std::ranges::any_of(flow_.writers(Address(address).base), moves_address))
        break;
      std::optional<Body> call = call_for(*merge, {warp_merge, "", address, is_global});
      if (!call) break;
      edits_.remove(*load);
      edits_.replace(*combine, std::move(*call));
      edits_.remove(store);
      return load;
    }
    return std::nullopt;
  }

  bool convert_section(const Section& section) {
    if (!section.is_straight || section.stores == 0) return false;
    std::vector<std::size_t> old_values;
    for (std::size_t index = section.first; index < section.last; ++index) {
      if (body_[index].operation() != "st") continue;
      const std::optional<std::size_t> load = convert_store(index, section);
      if (!load) return false;
      old_values.push_back(*load);
    }
    for (std::size_t index = section.first; index < section.last; ++index)
      if (body_[index].operation() == "ld" && std::ranges::count(old_values, index) == 0 &&
          !is_incidental_load(body_, flow_, body_[index]))
        return false;
    edits_.remove(section.first);
    edits_.remove(section.last);
    return true;
  }

  Program& program_;
  Body& body_;
  Flow flow_;
  Edits edits_;
};

/// GCC joins stores to neighbouring variables into one of a pair, which would hide that each is a merge.
void split_pair_stores(Body& body) {
  const Flow flow(body);
  Edits edits;
  for (std::size_t index = 0; index < body.size(); ++index) {
    const Statement& store = body[index];
    if (!store.name.starts_with("st.v2.") || !store.guard.empty()) continue;
    const std::string& pair = store.operands.at(1);
    const std::span<const std::size_t> writers = flow.writers(pair);
    if (writers.size() != 3 || flow.readers(pair).size() != 1) continue;
    const Statement& x = body[writers[1]];
    const Statement& y = body[writers[2]];
    const auto sets = [&](const Statement& move, std::string_view half) {
      return move.operation() == "mov" && move.operands[0] == pair + std::string(half) &&
             flow.only_writer(move.operands.at(1)) != nullptr;
    };
    const auto joins = [](const Statement& each) { return each.kind == Statement::Kind::label; };
    const Address address(store.operands[0]);
    std::int64_t offset = 0;
    if (!sets(x, ".x") || !sets(y, ".y") || writers[2] > index || std::any_of(&body[writers[0]], &body[index], joins) ||
        std::from_chars(address.offset.data(), address.offset.data() + address.offset.size(), offset).ec != std::errc{})
      continue;
    for (const std::size_t writer : writers) edits.remove(writer);
    edits.replace(index,
                  statements("st.{0} {1},{2}; st.{0} [{3}+{4}],{5};", store.type(), store.operands[0], x.operands[1],
                             address.base, offset + (bits_of(store.type()) == "64" ? 8 : 4), y.operands[1]));
  }
  edits.apply(body);
}

bool any_statement(const Definition& function, bool (*test)(const Statement&)) {
  return std::ranges::any_of(function.body, test);
}

}  // namespace

bool is_incidental_load(const Body& body, const Flow& flow, const Statement& load) {
  if (Address(load.operands.at(1)).base == "%frame") return true;
  const std::string& result = load.operands[0];
  const auto uses_as_address = [&](std::size_t reader) {
    const std::vector<std::string>& operands = body[reader].operands;
    return operands.front() == "%merged_at" || std::ranges::count(operands, result) == 0;
  };
  return is_register(result) && std::ranges::all_of(flow.readers(result), uses_as_address);
}

void convert_merges(Program& program, const Names& functions, bool is_openmp) {
  // `atomic` on a complex number takes the same lock as a reduction does, and its sum looks like one of two variables.
  // If some update of a complex number must keep the lock, so must those.
  bool complex_needs_lock = functions.contains("libat_lock_1") || functions.contains("libat_lock_n");
  std::vector<Definition*> postponed;
  for (const std::string& name : functions) {
    Definition& function = program.at(name);
    if (any_statement(function, [](const Statement& statement) { return statement.operation() == "atom"; })) {
      Converter converter(program, function);
      converter.convert_atomics(is_openmp);
      converter.apply();
    }
    if (is_openmp && any_statement(function, [](const Statement& statement) { return statement.calls(lock); })) {
      split_pair_stores(function.body);
      Converter converter(program, function);
      const Converter::Locks locks = converter.convert_locked_sections();
      complex_needs_lock |= locks.may_guard_complex;
      if (locks.may_be_complex_sum)
        postponed.push_back(&function);
      else
        converter.apply();
    }
  }
  if (complex_needs_lock) return;
  for (Definition* const function : postponed) {
    Converter converter(program, *function);
    converter.convert_locked_sections();
    converter.apply();
  }
}

}  // namespace doorbell::ptx
