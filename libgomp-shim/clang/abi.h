// What Clang 19 to 22 pass to the offload runtime and to libomp.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace doorbell::clang {

/// `ident_t`.
struct Location {
  std::array<std::int32_t, 4> reserved;
  const char* source;  ///< ";FILE;FUNCTION;LINE;COLUMN;;", with "unknown" for the names unless built with -g.
};

struct DeviceImage {
  const char* begin;
  const char* end;
  const void* entries_begin;
  const void* entries_end;
};

/// One for each executable or shared library.
struct BinaryDescriptor {
  std::int32_t image_count;
  const DeviceImage* images;
  const std::byte* entries_begin;
  const std::byte* entries_end;
};

namespace map_type {
inline constexpr std::uint64_t to = 0x1;
inline constexpr std::uint64_t from = 0x2;
inline constexpr std::uint64_t always = 0x4;
inline constexpr std::uint64_t remove = 0x8;
inline constexpr std::uint64_t pointer_and_object = 0x10;  ///< The base is the address of a pointer to the section.
inline constexpr std::uint64_t argument = 0x20;
inline constexpr std::uint64_t returned = 0x40;  ///< `use_device_ptr`: the base is replaced by its device address.
inline constexpr std::uint64_t private_copy = 0x80;
inline constexpr std::uint64_t literal = 0x100;
inline constexpr std::uint64_t implicit = 0x200;
inline constexpr std::uint64_t close = 0x400;
inline constexpr std::uint64_t present = 0x1000;
inline constexpr std::uint64_t hold = 0x2000;
inline constexpr std::uint64_t attach = 0x4000;
inline constexpr std::uint64_t strided = std::uint64_t{1} << 44;  ///< The section is a list of Dimension.
inline constexpr std::uint64_t member = std::uint64_t{0xffff} << 48;
}  // namespace map_type

/// Outermost first. The last one stands for the element.
struct Dimension {
  std::uint64_t offset;
  std::uint64_t count;
  std::uint64_t stride_bytes;
};

/// A user-defined mapper. It passes `handle` to __tgt_push_mapper_component for each part that it maps.
using Mapper = void (*)(void* handle, void* base, void* begin, std::int64_t bytes, std::uint64_t type,
                        const char* name);

/// A construct's clauses, as parallel arrays. `names` and `mappers` may be null.
struct MapLists {
  std::int32_t count;
  void** bases;
  void* const* begins;
  const std::int64_t* sizes;
  const std::uint64_t* types;
  const char* const* names;  ///< Each is ";NAME;FILE;LINE;COLUMN;;".
  const Mapper* mappers;
};

struct KernelArguments {
  static constexpr std::uint32_t known_version = 3;
  static constexpr std::uint64_t nowait = 1;

  std::uint32_t version;
  std::int32_t count;
  void** bases;
  void* const* begins;
  const std::int64_t* sizes;
  const std::uint64_t* types;
  const char* const* names;
  const Mapper* mappers;
  std::uint64_t trip_count;
  std::uint64_t flags;
  std::array<std::uint32_t, 3> teams;
  std::array<std::uint32_t, 3> threads;
  std::uint32_t dynamic_group_bytes;
};

/// `kmp_task_t`. The task's private variables follow it.
struct Task {
  using Routine = std::int32_t (*)(std::int32_t thread, Task* task);

  enum Flag : std::int32_t { tied = 0x1, unqueued = 0x4, has_destructors = 0x8, proxy = 0x10 };

  void* shareds;
  Routine routine;
  std::int32_t part;
  Routine destructors;
  Routine spare;  ///< The place of the priority, which no target task has.
};

/// `kmp_depend_info_t`.
struct TaskDependence {
  enum Kind : std::uint8_t { in = 0x1, out = 0x3, exclusive = 0x4, all_memory = 0x80 };

  std::uintptr_t address;
  std::size_t bytes;
  std::uint8_t kind;
};

}  // namespace doorbell::clang
