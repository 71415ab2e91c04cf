#pragma once

#include <optional>
#include <string>

#include "plugin/images/ptx/program.h"

namespace doorbell::ptx {

/// `*address = *address OP value`.
struct Merge {
  std::string operation;
  std::string type;
  std::string value;  ///< An instruction that puts it in %merged_value.
};

struct MergeSite {
  std::string_view form;  ///< lane_merge or warp_merge.
  std::string_view guard;
  std::string_view address;
  bool is_global;
};

/// What `combine` does to the value in `old`, if it is one of the operations that we can merge.
std::optional<Merge> merge_of(const Statement& combine, std::string_view old);

/// Nothing if plugin/device has no such function.
std::optional<Body> call_for(Program& program, const Merge& merge, const MergeSite& site);

}  // namespace doorbell::ptx
