// OpenMP's device memory routines. A front only replaces its own word for the default device by that device's number.
// They return what the standard says, with an errno value for a failure, and throw only if a device has failed.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plugin/core/api.h"

namespace doorbell::mapping {

/// The arguments of omp_target_memcpy_rect that describe the two arrays.
struct Rectangle {
  std::size_t element_bytes;
  int dimensions;
  const std::size_t* volume;
  const std::size_t* to_offsets;
  const std::size_t* from_offsets;
  const std::size_t* to_extents;
  const std::size_t* from_extents;
};

/// A copy of one, for a task that may run when the caller's arrays are gone. It has at least one dimension.
class KeptRectangle {
 public:
  explicit KeptRectangle(const Rectangle& given) : element_bytes_(given.element_bytes), dimensions_(given.dimensions) {
    for (const std::size_t* array :
         {given.volume, given.to_offsets, given.from_offsets, given.to_extents, given.from_extents})
      arrays_.insert(arrays_.end(), array, array + dimensions_);
  }

  Rectangle view() const {
    const auto array = [this](int number) { return &arrays_[number * dimensions_]; };
    return {element_bytes_, dimensions_, array(0), array(1), array(2), array(3), array(4)};
  }

 private:
  std::size_t element_bytes_;
  int dimensions_;
  std::vector<std::size_t> arrays_;
};

DOORBELL_API void* target_alloc(std::size_t bytes, int device);
DOORBELL_API void target_free(void* memory, int device);

DOORBELL_API bool target_is_present(const void* host, int device);
DOORBELL_API bool target_is_accessible(const void* host, std::size_t bytes, int device);
DOORBELL_API void* get_mapped_ptr(const void* host, int device);
DOORBELL_API int target_associate_ptr(const void* host, const void* storage, std::size_t bytes, std::size_t offset,
                                      int device);
DOORBELL_API int target_disassociate_ptr(const void* host, int device);

DOORBELL_API int target_memcpy(void* to, const void* from, std::size_t bytes, std::size_t to_offset,
                               std::size_t from_offset, int to_device, int from_device);
DOORBELL_API int target_memcpy_rect(void* to, const void* from, const Rectangle& rectangle, int to_device,
                                    int from_device);
DOORBELL_API void* target_memset(void* memory, int value, std::size_t bytes, int device);

/// A line for the device, and one for each of its mappings. Starts no device.
DOORBELL_API std::string describe_mappings(int device);

/// Gives the device's idle memory back. Mappings stay. The host's part of omp_pause_resource is the host runtime's.
DOORBELL_API int pause_device(int device);
DOORBELL_API int pause_devices();

/// Null for a number that names no device.
DOORBELL_API const char* uid_of(int device);
/// The host's is `initial_device`.
DOORBELL_API std::optional<int> device_with_uid(std::string_view uid);

}  // namespace doorbell::mapping
