#include "libgomp-shim/gcc/images.h"

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "libgomp-shim/dynamic_object.h"
#include "libgomp-shim/gcc/libgomp.h"
#include "libgomp-shim/gcc/reverse_offload.h"
#include "libgomp-shim/mapping/devices.h"
#include "plugin/core/log.h"
#include "plugin/images/gcc_devices.h"
#include "plugin/images/gcc_image.h"

namespace doorbell::gcc {
namespace {

using mapping::Target;

constexpr unsigned newest_library_version = 4;

/// The linker's lists of what an executable or a library offloads.
struct HostTable {
  struct Variable {
    static constexpr std::uintptr_t link_bit = std::uintptr_t{1} << 63;
    mapping::HostAddress address;
    std::uintptr_t size;
  };

  void (*const* regions)(void*);
  void (*const* regions_end)(void*);
  const Variable* variables;
  const Variable* variables_end;
  // From library version 3.
  const std::uint64_t* indirect_functions;
  const std::uint64_t* indirect_functions_end;
};

/// Where images that may change their ICVs keep them. A region's host version makes the same calls as its kernel, so
/// the host's imports tell which images those are, and the others' launches need not ask the device.
class ChangingIcvs {
 public:
  static ChangingIcvs& instance() {
    static ChangingIcvs& icvs = *new ChangingIcvs;
    return icvs;
  }

  static inline std::atomic<bool> any = false;

  void add(const Target& target, const HostTable& table, DeviceRange variable) {
    bool changes = false;
    DynamicObject::for_each([&](const DynamicObject& object) {
      if (!object.holds(&table)) return;
      for (const char* setter : {"omp_set_num_teams", "omp_set_teams_thread_limit"})
        object.for_each_import(setter, [&](const void*) { changes = true; });
    });
    if (!changes || variable.bytes != sizeof(GccDeviceIcvs)) return;
    const std::lock_guard lock(mutex_);
    entries_.push_back({&target, &table, variable.address});
    any = true;
  }

  void remove(const HostTable& table) {
    const std::lock_guard lock(mutex_);
    std::erase_if(entries_, [&](const Entry& entry) { return entry.table == &table; });
  }

  std::optional<DeviceAddress> find(const Target& target, void (*region)(void*)) {
    const std::lock_guard lock(mutex_);
    for (const Entry& entry : entries_)
      if (entry.target == &target && std::count(entry.table->regions, entry.table->regions_end, region) != 0)
        return entry.variable;
    return std::nullopt;
  }

 private:
  struct Entry {
    const Target* target;
    const HostTable* table;
    DeviceAddress variable;
  };

  std::mutex mutex_;
  std::vector<Entry> entries_;
};

class Loaded : public mapping::LoadedImage {
 public:
  Loaded(Target& target, const GccDescriptor& descriptor, const HostTable& table) : target_(target), table_(table) {
    const bool has_indirect =
        descriptor.library_version() >= 3 && table.indirect_functions != table.indirect_functions_end;
    image_ = GccImage::load(target.device(), descriptor,
                            {.icvs = gcc_initial_icvs(target.number()),
                             .host_indirect_functions = has_indirect ? table.indirect_functions : nullptr,
                             .reverse_offload = [this](const ReverseOffload& request) { serve(request); }});

    const std::span regions(table.regions, table.regions_end);
    const std::span variables(table.variables, table.variables_end);
    if (regions.size() != image_->kernels().size() || variables.size() != image_->variables().size())
      fail("the host has {} regions and {} variables, but its device code has {} and {}", regions.size(),
           variables.size(), image_->kernels().size(), image_->variables().size());
    for (std::size_t index = 0; index < regions.size(); ++index)
      if (const Kernel* kernel = image_->kernels()[index])
        target.add_kernel(reinterpret_cast<const void*>(regions[index]), *kernel);
    for (std::size_t index = 0; index < variables.size(); ++index) add(variables[index], image_->variables()[index]);
    if (const std::optional<DeviceRange> icvs = image_->icv_variable())
      ChangingIcvs::instance().add(target, table, *icvs);
  }

  Loaded(const Loaded&) = delete;
  ~Loaded() override { ChangingIcvs::instance().remove(table_); }

 private:
  void add(const HostTable::Variable& variable, DeviceRange storage) {
    if ((variable.size & HostTable::Variable::link_bit) != 0)
      return target_.add_link_variable(variable.address, variable.size & ~HostTable::Variable::link_bit,
                                       storage.address);
    if (variable.size != storage.bytes)
      fail("the `declare target` variable at {:#x} has {} bytes on the host and {} on the device", variable.address,
           variable.size, storage.bytes);
    target_.add_variable(variable.address, storage);
  }

  void serve(const ReverseOffload& request) const {
    const std::span<const DeviceAddress> known =
        image_ ? image_->reverse_offload_addresses() : std::span<DeviceAddress>();
    const auto found = std::ranges::find(known, request.function);
    if (found == known.end()) fail("the device asked the host to run an unknown region ({:#x})", request.function);
    run_reverse_offload(target_, table_.regions[found - known.begin()], request);
  }

  Target& target_;
  const HostTable& table_;
  std::shared_ptr<GccImage> image_;
};

class Image : public mapping::Image {
 public:
  explicit Image(const Registration& registration)
      : registration_(registration), descriptor_{registration.version, registration.data} {
    if (descriptor_.library_version() < 2) return;
    const auto* const words = static_cast<const std::uint64_t*>(registration.data);
    requirements_ = static_cast<unsigned>(words[0]);
    descriptor_.data = words + 1;
  }

  const Registration& registration() const { return registration_; }
  unsigned requirements() const { return requirements_; }

