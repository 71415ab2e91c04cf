#include "plugin/trace/names.h"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <nlohmann/json.hpp>
#include <vector>

#include "plugin/images/clang_location.h"

namespace doorbell::trace {
namespace {

constexpr auto npos = std::string_view::npos;

std::string demangled(std::string_view symbol) {
  if (symbol.starts_with("_Z")) {
    const std::unique_ptr<char, decltype(&std::free)> text(
        abi::__cxa_demangle(std::string(symbol).c_str(), nullptr, nullptr, nullptr), std::free);
    if (text) return text.get();
  }
  if (const std::size_t mark = symbol.find("_MOD_"); symbol.starts_with("__") && mark != npos && mark > 2)
    return fmt::format("{}::{}", symbol.substr(2, mark - 2), symbol.substr(mark + 5));
  return std::string(symbol == "MAIN__" ? "the main program" : symbol);
}

/// What is left of GCC's "solve._omp_fn.3" or "solve.constprop.0". PTX has `$` for the dots.
std::string_view without_clone_suffix(std::string_view symbol) {
  return symbol.substr(0, symbol.find_first_of(".$", 1));
}

std::string_view directive_of(const ConstructSite& site) {
  switch (site.kind) {
    case ConstructKind::target: return "target";
    case ConstructKind::data_begin: return "target data";
    case ConstructKind::data_end: return "end of target data";
    case ConstructKind::enter_data: return "target enter data";
    case ConstructKind::exit_data: return "target exit data";
    case ConstructKind::update: return "target update";
    case ConstructKind::routine: break;
  }
  return site.routine != nullptr ? site.routine : "device routine";
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

/// The innermost function that was inlined at `address`, or null. The symbol there is its caller's.
const char* inlined_function(Dwfl_Module* module, Dwarf_Addr address) {
  Dwarf_Addr bias = 0;
  Dwarf_Die* const unit = dwfl_module_addrdie(module, address, &bias);
  Dwarf_Die* scopes = nullptr;
  const int count = unit != nullptr ? dwarf_getscopes(unit, address - bias, &scopes) : 0;
  const char* name = nullptr;
  for (int index = 0; index < count && name == nullptr; ++index)
    if (dwarf_tag(&scopes[index]) == DW_TAG_inlined_subroutine) name = dwarf_diename(&scopes[index]);
  std::free(scopes);
  return name;
}

/// The library's own search would also ask debuginfod's servers, in the middle of the program's run.
int find_no_separate_file(Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*, GElf_Word, char**) {
  return -1;
}

}  // namespace

std::string json_string(std::string_view text) {
  std::string quoted;
  for (const char letter : nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace))
    quoted += letter == '<' ? std::string_view("\\u003c") : std::string_view(&letter, 1);
  return quoted;
}

std::string readable_symbol(std::string_view symbol) {
  // Clang: __omp_offloading_DEVICE_FILE_FUNCTION_lLINE.
  if (constexpr std::string_view prefix = "__omp_offloading_"; symbol.starts_with(prefix)) {
    const std::size_t start = symbol.find('_', symbol.find('_', prefix.size()) + 1);
    const std::size_t line = symbol.rfind("_l");
    if (start != npos && line != npos && start < line)
      return fmt::format("{} (line {})", demangled(symbol.substr(start + 1, line - start - 1)),
                         symbol.substr(line + 2));
  }
  std::string function = demangled(without_clone_suffix(symbol));
  constexpr std::string_view outlined = "_omp_fn";
  const std::size_t mark = symbol.rfind(outlined);
  if (mark == npos || mark + outlined.size() + 1 >= symbol.size()) return function;
  return fmt::format("{} (region {})", function, symbol.substr(mark + outlined.size() + 1));
}

std::string variable_name(std::string_view name) {
  name = clang_fields(name)[0];
  return std::string(name == "unknown" ? "" : name);
}

Names::~Names() { dwfl_end(process_); }

Dwfl* Names::process() {
  static constexpr Dwfl_Callbacks callbacks{dwfl_linux_proc_find_elf, find_no_separate_file, nullptr, nullptr};
  if (process_ == nullptr) process_ = dwfl_begin(&callbacks);
  if (process_ != nullptr && !std::exchange(process_is_current_, true)) {
    dwfl_report_begin(process_);
    dwfl_linux_proc_report(process_, getpid());
    dwfl_report_end(process_, nullptr, nullptr);
  }
  return process_;
}

void Names::locate(std::uintptr_t address, Name& name) {
  Dwfl_Module* module = dwfl_addrmodule(process(), address);
  if (module == nullptr) {
    process_is_current_ = false;
    module = dwfl_addrmodule(process(), address);
  }
  if (module == nullptr) return;

  GElf_Off offset = 0;
  GElf_Sym symbol;
  const char* const function = dwfl_module_addrinfo(module, address, &offset, &symbol, nullptr, nullptr, nullptr);
  if (function != nullptr) name.function = demangled(without_clone_suffix(function));
  if (const char* const inlined = inlined_function(module, address)) name.function = inlined;
  if (Dwfl_Line* const line = dwfl_module_getsrc(module, address))
    if (const char* const file = dwfl_lineinfo(line, nullptr, &name.line, nullptr, nullptr, nullptr)) name.file = file;
  if (!name.file.empty()) return;

  // Without a line, the offset is all that tells one function's constructs apart. addr2line takes it.
  Dwarf_Addr bias = 0;
  dwfl_module_getelf(module, &bias);
  const char* const object = dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  name.text += fmt::format(" at {}+{:#x}", base_name(object), address - bias);
}

Name Names::describe(const ConstructSite& site) {
  Name name{};
  name.text = fmt::format("{}{}", directive_of(site), site.nowait ? " nowait" : "");
  const std::array<std::string_view, 4> fields = clang_fields(site.location != nullptr ? site.location : "");
  if (!fields[2].empty() && fields[0] != "unknown") {
    name.file = fields[0];
    name.function = fields[1];
    name.line = std::atoi(std::string(fields[2]).c_str());
  } else if (site.return_address != nullptr) {
    locate(address_of(site.return_address) - 1, name);
  }
  if (!name.file.empty()) name.text += fmt::format(" at {}:{}", base_name(name.file), name.line);
  if (!name.function.empty()) name.text += " in " + name.function;
  return name;
}

const Name& Names::intern(Name name) {
  if (const auto found = by_text_.find(name.text); found != by_text_.end()) return *found->second;
  name.index = names_.size();
  name.json = json_string(name.text);
  const Name& kept = names_.emplace_back(std::move(name));
  by_text_.emplace(kept.text, &kept);
  return kept;
}

const Name& Names::of_construct(const Origin& origin) {
  const ConstructSite& site = origin.site;
  const int kind = origin.id == 0 ? -1 : 2 * static_cast<int>(site.kind) + int{site.nowait};
  const std::lock_guard lock(mutex_);
  const Name*& name = by_site_[{site.return_address, site.location, site.routine, kind}];
  if (name == nullptr) name = &intern(origin.id != 0 ? describe(site) : Name{0, "the runtime", "", "", ""});
  return *name;
}

const Name& Names::of_kernel(std::string_view symbol) {
  const std::lock_guard lock(mutex_);
  auto found = by_kernel_.find(symbol);
  if (found == by_kernel_.end())
    found = by_kernel_.emplace(symbol, &intern({0, readable_symbol(symbol), "", std::string(symbol), ""})).first;
  return *found->second;
}

std::string Names::of_static_variable(const void* address) {
  const std::lock_guard lock(mutex_);
  std::string name;
  // A module's bounds leave out its zero-filled end, so each is asked in turn.
  const auto ask = [&](Dwfl_Module* module) {
    GElf_Off offset = 0;
    GElf_Sym symbol;
    const char* const found =
        dwfl_module_addrinfo(module, address_of(address), &offset, &symbol, nullptr, nullptr, nullptr);
    if (found != nullptr && offset < symbol.st_size) name = demangled(without_clone_suffix(found));
    return name.empty() ? DWARF_CB_OK : DWARF_CB_ABORT;
  };
  const auto call = [](Dwfl_Module* module, void**, const char*, Dwarf_Addr, void* context) -> int {
    return (*static_cast<decltype(&ask)>(context))(module);
  };
  dwfl_getmodules(process(), call, const_cast<void*>(static_cast<const void*>(&ask)), 0);
  return name;
}

void Names::image_loaded(const ImageEvent& /*event*/) {
  const std::lock_guard lock(mutex_);
  by_site_.clear();
  process_is_current_ = false;
}

}  // namespace doorbell::trace
