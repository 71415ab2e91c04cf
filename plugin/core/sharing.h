// What a back end offers to code outside OpenMP: vendor libraries, graphics APIs and other processes.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <variant>

#include "plugin/core/error.h"
#include "plugin/core/memory.h"
#include "plugin/core/shared_stream.h"

namespace doorbell {

/// The request is sound, but this platform, driver or device lacks what it needs.
struct DOORBELL_API Unsupported : Error {
  using Error::Error;
};

/// The object belongs to another GPU.
struct DOORBELL_API WrongAdapter : Error {
  using Error::Error;
};

/// By OpenMP's numbers for them.
enum class ForeignRuntime : int { cuda = 1, cuda_driver = 2, hip = 5, hsa = 7 };

struct ForeignHandle {
  const char* type = "N/A";  ///< In the runtime's own C.
  std::variant<std::monostate, std::intptr_t, void*> value{};
};

/// One device, as a foreign runtime knows it.
struct ForeignView {
  ForeignRuntime runtime;
  ForeignHandle device;
  ForeignHandle context;
  const char* stream_type;
  std::unique_ptr<SharedStream> stream{};
};

/// Device memory behind a file descriptor.
struct MemoryFile {
  enum class Kind { opaque, dma_buf };

  Kind kind;
  int descriptor;
  std::size_t bytes;   ///< Of the whole object.
  std::size_t offset;  ///< Where the part that is shared begins.
  bool dedicated;
};

/// Destroying it waits for the driver's own streams, but not for core's queues.
class SharedMemory {
 public:
  virtual ~SharedMemory() = default;

  virtual DeviceRange range() const = 0;
  /// The descriptor is new, and the caller's.
  virtual MemoryFile export_file() const { fail<Unsupported>("imported memory cannot be exported again"); }
};

/// Destroying it waits for its operations.
class ExternalSemaphore {
 public:
  enum class Kind { binary, timeline };

  virtual ~ExternalSemaphore() = default;

  virtual bool joins_streams() const = 0;
  /// These take their turn in a stream of the driver's. One that joins none is given null, and acts before it returns.
  virtual void wait(std::uint64_t value, void* stream) = 0;
  virtual void signal(std::uint64_t value, void* stream) = 0;
};

/// Every member may be called from any thread. No descriptor that it is given is closed.
class Sharing {
 public:
  virtual ~Sharing() = default;

  /// Through the first of `preferred` that the device has, or else through its usual runtime.
  virtual ForeignView view(std::span<const ForeignRuntime> preferred, bool with_stream) = 0;

  virtual std::unique_ptr<SharedMemory> import_memory(const MemoryFile& file) = 0;
  virtual std::unique_ptr<SharedMemory> allocate_exportable(std::size_t bytes) = 0;

  virtual std::unique_ptr<ExternalSemaphore> import_semaphore(ExternalSemaphore::Kind kind, int descriptor) = 0;
};

}  // namespace doorbell
