#pragma once

#include <string_view>

namespace doorbell {

/// As std::string_view::find, for whole segments of a loaded program. If that was built with AddressSanitizer, the
/// usual functions would stop at the first gap between its variables.
std::size_t find_in_segment(std::string_view bytes, std::string_view needle, std::size_t from = 0);

}  // namespace doorbell
