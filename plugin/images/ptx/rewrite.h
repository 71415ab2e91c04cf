#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "plugin/images/ptx/plan.h"

namespace doorbell::ptx {

/// One of GCC's images.
struct Source {
  std::vector<std::string_view> texts;
  std::vector<std::string> kernels;
  std::vector<std::string> variables;
  /// Others that the host looks up or launches, if the image has them.
  std::vector<std::string> optional_names;
};

struct Rewritten {
  std::string text;                    ///< Empty: the source's own texts are to be linked.
  std::string output_text;             ///< To be linked with that. Empty if nothing can print.
  std::vector<KernelPlan> kernels;     ///< In the source's order.
  std::vector<std::string> variables;  ///< Likewise, by the names that they now have.
  bool has_dispatcher = false;
};

/// The plans for an image that runs as GCC made it.
Rewritten unchanged(const Source& source, std::string_view reason);

/// Links the image with our device code into one text, for a GPU of `device_target` (90 for sm_90), with every
/// optimisation that is enabled and known to be safe. Throws Unsupported if the image is best left as it is.
Rewritten rewrite(const Source& source, unsigned device_target);

}  // namespace doorbell::ptx
