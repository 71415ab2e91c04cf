#pragma once

#include <map>
#include <set>
#include <string>

#include "plugin/images/ptx/syntax.h"

namespace doorbell::ptx {

struct Declarations {
  std::map<std::string, unsigned, std::less<>> registers;  ///< With their widths in bits.
  std::set<std::string, std::less<>> frames;               ///< The arrays in the lane's own memory.
};

/// Removes a body's inner blocks, so that a name means one thing throughout, and splits its vector registers into
/// scalars. The outermost names stay as they are.
Declarations flatten_scopes(Body& body);

}  // namespace doorbell::ptx
