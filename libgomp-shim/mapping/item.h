// A construct's clauses, in words that are neither compiler's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>

#include "plugin/core/memory.h"

namespace doorbell::mapping {

using HostAddress = std::uintptr_t;

struct HostRange {
  HostAddress begin = 0;
  HostAddress end = 0;

  std::size_t bytes() const { return end - begin; }
  bool contains(HostRange other) const { return begin <= other.begin && other.end <= end; }
  bool overlaps(HostRange other) const { return begin < other.end && other.begin < end; }
};

/// One list item. The items of a construct take effect together: a mapping's reference count changes once however many
/// items name it, `to` copies if the construct created the mapping, and `from` copies if it drops the last reference.
/// Storage is placed in the order given, so an enclosing item comes before its parts. Pointers are resolved afterwards.
struct Item {
  enum class Kind : std::uint8_t {
    /// `host` is passed as it is.
    value,
    /// `bytes` of device memory for one region, holding the host's with `to`.
    private_copy,
    /// Stores the result of item number `bias` at offset `bytes` in the private copy that is item number `host`.
    private_pointer,
    /// A mapped range. One of no bytes is never created: it refers to the mapping that holds `host`, if there is one.
    storage,
    /// The next `bytes` items are storage for members of the structure at `host`. They keep their offsets and
    /// share one reference count, and what lies between them is not mapped.
    structure,
    /// The device's address for `host`, which the program will see. Counts no reference.
    address,
    /// The pointer at `host`, mapped as storage if it is not inside any. Its device copy is set when this item or
    /// its descriptor creates the mapping, or with `always`. Later copies treat it as plain data.
    pointer,
    /// Attaches the pointer at `host`, if that is mapped, until as many detaches have followed. A region detaches at
    /// its end. No copy in either direction changes an attached pointer.
    attach,
    detach,
  };

  enum Flag : std::uint16_t {
    to = 1 << 0,
    from = 1 << 1,
    always = 1 << 2,
    present = 1 << 3,
    implicit = 1 << 4,        ///< If a part of it is mapped, that part stands for the whole.
    hold = 1 << 5,            ///< `ompx_hold`: counts apart, out of the reach of `remove`.
    remove = 1 << 6,          ///< `delete`.
    argument = 1 << 7,        ///< `result` is the kernel's next argument.
    null_if_absent = 1 << 8,  ///< An address with no mapping becomes null, and not the host's.
    lasting = 1 << 9,         ///< Attached for the life of its mapping, and set again whenever its target differs.
    /// Holds the `pointer` items that follow inside it. They are also set when they were null before, and it is copied
    /// again whenever one is set.
    descriptor = 1 << 10,
    ordered = 1 << 11,  ///< The program itself must list this structure's members by rising address.
    close = 1 << 12,    ///< Gets device storage even where the host's could be shared.
    /// An empty section that no mapping holds refers to the next one above, if that was mapped as a section of an
    /// array that begins at or below `host`.
    extended = 1 << 13,
    /// To an update or an exit, a range that is mapped only in part is absent.
    whole = 1 << 14,
    /// Spans some members of the structure at `host - bias`. Those before them keep their offsets if mapped later on.
    later_members = 1 << 15,
  };

  HostAddress host = 0;
  std::size_t bytes = 0;
  /// Storage, private copies and addresses: subtracted from `result`. Pointers: the distance from where the pointer
  /// points to the part of its target that is mapped.
  std::intptr_t bias = 0;
  Kind kind = Kind::value;
  /// New storage has the host's address modulo this. A private copy is aligned to it.
  std::uint8_t alignment_log2 = 0;
  std::uint16_t flags = 0;
  std::uint8_t progress = 0;   ///< The planner's own.
  const char* name = nullptr;  ///< For messages, through Site::decode.
  /// Set when the construct is entered: the device's address for `host`, less `bias`.
  DeviceAddress result = 0;

  bool has(unsigned any_of) const { return (flags & any_of) != 0; }
  /// The value of the pointer at `host`, which a packed structure may leave unaligned.
  HostAddress host_pointer() const {
    HostAddress value;
    std::memcpy(&value, pointer_to(host), sizeof value);
    return value;
  }
  /// What it maps.
  HostRange range() const { return {host, host + (kind == Kind::pointer ? sizeof(void*) : bytes)}; }
};

/// Where a construct stands in the program, for messages.
struct Site {
  const void* code = nullptr;    ///< The return address of the compiler's call.
  const char* source = nullptr;  ///< The compiler's own description, if it gave one.
  /// Makes `source` or an item's name readable. Null if they are as they stand.
  std::string (*decode)(const char* text) = nullptr;
  bool is_data_region = false;  ///< Tells `target data` from `target enter data` and `target exit data`.
};

}  // namespace doorbell::mapping
