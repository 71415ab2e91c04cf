// One of GCC's PTX images on a device.
#include <algorithm>
#include <charconv>
#include <deque>

#include "plugin/core/log.h"
#include "plugin/core/session.h"
#include "plugin/images/gcc_code.h"
#include "plugin/images/ptx/rewrite_cache.h"
#include "plugin/images/ptx_kernel.h"
#include "plugin/images/ptx_needs.h"
#include "plugin/images/ptx_service.h"

namespace doorbell {
namespace {

constexpr unsigned device_version = 1;

/// As mkoffload lays it out.
struct PtxDescriptor {
  struct Text {
    const char* code;
    std::size_t bytes;
  };
  struct Entry {
    const char* name;
    std::uint16_t openacc_dimensions[3];
  };

  const Text* texts;
  std::uint32_t text_count;
  const char* const* variables;
  std::uint32_t variable_count;
  const Entry* kernels;
  std::uint32_t kernel_count;
};

const PtxDescriptor& layout_of(const GccDescriptor& descriptor) {
  return *static_cast<const PtxDescriptor*>(descriptor.data);
}

constexpr const char* constructors = "__do_global_ctors__entry";
constexpr const char* destructors = "__do_global_dtors__entry";
constexpr const char* openmp_suffix = "__mgomp";
constexpr const char* function_table = "$offload_func_table";
constexpr const char* indirect_function_table = "$offload_ind_func_table";

ptx::Source source_of(const PtxDescriptor& image) {
  ptx::Source source;
  for (const PtxDescriptor::Text& text : std::span(image.texts, image.text_count)) source.texts.emplace_back(text.code);
  for (const PtxDescriptor::Entry& kernel : std::span(image.kernels, image.kernel_count))
    source.kernels.emplace_back(kernel.name);
  source.variables.assign(image.variables, image.variables + image.variable_count);
  source.optional_names = {"__gomp_device_num",         "__gomp_additional_icvs", "__gomp_indirect_addr_map",
                           "__gomp_indirect_addr_hmap", function_table,           indirect_function_table};
  for (const std::string name : {constructors, destructors})
    source.optional_names.insert(source.optional_names.end(), {name, name + openmp_suffix});
  return source;
}

/// GCC's libraries can always print, but only their last words. The program's text is the one with its kernels.
bool own_code_prints(const PtxDescriptor& image) {
  if (image.kernel_count == 0) return false;
  for (const PtxDescriptor::Text& text : std::span(image.texts, image.text_count)) {
    const auto has = [code = std::string_view(text.code)](std::string_view part) {
      return code.find(part) != std::string_view::npos;
    };
    if (has(image.kernels[0].name))
      return std::ranges::any_of(
          std::array{"printf (", " puts (", " fputs (", " putchar (", " write (", " fwrite (", "_gfortran_st_write"},
          has);
  }
  return false;
}

/// 90 for "sm_90".
unsigned target_number(const DeviceInfo& device) {
  unsigned number = 0;
  const std::string_view digits = std::string_view(device.target).substr(device.target.find('_') + 1);
  std::from_chars(digits.begin(), digits.end(), number);
  return number;
}

class PtxCode final : public GccCode {
 public:
  PtxCode(Device& device, const GccDescriptor& descriptor, ReverseOffloadHandler handler)
      : device_(device), context_{.device = device.info(), .dispatcher = {}} {
    const PtxDescriptor& image = layout_of(descriptor);
    const std::size_t native_stack_bytes = environment_count("GOMP_NVPTX_NATIVE_GPU_THREAD_STACK_SIZE").value_or(0);
    device.backend().raise_limits({.stack_bytes = native_stack_bytes});
    load(image);
    if (descriptor.library_version() >= 3)
      context_.low_latency_bytes = environment_count("GOMP_NVPTX_LOWLAT_POOL").value_or(8_KiB);
    if (code_.has_dispatcher) context_.dispatcher = function("doorbell_dispatcher");
    if (context_.dispatcher && context_.dispatcher->max_lanes_per_group < device::dispatcher_warps * device::warp_lanes)
      context_.dispatcher.reset();

    service_.emplace(device, *module_, code_.kernels, std::move(handler));
    for (const ptx::KernelPlan& plan : code_.kernels) {
      const std::uint16_t* const fixed = image.kernels[plan.number].openacc_dimensions;
      const bool is_served =
          plan.prints || plan.reports_incidents || (!plan.lean && service_->serves_reverse_offload());
      kernels_.emplace_back(context_, plan, function(plan.name),
                            std::array<std::uint32_t, 3>{fixed[0], fixed[1], fixed[2]},
                            is_served ? &*service_ : nullptr);
      describe(plan);
    }
    if (!context_.prints_through_driver && own_code_prints(image)) leave_stack_for_output(native_stack_bytes);

    if (const std::optional<DeviceRange> tick = module_->variable("__nvptx_clocktick")) {
      const double seconds = 1.0 / static_cast<double>(device.info().clock_hertz);
      device.copy_to_device(tick->address, &seconds, sizeof seconds);
    }
  }

