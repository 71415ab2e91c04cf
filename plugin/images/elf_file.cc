#include "plugin/images/elf_file.h"

#include <gelf.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "plugin/core/error.h"
#include "plugin/images/byte_search.h"

namespace doorbell {
namespace {

[[noreturn]] void malformed(std::string_view reason) { fail("malformed ELF object: {}", reason); }

template <class T>
T* checked(T* result) {
  if (result == nullptr) malformed(elf_errmsg(-1));
  return result;
}

}  // namespace

struct ElfFile::State {
  std::unique_ptr<Elf, int (*)(Elf*)> elf{nullptr, elf_end};
  std::string_view available;
  std::size_t extent = sizeof(Elf64_Ehdr);
  ElfHeader header{};
  std::vector<ElfSection> sections;
  std::vector<ElfSection> loaded_sections;

  std::mutex symbols_mutex;
  std::optional<std::vector<ElfSymbol>> symbols;

  /// A part of the object, which therefore extends at least to its end.
  std::string_view claim(std::uint64_t offset, std::uint64_t size) {
    if (offset > available.size() || size > available.size() - offset) malformed("it is cut short");
    extent = std::max<std::size_t>(extent, offset + size);
    return available.substr(offset, size);
  }

  void read_sections() {
    std::size_t names = 0;
    if (elf_getshdrstrndx(elf.get(), &names) != 0) malformed(elf_errmsg(-1));
    for (Elf_Scn* handle = nullptr; (handle = elf_nextscn(elf.get(), handle)) != nullptr;) {
      GElf_Shdr entry;
      checked(gelf_getshdr(handle, &entry));
      sections.push_back({checked(elf_strptr(elf.get(), names, entry.sh_name)), entry.sh_addr,
                          entry.sh_type == SHT_NOBITS ? std::string_view() : claim(entry.sh_offset, entry.sh_size)});
      if ((entry.sh_flags & SHF_ALLOC) != 0) loaded_sections.push_back(sections.back());
    }
  }

  std::vector<ElfSymbol> read_symbols() const {
    std::vector<ElfSymbol> found;
    // An object has at most one table of each type. Global symbols come last in it, and win over local namesakes.
    for (const unsigned type : {SHT_DYNSYM, SHT_SYMTAB}) {
      Elf_Scn* handle = nullptr;
      GElf_Shdr table{};
      while ((handle = elf_nextscn(elf.get(), handle)) != nullptr)
        if (checked(gelf_getshdr(handle, &table))->sh_type == type) break;
      if (handle == nullptr) continue;

      Elf_Data* data = checked(elf_getdata(handle, nullptr));
      for (int index = static_cast<int>(data->d_size / sizeof(Elf64_Sym)) - 1; index > 0; --index) {
        GElf_Sym entry;
        checked(gelf_getsym(data, index, &entry));
        if (entry.st_shndx == SHN_UNDEF || entry.st_name == 0) continue;
        found.push_back({checked(elf_strptr(elf.get(), table.sh_link, entry.st_name)), entry.st_value, entry.st_size,
                         GELF_ST_TYPE(entry.st_info) == STT_FUNC});
      }
    }
    std::ranges::stable_sort(found, {}, &ElfSymbol::name);
    found.erase(std::ranges::unique(found, {}, &ElfSymbol::name).begin(), found.end());
    return found;
  }
};

ElfFile::ElfFile(std::string_view bytes) : state_(std::make_unique<State>()) {
  if (!has_magic(bytes)) fail("not an ELF object");
  if (bytes.size() < sizeof(Elf64_Ehdr)) malformed("it is cut short");
  if (bytes[EI_CLASS] != ELFCLASS64 || bytes[EI_DATA] != ELFDATA2LSB) malformed("it is not 64-bit and little-endian");

  [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
  State& state = *state_;
  state.available = bytes;
  // libelf writes only to an object that is being updated.
  state.elf.reset(checked(elf_memory(const_cast<char*>(bytes.data()), bytes.size())));

  GElf_Ehdr header;
  checked(gelf_getehdr(state.elf.get(), &header));
  state.header = {header.e_type, header.e_machine, header.e_flags, header.e_ident[EI_OSABI],
                  header.e_ident[EI_ABIVERSION]};
  state.claim(header.e_phoff, std::uint64_t{header.e_phnum} * header.e_phentsize);
  state.claim(header.e_shoff, std::uint64_t{header.e_shnum} * header.e_shentsize);
  for (int index = 0; index < header.e_phnum; ++index) {
    GElf_Phdr segment;
    checked(gelf_getphdr(state.elf.get(), index, &segment));
    state.claim(segment.p_offset, segment.p_filesz);
  }
  state.read_sections();
}

ElfFile::ElfFile(ElfFile&&) noexcept = default;
ElfFile::~ElfFile() = default;

std::string_view ElfFile::bytes() const { return state_->available.substr(0, state_->extent); }
const ElfHeader& ElfFile::header() const { return state_->header; }
std::span<const ElfSection> ElfFile::sections() const { return state_->sections; }

std::optional<ElfSection> ElfFile::section(std::string_view name) const {
  const auto found = std::ranges::find(state_->sections, name, &ElfSection::name);
  return found == state_->sections.end() ? std::nullopt : std::optional(*found);
}

std::optional<std::string_view> ElfFile::contents(std::uint64_t address, std::size_t size) const {
  for (const ElfSection& section : state_->loaded_sections) {
    const std::uint64_t offset = address - section.address;
    if (offset < section.contents.size() && size <= section.contents.size() - offset)
      return section.contents.substr(offset, size);
  }
  return std::nullopt;
}

std::span<const ElfSymbol> ElfFile::symbols() const {
  const std::lock_guard lock(state_->symbols_mutex);
  if (!state_->symbols) state_->symbols = state_->read_symbols();
  return *state_->symbols;
}

std::optional<ElfSymbol> ElfFile::symbol(std::string_view name) const {
  const std::span<const ElfSymbol> all = symbols();
  const auto found = std::ranges::lower_bound(all, name, {}, &ElfSymbol::name);
  return found == all.end() || found->name != name ? std::nullopt : std::optional(*found);
}

std::vector<ElfFile> find_embedded_objects(std::string_view bytes, std::uint16_t machine) {
  // Each may take as long to refuse as the rest takes to read.
  constexpr unsigned max_malformed = 100;
  unsigned malformed_count = 0;
  std::vector<ElfFile> objects;
  for (std::size_t at = 0; (at = find_in_segment(bytes, ELFMAG, at)) != std::string_view::npos;) {
    const std::string_view rest = bytes.substr(at);
    if (rest.size() < sizeof(Elf64_Ehdr)) break;
    std::size_t step = SELFMAG;
    if (std::memcmp(rest.data() + offsetof(Elf64_Ehdr, e_machine), &machine, sizeof machine) == 0) {
      try {
        step = objects.emplace_back(rest).bytes().size();
      } catch (const Error&) {
        // Other data may begin as an object does.
        if (++malformed_count > max_malformed) fail("it holds more than {} malformed code objects", max_malformed);
      }
    }
    at += step;
  }
  return objects;
}

}  // namespace doorbell
