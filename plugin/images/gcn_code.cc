// GCC's images for AMD GPUs: the descriptor that mkoffload writes, and the tables inside the code object.
#include <deque>

#include "plugin/core/events.h"
#include "plugin/core/log.h"
#include "plugin/core/session.h"
#include "plugin/core/settings.h"
#include "plugin/images/bundle.h"
#include "plugin/images/gcc_code.h"
#include "plugin/images/gcn_kernel.h"
#include "plugin/images/gcn_lanes.h"
#include "plugin/images/gcn_stack_checks.h"
#include "plugin/images/target_id.h"

namespace doorbell {
namespace {

struct KernelInfo {
  const char* name;
  std::array<std::int32_t, 3> openacc_dimensions;
  std::int32_t scalar_registers;  ///< These two are for the first code object only, so they go unused.
  std::int32_t vector_registers;
};

/// A reverse-offloaded region is listed among the kernels, but on the device it is only an address that names it.
class ReverseOffloadStandIn final : public Kernel {
 public:
  explicit ReverseOffloadStandIn(std::string name) : name_(std::move(name)) {}

  std::string_view name() const override { return name_; }
  void prepare(const LaunchRequest&, LaunchResources&, KernelDispatch&) const override {
    fail("{} is a region for the host, and cannot be launched", name_);
  }

 private:
  std::string name_;
};

class Descriptor {
 public:
  explicit Descriptor(const GccDescriptor& descriptor)
      : layout_(*static_cast<const Layout*>(descriptor.data)), has_indirect_(descriptor.library_version() >= 3) {}

  std::span<const KernelInfo> kernels() const { return {layout_.kernels, layout_.kernel_count}; }
  std::size_t indirect_function_count() const { return has_indirect_ ? layout_.counts[0] : 0; }
  std::size_t variable_count() const { return layout_.counts[has_indirect_ ? 1 : 0]; }

  /// The one that GCC registered, then those that `doorbell cc` bundled with it.
  std::vector<std::string_view> code_objects() const {
    std::vector<std::string_view> objects = bundled_code_objects(&layout_);
    objects.emplace(objects.begin(), layout_.image->bytes, layout_.image->size);
    return objects;
  }

 private:
  struct Layout {
    struct Image {
      std::size_t size;
      const char* bytes;
    };
    const Image* image;
    std::uint32_t kernel_count;
    const KernelInfo* kernels;
    std::array<std::uint32_t, 2> counts;
  };

  const Layout& layout_;
  bool has_indirect_;
};

std::vector<TargetId> targets_of(std::span<const std::string_view> code_objects) {
  std::vector<TargetId> targets;
  for (const std::string_view object : code_objects) targets.push_back(TargetId::of(ElfFile(object)));
  return targets;
}

std::string_view best_object(const Device& device, const Descriptor& descriptor) {
  const std::vector<std::string_view> objects = descriptor.code_objects();
  const std::vector<TargetId> targets = targets_of(objects);
  const std::optional<std::size_t> best = best_target(targets, device.info());
  if (!best) throw Error(*target_mismatch(targets, device.info(), Compiler::gcc));
  log(LogLevel::info, "loading code for {} on {}", targets[*best].text(), device.info().name);
  return objects[*best];
}

class GcnCode final : public GccCode {
 public:
  GcnCode(Device& device, const GccDescriptor& descriptor, ReverseOffloadHandler handler)
      : descriptor_(descriptor),
        object_(best_object(device, descriptor_)),
        runtime_{device, GcnConvention::of(descriptor.library_version(), descriptor.device_version(), is_gcc_15()),
                 std::move(handler)},
        heap_(nullptr, {&device}) {
    GcnStacks stacks(elf_);
    load(stacks);
    for (const KernelInfo& info : descriptor_.kernels()) add_kernel(info, stacks.need_of(info.name));
    if (observed())
      for (GcnKernel& kernel : kernels_) kernel.lacks_simd = gcn_kernel_lacks_simd(elf_, kernel.name());

    // The heap begins with the size of the rest.
    const std::uint64_t heap_bytes = runtime_.convention.heap_bytes;
    try {
      heap_.reset(pointer_to(runtime_.heap = device.allocate(sizeof heap_bytes + heap_bytes)));
    } catch (const OutOfMemory& error) {
      fail<OutOfMemory>("no room for the device's heap, which GCN_HEAP_SIZE can make smaller: {}", error.what());
    }
    if (observed()) publish(&Observer::reserved, {device, {runtime_.heap, sizeof heap_bytes + heap_bytes}});
    device.copy_to_device(runtime_.heap, &heap_bytes, sizeof heap_bytes);
  }

  std::vector<const Kernel*> kernels() const override { return regions_; }

  std::vector<DeviceRange> variables() override {
    return read_table<DeviceRange>(".offload_var_table", descriptor_.variable_count());
  }