  bool has_code_for(Architecture architecture) const override {
    return architecture == (registration_.device_type == gomp_type::gcn ? Architecture::amdgcn : Architecture::nvptx);
  }

  std::optional<std::string> mismatch(const DeviceInfo& device) const override {
    std::optional<std::string> unmet = unmet_requirement(requirements_, device);
    return unmet ? unmet : gcc_image_mismatch(descriptor_, device);
  }

  std::unique_ptr<mapping::LoadedImage> load(Target& target) override {
    return std::make_unique<Loaded>(target, descriptor_, *static_cast<const HostTable*>(registration_.host_table));
  }

 private:
  Registration registration_;
  GccDescriptor descriptor_;
  unsigned requirements_ = 0;
};

/// OpenACC keeps its data in libgomp's table, where the shim's regions would not find it.
std::optional<std::string> find_openacc() {
  std::optional<std::string> reason;
  DynamicObject::for_each([&](const DynamicObject& object) {
    if (object.supplier("OACC_"))
      reason = fmt::format("{} uses OpenACC", *object.path() != '\0' ? object.path() : "the program");
  });
  return reason;
}

class Images {
 public:
  enum class Choice { open, shim, libgomp };

  /// Never destroyed: libraries unregister after the exit handlers have run.
  static Images& instance() {
    static Images& images = *new Images;
    return images;
  }

  static inline std::atomic<Choice> choice = Choice::open;

  bool add(const Registration& registration) {
    const std::lock_guard lock(mutex_);
    if (choice == Choice::libgomp) return false;
    if (const std::optional<std::string> reason = objection(registration)) {
      if (choice == Choice::shim)
        fail("{}, and it was loaded after the shim began to serve this process; run with --runtime=plugin", *reason);
      give_up(LogLevel::info, *reason);
      return false;
    }
    Image& image = images_.emplace_back(registration);
    using namespace gcc_requires;
    mapping::add_image(image, {.shared_memory = (image.requirements() & (unified_shared_memory | self_maps)) != 0});
    return true;
  }

  bool remove(const Registration& registration) {
    std::list<Image> removed;
    {
      const std::lock_guard lock(mutex_);
      const auto is_this = [&](const Image& image) { return image.registration().data == registration.data; };
      const auto image = std::ranges::find_if(images_, is_this);
      if (image == images_.end()) return false;
      removed.splice(removed.begin(), images_, image);
    }
    mapping::remove_image(removed.front());
    return true;
  }

  void leave(const std::string& reason) {
    const std::lock_guard lock(mutex_);
    give_up(LogLevel::info, reason);
  }

  /// At the first device call. Libraries with no device code of their own may have come since the last image.
  void decide() {
    const std::optional<std::string> openacc = find_openacc();
    const bool has_devices = openacc || mapping::device_count() != 0;  // Opens drivers, so not under the mutex.
    const std::lock_guard lock(mutex_);
    if (choice != Choice::open) return;
    if (openacc) {
      give_up(LogLevel::info, *openacc);
    } else if (!has_devices) {
      give_up(LogLevel::debug, "there is no device");  // The plugins say why.
    } else {
      log(LogLevel::debug, "the shim serves this process");
      shim_keeps_mappings = true;
      choice = Choice::shim;
    }
  }

 private:
  std::optional<std::string> objection(const Registration& registration) const {
    const unsigned version = GccDescriptor{registration.version}.library_version();
    if (version == 0 || version > newest_library_version)
      return fmt::format("an image has a version that the shim does not know ({})", version);
    if (registration.device_type != gomp_type::nvptx && registration.device_type != gomp_type::gcn)
      return fmt::format("an image is for a kind of device that the shim does not know ({})", registration.device_type);
    const unsigned requirements = Image(registration).requirements();
    const auto differs = [&](const Image& image) {
      return requirements != 0 && image.requirements() != 0 && image.requirements() != requirements;
    };
    if (std::ranges::any_of(images_, differs)) return "an image's `requires` clauses differ from another's";
    return find_openacc();
  }

  void give_up(LogLevel level, const std::string& reason) {
    log(level, "the shim leaves this process to libgomp, because {}", reason);
    for (Image& image : images_) {
      mapping::remove_image(image);
      const auto& [version, host_table, device_type, data] = image.registration();
      libgomp->register_image(version, host_table, device_type, data);
    }
    images_.clear();
    choice = Choice::libgomp;
  }

  std::mutex mutex_;
  std::list<Image> images_;
};

}  // namespace

void leave_to_libgomp(const char* reason) { Images::instance().leave(reason); }

bool register_image(const Registration& registration) { return Images::instance().add(registration); }

bool unregister_image(const Registration& registration) { return Images::instance().remove(registration); }

GccDeviceIcvs device_icvs(const Target& target, void (*region)(void*)) {
  if (ChangingIcvs::any.load(std::memory_order_relaxed)) [[unlikely]] {
    if (const std::optional<DeviceAddress> variable = ChangingIcvs::instance().find(target, region)) {
      GccDeviceIcvs icvs;
      target.device().copy_to_host(&icvs, *variable, sizeof icvs);
      return icvs;
    }
  }
  thread_local const Target* known_target = nullptr;
  thread_local GccDeviceIcvs initial;
  if (std::exchange(known_target, &target) != &target) initial = gcc_initial_icvs(target.number());
  return initial;
}

bool serves() {
  if (Images::choice.load(std::memory_order_acquire) == Images::Choice::open) [[unlikely]]
    Images::instance().decide();
  return Images::choice.load(std::memory_order_acquire) == Images::Choice::shim;
}

}  // namespace doorbell::gcc