  std::vector<const Kernel*> kernels() const override {
    std::vector<const Kernel*> all;
    all.reserve(kernels_.size());
    for (const PtxKernel& kernel : kernels_) all.push_back(&kernel);
    return all;
  }

  std::vector<DeviceRange> variables() override {
    std::vector<DeviceRange> all;
    for (const std::string& name : code_.variables) {
      const std::optional<DeviceRange> found = module_->variable(name);
      if (!found) fail("the image lists the variable {} and lacks it", name);
      all.push_back(*found);
    }
    return all;
  }

  std::optional<DeviceRange> runtime_variable(const std::string& name) const override {
    return module_->variable(name);
  }

  std::vector<DeviceAddress> reverse_offload_addresses() override {
    std::vector<DeviceAddress> addresses;
    if (service_->serves_reverse_offload()) addresses = read_table(function_table);
    if (std::ranges::count(addresses, 0) == std::ssize(addresses)) addresses.clear();
    return addresses;
  }

  std::vector<DeviceAddress> indirect_function_addresses() override { return read_table(indirect_function_table); }

  void run_constructors() override { run_structors(constructors); }
  void run_destructors() override { run_structors(destructors); }

 private:
  void load(const PtxDescriptor& image) {
    const ptx::Source source = source_of(image);
    try {
      code_ = ptx::rewrite_once(source, target_number(device_.info()));
      const std::array<std::string_view, 2> texts{code_.text, code_.output_text};
      module_ = device_.backend().load(std::span(texts).first(code_.output_text.empty() ? 1 : 2));
      code_.text = code_.output_text = {};
      return;
    } catch (const DeviceFault&) {
      throw;
    } catch (const std::exception& error) {
      // The driver is stricter with one text than with several, for instance about prototypes.
      log(LogLevel::info, "an image runs as GCC made it: {}", error.what());
      code_ = ptx::unchanged(source, "the image is not rewritten");
    }
    context_.prints_through_driver = true;
    device_.backend().raise_limits({.prints = own_code_prints(image)});
    module_ = device_.backend().load(source.texts);
  }

  /// The driver sizes a kernel's stack where it can, and otherwise gives a fixed one, which our `vprintf` must not eat
  /// into.
  void leave_stack_for_output(std::size_t asked_bytes) {
    constexpr std::size_t drivers_default = 1024, for_output = 256;
    const auto needs_it = [&](const ptx::KernelPlan& plan) {
      return plan.prints && function(plan.name).stack_variable != nullptr;
    };
    if (std::ranges::any_of(code_.kernels, needs_it))
      device_.backend().raise_limits({.stack_bytes = std::max(asked_bytes, drivers_default) + for_output});
  }

  static void describe(const ptx::KernelPlan& plan) {
    if (plan.lean)
      log(LogLevel::info, "kernel {} uses Doorbell's device runtime{}", plan.name,
          plan.lean->teams_are_lanes     ? ", with a team in every lane"
          : plan.lean->threads_are_lanes ? ", with a thread in every lane"
                                         : "");
    else if (!plan.obstacle.empty())
      log(LogLevel::info, "kernel {} uses GCC's device runtime: {}", plan.name, plan.obstacle);
  }

  Function function(const std::string& name) const {
    std::optional<Function> found = module_->function(name);
    if (!found) fail("the image lists the kernel {} and lacks it", name);
    return std::move(*found);
  }

  std::vector<DeviceAddress> read_table(const std::string& name) {
    const DeviceRange table = module_->variable(name).value_or(DeviceRange{});
    std::vector<DeviceAddress> words(table.bytes / sizeof(DeviceAddress));
    if (!words.empty()) device_.copy_to_host(words.data(), table.address, std::span(words).size_bytes());
    return words;
  }

  void run_structors(const std::string& name) {
    for (const bool is_openmp : {false, true})
      if (std::optional<Function> entry = module_->function(is_openmp ? name + openmp_suffix : name)) {
        const PtxStructorKernel kernel(context_, std::move(*entry), is_openmp, *service_);
        Session session(device_);
        session.launch(kernel, {});
        session.run();
      }
  }

  Device& device_;
  PtxImageContext context_;
  ptx::Rewritten code_;
  std::unique_ptr<Module> module_;
  std::optional<PtxService> service_;
  std::deque<PtxKernel> kernels_;
};

}  // namespace

std::optional<std::string> ptx_mismatch(const GccDescriptor& descriptor, const DeviceInfo& device) {
  if (descriptor.device_version() > device_version)
    return fmt::format("the program's PTX image has version {}, and Doorbell knows those up to {}",
                       descriptor.device_version(), device_version);
  const PtxDescriptor& image = layout_of(descriptor);
  PtxNeeds needs;
  for (const PtxDescriptor::Text& text : std::span(image.texts, image.text_count))
    needs.include({text.code, text.bytes});
  return needs.unmet_by(device);
}

std::unique_ptr<GccCode> load_ptx(Device& device, const GccDescriptor& descriptor, ReverseOffloadHandler handler) {
  return std::make_unique<PtxCode>(device, descriptor, std::move(handler));
}

}  // namespace doorbell
