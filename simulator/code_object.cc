#include "simulator/code_object.h"

#include <dlfcn.h>
#include <elf.h>
#include <fmt/core.h>
#include <gnu/lib-names.h>

#include <algorithm>
#include <cstring>

namespace doorbell::sim {
namespace {

/// The `index`th T from `offset` on, or zeros past the end. Embedded files need not be aligned.
template <class T>
T record(std::string_view bytes, uint64_t offset, uint64_t index = 0) {
  T value{};
  offset += index * sizeof(T);
  if (offset <= bytes.size() && bytes.size() - offset >= sizeof(T)) std::memcpy(&value, &bytes[offset], sizeof(T));
  return value;
}

std::string_view string_at(std::string_view bytes, uint64_t offset) {
  bytes.remove_prefix(std::min<uint64_t>(offset, bytes.size()));
  return bytes.substr(0, bytes.find('\0'));
}

/// Empty if there is none. AddressSanitizer's memmem would stop at the first gap between a program's variables, so this
/// takes the C library's.
std::string_view from_elf_magic(std::string_view bytes) {
  static auto* const search =
      reinterpret_cast<decltype(&memmem)>(dlsym(dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), "memmem"));
  const auto* const found = static_cast<const char*>(search(bytes.data(), bytes.size(), ELFMAG, SELFMAG));
  return found ? bytes.substr(found - bytes.data()) : std::string_view();
}

bool is_code_object(std::string_view bytes) {
  const auto header = record<Elf64_Ehdr>(bytes, 0);
  return bytes.starts_with(ELFMAG) && header.e_machine == EM_AMDGPU && header.e_type == ET_DYN;
}

std::vector<Elf64_Phdr> segments(std::string_view bytes) {
  const auto header = record<Elf64_Ehdr>(bytes, 0);
  std::vector<Elf64_Phdr> found;
  found.reserve(header.e_phnum);
  for (unsigned i = 0; i < header.e_phnum; ++i) found.push_back(record<Elf64_Phdr>(bytes, header.e_phoff, i));
  return found;
}

struct Symbol : Elf64_Sym {
  bool covers(uint64_t offset) const { return offset - st_value < st_size; }
  std::string_view name;
};

/// Those of the full table, which is not loaded.
std::vector<Symbol> symbols_of(std::string_view elf) {
  std::vector<Symbol> symbols;
  const auto header = record<Elf64_Ehdr>(elf, 0);
  for (unsigned i = 0; i < header.e_shnum; ++i) {
    const auto section = record<Elf64_Shdr>(elf, header.e_shoff, i);
    if (section.sh_type != SHT_SYMTAB) continue;
    const auto names = record<Elf64_Shdr>(elf, header.e_shoff, section.sh_link);
    for (uint64_t k = 1; k < section.sh_size / sizeof(Elf64_Sym); ++k) {
      const auto symbol = record<Elf64_Sym>(elf, section.sh_offset, k);
      symbols.push_back({symbol, string_at(elf, names.sh_offset + symbol.st_name)});
    }
  }
  return symbols;
}

}  // namespace

std::vector<std::string_view> embedded_code_objects(const LoadedObject& object) {
  std::vector<std::string_view> found;
  if (object.is_rocr()) return found;  // It carries image kernels for every target.
  for (const std::string_view segment : object.segments)
    for (std::string_view rest = from_elf_magic(segment); !rest.empty(); rest = from_elf_magic(rest.substr(1)))
      if (is_code_object(rest)) found.push_back(rest);
  return found;
}

unsigned elf_machine(std::string_view file) { return record<Elf64_Ehdr>(file, 0).e_flags & 0xff; }

std::optional<LoadedCode> LoadedCode::around(const AddressSpace& memory, uint64_t address) {
  // The first segment holds the ELF header, and is loaded at the start of a page.
  for (uint64_t base = address & -page_size;; base -= page_size) {
    const auto* host = reinterpret_cast<const char*>(memory.find(base, page_size, Use::read));
    if (!host) return std::nullopt;
    if (!is_code_object({host, page_size})) continue;
    uint64_t size = 0;
    for (const Elf64_Phdr& segment : segments({host, page_size}))
      if (segment.p_type == PT_LOAD) size = std::max(size, segment.p_vaddr + segment.p_memsz);
    const auto* last = reinterpret_cast<const char*>(memory.find(base + size - 1, 1, Use::read));
    if (address - base >= size || last != host + size - 1) return std::nullopt;
    return LoadedCode(base, {host, size});
  }
}

