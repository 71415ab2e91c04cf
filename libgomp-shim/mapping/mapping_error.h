#pragma once

#include <string>

#include "libgomp-shim/mapping/item.h"
#include "plugin/core/api.h"
#include "plugin/core/error.h"

namespace doorbell::mapping {

/// The program broke a mapping rule. The text names the item, the mapping that it collides with and the construct.
struct DOORBELL_API MappingError : Error {
  enum class Rule {
    overlap,        ///< The item lies partly outside a mapping.
    absent,         ///< The item had to be present.
    late_member,    ///< Other members of its structure were mapped without it.
    members_order,  ///< Members were not listed by rising address.
  };

  MappingError(Rule rule, const Item& item, HostRange existing, int device, const Site& site);

  Rule rule;
  HostRange item;
  HostRange existing;
  int device;
};

/// The construct's source line if the compiler gave one, or else its function, file and offset.
DOORBELL_API std::string describe(const Site& site);

}  // namespace doorbell::mapping
