#include "plugin/images/ptx/locked_sections.h"

#include <algorithm>

#include "plugin/images/ptx/merge_call.h"
#include "plugin/images/ptx/merges.h"

namespace doorbell::ptx {
namespace {

constexpr std::string_view lock = "GOMP_atomic_start";
constexpr std::string_view unlock = "GOMP_atomic_end";

class SectionConverter {
 public:
  SectionConverter(Program& program, Body& body) : program_(program), body_(body), flow_(body) {}

  struct Locks {
    bool may_be_complex_sum = false;  ///< Of the converted ones.
    bool may_guard_complex = false;   ///< Of those that remain.
  };

  /// All or none, since the compiler may have made several copies of one section.
  Locks convert() {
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
  /// What runs while the lock is held.
  struct Section {
    std::vector<std::size_t> loads;
    std::vector<std::size_t> stores;
    bool is_straight = true;
    bool is_plain = true;  ///< It has only arithmetic and branches besides.
  };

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
      std::optional<Body> call = call_for(program_, *merge, {warp_merge, "", address, is_global});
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
    const std::optional<std::int64_t> offset = integer_of(address.offset);
    if (!sets(x, ".x") || !sets(y, ".y") || writers[2] > index || std::any_of(&body[writers[0]], &body[index], joins) ||
        !offset)
      continue;
    for (const std::size_t writer : writers) edits.remove(writer);
    edits.replace(index,
                  statements("st.{0} {1},{2}; st.{0} [{3}+{4}],{5};", store.type(), store.operands[0], x.operands[1],
                             address.base, *offset + (bits_of(store.type()) == "64" ? 8 : 4), y.operands[1]));
  }
  edits.apply(body);
}

}  // namespace

void convert_locked_sections(Program& program, const Names& functions) {
  // `atomic` on a complex number takes the same lock as a reduction does, and its sum looks like one of two variables.
  // If some update of a complex number must keep the lock, so must those.
  bool complex_needs_lock = functions.contains("libat_lock_1") || functions.contains("libat_lock_n");
  std::vector<Body*> postponed;
  for (const std::string& name : functions) {
    Body& body = program.at(name).body;
    if (std::ranges::none_of(body, [](const Statement& each) { return each.calls(lock); })) continue;
    split_pair_stores(body);
    SectionConverter converter(program, body);
    const SectionConverter::Locks locks = converter.convert();
    complex_needs_lock |= locks.may_guard_complex;
    if (locks.may_be_complex_sum)
      postponed.push_back(&body);
    else
      converter.apply();
  }
  if (complex_needs_lock) return;
  for (Body* const body : postponed) {
    SectionConverter converter(program, *body);
    converter.convert();
    converter.apply();
  }
}

}  // namespace doorbell::ptx
