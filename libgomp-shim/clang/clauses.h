// Clang's map entries, put into the mapping library's words.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libgomp-shim/clang/abi.h"
#include "libgomp-shim/mapping/construct.h"

namespace doorbell::clang {

struct MapEntry {
  mapping::HostAddress base;
  mapping::HostAddress begin;
  std::size_t bytes;
  std::uint64_t type;
  const char* name;

  bool has(std::uint64_t any_of) const { return (type & any_of) != 0; }
};

/// Appends a construct's items. It is also the handle that user-defined mappers are given.
class ClauseReader {
 public:
  ClauseReader(std::vector<mapping::Item>& items, mapping::Action action) : items_(items), action_(action) {}

  void read(const MapLists& lists);

  /// For a mapper that is running.
  void add_component(MapEntry component);
  std::int64_t component_count() const { return component_count_; }

 private:
  void expand_mapper(Mapper mapper, const MapEntry& entry);
  void add(const MapEntry& entry);
  void add_storage(const MapEntry& entry);
  void add_private(const MapEntry& entry);
  void add_captured_pointer(const MapEntry& entry);
  void add_attachment(const MapEntry& entry);
  void add_update(const MapEntry& entry);
  void add_strided_update(const MapEntry& entry, mapping::HostAddress at, std::span<const Dimension> dimensions,
                          std::string_view subscripts);
  void set_private_pointer(std::size_t copy, mapping::HostAddress pointer, mapping::HostAddress section);
  mapping::Item& push(mapping::Item::Kind kind, mapping::HostAddress host, std::size_t bytes, unsigned flags);

  bool enters() const { return action_ == mapping::Action::region || action_ == mapping::Action::enter; }

  std::vector<mapping::Item>& items_;
  mapping::Action action_;
  std::int64_t component_count_ = 0;
  /// The item of the last entry, if the next may turn out to be a member of it.
  std::optional<std::size_t> enclosing_;
};

bool has_mappers(const MapLists& lists);
/// As `use_device_ptr` alone does, often in an inner loop. The end of such a construct has nothing to undo.
bool only_asks_for_addresses(const MapLists& lists);

/// Once a `target data` construct is entered: hands the program what `use_device_ptr` and `use_device_addr` ask for.
void return_device_addresses(const MapLists& lists, std::span<const mapping::Item> items);

/// "FILE:LINE:COLUMN" of a location, or the text of a list item, which has lost its first semicolon.
std::string readable(const char* description);

mapping::Site site_of(const Location* location, const void* return_address);

}  // namespace doorbell::clang
