#include "simulator/checker/report.h"

#include <elfutils/libdw.h>
#include <fmt/core.h>

#include <cstdio>
#include <memory>
#include <mutex>

#include "simulator/code_object.h"
#include "simulator/host.h"

namespace doorbell::sim {
namespace {

constexpr size_t kMostCalls = 8;

/// Empty without debugging information.
std::string source_line(std::string file, uint64_t offset) {
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_memory(file.data(), file.size()), elf_end);
  const std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf(dwarf_begin_elf(elf.get(), DWARF_C_READ, nullptr),
                                                           dwarf_end);
  Dwarf_Die die;
  for (Dwarf_CU* unit = nullptr; dwarf_get_units(dwarf.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0;) {
    if (dwarf_haspc(&die, offset) != 1) continue;
    // Code that the compiler made up has line 0, and belongs to what comes before.
    for (Dwarf_Line* line; (line = dwarf_getsrc_die(&die, offset)); --offset) {
      int number = 0;
      dwarf_lineno(line, &number);
      const char* const source = dwarf_linesrc(line, nullptr, nullptr);
      if (number != 0 && source) return fmt::format("{}:{}", source, number);
      dwarf_lineaddr(line, &offset);
    }
  }
  return "";
}

}  // namespace

std::string source_location(const AddressSpace& memory, uint64_t pc) {
  const std::optional<LoadedCode> code = LoadedCode::around(memory, pc);
  if (!code) return fmt::format("{:#x}", pc);
  const std::string line = source_line(std::string(code->file()), pc - code->base());
  return line.empty() ? code->location(pc) : fmt::format("{} ({})", line, code->location(pc));
}

std::string backtrace(const AddressSpace& memory, uint64_t pc, std::span<const uint64_t> returns) {
  std::string text = "\n  at " + source_location(memory, pc);
  for (size_t shown = 0; !returns.empty() && shown < kMostCalls; ++shown) {
    const uint64_t address = returns.back();
    size_t repeats = 0;
    for (; !returns.empty() && returns.back() == address; ++repeats) returns = returns.first(returns.size() - 1);
    text += "\n  called from " + source_location(memory, address - 4);
    if (repeats > 1) text += fmt::format(", {} times", repeats);
  }
  return returns.empty() ? text : fmt::format("{}\n  and {} more calls", text, returns.size());
}

void stop(const std::string& report) {
  static std::mutex first;
  const std::lock_guard lock(first);
  if (ftrylockfile(stdout) == 0) fflush(stdout);
  die("check: " + report);
}

}  // namespace doorbell::sim
