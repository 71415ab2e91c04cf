#include "plugin/interop/interop_object.h"

#include <array>

namespace doorbell::interop {
namespace {

struct PropertyText {
  const char* name;
  const char* type;  ///< Null where it depends on the runtime.
};

constexpr std::array<PropertyText, 9> properties{{
    {"fr_id", "omp_interop_t"},
    {"fr_name", "const char *"},
    {"vendor", "int"},
    {"vendor_name", "const char *"},
    {"device_num", "int"},
    {"platform", "N/A"},
    {"device", nullptr},
    {"device_context", nullptr},
    {"targetsync", nullptr},
}};

const PropertyText* text_of(Property property) {
  const auto index = static_cast<std::size_t>(-1 - static_cast<int>(property));
  return index < properties.size() ? &properties[index] : nullptr;
}

const char* name_of(ForeignRuntime runtime) {
  switch (runtime) {
    case ForeignRuntime::cuda: return "cuda";
    case ForeignRuntime::cuda_driver: return "cuda_driver";
    case ForeignRuntime::hip: return "hip";
    case ForeignRuntime::hsa: return "hsa";
  }
  return nullptr;
}

}  // namespace

InteropObject::InteropObject(Device& device, int device_number, const InteropRequest& request)
    : architecture_(device.info().architecture),
      device_number_(device_number),
      view_(device.backend().sharing().view(request.preferred, request.targetsync)) {
  if (request.needs_context && view_.runtime == ForeignRuntime::cuda)
    view_.context = {"CUcontext", device.backend().native_handles().context};
}

void InteropObject::complete_foreign_work() {
  if (view_.stream) view_.stream->wait();
}

InteropObject::Value InteropObject::value_of(Property property) const {
  // From OpenMP's "Additional Definitions".
  constexpr std::intptr_t amd = 1, nvidia = 11;
  const bool is_amd = architecture_ == Architecture::amdgcn;
  const auto widen = [](auto value) -> Value { return value; };
  switch (property) {
    case Property::runtime_id: return static_cast<std::intptr_t>(view_.runtime);
    case Property::runtime_name: return name_of(view_.runtime);
    case Property::vendor: return is_amd ? amd : nvidia;
    case Property::vendor_name: return is_amd ? "amd" : "nvidia";
    case Property::device_number: return std::intptr_t{device_number_};
    case Property::platform: return {};
    case Property::device: return std::visit(widen, view_.device.value);
    case Property::device_context: return std::visit(widen, view_.context.value);
    case Property::targetsync: return view_.stream ? Value(stream()) : Value();
  }
  return {};
}

template <class Wanted>
Wanted InteropObject::query(const InteropObject* object, Property property, Outcome* outcome) {
  constexpr Outcome by_type[] = {Outcome::no_value, Outcome::is_integer, Outcome::is_pointer, Outcome::is_string};
  const Value value = object != nullptr ? object->value_of(property) : Value();
  const Wanted* const found = std::get_if<Wanted>(&value);
  if (outcome != nullptr)
    *outcome = text_of(property) == nullptr ? Outcome::out_of_range
               : object == nullptr          ? Outcome::empty
               : found != nullptr           ? Outcome::success
                                            : by_type[value.index()];
  return found != nullptr ? *found : Wanted{};
}

std::intptr_t InteropObject::integer(const InteropObject* object, Property property, Outcome* outcome) {
  // Programs written for GCC's own plugin ask for a CUDA stream this way too.
  if (property == Property::targetsync && object != nullptr && object->architecture_ == Architecture::nvptx)
    return reinterpret_cast<std::intptr_t>(pointer(object, property, outcome));
  return query<std::intptr_t>(object, property, outcome);
}

void* InteropObject::pointer(const InteropObject* object, Property property, Outcome* outcome) {
  return query<void*>(object, property, outcome);
}

const char* InteropObject::string(const InteropObject* object, Property property, Outcome* outcome) {
  return query<const char*>(object, property, outcome);
}

const char* InteropObject::type_description(const InteropObject* object, Property property) {
  if (object == nullptr || text_of(property) == nullptr) return nullptr;
  if (property == Property::device) return object->view_.device.type;
  if (property == Property::device_context) return object->view_.context.type;
  if (property == Property::targetsync) return object->view_.stream_type;
  return text_of(property)->type;
}

const char* InteropObject::name(Property property) {
  return text_of(property) != nullptr ? text_of(property)->name : nullptr;
}

const char* InteropObject::description(Outcome outcome) {
  switch (outcome) {
    case Outcome::no_value: return "the object has no value for that property";
    case Outcome::success: return "success";
    case Outcome::empty: return "the object is omp_interop_none";
    case Outcome::out_of_range: return "there is no such property";
    case Outcome::is_integer: return "the property is an integer: ask omp_get_interop_int";
    case Outcome::is_pointer: return "the property is a pointer: ask omp_get_interop_ptr";
    case Outcome::is_string: return "the property is a string: ask omp_get_interop_str";
    case Outcome::other: return "the query failed";
  }
  return nullptr;
}

}  // namespace doorbell::interop
