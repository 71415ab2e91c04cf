// GCC's encoding of map clauses and of dependences.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "libgomp-shim/mapping/item.h"
#include "libgomp-shim/mapping/timeline.h"

namespace doorbell::gcc {

/// The compiler's three parallel arrays.
struct MapClauses {
  std::size_t count;
  void** addresses;
  const std::size_t* sizes;
  const unsigned short* kinds;
};

/// Appends the items. For each clause, in order, exactly one has Item::argument. Throws for a kind that is not known.
void decode(const MapClauses& clauses, std::vector<mapping::Item>& items);

/// Writes the results of `use_device_ptr` and `use_device_addr` where the compiler's code reads them.
void return_addresses(std::span<const mapping::Item> items, const MapClauses& clauses);

/// A `depend` array, decoded. A null one is empty.
class Dependences {
 public:
  explicit Dependences(void* const* depend);
  Dependences(const Dependences&) = delete;

  std::span<const mapping::Dependence> list() const { return list_; }

 private:
  std::array<mapping::Dependence, 16> few_;
  std::vector<mapping::Dependence> many_;
  std::span<mapping::Dependence> list_;
};

}  // namespace doorbell::gcc
