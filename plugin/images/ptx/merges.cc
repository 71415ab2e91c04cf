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
        if (!convert_retry_loop(index, site) && !is_openmp) convert_guarded_retry(index, site);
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
      if (body_[index].calls(lock) || body_[index].calls(unlock)) edits_.remove(index);
      if (!body_[index].calls(lock)) continue;
      const Section section = section_from(index);
      all = convert_section(section) && all;
      locks.may_guard_complex |= section.is_plain && section.is_straight && section.stores.size() <= 2;
      locks.may_be_complex_sum |= section.is_straight && section.stores.size() == 2;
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

  /// What runs while the lock is held.
  struct Section {
    std::vector<std::size_t> loads;
    std::vector<std::size_t> stores;
    bool is_straight = true;
    bool is_plain = true;  ///< It has only arithmetic and branches besides.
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

  bool convert_retry_loop(std::size_t swap, const Site& site) {
    const std::optional<Retry> retry = follow_retry(swap);
    if (!retry || !is_closed(*retry) || retry->values.contains(Address(site.address).base) ||
        bits_of(retry->merge->type) != bits_of(body_[swap].type()))
      return false;
    std::optional<Body> call = call_for(*retry->merge, site);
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
  void convert_guarded_retry(std::size_t swap, const Site& site) {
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
    std::optional<Body> call = is_closed(retry) ? call_for(*retry.merge, site) : std::nullopt;
    if (!call) return;
    append(*call, statements("mov.{} {},{};", body_[swap].type(), operands[0], expected));
    edits_.replace(swap, std::move(*call));
  }

  Section section_from(std::size_t first) const {
    const std::vector<bool> inside = flow_.after(first, [](const Statement& each) { return each.calls(unlock); });
    Section section;
    for (std::size_t index = 0; index < body_.size(); ++index) {
      if (!inside[index]) continue;
      const Statement& statement = body_[index];
      const std::string_view op = statement.operation();
      if (op == "st") section.stores.push_back(index);
      if (op == "ld") section.loads.push_back(index);
      section.is_straight &= op != "bra";
      section.is_plain &= statement.kind != Statement::Kind::call && op != "ret" && op != "atom" &&
                          (op == "bra" || statement.guard.empty());
    }
    return section;
  }

  /// An update of memory in three steps.
  struct Update {
    std::size_t load;
    std::size_t combine;
    std::size_t store;
  };

  std::optional<Update> convert_store(std::size_t store) {
    const std::string& address = body_[store].operands.at(0);
    const std::string_view spaces = std::string_view(body_[store].name).substr(std::size("st") - 1);
    const bool is_global = spaces == fmt::format(".global.{}", body_[store].type());
    const std::optional<std::size_t> combine = flow_.nearest_writer(body_[store].operands.at(1), store);
    const auto is_straight_from = [&](std::size_t first) {
      return std::all_of(&body_[first], &body_[store], [](const Statement& each) {
        return each.kind == Statement::Kind::instruction && each.operation() != "bra";
      });
    };
    if (!combine || (!is_global && spaces != fmt::format(".{}", body_[store].type()))) return std::nullopt;

    for (const std::string& old : std::span(body_[*combine].operands).subspan(1)) {
      const std::optional<std::size_t> load = flow_.nearest_writer(old, *combine);
      if (!load || body_[*load].name != fmt::format("ld{}", spaces) || body_[*load].operands.at(1) != address) continue;
      const std::optional<Merge> merge = merge_of(body_[*combine], old);
      if (!merge || bits_of(merge->type) != bits_of(body_[store].type()) || !is_straight_from(*load) ||
          flow_.nearest_writer(Address(address).base, store) > load)
        break;
      std::optional<Body> call = call_for(*merge, {warp_merge, "", address, is_global});
      if (!call) break;
      edits_.remove(*load);
      edits_.replace(*combine, std::move(*call));
      edits_.remove(store);
      return Update{*load, *combine, store};
    }
    return std::nullopt;
  }

  /// Whether what each `step` computes is read only by a `next` step, and there as that update's own. An unrolled loop
  /// uses the same registers for many updates.
  bool feeds_only(const std::vector<Update>& updates, std::size_t Update::* step, std::size_t Update::* next) const {
    return std::ranges::all_of(updates, [&](const Update& update) {
      const std::string& name = body_[update.*step].operands[0];
      return std::ranges::all_of(flow_.readers(name), [&](std::size_t reader) {
        const auto other = std::ranges::find(updates, reader, next);
        return other != updates.end() && body_[(*other).*step].operands[0] == name;
      });
    });
  }

  bool convert_section(const Section& section) {
    if (!section.is_plain || section.stores.empty()) return false;
    std::vector<Update> updates;
    for (const std::size_t store : section.stores) {
      const std::optional<Update> update = convert_store(store);
      if (!update || std::ranges::count(updates, update->combine, &Update::combine) != 0) return false;
      updates.push_back(*update);
    }
    const auto is_harmless = [&](std::size_t load) {
      return std::ranges::count(updates, load, &Update::load) != 0 || is_incidental_load(body_, flow_, body_[load]);
    };
    return feeds_only(updates, &Update::load, &Update::combine) &&
           feeds_only(updates, &Update::combine, &Update::store) && std::ranges::all_of(section.loads, is_harmless);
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

bool any_statement(const Definition& function, bool (*test)(const Statement&)) {
  return std::ranges::any_of(function.body, test);
}

}  // namespace

bool is_idempotent(const Statement& merge) {
  const std::string_view kind = std::string_view(merge.name).substr(warp_merge.size());
  return kind.starts_with("min") || kind.starts_with("max") || kind.starts_with("and") || kind.starts_with("or");
}

const Statement* merged_value(const Body& body, std::size_t index) {
  while (index != 0 && body[--index].kind != Statement::Kind::open)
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
