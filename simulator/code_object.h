// Finds code objects in the program and on a GPU, to choose a target and to put names to addresses.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "simulator/address_space.h"
#include "simulator/host.h"

namespace doorbell::sim {

/// The AMD code objects inside `object`. Each view runs on to the end of the segment that holds it.
std::vector<std::string_view> embedded_code_objects(const LoadedObject& object);

/// The machine number of a code object, as in Target::elf_machine.
unsigned elf_machine(std::string_view file);

/// A code object that ROCr has loaded.
class LoadedCode {
 public:
  /// The one that holds `address`. ROCr's own copy kernels are in none.
  static std::optional<LoadedCode> around(const AddressSpace& memory, uint64_t address);

  uint64_t base() const { return base_; }

  /// The whole ELF file, with its debugging sections, if the program embeds it; otherwise empty.
  std::string_view file() const;

  /// The name of the kernel with this descriptor.
  std::optional<std::string> kernel_name(uint64_t descriptor) const;

  /// "function+0x1c", or the offset in the code object where the function is unknown.
  std::string location(uint64_t pc) const;

  /// Whether no symbol covers an address in the code object's pages. False if the symbols are not all there.
  bool is_padding(uint64_t address) const;

  /// The present contents of a variable. Empty if there is none of that name.
  std::string_view variable(std::string_view name) const;

  /// The note that describes the kernels, in MessagePack. Empty if there is none.
  std::string_view metadata() const;

 private:
  LoadedCode(uint64_t base, std::string_view image) : base_(base), image_(image) {}

  uint64_t base_;
  std::string_view image_;  ///< The segments as they lie in device memory.
};

}  // namespace doorbell::sim
