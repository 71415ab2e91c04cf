#include "tools/gcn_object.h"

#include <elf.h>

#include <algorithm>
#include <map>
#include <utility>

#include "plugin/core/error.h"
#include "plugin/images/bundle.h"
#include "plugin/images/target_id.h"
#include "tools/files.h"

namespace doorbell::tools {
namespace {

template <class Record>
std::vector<Record> records(const std::optional<ElfSection>& section) {
  std::vector<Record> all(section ? section->contents.size() / sizeof(Record) : 0);
  if (!all.empty()) section->contents.copy(reinterpret_cast<char*>(all.data()), all.size() * sizeof(Record));
  return all;
}

/// The table holds sizes. Each address is left to a relocation, whose addend leads to the name.
std::vector<std::string> variables_of(const ElfFile& object) {
  struct Entry {
    std::uint64_t address;
    std::uint64_t size;
  };
  std::map<std::uint64_t, std::string_view> names;
  for (const ElfSymbol& symbol : object.symbols())
    if (symbol.size != 0) names[symbol.address] = symbol.name;
  std::map<std::uint64_t, std::uint64_t> pointers;
  for (const auto& relocation : records<Elf64_Rela>(object.section(".rela.dyn")))
    pointers[relocation.r_offset] = relocation.r_addend;

  const std::optional<ElfSection> table = object.section(".gnu.offload_vars");
  std::vector<std::string> variables;
  for (const Entry& entry : records<Entry>(table)) {
    const std::string_view name = names[pointers[table->address + variables.size() * sizeof entry]];
    variables.push_back(fmt::format("{} of {} bytes", name, entry.size));
  }
  return variables;
}

std::vector<std::string> kernels_of(const ElfFile& object) {
  std::vector<std::string> kernels;
  for (const ElfSymbol& symbol : object.symbols())
    if (symbol.name.ends_with(".kd")) kernels.emplace_back(symbol.name.substr(0, symbol.name.size() - 3));
  return kernels;
}

/// GCC may choose a feature that was left open, but must keep one that was given.
bool is_as_asked(const TargetId& built, const TargetId& asked) {
  const auto kept = [](TargetId::Feature got, TargetId::Feature given) {
    return given == TargetId::Feature::any || got == given;
  };
  return built.processor == asked.processor && kept(built.xnack, asked.xnack) && kept(built.sramecc, asked.sramecc);
}

}  // namespace

std::vector<ElfFile> registered_gcn_objects(const ElfFile& program) {
  std::vector<ElfFile> objects;
  for (const ElfSection& section : program.sections()) {
    if (section.name == bundle_section || section.address == 0) continue;
    // A program may carry HIP's or Clang's code objects too, which lack GCC's start-up kernel.
    for (ElfFile& object : find_embedded_objects(section.contents, elf_machine_amdgpu))
      if (object.symbol("_init_array.kd")) objects.push_back(std::move(object));
  }
  return objects;
}

std::optional<GcnObject> extract_gcn_object(const std::string& program, const std::string& target) {
  const MappedFile file(program);
  const std::vector<ElfFile> objects = registered_gcn_objects(ElfFile(file.bytes()));
  if (objects.empty()) return std::nullopt;

  const ElfFile& object = objects.front();
  const TargetId built = TargetId::of(object);
  if (!is_as_asked(built, TargetId::parse(target)))
    fail("asked for {}, the compiler built a code object for {}; look for an -march in its flags or its wrapper",
         target, built.text());
  return GcnObject{target, std::string(object.bytes()), kernels_of(object), variables_of(object)};
}

void require_same_interface(const GcnObject& first, const GcnObject& second) {
  const auto compare = [&](const char* kind, const std::vector<std::string>& a, const std::vector<std::string>& b) {
    const auto [in_a, in_b] = std::ranges::mismatch(a, b);
    if (in_a == a.end() && in_b == b.end()) return;
    fail("the code objects differ in their {}s: where {} has {}, {} has {}; every target must see the same sources",
         kind, first.target, in_a == a.end() ? "no more" : *in_a, second.target, in_b == b.end() ? "no more" : *in_b);
  };
  compare("kernel", first.kernels, second.kernels);
  compare("variable", first.variables, second.variables);
}

}  // namespace doorbell::tools
