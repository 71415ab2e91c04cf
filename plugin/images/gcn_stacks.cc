#include "plugin/images/gcn_stacks.h"

#include <elf.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace doorbell {
namespace {

/// A longer chain counts as unbounded.
constexpr unsigned max_depth = 500;

// These encodings are the same from gfx8 to gfx12. The stack pointer is s[16:17], and the frame pointer s[14:15].
constexpr std::uint32_t stack_pointer = 16, frame_pointer = 14, literal = 0xff, inline_zero = 0x80, inline_64 = 0xc0;

/// s_add_u32, less its second source.
constexpr std::uint32_t add(std::uint32_t to, std::uint32_t from) { return 0x80000000 | to << 16 | from; }

/// A move from any other register than the frame pointer ends the life of an array of variable length.
bool restores_stack_pointer(std::uint32_t word) {
  return word >> 16 == (0xbe80 | stack_pointer) && (word & 0xff) != frame_pointer;
}

/// s_getpc_b64, by its opcodes in gfx9, gfx10 and gfx11.
bool reads_program_counter(std::uint32_t word) {
  const std::uint32_t opcode = word & 0xff80ffff;
  return opcode == 0xbe801c00 || opcode == 0xbe801f00 || opcode == 0xbe804700;
}

/// Its functions call the program's only through addresses that the program has taken.
bool is_of_device_runtime(std::string_view name) {
  return name.starts_with("gomp_") || name.starts_with("GOMP_") || name.starts_with("GOACC_") ||
         name.starts_with("omp_");
}

}  // namespace

GcnStacks::GcnStacks(const ElfFile& object) : object_(object) {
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
  return entry ? visit(entry->address, 0) : GcnStackNeed{};
}

GcnStacks::Node* GcnStacks::node_at(std::uint64_t address) {
  const auto below = nodes_.lower_bound(address);
  return below != nodes_.end() && address - below->first < below->second.symbol.size ? &below->second : nullptr;
}

GcnStackNeed GcnStacks::visit(std::uint64_t address, unsigned depth) {
  Node* const node = node_at(address);
  if (node == nullptr || is_of_device_runtime(node->symbol.name)) return {};
  const ElfSymbol& symbol = node->symbol;
  // An address inside a function is the target of a long jump.
  if (symbol.is_function && address != symbol.address) return {};
  if (node->need) return *node->need;
  if (node->is_open || depth == max_depth) return {.is_bounded = false};

  std::vector<std::uint64_t> named;
  GcnStackNeed need = symbol.is_function ? read_function(symbol, named) : GcnStackNeed{};
  for (auto pointer = pointers_.lower_bound(symbol.address);
       pointer != pointers_.end() && pointer->first - symbol.address < symbol.size; ++pointer)
    named.push_back(pointer->second);

  node->is_open = true;
  std::uint64_t deepest = 0;
  for (const std::uint64_t target : named) {
    const GcnStackNeed callee = visit(target, depth + 1);
    deepest = std::max(deepest, callee.bytes);
    need.is_bounded &= callee.is_bounded;
  }
  need.bytes += deepest;
  return *(node->need = need);
}

GcnStackNeed GcnStacks::read_function(const ElfSymbol& function, std::vector<std::uint64_t>& named) const {
  const std::string_view code = object_.contents(function.address, function.size).value_or("");
  GcnStackNeed own;
  std::array<std::uint32_t, 3> words{};
  for (std::size_t at = 0; at + sizeof words <= code.size(); at += sizeof words[0]) {
    std::memcpy(words.data(), code.data() + at, sizeof words);
    const auto [first, second, third] = words;
    if (const std::uint32_t pair = first >> 16 & 0x7f; reads_program_counter(first)) {
      if (second == (add(pair, pair) | literal << 8))
        named.push_back(function.address + at + sizeof first + static_cast<std::int32_t>(third));
      continue;
    }

    if (restores_stack_pointer(first)) own.is_bounded = false;
    if (first >> 16 != add(stack_pointer, 0) >> 16) continue;
    const std::uint32_t base = first & 0xff, amount = first >> 8 & 0xff;
    const bool is_constant = amount == literal || (amount >= inline_zero && amount <= inline_64);
    if (!is_constant || (base != stack_pointer && base != frame_pointer))
      own.is_bounded = false;
    else
      own.bytes += amount == literal ? std::max(static_cast<std::int32_t>(second), 0) : amount - inline_zero;
  }
  return own;
}

}  // namespace doorbell
