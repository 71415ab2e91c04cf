#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "simulator/address_space.h"

namespace doorbell::sim {

struct SourcePosition {
  std::string name;  ///< As the compiler was given it.
  std::string path;  ///< The same, with the folder in which the compiler ran.
  int line = 0, column = 0;
  bool is_exact = true;  ///< Otherwise the compiler made the code up, and this is what comes before.
};

/// The debugging information about one instruction.
class Source {
 public:
  Source(const AddressSpace& memory, uint64_t pc);

  std::optional<SourcePosition> position() const;
  /// Whether the instruction's file has its types described, and none of them is _Atomic.
  bool lacks_atomic_types() const;

 private:
  std::string file_;
  uint64_t offset_ = 0;
  std::unique_ptr<Elf, decltype(&elf_end)> elf_{nullptr, elf_end};
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_{nullptr, dwarf_end};
  std::optional<Dwarf_Die> unit_;
};

}  // namespace doorbell::sim
