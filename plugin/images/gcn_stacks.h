// How much stack GCC's GCN kernels need. By themselves they never check, and overflow into the next thread's stack.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "plugin/images/elf_file.h"

namespace doorbell {

struct GcnStackNeed {
  std::uint64_t bytes = 0;  ///< Of the deepest chain of frames that passes no function twice.
  bool is_bounded = true;   ///< It has no recursion, and no array of variable length.
};

/// The most stack that calls take between one check and the next. A check must leave room for them whether they happen
/// or not, so this is small: newlib's every error path leads to frames of tens of kilobytes.
inline constexpr std::uint32_t gcn_unchecked_bytes = 4096;

/// Reads the code by pattern, with no disassembler. A function counts as calling every function whose address it takes,
/// or that a variable which it names leads to, and every `indirect` function if it looks one up.
class GcnStacks {
 public:
  /// `object` must outlive this.
  explicit GcnStacks(const ElfFile& object);

  /// Less the frames of GCC's device runtime.
  GcnStackNeed need_of(std::string_view kernel);
  /// Of the kernels asked about so far: each function that has an array of variable length, one on each cycle of calls,
  /// and enough of what those call to keep within `gcn_unchecked_bytes`.
  std::vector<ElfSymbol> functions_to_check();

 private:
  /// A function, a variable or an entry of the GOT.
  struct Node {
    ElfSymbol symbol;
    bool is_open = false;
    bool closes_cycle = false;
    bool is_deep = false;  ///< It takes too much to go unchecked.
    GcnStackNeed own = {};
    std::vector<Node*> callees = {};
    std::optional<GcnStackNeed> need = {};
    std::optional<std::uint64_t> unchecked_below = {};

    bool grows() const { return symbol.is_function && (closes_cycle || !own.is_bounded); }
  };

  Node* table_in(std::string_view section);
  Node* node_at(std::uint64_t address);
  Node* callee_at(std::uint64_t address);
  GcnStackNeed visit(Node& node, unsigned depth);
  static std::uint64_t unchecked_below(Node& node, unsigned depth);
  GcnStackNeed read_function(const ElfSymbol& function, std::vector<std::uint64_t>& named) const;

  const ElfFile& object_;
  std::map<std::uint64_t, Node, std::greater<>> nodes_;
  std::map<std::uint64_t, std::uint64_t> pointers_;  ///< What the loader stores, by where.
};

}  // namespace doorbell
