// The meanings of all operations, found by the disassembler's mnemonic less its encoding suffix. Names that start with
// a dot are no instructions: the decoder builds modifiers from them.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "simulator/isa/step.h"

namespace doorbell::sim {

class Table {
 public:
  /// Built on first use and never destroyed, because kernels still run during exit.
  static const Table& instance();

  const Semantics* find(const std::string& name) const;
  const std::unordered_map<std::string, Semantics>& rows() const { return rows_; }

  /// `names` holds every generation's name for the operation, between spaces. A '#' in one stands for `suffix`.
  void add(std::string_view names, const Semantics& semantics, std::string_view suffix = {});

 private:
  std::unordered_map<std::string, Semantics> rows_;
};

void add_scalar_operations(Table& table);
void add_control_operations(Table& table);
void add_integer_operations(Table& table);
void add_bit_operations(Table& table);
void add_float_operations(Table& table);
void add_math_operations(Table& table);
void add_conversions(Table& table);
void add_comparisons(Table& table);
void add_cross_lane_operations(Table& table);
void add_memory_operations(Table& table);

/// The version of an operation for many lanes that suits this host.
Handler widest(const Semantics& semantics);

}  // namespace doorbell::sim
