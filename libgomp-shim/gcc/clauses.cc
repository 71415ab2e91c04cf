#include "libgomp-shim/gcc/clauses.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include "libgomp-shim/gcc/libgomp.h"
#include "plugin/core/error.h"
#include "plugin/gomp/map_kind.h"

namespace doorbell::gcc {
namespace {

using mapping::Dependence;
using mapping::Item;
using Kind = Item::Kind;

struct Meaning {
  bool known = false;
  Kind kind = Kind::value;
  std::uint16_t flags = 0;
};

constexpr std::array<Meaning, 256> meanings = [] {
  std::array<Meaning, 256> table{};
  const auto define = [&](unsigned code, Kind kind, unsigned flags = 0) {
    table[code] = {true, kind, static_cast<std::uint16_t>(flags)};
  };
  for (unsigned motion = 0; motion < 4; ++motion) {
    const unsigned flags = ((motion & 1) != 0 ? Item::to : 0) | ((motion & 2) != 0 ? Item::from : 0);
    define(plain | motion, Kind::storage, flags);
    define(forced | motion, Kind::storage, flags);
    define(implicit | motion, Kind::storage, flags | Item::implicit);
    if (motion == 0) continue;
    define(always | motion, Kind::storage, flags | Item::always);
    define(always_present | motion, Kind::storage, flags | Item::always | Item::present);
  }
  define(descriptor, Kind::storage, Item::to | Item::descriptor);
  define(present, Kind::storage, Item::present);
  define(release, Kind::storage);
  define(remove, Kind::storage, Item::remove);
  define(empty_section, Kind::storage, Item::null_if_absent);
  define(remove_empty_section, Kind::storage, Item::remove);
  define(structure, Kind::structure);
  define(unordered_structure, Kind::structure, Item::ordered);
  define(firstprivate, Kind::private_copy, Item::to);
  define(firstprivate_word, Kind::value);
  define(use_device, Kind::address);
  define(use_device_if_present, Kind::address);
  define(pointer, Kind::pointer);
  define(always_pointer, Kind::pointer, Item::always);
  define(pointer_to_empty_section, Kind::pointer, Item::null_if_absent);
  define(attach, Kind::attach);
  define(attach_empty_section, Kind::attach, Item::null_if_absent);
  define(detach, Kind::detach);
  return table;
}();

[[noreturn, gnu::cold]] void refuse_kind(unsigned kind) {
  fail("the program uses a kind of map clause that the shim does not know ({:#04x}); run it with --runtime=plugin",
       kind);
}

[[gnu::always_inline]] inline void append(std::vector<Item>& items, mapping::HostAddress host, std::size_t size,
                                          unsigned short code, unsigned flags) {
  const Meaning meaning = meanings[code & 0xff];
  if (!meaning.known) refuse_kind(code & 0xff);
  flags |= meaning.flags;
  if (size == 0) flags &= ~Item::present;
  if (!libgomp->nulls_unmapped_pointers) flags &= ~Item::null_if_absent;
  unsigned alignment_log2 = code >> 8;
  // A section carries the alignment of its pointer, which its first element may lack.
  if (meaning.kind == Kind::storage) alignment_log2 = std::countr_zero(host | std::size_t{1} << alignment_log2);

  Item& item = items.emplace_back();
  item.host = host;
  if (meaning.kind >= Kind::pointer)
    item.bias = static_cast<std::intptr_t>(size);
  else
    item.bytes = size;
  item.kind = meaning.kind;
  item.alignment_log2 = alignment_log2;
  item.flags = flags;
}

/// The address of a clause with an iterator leads to a count, and that many pairs of an address and a size.
[[gnu::noinline]] void append_iterations(std::vector<Item>& items, const std::uintptr_t* list, unsigned short code) {
  if (list[0] == 0) append(items, 0, 0, firstprivate_word, Item::argument);
  for (std::size_t index = 0; index < list[0]; ++index)
    append(items, list[1 + 2 * index], list[2 + 2 * index], code, index == 0 ? Item::argument : 0);
}

/// An attachment after a private array names the clause that holds the array's private descriptor.
[[gnu::noinline]] void attach_privately(const MapClauses& clauses, std::vector<Item>& items) {
  Item& attachment = items.back();
  const std::size_t holder = (attachment.host - address_of(clauses.addresses)) / sizeof(void*);
  if (holder >= clauses.count) return;
  std::size_t arguments = 0;
  const auto holder_item =
      std::ranges::find_if(items, [&](const Item& item) { return item.has(Item::argument) && arguments++ == holder; });
  attachment = {.host = static_cast<std::size_t>(holder_item - items.begin()),
                .bytes = static_cast<std::size_t>(attachment.bias),
                .bias = std::ssize(items) - 2,
                .kind = clauses.addresses[holder] ? Kind::private_pointer : Kind::value,
                .flags = Item::argument};
}

/// The kinds in an `omp_depend_t`.
constexpr std::uintptr_t depend_in = 1;
constexpr std::uintptr_t depend_inout = 3;
constexpr std::uintptr_t depend_inoutset = 5;

}  // namespace

void decode(const MapClauses& clauses, std::vector<Item>& items) {
  const auto [count, addresses, sizes, kinds] = clauses;
  std::uint8_t previous = plain;
  for (std::size_t index = 0; index < count; ++index) {
    const auto kind = static_cast<std::uint8_t>(kinds[index]);
    if (sizes[index] == SIZE_MAX && libgomp->is_16_or_later) [[unlikely]]
      append_iterations(items, static_cast<const std::uintptr_t*>(addresses[index]), kinds[index]);
    else
      append(items, address_of(addresses[index]), sizes[index], kinds[index],
             Item::argument | (kind == always_pointer && previous == empty_section ? Item::null_if_absent : 0));
    if (std::exchange(previous, kind) == firstprivate && kind == attach) [[unlikely]]
      attach_privately(clauses, items);
  }
}

void return_addresses(std::span<const Item> items, const MapClauses& clauses) {
  void** address = clauses.addresses;
  for (const Item& item : items) {
    if (item.kind == Kind::address) *address = pointer_to(item.result);
    address += item.has(Item::argument);
  }
}

/// The array is {count, outs, addresses...}, or {0, count, outs, mutexinoutsets, ins, addresses..., objects...}.
Dependences::Dependences(void* const* depend) {
  if (!depend) return;
  const bool is_long = depend[0] == nullptr;
  const std::size_t count = address_of(depend[is_long ? 1 : 0]);
  const std::size_t writes = is_long ? address_of(depend[2]) + address_of(depend[3]) : address_of(depend[1]);
  const std::size_t addresses = is_long ? writes + address_of(depend[4]) : count;
  void* const* const entries = depend + (is_long ? 5 : 2);

  if (count > few_.size()) many_.resize(count);
  list_ = {count > few_.size() ? many_.data() : few_.data(), count};
  for (std::size_t index = 0; index < count; ++index) {
    DependObject object{entries[index], index < writes ? depend_inout : depend_in};
    if (index >= addresses) object = *static_cast<const DependObject*>(entries[index]);
    if (object.kind < depend_in || object.kind > depend_inoutset)
      fail("a depend object is not initialised, or has been destroyed");
    list_[index] = {address_of(object.address), object.kind == depend_in ? Dependence::Kind::in
                                                : object.address         ? Dependence::Kind::out
                                                                         : Dependence::Kind::all_memory};
  }
}

}  // namespace doorbell::gcc
