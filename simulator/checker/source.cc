#include "simulator/checker/source.h"

#include <dwarf.h>

#include "simulator/code_object.h"

namespace doorbell::sim {

Source::Source(const AddressSpace& memory, uint64_t pc) {
  const std::optional<LoadedCode> code = LoadedCode::around(memory, pc);
  if (!code) return;
  file_ = code->file();
  offset_ = pc - code->base();
  elf_version(EV_CURRENT);
  elf_.reset(elf_memory(file_.data(), file_.size()));
  dwarf_.reset(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr));
  Dwarf_Die die;
  for (Dwarf_CU* unit = nullptr;
       !unit_ && dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0;)
    if (dwarf_haspc(&die, offset_) == 1) unit_ = die;
}

std::optional<SourcePosition> Source::position() const {
  if (!unit_) return std::nullopt;
  Dwarf_Die unit = *unit_;
  uint64_t offset = offset_;
  for (Dwarf_Line* line; (line = dwarf_getsrc_die(&unit, offset)); --offset) {
    SourcePosition position;
    dwarf_lineno(line, &position.line);
    dwarf_linecol(line, &position.column);
    if (const char* const name = dwarf_linesrc(line, nullptr, nullptr); name && position.line != 0) {
      Dwarf_Attribute attribute;
      const char* const folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
      position.name = name;
      position.path = folder && *name != '/' ? folder + ("/" + position.name) : position.name;
      position.is_exact = offset == offset_;
      return position;
    }
    dwarf_lineaddr(line, &offset);
  }
  return std::nullopt;
}

bool Source::lacks_atomic_types() const {
  if (!unit_) return false;
  // Units that were linked together share their types.
  bool has_types = false;
  Dwarf_Die top, die;
  for (Dwarf_CU* unit = nullptr; dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &top, nullptr) == 0;)
    for (int ended = dwarf_child(&top, &die); !ended; ended = dwarf_siblingof(&die, &die)) {
      if (dwarf_tag(&die) == DW_TAG_atomic_type) return false;
      has_types |= dwarf_tag(&die) == DW_TAG_base_type;
    }
  return has_types;
}

}  // namespace doorbell::sim
