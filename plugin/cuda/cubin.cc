#include "plugin/cuda/cubin.h"

#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <optional>

#include "plugin/core/error.h"
#include "plugin/images/elf_file.h"

namespace doorbell::cuda {
namespace {

/// One record of `.nv.info`.
struct Attribute {
  static constexpr std::uint8_t has_payload = 4;
  static constexpr std::uint8_t least_stack = 0x12;

  std::uint8_t format;
  std::uint8_t kind;
  std::uint16_t payload_bytes;
};

struct LeastStack {
  std::uint32_t symbol;
  std::uint32_t bytes;
};

template <class Record>
std::optional<Record> record_at(std::string_view bytes, std::size_t offset) {
  if (offset + sizeof(Record) > bytes.size()) return std::nullopt;
  Record record;
  bytes.copy(reinterpret_cast<char*>(&record), sizeof record, offset);
  return record;
}

}  // namespace

std::set<std::string> kernels_with_unbounded_stacks(std::string_view cubin) try {
  const ElfFile object(cubin);
  const auto section = [&](std::string_view name) { return object.section(name).value_or(ElfSection{}).contents; };
  const std::string_view records = section(".nv.info"), symbols = section(".symtab"), strings = section(".strtab");
  std::set<std::string> kernels;
  for (std::size_t at = 0; const auto attribute = record_at<Attribute>(records, at);) {
    at += sizeof(Attribute);
    if (attribute->format != Attribute::has_payload) continue;
    const auto stack = record_at<LeastStack>(records, at);
    at += attribute->payload_bytes;
    if (attribute->kind != Attribute::least_stack || !stack || stack->bytes != UINT32_MAX) continue;
    if (const auto symbol = record_at<Elf64_Sym>(symbols, stack->symbol * sizeof(Elf64_Sym))) {
      const std::string_view name = strings.substr(std::min<std::size_t>(symbol->st_name, strings.size()));
      kernels.emplace(name.substr(0, name.find('\0')));
    }
  }
  return kernels;
} catch (const Error&) {
  return {};
}

}  // namespace doorbell::cuda
