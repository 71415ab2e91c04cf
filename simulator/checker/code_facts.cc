#include "simulator/checker/code_facts.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>
#include <nlohmann/json.hpp>

#include "simulator/checker/source.h"
#include "simulator/code_object.h"

namespace doorbell::sim {
namespace {

/// Empty if there is no such line.
std::string read_line(const std::string& path, int number) {
  std::ifstream source(path);
  std::string text;
  for (int line = 0; line < number; ++line)
    if (!std::getline(source, text)) return "";
  return text;
}

/// Clang places an assignment at its operator, and an atomic construct, a call or a macro at its first word.
bool is_at_equals_sign(const SourcePosition& position) {
  const std::string text = read_line(position.path, position.line);
  return position.column > 0 && std::cmp_less_equal(position.column, text.size()) && text[position.column - 1] == '=';
}

/// Whether a line is an atomic construct with no clause that captures a value or orders memory.
bool is_update_directive(const std::string& line) {
  std::string letters;
  for (const unsigned char c : line)
    if (!std::isspace(c)) letters += static_cast<char>(std::tolower(c));
  for (const std::string_view sentinel : {"#pragmaomp", "#pragmaacc", "!$omp", "!$acc"})
    for (const std::string_view rest : {"atomic", "atomicupdate", "atomicrelaxed", "atomicupdaterelaxed"})
      if (letters.starts_with(sentinel) && letters.substr(sentinel.size()) == rest) return true;
  return false;
}

}  // namespace

template <class Find>
bool CodeFacts::answer(uint64_t address, uint64_t question, Find find) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = answers_.try_emplace({address, question});
  if (is_new) entry->second = find();
  return entry->second;
}

void CodeFacts::forget(uint64_t address, uint64_t size) {
  const std::lock_guard lock(mutex_);
  answers_.erase(answers_.lower_bound({address, 0}), answers_.lower_bound({address + size, 0}));
}

CodeFacts::Purpose CodeFacts::purpose_of(const AddressSpace& memory, uint64_t pc) {
  static constexpr std::array<std::string_view, 4> prefixes = {"gomp_iter_", "gomp_work_share_start",
                                                               "gomp_work_share_end_nowait", "GOMP_single_start"};
  const bool schedules = answer(pc, if_schedules, [&] {
    const std::optional<LoadedCode> code = LoadedCode::around(memory, pc);
    const std::string where = code ? code->location(pc) : "";
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return where.starts_with(prefix); });
  });
  if (schedules) return Purpose::scheduling;
  const bool updates = answer(pc, if_updates, [&] {
    // GCC gives the line of the directive, or of its statement.
    const std::optional<SourcePosition> position = Source(memory, pc).position();
    return position && (is_update_directive(read_line(position->path, position->line)) ||
                        is_update_directive(read_line(position->path, position->line - 1)));
  });
  return updates ? Purpose::update : Purpose::unknown;
}

bool CodeFacts::is_assignment(const AddressSpace& memory, uint64_t pc) {
  return answer(pc, if_assignment, [&] {
    const Source source(memory, pc);
    const std::optional<SourcePosition> position = source.position();
    // An assignment to an _Atomic variable looks like any other.
    return position && position->is_exact && is_at_equals_sign(*position) && source.lacks_atomic_types();
  });
}

bool CodeFacts::share_a_line(const AddressSpace& memory, uint64_t pc, uint64_t other) {
  return answer(pc, other, [&] {
    const std::optional<SourcePosition> first = Source(memory, pc).position(),
                                        second = Source(memory, other).position();
    return first && second && first->line == second->line && first->path == second->path;
  });
}

bool CodeFacts::share_a_column(const AddressSpace& memory, uint64_t pc, uint64_t other) {
  return share_a_line(memory, pc, other) && answer(pc, other + 1, [&] {
           const std::optional<SourcePosition> first = Source(memory, pc).position(),
                                               second = Source(memory, other).position();
           return first && second && first->is_exact && second->is_exact && first->column != 0 &&
                  first->column == second->column;
         });
}

bool CodeFacts::is_padding(const AddressSpace& memory, uint64_t address, uint64_t variable) {
  return answer(address, if_padding, [&] {
    const std::optional<LoadedCode> code = LoadedCode::around(memory, variable);
    return code && code->is_padding(address);
  });
}

bool CodeFacts::has_barriers(const AddressSpace& memory, uint64_t descriptor, unsigned wave_size) {
  return answer(descriptor, if_barriers, [&] {
    const std::optional<LoadedCode> code = LoadedCode::around(memory, descriptor);
    if (!code) return false;
    const auto metadata = nlohmann::json::from_msgpack(code->metadata(), true, false);
    if (!metadata.contains("amdhsa.kernels")) return false;
    const std::string symbol = code->kernel_name(descriptor).value_or("") + ".kd";
    return std::ranges::any_of(metadata["amdhsa.kernels"], [&](const nlohmann::json& kernel) {
      return kernel.value(".symbol", "") == symbol && kernel.value(".max_flat_workgroup_size", 0U) > wave_size;
    });
  });
}

bool CodeFacts::keeps_sequential_code(const AddressSpace& memory, uint64_t descriptor) {
  constexpr size_t mode_offset = 2;
  constexpr char made_parallel = 3;
  return answer(descriptor, if_sequential_code, [&] {
    const std::optional<LoadedCode> code = LoadedCode::around(memory, descriptor);
    if (!code) return false;
    const std::string_view environment =
        code->variable(code->kernel_name(descriptor).value_or("") + "_kernel_environment");
    return environment.size() > mode_offset && environment[mode_offset] != made_parallel;
  });
}

}  // namespace doorbell::sim
