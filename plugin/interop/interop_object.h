// What OpenMP's `interop` construct makes, for either compiler's runtime.
#pragma once

#include <cstdint>
#include <span>

#include "plugin/core/api.h"
#include "plugin/core/device.h"
#include "plugin/core/sharing.h"

namespace doorbell::interop {

/// omp_interop_property_t, whose values the specification fixes.
enum class Property : int {
  runtime_id = -1,
  runtime_name = -2,
  vendor = -3,
  vendor_name = -4,
  device_number = -5,
  platform = -6,
  device = -7,
  device_context = -8,
  targetsync = -9,
};

/// omp_interop_rc_t.
enum class Outcome : int {
  no_value = 1,
  success = 0,
  empty = -1,
  out_of_range = -2,
  is_integer = -3,
  is_pointer = -4,
  is_string = -5,
  other = -6,
};

struct InteropRequest {
  bool targetsync = false;
  /// As under LLVM's runtime, there is a context even where the foreign runtime has no such notion.
  bool needs_context = false;
  std::span<const ForeignRuntime> preferred{};
};

class DOORBELL_API InteropObject {
 public:
  /// Starts the device. Throws Unsupported for one that no foreign runtime knows.
  InteropObject(Device& device, int device_number, const InteropRequest& request);

  ForeignRuntime runtime() const { return view_.runtime; }
  /// Null without `targetsync`.
  void* stream() const { return view_.stream ? view_.stream->handle() : nullptr; }
  /// Returns once the foreign work in the stream is complete, as `use` and `destroy` ask.
  void complete_foreign_work();

  /// The omp_get_interop_* routines. `object` may be null, for omp_interop_none, and so may `outcome`.
  static std::intptr_t integer(const InteropObject* object, Property property, Outcome* outcome);
  static void* pointer(const InteropObject* object, Property property, Outcome* outcome);
  static const char* string(const InteropObject* object, Property property, Outcome* outcome);
  static const char* type_description(const InteropObject* object, Property property);
  static const char* name(Property property);
  static const char* description(Outcome outcome);

 private:
  using Value = std::variant<std::monostate, std::intptr_t, void*, const char*>;

  template <class Wanted>
  static Wanted query(const InteropObject* object, Property property, Outcome* outcome);
  Value value_of(Property property) const;

  Architecture architecture_;
  int device_number_;
  ForeignView view_;
};

}  // namespace doorbell::interop
