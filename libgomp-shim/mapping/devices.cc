#include "libgomp-shim/mapping/devices.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>
#include <utility>
#include <vector>

#include "libgomp-shim/mapping/table.h"
#include "libgomp-shim/mapping/timeline.h"
#include "plugin/absence.h"
#include "plugin/core/binding.h"
#include "plugin/core/events.h"
#include "plugin/core/log.h"
#include "plugin/interop/numbering.h"

namespace doorbell::mapping {

Target::Target(Device& device, int number)
    : device_(device), number_(number), table_(std::make_unique<Table>(device)) {}

Target::~Target() = default;

const Kernel* Target::kernel(const void* region) const {
  const TableLock::Reading reading(table_->lock);
  const auto entry = table_->kernels.find(region);
  return entry == table_->kernels.end() ? nullptr : entry->second;
}

bool Target::shares_memory() const { return table_->shared_memory; }

std::optional<HostAddress> Target::host_address(DeviceRange range) const {
  const TableLock::Reading reading(table_->lock);
  const Mapping* mapping = table_->stored_at(range);
  if (!mapping) return std::nullopt;
  return mapping->host.begin + (range.address - mapping->device);
}

void Target::add_kernel(const void* region, const Kernel& kernel) {
  const std::lock_guard writing(table_->lock);
  if (table_->kernels.emplace(region, &kernel).second) table_->contributions[loading_].kernels.push_back(region);
}

void Target::add_variable(HostAddress host, DeviceRange storage) {
  const HostRange range{host, host + storage.bytes};
  const std::lock_guard writing(table_->lock);
  if (storage.bytes == 0 || table_->overlapping(range)) return;
  table_->create(range, storage.address, Mapping::Life::declared);
  table_->contributions[loading_].variables.push_back(host);
}

void Target::add_link_variable(HostAddress host, std::size_t bytes, DeviceAddress pointer) {
  std::optional<DeviceAddress> current;
  {
    const std::lock_guard writing(table_->lock);
    table_->contributions[loading_].links.push_back(table_->links.emplace(host, Table::Link{host + bytes, pointer}));
    if (const Mapping* mapping = table_->overlapping({host, host + bytes}))
      current = mapping->translate(host);
    else if (table_->shared_memory)
      current = host;
  }
  if (current) device_.copy_to_device(pointer, &*current, sizeof *current);
}

/// The images and the devices. Every change raises `revision_`; a look-up that finds its device at that revision takes
/// no lock.
class Registry {
 public:
  /// Never destroyed: libraries remove their images after the exit handlers have run.
  static Registry& instance() {
    static Registry& registry = *new Registry;
    return registry;
  }

  /// Runs in a library's constructor, under the dynamic loader's lock, so it must not wait for a thread that is opening
  /// a driver.
  void add(Image& image, const Requirements& requirements) {
    bind_to_rank(settings());
    interop::adopt_numbering(
        [](int number) { return number >= 0 && number < device_count() ? &numbered_device(number) : nullptr; });
    const std::lock_guard lock(images_mutex_);
    images_.push_back(&image);
    shared_memory_ |= requirements.shared_memory;
    pageable_memory_ |= requirements.shared_memory && !requirements.managed_memory_suffices;
    ++revision_;
  }

  void remove(Image& image) {
    if (forked_) return;
    const std::lock_guard lock(loading_mutex_);
    {
      const std::lock_guard images_lock(images_mutex_);
      std::erase(images_, &image);
    }
    unload([&](const Visit& visit) { return visit.image == &image; });
  }

  int count() {
    if (numbered_revision_.load(std::memory_order_acquire) != revision_.load(std::memory_order_acquire)) [[unlikely]]
      number_devices();
    return count_.load(std::memory_order_acquire);
  }

  Target& target(int number) const { return *targets_[number]; }

  Target* find(int number) {
    if (number < 0 || number >= count()) [[unlikely]]
      return absent(number);
    Target& target = *targets_[number];
    if (target.loaded_revision_.load(std::memory_order_acquire) == revision_.load(std::memory_order_acquire)) [[likely]]
      return &target;
    return load_images(target) ? &target : nullptr;
  }

