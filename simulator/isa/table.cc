#include "simulator/isa/table.h"

#include <algorithm>
#include <stdexcept>

namespace doorbell::sim {

const Table& Table::instance() {
  static const Table* const table = [] {
    auto* rows = new Table;
    for (const auto add_family : {add_scalar_operations, add_control_operations, add_integer_operations,
                                  add_bit_operations, add_float_operations, add_math_operations, add_conversions,
                                  add_comparisons, add_cross_lane_operations, add_memory_operations})
      add_family(*rows);
    return rows;
  }();
  return *table;
}

const Semantics* Table::find(const std::string& name) const {
  const auto row = rows_.find(name);
  return row == rows_.end() ? nullptr : &row->second;
}

void Table::add(std::string_view names, const Semantics& semantics, std::string_view suffix) {
  while (!names.empty()) {
    std::string name(names.substr(0, names.find(' ')));
    names.remove_prefix(std::min(names.size(), name.size() + 1));
    if (const size_t mark = name.find('#'); mark != std::string::npos) name.replace(mark, 1, suffix);
    if (!rows_.emplace(name, semantics).second) throw std::logic_error(name + " has two meanings");
  }
}

Handler widest(const Semantics& semantics) {
  if (!semantics.avx2 || !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2"))
    return semantics.portable;
  const bool avx512 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd");
  return avx512 ? semantics.avx512 : semantics.avx2;
}

}  // namespace doorbell::sim
