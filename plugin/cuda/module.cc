#include "plugin/cuda/module.h"

#include <cstdlib>

#include "plugin/core/code_cache.h"
#include "plugin/core/error.h"
#include "plugin/core/log.h"
#include "plugin/core/threads.h"
#include "plugin/cuda/cubin.h"

namespace doorbell::cuda {
namespace {

bool is_binary(std::string_view code) { return code.starts_with("\177ELF") || code.starts_with("\x50\xed\x55\xba"); }

/// GOMP_NVPTX_JIT is a list of -O0 to -O4, of which the last counts.
std::uintptr_t optimisation_level() {
  std::uintptr_t level = 4;
  const char* const value = std::getenv("GOMP_NVPTX_JIT");
  for (std::string_view rest = value != nullptr ? value : ""; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    if (word.size() == 3 && word.starts_with("-O") && word[2] >= '0' && word[2] <= '4')
      level = word[2] - '0';
    else if (!word.empty())
      fail("GOMP_NVPTX_JIT: unknown option '{}'; the options are -O0 to -O4", word);
  }
  return level;
}

std::string compile(std::span<const std::string_view> parts, std::uintptr_t level, int driver_version) {
  constexpr int first_version_with_threads = 13000;
  std::array<char, 4096> errors{};
  JitOption options[] = {JitOption::error_log, JitOption::error_log_bytes, JitOption::optimisation_level,
                         JitOption::threads};
  void* values[] = {errors.data(), pointer_to(errors.size() - 1), pointer_to(level), pointer_to(usable_cores())};
  LinkHandle created = nullptr;
  api().link_create(std::size(options) - (driver_version < first_version_with_threads ? 1 : 0), options, values,
                    &created);
  const std::unique_ptr<CUlinkState_st, decltype([](LinkHandle link) { api().link_destroy.if_possible(link); })> link(
      created);

  const auto check = [&](const char* call, Result result) {
    if (result == Result::unsupported_ptx_version)
      fail("NVIDIA's driver is too old for this program's PTX: update it, or compile with a lower -mptx");
    if (result != Result::success)
      fail("NVIDIA's driver cannot compile the program's PTX: {}: {}\n{}", call, describe(result), errors.data());
  };
  for (const std::string_view part : parts)
    check("cuLinkAddData_v2", api().link_add.unchecked(link.get(), jit_input_ptx, part.data(), part.size() + 1, nullptr,
                                                       0, nullptr, nullptr));
  const char* cubin = nullptr;
  std::size_t bytes = 0;
  check("cuLinkComplete", api().link_complete.unchecked(link.get(), &cubin, &bytes));
  return {cubin, bytes};
}

/// Returns the cubin that it has loaded as `module`.
std::string load_ptx(const Context& context, std::span<const std::string_view> parts, ModuleHandle& module) {
  const std::uintptr_t level = optimisation_level();
  int version = 0;
  api().driver_version(&version);
  const CachedCode cached(parts,
                          fmt::format("driver {} sm_{}{} -O{}", version,
                                      device_attribute(context.device(), DeviceAttribute::capability_major),
                                      device_attribute(context.device(), DeviceAttribute::capability_minor), level));
  if (std::optional<std::string> cubin = cached.read();
      cubin && api().module_load.unchecked(&module, cubin->data()) == Result::success) {
    log(LogLevel::debug, "found compiled PTX in the cache");
    return std::move(*cubin);
  }
  std::string cubin = compile(parts, level, version);
  api().module_load(&module, cubin.data());
  cached.write(cubin);
  return cubin;
}

class CudaModule final : public Module {
 public:
  CudaModule(const Context& context, std::span<const std::string_view> parts, std::function<void()> before_unloading)
      : context_(context), before_unloading_(std::move(before_unloading)) {
    context_.enter();
    // Clang's programs bring binaries, and GCC's bring PTX.
    if (parts.size() == 1 && is_binary(parts[0])) {
      api().module_load(&handle_, parts[0].data());
      unbounded_kernels_ = kernels_with_unbounded_stacks(parts[0]);
      stack_variable_ = "LIBOMPTARGET_STACK_SIZE";
    } else {
      unbounded_kernels_ = kernels_with_unbounded_stacks(load_ptx(context, parts, handle_));
      stack_variable_ = "GOMP_NVPTX_NATIVE_GPU_THREAD_STACK_SIZE";
    }
  }

  ~CudaModule() override {
    if (before_unloading_) before_unloading_();
    api().set_current_context.if_possible(context_.handle());
    api().module_unload.if_possible(handle_);
  }

  std::optional<Function> function(const std::string& name) const override {
    context_.enter();
    FunctionHandle found = nullptr;
    if (!api().module_function.unless(Result::not_found, &found, handle_, name.c_str())) return std::nullopt;
    const auto attribute = [&](FunctionAttribute which) {
      int value = 0;
      api().function_attribute(&value, which, found);
      return static_cast<std::uint32_t>(value);
    };
    return Function{.name = name,
                    .handle = address_of(found),
                    .registers_per_lane = attribute(FunctionAttribute::registers),
                    .max_lanes_per_group = attribute(FunctionAttribute::max_threads_per_block),
                    .group_bytes = attribute(FunctionAttribute::shared_bytes),
                    .private_bytes = attribute(FunctionAttribute::local_bytes),
                    .stack_variable = unbounded_kernels_.contains(name) ? stack_variable_ : nullptr};
  }

  std::optional<DeviceRange> variable(const std::string& name) const override {
    context_.enter();
    DeviceRange range;
    if (!api().module_variable.unless(Result::not_found, &range.address, &range.bytes, handle_, name.c_str()))
      return std::nullopt;
    return range;
  }

 private:
  const Context& context_;
  std::function<void()> before_unloading_;
  ModuleHandle handle_ = nullptr;
  std::set<std::string> unbounded_kernels_;
  const char* stack_variable_;
};

}  // namespace

std::unique_ptr<Module> load_module(const Context& context, std::span<const std::string_view> parts,
                                    std::function<void()> before_unloading) {
  return std::make_unique<CudaModule>(context, parts, std::move(before_unloading));
}

}  // namespace doorbell::cuda