  void explain(int number) {
    // With no device the default one is the host, but the program has not asked for that.
    if (settings().offload == OffloadPolicy::disabled || (count() != 0 && is_host(number))) return;
    const bool mandatory = settings().offload == OffloadPolicy::mandatory;
    const std::lock_guard lock(loading_mutex_);
    if (!mandatory && (exiting_ || std::exchange(explained_, true))) return;
    const std::string reason = why_on_host(number);
    if (mandatory) fail("OMP_TARGET_OFFLOAD is MANDATORY, but {}", reason);
    log(absence_.level(), "a region runs on the host, because {}", reason);
  }

 private:
  /// An image that a device has been offered.
  struct Visit {
    Image* image;
    Target* target;
    std::unique_ptr<LoadedImage> loaded;
  };

  struct Snapshot {
    std::vector<Image*> images;
    bool shared_memory;
    bool pageable_memory;
    unsigned revision;
  };

  [[gnu::noinline]] Target* absent(int number) {
    if (settings().offload == OffloadPolicy::mandatory) explain(number);
    return nullptr;
  }

  Snapshot snapshot() {
    const std::lock_guard lock(images_mutex_);
    return {images_, shared_memory_, pageable_memory_, revision_};
  }

  static bool runs(const Image& image, const DeviceInfo& device) {
    return image.has_code_for(device.architecture) && !image.mismatch(device);
  }

  /// Nothing if the device can run one of the images, or if there is none.
  static std::optional<std::string> why_unfit(const DeviceInfo& device, const Snapshot& state) {
    if (state.pageable_memory && !device.reaches_pageable_memory)
      return fmt::format("the program requires unified shared memory, but {} ({}) cannot reach pageable memory",
                         device.name, device.target);
    std::optional<std::string> reason;
    for (const Image* image : state.images) {
      if (!image->has_code_for(device.architecture)) continue;
      reason = image->mismatch(device);
      if (!reason) break;
    }
    return reason;
  }

  [[gnu::noinline]] void number_devices() {
    if (forked_ || exiting_) return;
    const std::lock_guard lock(loading_mutex_);
    const Snapshot state = snapshot();
    if (numbered_revision_ == state.revision) return;
    absence_ = {};
    for (const Architecture architecture : {Architecture::nvptx, Architecture::amdgcn, Architecture::host}) {
      const auto has_code = [&](const Image* image) { return image->has_code_for(architecture); };
      const bool wanted =
          state.images.empty() ? architecture != Architecture::host : std::ranges::any_of(state.images, has_code);
      if (!wanted || settings().offload == OffloadPolicy::disabled) continue;
      for (Device* device : absence_.look_for(architecture)) {
        if (const std::optional<std::string> reason = why_unfit(device->info(), state))
          absence_.add(*reason);
        else
          number(*device);
      }
    }
    numbered_revision_ = state.revision;
  }

  void number(Device& device) {
    const int count = count_;
    const auto is_this = [&](const Target* target) { return &target->device() == &device; };
    if (std::any_of(targets_.begin(), targets_.begin() + count, is_this)) return;
    if (std::cmp_equal(count, targets_.size())) fail("there are more than {} devices", count);
    targets_[count] = new Target(device, count);
    count_ = count + 1;
  }

