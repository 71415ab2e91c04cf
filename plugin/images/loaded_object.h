// The program and the libraries in this process, as the dynamic loader mapped them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plugin/core/api.h"

namespace doorbell {

struct DOORBELL_API LoadedObject {
  std::string path;  ///< Empty for the program.
  std::uintptr_t bias = 0;
  std::vector<std::string_view> segments;  ///< The readable ones, without their zero-filled ends.
  std::vector<std::string_view> notes;     ///< The parts of them that hold notes of the usual, 4-byte alignment.
  std::string_view dynamic_strings;        ///< Symbol and version names, each ended by a zero.

  bool is_program() const { return path.empty(); }
  bool holds(const void* address) const;
  /// The section in memory; empty if there is none. Reads the object's file, since section headers are not mapped.
  std::string_view section(std::string_view name) const;
};

/// No object can be unloaded during the visits, which must not call the dynamic loader.
void visit_loaded_objects(const std::function<void(const LoadedObject&)>& visit);

DOORBELL_API std::optional<LoadedObject> loaded_object_holding(const void* address);

}  // namespace doorbell
