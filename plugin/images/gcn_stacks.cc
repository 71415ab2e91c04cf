#include "plugin/images/gcn_stacks.h"

#include <elf.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "plugin/images/gcn_encoding.h"

namespace doorbell {
namespace {

using namespace gcn;

/// A longer chain counts as unbounded.
constexpr unsigned max_depth = 500;

/// Tables of functions that no symbol covers.
constexpr std::string_view constructors = ".init_array", destructors = ".fini_array",
                           indirect_functions = ".gnu.offload_ind_funcs";

/// Less its second source.
constexpr Word add(Word to, Word from) { return sop2(s_add_u32, to, from, 0); }

/// A move from any other register than the frame pointer ends the life of an array of variable length.
bool restores_stack_pointer(Word word) {
  return same_upper_half(word, sop1(0, stack_pointer)) && (word & 0xff) != frame_pointer;
}

/// Its functions call the program's only through addresses that the program has taken.
bool is_of_device_runtime(std::string_view name) {
  return name.starts_with("gomp_") || name.starts_with("GOMP_") || name.starts_with("GOACC_") ||
         name.starts_with("omp_");
}

}  // namespace

GcnStacks::GcnStacks(const ElfFile& object) : object_(object) {
  for (const std::string_view name : {constructors, destructors, indirect_functions})
    if (const std::optional<ElfSection> table = object.section(name); table && !table->contents.empty())
      nodes_.try_emplace(table->address, Node{{name, table->address, table->contents.size(), false}});
  for (const ElfSymbol& symbol : object.symbols())
    if (symbol.size != 0) nodes_.try_emplace(symbol.address, Node{symbol});
  const std::string_view relocations = object.section(".rela.dyn").value_or(ElfSection{}).contents;
  for (std::size_t at = 0; at + sizeof(Elf64_Rela) <= relocations.size(); at += sizeof(Elf64_Rela)) {
    Elf64_Rela relocation;
    std::memcpy(&relocation, relocations.data() + at, sizeof relocation);
    pointers_[relocation.r_offset] = relocation.r_addend;
    if (node_at(relocation.r_offset) == nullptr)
      nodes_.try_emplace(relocation.r_offset, Node{{"", relocation.r_offset, sizeof(std::uint64_t), false}});
  }
}

GcnStackNeed GcnStacks::need_of(std::string_view kernel) {
  const std::optional<ElfSymbol> entry = object_.symbol(kernel);
  Node* const node = kernel == "_init_array"   ? table_in(constructors)
                     : kernel == "_fini_array" ? table_in(destructors)
                     : entry                   ? callee_at(entry->address)
                                               : nullptr;
  return node != nullptr ? visit(*node, 0) : GcnStackNeed{};
}

GcnStacks::Node* GcnStacks::table_in(std::string_view section) {
  const std::optional<ElfSection> table = object_.section(section);
  return table && !table->contents.empty() ? node_at(table->address) : nullptr;
}

GcnStacks::Node* GcnStacks::node_at(std::uint64_t address) {
  const auto below = nodes_.lower_bound(address);
  return below != nodes_.end() && address - below->first < below->second.symbol.size ? &below->second : nullptr;
}

GcnStacks::Node* GcnStacks::callee_at(std::uint64_t address) {
  Node* const node = node_at(address);
  if (node != nullptr && node->symbol.name == "GOMP_target_map_indirect_ptr") return table_in(indirect_functions);
  if (node == nullptr || is_of_device_runtime(node->symbol.name)) return nullptr;
  // An address inside a function is the target of a long jump.
  return node->symbol.is_function && address != node->symbol.address ? nullptr : node;
}

GcnStackNeed GcnStacks::visit(Node& node, unsigned depth) {
  if (node.need) return *node.need;
  if (node.is_open || depth == max_depth) {
    node.closes_cycle = true;
    return {.is_bounded = false};
  }

  const ElfSymbol& symbol = node.symbol;
  std::vector<std::uint64_t> named;
  if (symbol.is_function) node.own = read_function(symbol, named);
  for (auto pointer = pointers_.lower_bound(symbol.address);
       pointer != pointers_.end() && pointer->first - symbol.address < symbol.size; ++pointer)
    named.push_back(pointer->second);
  for (const std::uint64_t target : named)
    if (Node* const callee = callee_at(target)) node.callees.push_back(callee);

  node.is_open = true;
  GcnStackNeed need = node.own;
  for (Node* const each : node.callees) {
    const GcnStackNeed callee = visit(*each, depth + 1);
    need.bytes = std::max(need.bytes, node.own.bytes + callee.bytes);
    need.is_bounded &= callee.is_bounded;
  }
  return *(node.need = need);
}

std::vector<ElfSymbol> GcnStacks::functions_to_check() {
  // A cycle that closes at a variable goes on to one of the functions that the variable leads to.
  std::vector<Node*> variables;
  for (auto& [address, node] : nodes_)
    if (node.closes_cycle && !node.symbol.is_function) variables.push_back(&node);
  while (!variables.empty()) {
    const Node* const variable = variables.back();
    variables.pop_back();
    for (Node* const next : variable->callees) {
      const bool is_new = (!next->need || !next->need->is_bounded) && !std::exchange(next->closes_cycle, true);
      if (is_new && !next->symbol.is_function) variables.push_back(next);
    }
  }

  for (auto& [address, node] : nodes_)
    if (node.grows()) unchecked_below(node, 0);
  std::vector<ElfSymbol> functions;
  for (auto& [address, node] : nodes_)
    if (node.grows() || node.is_deep) functions.push_back(node.symbol);
  return functions;
}

std::uint64_t GcnStacks::unchecked_below(Node& node, unsigned depth) {
  if (node.unchecked_below || depth == max_depth) return node.unchecked_below.value_or(0);
  node.unchecked_below = 0;  // Variables alone may still form a cycle.
  std::uint64_t deepest = 0;
  for (Node* const callee : node.callees) {
    if (callee->grows()) continue;
    const std::uint64_t bytes = callee->own.bytes + unchecked_below(*callee, depth + 1);
    callee->is_deep = bytes > gcn_unchecked_bytes;
    if (!callee->is_deep) deepest = std::max(deepest, bytes);
  }
  return *(node.unchecked_below = deepest);
}

GcnStackNeed GcnStacks::read_function(const ElfSymbol& function, std::vector<std::uint64_t>& named) const {
  const std::string_view code = object_.contents(function.address, function.size).value_or("");
  GcnStackNeed own;
  std::array<std::uint32_t, 3> words{};
  for (std::size_t at = 0; at + sizeof words <= code.size(); at += sizeof words[0]) {
    std::memcpy(words.data(), code.data() + at, sizeof words);
    const auto [first, second, third] = words;
    if (const std::uint32_t pair = destination(first); reads_program_counter(first)) {
      if (second == (add(pair, pair) | literal << 8))
        named.push_back(function.address + at + sizeof first + static_cast<std::int32_t>(third));
      continue;
    }

    if (restores_stack_pointer(first)) own.is_bounded = false;
    if (!same_upper_half(first, add(stack_pointer, 0))) continue;
    const std::uint32_t base = first & 0xff, amount = first >> 8 & 0xff;
    const bool is_constant = amount == literal || (amount >= zero && amount <= sixty_four);
    if (!is_constant || (base != stack_pointer && base != frame_pointer))
      own.is_bounded = false;
    else
      own.bytes += amount == literal ? std::max(static_cast<std::int32_t>(second), 0) : amount - zero;
  }
  return own;
}

}  // namespace doorbell