  [[gnu::noinline]] bool load_images(Target& target) {
    if (forked_)
      fail(
          "this process was forked after its parent had used a device, and drivers cannot be used across a fork. "
          "Fork before the first offloaded construct, or start the child with exec.");
    const std::lock_guard lock(loading_mutex_);
    if (exiting_) {
      if (settings().offload == OffloadPolicy::mandatory)
        fail("OMP_TARGET_OFFLOAD is MANDATORY, but the devices are shut down: the process is exiting");
      return false;
    }
    const Snapshot state = snapshot();
    const bool first_use = target.loaded_revision_ == 0;
    if (first_use) {
      target.table().shared_memory = state.shared_memory;
      if (state.shared_memory && !target.device().info().reaches_pageable_memory)
        log(LogLevel::warn,
            "the program requires unified shared memory, but device {} reaches only managed and pinned memory; "
            "a kernel that touches any other will fault",
            target.number());
      pthread_atfork(nullptr, nullptr, [] { instance().after_fork(); });
      target.device().backend();
      if (observed()) publish(&Observer::device_numbered, {target.device(), target.number()});
    } else if (state.shared_memory && !target.table().shared_memory) {
      fail("a library requires unified shared memory, but device {} is in use without it", target.number());
    }
    for (Image* image : state.images) {
      const auto is_this = [&](const Visit& visit) { return visit.image == image && visit.target == &target; };
      if (std::ranges::any_of(visits_, is_this)) continue;
      target.loading_ = image;
      visits_.push_back({image, &target, runs(*image, target.device().info()) ? image->load(target) : nullptr});
    }
    // After the driver has started, so that this runs before the driver's own handlers.
    if (first_use) std::atexit([] { instance().at_exit(); });
    target.loaded_revision_ = state.revision;
    return true;
  }

  /// The newest first, as on the host.
  template <class Chosen>
  void unload(Chosen chosen) {
    for (std::size_t index = visits_.size(); index-- != 0;) {
      if (!chosen(visits_[index])) continue;
      const Visit visit = std::move(visits_[index]);
      visits_.erase(visits_.begin() + index);
      if (!visit.loaded) continue;
      if (visit.target->device().may_be_tidied()) visit.target->device().drain();
      const std::lock_guard writing(visit.target->table().lock);
      visit.target->table().withdraw(visit.image);
    }
  }

  std::string why_on_host(int number) {
    if (count_ == 0) return absence_.text();
    if (number < 0 || number >= count_)
      return fmt::format("there is no device {}: the devices are 0 to {}", number, count_ - 1);
    const DeviceInfo& device = target(number).device().info();
    std::string reason = fmt::format("device {} ({}) has no code for it", number, device.target);
    for (const Image* image : snapshot().images)
      if (image->has_code_for(device.architecture))
        if (const std::optional<std::string> mismatch = image->mismatch(device)) reason += ":\n  " + *mismatch;
    return reason;
  }

  void after_fork() {
    forked_ = true;
    ++revision_;
  }

  /// Runs the device's destructors while its driver still can. Regions that come later run on the host.
  void at_exit() {
    const auto may_be_tidied = [](const Target* target) { return target->device().may_be_tidied(); };
    if (!std::all_of(targets_.begin(), targets_.begin() + count_, may_be_tidied)) return;
    try {
      if (Timeline* timeline = Timeline::busy_on_this_thread()) timeline->wait_for_all();
      const std::lock_guard lock(loading_mutex_);
      exiting_ = true;
      ++revision_;
      unload([](const Visit&) { return true; });
    } catch (const std::exception& error) {
      fatal_without_exit_handlers(error.what());
    }
  }

  std::atomic<unsigned> revision_ = 1;
  std::atomic<unsigned> numbered_revision_ = 0;
  std::atomic<int> count_ = 0;
  std::array<Target*, 256> targets_{};
  std::atomic<bool> forked_ = false;
  std::atomic<bool> exiting_ = false;

  std::mutex images_mutex_;
  std::vector<Image*> images_;
  bool shared_memory_ = false;
  bool pageable_memory_ = false;

  /// Taken before `images_mutex_`. Recursive, because a device constructor may end the process.
  std::recursive_mutex loading_mutex_;
  std::vector<Visit> visits_;
  Absence absence_;
  bool explained_ = false;
};

void add_image(Image& image, const Requirements& requirements) { Registry::instance().add(image, requirements); }

void remove_image(Image& image) { Registry::instance().remove(image); }

int device_count() { return Registry::instance().count(); }

Device& numbered_device(int number) { return Registry::instance().target(number).device(); }

Target* find_target(int number) { return Registry::instance().find(number); }

void explain_host_fallback(int number) { Registry::instance().explain(number); }

}  // namespace doorbell::mapping
