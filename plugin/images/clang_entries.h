// The table in which a program built by Clang lists its kernels, variables and `requires` clauses.
#pragma once

#include <cstdint>

namespace doorbell::clang_table {

/// From Clang 20.
struct Entry {
  static constexpr const char* section = "llvm_offload_entries";
  static constexpr std::uint16_t known_version = 1;
  static constexpr std::uint16_t openmp = 1;

  std::uint64_t zero;
  std::uint16_t version;
  std::uint16_t language;
  std::uint32_t flags;
  const void* host;
  const char* name;
  std::uint64_t bytes;
  std::uint64_t data;
  const void* auxiliary;
};

struct Clang19Entry {
  static constexpr const char* section = "omp_offloading_entries";

  const void* host;
  const char* name;
  std::uint64_t bytes;
  std::uint32_t flags;
  std::uint32_t data;
};

enum Flag : std::uint32_t { indirect = 0x8, requirements = 0x10, virtual_table = 0x20 };

/// In the `data` of an entry that has the flag `requirements`.
inline constexpr std::uint64_t requires_shared_memory = 0x8;

}  // namespace doorbell::clang_table
