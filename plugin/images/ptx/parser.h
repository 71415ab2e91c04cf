#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "plugin/images/ptx/syntax.h"

namespace doorbell::ptx {

/// What a text's first lines ask for.
struct Requirements {
  unsigned version = 0;  ///< 63 for PTX ISA 6.3.
  unsigned target = 0;   ///< 80 for sm_80.
};

/// One PTX text, cut into its top-level items. Most are never needed, so their insides are not yet read.
struct Object {
  struct Item {
    Definition::Kind kind;
    Definition::Linkage linkage;  ///< External for any mere declaration.
    std::string_view name;
    std::string_view text;  ///< Less the linkage.
  };

  Requirements requirements;
  std::vector<Item> items;
  std::vector<std::pair<std::string_view, std::string_view>> aliases;  ///< Each name, and what it stands for.
};

// All of these throw Unsupported.
Requirements read_requirements(std::string_view text);
Object split_object(std::string_view text);
Definition parse_definition(const Object::Item& item);
Body parse_statements(std::string_view text);

template <class... Args>
Body statements(fmt::format_string<Args...> format, Args&&... args) {
  return parse_statements(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace doorbell::ptx
