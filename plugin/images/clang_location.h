// The strings by which Clang describes a construct or a list item to the runtime.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace doorbell {

/// Those of ";FILE;FUNCTION;LINE;COLUMN;;" or ";NAME;FILE;LINE;COLUMN;;", with or without the first semicolon.
inline std::array<std::string_view, 4> clang_fields(std::string_view text) {
  if (text.starts_with(';')) text.remove_prefix(1);
  std::array<std::string_view, 4> fields;
  for (std::string_view& field : fields) {
    field = text.substr(0, text.find(';'));
    text.remove_prefix(std::min(field.size() + 1, text.size()));
  }
  return fields;
}

}  // namespace doorbell