  std::optional<DeviceRange> runtime_variable(const std::string& name) const override {
    return module_->variable(name);
  }

  std::vector<DeviceAddress> reverse_offload_addresses() override {
    const std::string table = ".offload_func_table";
    if (!runtime_.reverse_offload || !module_->variable(table)) return {};
    return read_table<DeviceAddress>(table, regions_.size());
  }

  std::vector<DeviceAddress> indirect_function_addresses() override {
    return read_table<DeviceAddress>(".offload_ind_func_table", descriptor_.indirect_function_count());
  }

  void run_constructors() override { run(constructors_); }
  void run_destructors() override { run(destructors_); }

 private:
  struct ReleaseOn {
    Device* device;
    void operator()(void* memory) const { device->release(address_of(memory)); }
  };

  /// No version word tells GCC 15 from 14, but this routine arrived in the same file as the loop over teams.
  bool is_gcc_15() const { return elf_.symbol("omp_get_uid_from_device").has_value(); }

  void load(GcnStacks& stacks) {
    Device& device = runtime_.device;
    for (const KernelInfo& info : descriptor_.kernels()) stacks.need_of(info.name);
    const std::vector<ElfSymbol> functions = stacks.functions_to_check();
    // Any kernel may reach one through a pointer, and a stack that is enough with no checks must be enough with them.
    if (!functions.empty()) runtime_.stack_reserve = gcn_stack_reserve;
    // The simulator's checker looks at every frame, and needs the code where its source lines say that it is.
    if (enabled(Optimisation::stack_checks) && !(settings().check && device.info().simulated)) {
      auto [bytes, is_complete] = with_stack_checks(elf_, functions, runtime_.convention.stacks_are_scratch);
      checking_object_ = std::move(bytes);
      runtime_.checks_stacks = is_complete;
    }
    const std::string_view object = checking_object_.empty() ? object_ : checking_object_;
    module_ = device.backend().load({&object, 1});
  }

  void add_kernel(const KernelInfo& info, GcnStackNeed stack) {
    const std::string name = info.name;
    std::optional<Function> function = module_->function(name);
    if (!function && name.find(".nohost.") != std::string::npos)
      return regions_.push_back(&stand_ins_.emplace_back(name));
    if (!function) fail("the code object lacks kernel {}, which its image lists", name);

    const Kernel** special = name == "_init_array" ? &constructors_ : name == "_fini_array" ? &destructors_ : nullptr;
    const auto role = special != nullptr ? GcnKernel::Role::housekeeping : GcnKernel::Role::region;
    const Kernel* kernel = &kernels_.emplace_back(runtime_, std::move(*function), role, info.openacc_dimensions, stack);
    if (special != nullptr)
      *special = kernel;
    else
      regions_.push_back(kernel);
  }

  /// The loader has relocated the tables, so they are read from the device. Their symbols have no size.
  template <class Entry>
  std::vector<Entry> read_table(const std::string& name, std::size_t count) const {
    if (count == 0) return {};
    const std::optional<DeviceRange> table = module_->variable(name);
    if (!table) fail("the code object lacks {}, in which its image lists {} entries", name, count);
    std::vector<Entry> entries(count);
    runtime_.device.copy_to_host(entries.data(), table->address, count * sizeof(Entry));
    return entries;
  }

  void run(const Kernel* kernel) const {
    if (kernel == nullptr) return;
    Session session(runtime_.device);
    session.launch(*kernel, {});
    session.run();
  }

  Descriptor descriptor_;
  std::string_view object_;
  ElfFile elf_{object_};
  std::string checking_object_;  ///< Loaded in its place, unless empty.
  std::unique_ptr<Module> module_;
  GcnRuntime runtime_;
  std::unique_ptr<void, ReleaseOn> heap_;
  std::deque<GcnKernel> kernels_;
  std::deque<ReverseOffloadStandIn> stand_ins_;
  std::vector<const Kernel*> regions_;
  const Kernel* constructors_ = nullptr;
  const Kernel* destructors_ = nullptr;
};

}  // namespace

std::optional<std::string> gcn_mismatch(const GccDescriptor& descriptor, const DeviceInfo& device) {
  if (descriptor.library_version() < 1 || descriptor.library_version() > 4 || descriptor.device_version() < 2 ||
      descriptor.device_version() > 3)
    return fmt::format("the image has version {}.{}, and this Doorbell knows those of GCC 12 to 16, from 1.2 to 4.3",
                       descriptor.library_version(), descriptor.device_version());
  return target_mismatch(targets_of(Descriptor(descriptor).code_objects()), device, Compiler::gcc);
}

std::unique_ptr<GccCode> load_gcn(Device& device, const GccDescriptor& descriptor, ReverseOffloadHandler handler) {
  return std::make_unique<GcnCode>(device, descriptor, std::move(handler));
}

}  // namespace doorbell
