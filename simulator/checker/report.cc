#include "simulator/checker/report.h"

#include <fmt/core.h>

#include <cstdio>
#include <mutex>

#include "simulator/checker/source.h"
#include "simulator/code_object.h"
#include "simulator/host.h"

namespace doorbell::sim {
namespace {

constexpr size_t most_calls = 8;

}  // namespace

std::string source_location(const AddressSpace& memory, uint64_t pc) {
  const std::optional<LoadedCode> code = LoadedCode::around(memory, pc);
  if (!code) return fmt::format("{:#x}", pc);
  const std::optional<SourcePosition> position = Source(memory, pc).position();
  return position ? fmt::format("{}:{} ({})", position->name, position->line, code->location(pc)) : code->location(pc);
}

std::string backtrace(const AddressSpace& memory, uint64_t pc, std::span<const uint64_t> returns) {
  std::string text = "\n  at " + source_location(memory, pc);
  for (size_t shown = 0; !returns.empty() && shown < most_calls; ++shown) {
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
