#include "libgomp-shim/clang/clauses.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <string_view>
#include <utility>

#include "plugin/images/clang_location.h"

namespace doorbell::clang {
namespace {

using mapping::Action;
using mapping::HostAddress;
using mapping::Item;

/// The types of the items are not known, so each is aligned as the host's is, within reason.
constexpr int max_alignment_log2 = 12;
/// More than the pools give by themselves would be paid for in padding.
constexpr int max_large_alignment_log2 = 8;
constexpr std::size_t large_bytes = 64_KiB;
/// Part of a structure may start at a member that needs less alignment than a later one.
constexpr std::uint8_t structure_alignment_log2 = 4;

std::uint8_t alignment_log2_of(HostAddress address, std::size_t bytes) {
  return std::min(std::countr_zero(address), bytes < large_bytes ? max_alignment_log2 : max_large_alignment_log2);
}

HostAddress pointer_at(HostAddress address) { return *pointer_to<HostAddress>(address); }

/// Where the array or the structure starts of which the entry maps a part.
HostAddress base_of(const MapEntry& entry) {
  return entry.has(map_type::pointer_and_object) ? pointer_at(entry.base) : entry.base;
}

unsigned flags_of(const MapEntry& entry) {
  constexpr std::array<std::pair<std::uint64_t, Item::Flag>, 9> words{{{map_type::to, Item::to},
                                                                       {map_type::from, Item::from},
                                                                       {map_type::always, Item::always},
                                                                       {map_type::remove, Item::remove},
                                                                       {map_type::argument, Item::argument},
                                                                       {map_type::implicit, Item::implicit},
                                                                       {map_type::close, Item::close},
                                                                       {map_type::present, Item::present},
                                                                       {map_type::hold, Item::hold}}};
  unsigned flags = 0;
#pragma GCC unroll 9
  for (const auto& [bit, flag] : words) flags |= entry.has(bit) ? flag : 0;
  return flags;
}

bool only_asks_for_address(const MapLists& lists, std::int32_t index) {
  return lists.types[index] == map_type::returned && lists.sizes[index] == 0;
}

/// A name is passed without its first semicolon, which tells it from a location.
const char* name_of(const char* description) { return description && *description == ';' ? description + 1 : nullptr; }

/// Takes the first of "[1:3:2][0:4]". Returns its stride if that is a number, and otherwise 1.
std::uint64_t take_stride(std::string_view& subscripts) {
  const std::string_view first = subscripts.substr(0, subscripts.find(']'));
  subscripts.remove_prefix(std::min(first.size() + 1, subscripts.size()));
  if (std::ranges::count(first, ':') != 2) return 1;
  std::uint64_t stride = 0;
  const char* const end = first.data() + first.size();
  return std::from_chars(&first[first.rfind(':')] + 1, end, stride).ptr == end && stride != 0 ? stride : 1;
}

/// The subscripts of a list item's text, if they are plainly `count` pairs of brackets with nothing between.
std::string_view subscripts_of(const char* description, std::size_t count) {
  const std::string_view item = clang_fields(name_of(description) ? description : "")[0];
  const bool is_plain =
      std::cmp_equal(std::ranges::count(item, '['), count) && item.find('?') == std::string_view::npos;
  return is_plain ? item.substr(std::min(item.find('['), item.size())) : "";
}

}  // namespace

void ClauseReader::read(const MapLists& lists) {
  for (std::int32_t i = 0; i < lists.count; ++i) {
    const MapEntry entry{address_of(lists.bases[i]), address_of(lists.begins[i]),
                         static_cast<std::size_t>(lists.sizes[i]), lists.types[i],
                         lists.names ? lists.names[i] : nullptr};
    if (lists.mappers && lists.mappers[i] && !entry.has(map_type::literal | map_type::private_copy))
      expand_mapper(lists.mappers[i], entry);
    else if (!only_asks_for_address(lists, i))
      add(entry);
    if (entry.has(map_type::returned) && action_ == Action::enter)
      push(Item::Kind::address, entry.begin, 0, Item::extended).bias = entry.begin - base_of(entry);
  }
}

void ClauseReader::expand_mapper(Mapper mapper, const MapEntry& entry) {
  component_count_ = 0;
  mapper(this, pointer_to(entry.base), pointer_to(entry.begin), static_cast<std::int64_t>(entry.bytes), entry.type,
         entry.name);
  // The mapper may have mapped only some of the members.
  if (entry.has(map_type::argument) && action_ == Action::region)
    push(Item::Kind::storage, entry.begin, entry.bytes, Item::argument | Item::implicit | Item::extended).bias =
        entry.begin - base_of(entry);
}

void ClauseReader::add_component(MapEntry component) {
  ++component_count_;
  component.type &= ~(map_type::argument | map_type::returned);
  add(component);
}

void ClauseReader::add(const MapEntry& entry) {
  if (const auto enclosing = std::exchange(enclosing_, std::nullopt); enclosing && entry.has(map_type::member)) {
    Item& structure = items_[*enclosing];
    structure.alignment_log2 =
        std::max(structure_alignment_log2, alignment_log2_of(structure.host - structure.bias, structure.bytes));
    if (structure.bias > 0) structure.flags |= Item::later_members;
  }

  if (entry.has(map_type::literal | map_type::private_copy)) {
    if (action_ != Action::region) return;
    if (entry.has(map_type::private_copy))
      add_private(entry);
    else if (entry.has(map_type::argument))
      push(Item::Kind::value, entry.base, 0, Item::argument);
    else if (entry.has(map_type::pointer_and_object))
      add_captured_pointer(entry);
  } else if (entry.has(map_type::attach)) {
    add_attachment(entry);
  } else if (action_ == Action::update) {
    add_update(entry);
  } else {
    add_storage(entry);
  }
}

void ClauseReader::add_storage(const MapEntry& entry) {
  const bool has_pointer = entry.has(map_type::pointer_and_object);
  // The pointer of a member lies in its structure. Any other is mapped along with its target, unless its address is to
  // be overwritten by a returned one, and so could not be released.
  if (has_pointer && !entry.has(map_type::member | map_type::returned))
    push(Item::Kind::storage, entry.base, sizeof(void*), flags_of(entry) & (Item::hold | Item::close)).alignment_log2 =
        std::countr_zero(sizeof(void*));

  if (!entry.has(map_type::member) || has_pointer) enclosing_ = items_.size();
  const unsigned extent = entry.has(map_type::implicit) ? 0 : Item::whole;
  Item& item = push(Item::Kind::storage, entry.begin, entry.bytes, flags_of(entry) | extent | Item::extended);
  if (enters()) item.bias = entry.begin - base_of(entry);
  item.alignment_log2 = alignment_log2_of(entry.begin, entry.bytes);
  item.name = name_of(entry.name);
  if (has_pointer) add_attachment(entry);
}

void ClauseReader::add_attachment(const MapEntry& entry) {
  if (!enters()) return;
  push(Item::Kind::attach, entry.base, 0, Item::lasting).bias = entry.begin - pointer_at(entry.base);
}

void ClauseReader::add_private(const MapEntry& entry) {
  // From LLVM 22: a private pointer, which starts out pointing to the device's copy of the section.
  const bool is_pointer = entry.has(map_type::attach);
  const HostAddress host = is_pointer ? entry.base : entry.begin;
  const unsigned flags = (flags_of(entry) & (Item::to | Item::argument)) | (is_pointer ? Item::to : 0);
  Item& copy = push(Item::Kind::private_copy, host, entry.bytes, flags);
  copy.bias = host - entry.base;
  copy.alignment_log2 = alignment_log2_of(host, entry.bytes);
  if (is_pointer) set_private_pointer(items_.size() - 1, entry.base, entry.begin);
}

/// A lambda holds pointers to the variables that it has captured by reference.
void ClauseReader::add_captured_pointer(const MapEntry& entry) {
  const auto lambda = std::ranges::find_if(items_, [&](const Item& item) {
    return item.kind == Item::Kind::private_copy && item.range().contains({entry.base, entry.base + sizeof(void*)});
  });
  if (lambda == items_.end())
    add_attachment(entry);
  else
    set_private_pointer(lambda - items_.begin(), entry.base, entry.begin);
}

void ClauseReader::set_private_pointer(std::size_t copy, HostAddress pointer, HostAddress section) {
  const std::size_t target = items_.size();
  push(Item::Kind::address, section, 0, Item::extended).bias = section - pointer_at(pointer);
  push(Item::Kind::private_pointer, copy, pointer - items_[copy].host, 0).bias = target;
}

void ClauseReader::add_update(const MapEntry& entry) {
  if (entry.has(map_type::strided))
    add_strided_update(entry, base_of(entry), {pointer_to<const Dimension>(entry.begin), entry.bytes},
                       subscripts_of(entry.name, entry.bytes - 1));
  else if (entry.has(map_type::to | map_type::from | map_type::present))
    push(Item::Kind::storage, entry.begin, entry.bytes,
         (flags_of(entry) & (Item::to | Item::from | Item::present)) | Item::whole)
        .name = name_of(entry.name);
}

void ClauseReader::add_strided_update(const MapEntry& entry, HostAddress at, std::span<const Dimension> dimensions,
                                      std::string_view subscripts) {
  if (dimensions.size() < 2) return;
  const Dimension& outer = dimensions.front();
  if (dimensions.size() > 2) {
    // Clang gives the stride in bytes but not the size of a row. Only the item's text, from -g, tells them apart.
    const std::uint64_t row_bytes = outer.stride_bytes / take_stride(subscripts);
    for (std::uint64_t i = 0; i < outer.count; ++i)
      add_strided_update(entry, at + outer.offset * row_bytes + i * outer.stride_bytes, dimensions.subspan(1),
                         subscripts);
    return;
  }
  const std::size_t element = dimensions.back().count * dimensions.back().stride_bytes;
  const bool dense = outer.stride_bytes == element;
  for (std::uint64_t i = 0; i < (dense ? 1 : outer.count); ++i)
    add_update({0, at + outer.offset * element + i * outer.stride_bytes, dense ? outer.count * element : element,
                entry.type & ~map_type::strided, entry.name});
}

Item& ClauseReader::push(Item::Kind kind, HostAddress host, std::size_t bytes, unsigned flags) {
  Item& item = items_.emplace_back();
  item.kind = kind;
  item.host = host;
  item.bytes = bytes;
  item.flags = flags;
  return item;
}

bool has_mappers(const MapLists& lists) {
  return lists.mappers && std::any_of(lists.mappers, lists.mappers + lists.count, [](Mapper mapper) { return mapper; });
}

bool only_asks_for_addresses(const MapLists& lists) {
  for (std::int32_t i = 0; i < lists.count; ++i)
    if (!only_asks_for_address(lists, i)) return false;
  return !has_mappers(lists);
}

void return_device_addresses(const MapLists& lists, std::span<const Item> items) {
  auto item = items.begin();
  for (std::int32_t i = 0; i < lists.count; ++i) {
    if ((lists.types[i] & map_type::returned) == 0) continue;
    item = std::ranges::find(item, items.end(), Item::Kind::address, &Item::kind);
    lists.bases[i] = pointer_to((item++)->result);
  }
}

std::string readable(const char* description) {
  const bool is_location = *description == ';';
  const std::array<std::string_view, 4> fields = clang_fields(description);
  return is_location ? fmt::format("{}:{}:{}", fields[0], fields[2], fields[3]) : std::string(fields[0]);
}

mapping::Site site_of(const Location* location, const void* return_address) {
  const bool known = location && location->source && std::strncmp(location->source, ";unknown;", 9) != 0;
  return {.code = return_address, .source = known ? location->source : nullptr, .decode = readable};
}

}  // namespace doorbell::clang