std::string_view LoadedCode::file() const {
  const std::vector<Elf64_Phdr> loaded = segments(image_);
  const uint64_t headers = sizeof(Elf64_Ehdr) + loaded.size() * sizeof(Elf64_Phdr);
  const auto matches = [&](std::string_view file, uint32_t ignored_flags) {
    return std::ranges::all_of(loaded, [&](const Elf64_Phdr& segment) {
      if (segment.p_type != PT_LOAD || (segment.p_flags & ignored_flags)) return true;
      const uint64_t skipped = segment.p_offset == 0 ? headers : 0;
      return segment.p_offset + skipped <= file.size() &&
             file.substr(segment.p_offset + skipped, segment.p_filesz - skipped) ==
                 image_.substr(segment.p_vaddr + skipped, segment.p_filesz - skipped);
    });
  };
  // A runtime may have added code of its own, which also changes the headers.
  for (const uint32_t ignored_flags : {PF_W, PF_W | PF_X})
    for (const LoadedObject& object : loaded_objects())
      for (const std::string_view file : embedded_code_objects(object))
        if (matches(file, ignored_flags)) return file;
  return {};
}

std::optional<std::string> LoadedCode::kernel_name(uint64_t descriptor) const {
  uint64_t tables[DT_NUM] = {};
  for (const Elf64_Phdr& segment : segments(image_)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    for (uint64_t i = 0; i < segment.p_filesz / sizeof(Elf64_Dyn); ++i)
      if (const auto entry = record<Elf64_Dyn>(image_, segment.p_vaddr, i); entry.d_tag >= 0 && entry.d_tag < DT_NUM)
        tables[entry.d_tag] = entry.d_un.d_ptr;
  }
  // The hash table has one chain entry for each symbol.
  const uint32_t symbols = tables[DT_HASH] ? record<uint32_t>(image_, tables[DT_HASH], 1) : 0;
  for (uint32_t i = 0; i < symbols; ++i) {
    const auto symbol = record<Elf64_Sym>(image_, tables[DT_SYMTAB], i);
    if (symbol.st_value != descriptor - base_) continue;
    const std::string_view name = string_at(image_, tables[DT_STRTAB] + symbol.st_name);
    if (name.ends_with(".kd")) return std::string(name.substr(0, name.size() - 3));
  }
  return std::nullopt;
}

std::string LoadedCode::location(uint64_t pc) const {
  const uint64_t offset = pc - base_;
  for (const Symbol& symbol : symbols_of(file()))
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.covers(offset))
      return fmt::format("{}+{:#x}", symbol.name, offset - symbol.st_value);
  return fmt::format("offset {:#x}", offset);
}

bool LoadedCode::is_padding(uint64_t address) const {
  const uint64_t offset = address - base_;
  if (offset >= ((image_.size() + page_size - 1) & -page_size)) return false;
  const std::vector<Symbol> symbols = symbols_of(file());
  const auto is_local_object = [](const Symbol& symbol) {
    return symbol.st_info == ELF64_ST_INFO(STB_LOCAL, STT_OBJECT);
  };
  // Assembler code may leave a variable's size out.
  const auto claims = [offset](const Symbol& symbol) {
    return symbol.covers(offset) || (symbol.st_size == 0 && offset - symbol.st_value < sizeof(uint64_t));
  };
  return std::ranges::any_of(symbols, is_local_object) && std::ranges::none_of(symbols, claims);
}

std::string_view LoadedCode::variable(std::string_view name) const {
  for (const Symbol& symbol : symbols_of(file()))
    if (symbol.name == name && symbol.st_value < image_.size()) return image_.substr(symbol.st_value, symbol.st_size);
  return {};
}

std::string_view LoadedCode::metadata() const {
  constexpr uint32_t metadata_note = 32;
  for (const Elf64_Phdr& segment : segments(image_))
    for (uint64_t at = segment.p_vaddr; segment.p_type == PT_NOTE && at < segment.p_vaddr + segment.p_filesz;) {
      const auto note = record<Elf64_Nhdr>(image_, at);
      at += sizeof note + ((note.n_namesz + 3) & -4U);
      if (note.n_type == metadata_note) return image_.substr(std::min<uint64_t>(at, image_.size()), note.n_descsz);
      at += (note.n_descsz + 3) & -4U;
    }
  return {};
}

}  // namespace doorbell::sim
