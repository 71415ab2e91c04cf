// ELF objects in memory, read with libelf: code objects, cubins, and the programs that carry them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "plugin/core/api.h"

namespace doorbell {

/// Values of `ElfHeader::machine`.
inline constexpr std::uint16_t elf_machine_x86_64 = 62;
inline constexpr std::uint16_t elf_machine_cuda = 190;
inline constexpr std::uint16_t elf_machine_amdgpu = 224;

struct ElfHeader {
  std::uint16_t type;
  std::uint16_t machine;
  std::uint32_t flags;
  std::uint8_t os_abi;
  std::uint8_t abi_version;
};

struct ElfSection {
  std::string_view name;
  std::uint64_t address;
  std::string_view contents;  ///< Empty for one that takes no room in the file.
};

struct ElfSymbol {
  std::string_view name;
  std::uint64_t address;
  std::uint64_t size;
  bool is_function;
};

/// A 64-bit object. It refers to its bytes, and so does every view that it returns: they must outlive both.
/// Every member may be called from any thread.
class DOORBELL_API ElfFile {
 public:
  /// `bytes` may run on past the object's end. Throws an Error if the object is malformed or cut short.
  explicit ElfFile(std::string_view bytes);
  ElfFile(ElfFile&&) noexcept;
  ~ElfFile();

  static bool has_magic(std::string_view bytes) { return bytes.starts_with("\177ELF"); }

  /// The object's own bytes, without whatever follows it.
  std::string_view bytes() const;
  const ElfHeader& header() const;

  std::span<const ElfSection> sections() const;
  std::optional<ElfSection> section(std::string_view name) const;
  /// What the file holds at a link-time address. Nothing for a range outside it, or in .bss.
  std::optional<std::string_view> contents(std::uint64_t address, std::size_t size) const;

  /// The defined symbols of both tables, each name once, in order of name. The first call reads the tables.
  std::span<const ElfSymbol> symbols() const;
  std::optional<ElfSymbol> symbol(std::string_view name) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The well-formed objects for `machine` that lie anywhere in `bytes`, such as the code objects inside a program.
DOORBELL_API std::vector<ElfFile> find_embedded_objects(std::string_view bytes, std::uint16_t machine);

}  // namespace doorbell
