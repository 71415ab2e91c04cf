#include "plugin/images/gcc_image.h"

#include <algorithm>
#include <limits>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

#include "plugin/core/events.h"
#include "plugin/core/log.h"
#include "plugin/images/gcc_indirect_map.h"

namespace doorbell {
namespace {

thread_local bool serving_reverse_offload = false;

ReverseOffloadHandler noting_the_thread(ReverseOffloadHandler handler) {
  if (!handler) return handler;
  return [handler = std::move(handler)](const ReverseOffload& region) {
    serving_reverse_offload = true;
    handler(region);
    serving_reverse_offload = false;
  };
}

/// One of GCC's offload targets.
struct Target {
  decltype(&gcn_mismatch) mismatch = nullptr;
  decltype(&load_gcn) load = nullptr;
};

Target target_of(const DeviceInfo& device) {
  switch (device.architecture) {
    case Architecture::amdgcn: return {gcn_mismatch, load_gcn};

    case Architecture::host: return {};

    case Architecture::nvptx: return {ptx_mismatch, load_ptx};
  }
  return {};
}

std::unique_ptr<GccCode> load_code(Device& device, const GccDescriptor& descriptor, ReverseOffloadHandler handler) {
  if (const std::optional<std::string> mismatch = gcc_image_mismatch(descriptor, device.info())) throw Error(*mismatch);
  device.leave_room_for_code();
  return target_of(device.info()).load(device, descriptor, std::move(handler));
}

/// Its own lock lets one image be compiled for several devices at once.
struct SharedImage {
  std::mutex loading;
  std::weak_ptr<GccImage> image;
};

SharedImage& shared_image(const Device& device, const void* data) {
  static std::mutex mutex;
  // Never destroyed: libraries unregister their images after static destructors have run.
  static auto& images = *new std::map<std::pair<const Device*, const void*>, SharedImage>;
  const std::lock_guard lock(mutex);
  return images[{&device, data}];
}

}  // namespace

std::optional<std::string> gcc_image_mismatch(const GccDescriptor& descriptor, const DeviceInfo& device) {
  const Target target = target_of(device);
  return target.mismatch != nullptr ? target.mismatch(descriptor, device) : "GCC makes no code for " + device.name;
}

std::shared_ptr<GccImage> GccImage::load(Device& device, const GccDescriptor& descriptor,
                                         const GccLoadOptions& options) {
  SharedImage& shared = shared_image(device, descriptor.data);
  const std::lock_guard lock(shared.loading);
  std::shared_ptr<GccImage> image = shared.image.lock();
  if (!image) shared.image = image = std::make_shared<GccImage>(device, descriptor, options);
  return image;
}

GccImage::GccImage(Device& device, const GccDescriptor& descriptor, const GccLoadOptions& options)
    : device_(device),
      code_(load_code(device, descriptor, noting_the_thread(options.reverse_offload))),
      kernels_(code_->kernels()),
      variables_(code_->variables()),
      reverse_offload_addresses_(code_->reverse_offload_addresses()),
      icv_variable_(
          code_->runtime_variable(descriptor.library_version() >= 2 ? "__gomp_additional_icvs" : "__gomp_device_num")) {
  if (observed()) publish(&Observer::image_loaded, {device, descriptor.data, 0});
  if (icv_variable_) {
    // An object's symbol may have no size.
    icv_variable_->bytes = descriptor.library_version() >= 2 ? sizeof options.icvs : sizeof options.icvs.device_number;
    device.copy_to_device(icv_variable_->address, &options.icvs, icv_variable_->bytes);
  }
  if (options.host_indirect_functions != nullptr) publish_indirect_functions(options.host_indirect_functions);
  code_->run_constructors();
}

GccImage::~GccImage() {
  // If a reverse-offloaded region has called `exit`, its kernel is still running, and waits for this thread.
  bool unloads = !serving_reverse_offload && device_.may_be_tidied();
  try {
    if (unloads) {
      device_.drain();
      code_->run_destructors();
      if (indirect_map_ != 0) device_.release(indirect_map_);
    }
  } catch (const std::exception& error) {
    print_message(error.what());
    unloads = false;
  }
  if (!unloads) std::ignore = code_.release();
}

void GccImage::publish_indirect_functions(const std::uint64_t* host_functions) {
  const std::vector<DeviceAddress> device_functions = code_->indirect_function_addresses();
  if (device_functions.empty()) return;

  // Given a list, the first team hashes it while the others may be looking up already, so hash it here if we can.
  const std::optional<DeviceRange> table_pointer = code_->runtime_variable("__gomp_indirect_addr_hmap");
  const std::optional<DeviceRange> pointer =
      table_pointer ? table_pointer : code_->runtime_variable("__gomp_indirect_addr_map");
  if (!pointer) return;  // Nothing on the device looks a function up.

  const std::span host(host_functions, device_functions.size());
  const std::vector<std::uint64_t> words =
      table_pointer ? gcc_indirect_table(host, device_functions) : gcc_indirect_list(host, device_functions);
  const std::size_t bytes = std::span(words).size_bytes();
  indirect_map_ = device_.allocate(bytes);
  device_.copy_to_device(indirect_map_, words.data(), bytes);
  device_.copy_to_device(pointer->address, &indirect_map_, sizeof indirect_map_);
}

void read_gcc_launch_arguments(void* const* args, Architecture architecture, LaunchRequest& request) {
  constexpr std::intptr_t device_mask = 0x7f, value_follows = 0x80, teams_id = 1, thread_limit_id = 2;
  constexpr std::intptr_t no_teams_construct = -2;
  if (args == nullptr) return;  // GOMP_target, of GCC 5.

  // GCC puts the arguments for every device first, so that those for one type override them.
  while (*args != nullptr) {
    const auto word = reinterpret_cast<std::intptr_t>(*args++);
    const std::intptr_t given = (word & value_follows) != 0 ? reinterpret_cast<std::intptr_t>(*args++) : word >> 16;
    const std::intptr_t device_type = word & device_mask;
    if (device_type != 0 && device_type != gcc_target_type(architecture)) continue;

    const std::int64_t value = std::min<std::int64_t>(given, std::numeric_limits<std::int32_t>::max());
    const std::intptr_t id = (word >> 8) & 0xff;
    if (id == teams_id) request.teams = value == no_teams_construct ? 1 : value;
    if (id == thread_limit_id) request.thread_limit = value;
  }
}

}  // namespace doorbell
