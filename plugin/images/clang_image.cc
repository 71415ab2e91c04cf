#include "plugin/images/clang_image.h"

#include <elf.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "plugin/core/events.h"
#include "plugin/core/log.h"
#include "plugin/core/session.h"
#include "plugin/core/settings.h"
#include "plugin/images/clang_jit.h"
#include "plugin/images/clang_kernel.h"
#include "plugin/images/clang_rpc.h"
#include "plugin/images/elf_file.h"

namespace doorbell {
namespace {

using namespace std::string_view_literals;

/// `__omp_rtl_device_environment`.
struct DeviceEnvironment {
  std::uint32_t debug_kind;
  std::uint32_t device_count;
  std::uint32_t device_number;
  std::uint32_t dynamic_group_bytes;
  std::uint64_t clock_hertz;
  DeviceAddress indirect_calls;
  std::uint64_t indirect_call_count;
  std::uint64_t waves;
};

/// `__omp_rtl_device_memory_pool`, from which `malloc` takes on AMD GPUs up to LLVM 21.
struct HeapDescriptor {
  DeviceAddress next;
  /// The device adds this to the address of the descriptor, not of the heap, to find where the heap ends.
  std::uint64_t end_from_descriptor;
};

constexpr const char* heap_symbol = "__omp_rtl_device_memory_pool";
constexpr std::size_t default_heap_bytes = 512_MiB;
constexpr std::size_t unreferenced_heap_bytes = 64_KiB;
/// Larger reductions take their records from the queue's workspace.
constexpr std::size_t max_kept_reduction_bytes = 128_KiB;

/// Whether AMDGPU code may take the address of `symbol`. It adds a literal to the program counter, which points to the
/// instruction that holds the literal; a word that only looks like one costs some memory and nothing else.
bool may_refer_to(const ElfFile& object, const char* symbol) {
  const std::optional<ElfSymbol> target = object.symbol(symbol);
  const std::optional<ElfSection> text = object.section(".text");
  if (!target || !text) return true;
  for (std::size_t at = 0; at + 4 <= text->contents.size(); at += 4) {
    std::int32_t literal = 0;
    std::memcpy(&literal, text->contents.data() + at, sizeof literal);
    constexpr std::uint64_t slack = 32;
    if (text->address + at + literal - target->address < slack) return true;
  }
  return false;
}

/// The kernels of a cubin whose own code calls `malloc`, which the driver links as it loads.
std::set<std::string_view> callers_of_malloc(const ElfFile& cubin) {
  const std::optional<ElfSection> symbols = cubin.section(".symtab");
  const std::optional<ElfSection> names = cubin.section(".strtab");
  std::set<std::string_view> callers;
  if (!symbols || !names) return callers;
  const auto is_malloc = [&](std::size_t index) {
    Elf64_Sym symbol;
    if ((index + 1) * sizeof symbol > symbols->contents.size()) return false;
    std::memcpy(&symbol, symbols->contents.data() + index * sizeof symbol, sizeof symbol);
    return symbol.st_name < names->contents.size() && names->contents.substr(symbol.st_name).starts_with("malloc\0"sv);
  };
  for (const ElfSection& section : cubin.sections()) {
    for (const auto& [prefix, entry_bytes] :
         {std::pair{".rela.text."sv, sizeof(Elf64_Rela)}, {".rel.text."sv, sizeof(Elf64_Rel)}}) {
      if (!section.name.starts_with(prefix)) continue;
      for (std::size_t at = 0; at + entry_bytes <= section.contents.size(); at += entry_bytes) {
        Elf64_Rel relocation;
        std::memcpy(&relocation, section.contents.data() + at, sizeof relocation);
        if (is_malloc(ELF64_R_SYM(relocation.r_info))) callers.insert(section.name.substr(prefix.size()));
      }
    }
  }
  return callers;
}

}  // namespace

class ClangImage::State {
 public:
  State(Device& device, const ClangCode& code, std::size_t entries)
      : kernels(entries),
        addresses(entries),
        device_(device),
        compiled_(code.is_bitcode ? compile_bitcode(code, device.info()) : ""),
        code_(code.is_bitcode ? compiled_ : code.bytes) {
    const auto names = [&](std::string_view routine) { return code_.find(routine) != std::string_view::npos; };
    context_.prints = code.architecture == Architecture::nvptx && names("vprintf");
    context_.may_disturb_thread =
        code.architecture == Architecture::host && (names("omp_set_") || names("kmp_set_") || names("__kmpc_omp_task"));
    device.leave_room_for_code();
    device.backend().raise_limits({.stack_bytes = environment_count("LIBOMPTARGET_STACK_SIZE").value_or(0),
                                   .heap_bytes = environment_count("LIBOMPTARGET_HEAP_SIZE").value_or(0),
                                   .prints = context_.prints});
    module_ = device.backend().load({&code_, 1});
    context_.dynamic_group_bytes = environment_count("LIBOMPTARGET_SHARED_MEMORY_SIZE").value_or(0);
    context_.bounds = {.teams = environment_count("OMP_NUM_TEAMS").value_or(0),
                       .threads = environment_count("OMP_TEAMS_THREAD_LIMIT").value_or(0),
                       .reuses_teams = llvm_switch("LIBOMPTARGET_REUSE_BLOCKS_FOR_HIGH_TRIP_COUNT").value_or(true)};
    server_ = ClangRpcServer::start(device, *module_);
    context_.server = server_.get();
  }

  ~State() {
    for (const DeviceAddress address : allocations_) device_.release(address);
  }

  void find_entries(std::span<const ClangEntry> entries, bool shared_memory);
  void keep_launch_environments();
  void set_device_environment(std::span<const ClangEntry> entries, const ClangLoadOptions& options);
  void make_heap();
  /// `stage` is "init" or "fini".
  void run_array(std::string_view stage);
  /// False if the device must be left as it is.
  bool finish() {
    if (!device_.may_be_tidied()) return false;
    device_.drain();
    run_array("fini");
    return true;
  }

  std::vector<std::unique_ptr<ClangKernel>> kernels;
  std::vector<DeviceAddress> addresses;

 private:
  DeviceAddress allocate(std::size_t bytes) {
    const DeviceAddress address = allocations_.emplace_back(device_.allocate(bytes));
    if (observed()) publish(&Observer::reserved, {device_, {address, bytes}});
    return address;
  }

  template <class T>
  DeviceAddress upload(const std::vector<T>& values) {
    if (values.empty()) return 0;
    const DeviceAddress address = allocate(values.size() * sizeof(T));
    device_.copy_to_device(address, values.data(), values.size() * sizeof(T));
    return address;
  }

  /// Does nothing if the image lacks the variable.
  template <class T>
  void store(const std::string& name, const T& value) {
    if (const std::optional<DeviceRange> variable = module_->variable(name))
      device_.copy_to_device(variable->address, &value, std::min(sizeof value, variable->bytes));
  }

  void link_cubin_array(std::string_view stage);

  Device& device_;
  std::string compiled_;
  std::string_view code_;
  std::unique_ptr<Module> module_;
  std::unique_ptr<ClangRpcServer> server_;
  ClangKernelContext context_;
  std::vector<DeviceAddress> allocations_;
};

void ClangImage::State::find_entries(std::span<const ClangEntry> entries, bool shared_memory) {
  std::vector<ClangKernelConfiguration> configurations(entries.size());
  std::vector<std::optional<Function>> functions(entries.size());
  std::vector<std::optional<DeviceRange>> variables(entries.size());
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const ClangEntry& entry = entries[i];
    const bool is_kernel = entry.kind == ClangEntry::Kind::kernel;
    if (is_kernel) functions[i] = module_->function(entry.name);
    variables[i] = module_->variable(is_kernel ? fmt::format("{}_kernel_environment", entry.name) : entry.name);
    if (entry.kind != ClangEntry::Kind::variable || !variables[i]) continue;
    if (variables[i]->bytes != 0 && variables[i]->bytes != entry.bytes)
      fail("variable {} has {} bytes on the host but {} on the device", entry.name, entry.bytes, variables[i]->bytes);
    addresses[i] = variables[i]->address;
  }

  Session session(device_);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (!variables[i]) continue;
    const DeviceAddress address = variables[i]->address;
    switch (entries[i].kind) {
      case ClangEntry::Kind::kernel: session.copy_to_host(&configurations[i], address, sizeof configurations[i]); break;
      case ClangEntry::Kind::indirect: session.copy_to_host(&addresses[i], address, sizeof addresses[i]); break;
      case ClangEntry::Kind::variable:
        if (shared_memory) session.copy_to_device(address, entries[i].host, entries[i].bytes);
    }
  }
  session.run();

  std::set<std::string_view> allocating;
  if (device_.info().architecture == Architecture::nvptx && ElfFile::has_magic(code_) &&
      !environment_count("LIBOMPTARGET_HEAP_SIZE"))
    allocating = callers_of_malloc(ElfFile(code_));
  for (std::size_t i = 0; i < entries.size(); ++i)
    if (functions[i])
      kernels[i] = std::make_unique<ClangKernel>(device_.info(), std::move(*functions[i]), configurations[i], context_,
                                                 allocating.contains(entries[i].name));
}

void ClangImage::State::keep_launch_environments() {
  std::size_t bytes = 0;
  for (const auto& kernel : kernels)
    if (kernel && kernel->reduction_bytes() <= max_kept_reduction_bytes)
      bytes = std::max(bytes, round_up(kernel->reduction_bytes(), 256));
  if (bytes == 0) return;

  const DeviceAddress records = allocate(bytes * max_queues);
  std::vector<ClangLaunchEnvironment> environments(max_queues);
  for (unsigned queue = 0; queue < max_queues; ++queue) environments[queue].records = records + queue * bytes;
  context_.launch_environments = upload(environments);
  context_.kept_reduction_bytes = bytes;
}

void ClangImage::State::set_device_environment(std::span<const ClangEntry> entries, const ClangLoadOptions& options) {
  // Pairs of host and device address, which the device searches by bisection. A virtual table has one for each slot.
  std::vector<std::pair<std::uintptr_t, DeviceAddress>> calls;
  for (std::size_t i = 0; i < entries.size(); ++i)
    if (entries[i].kind == ClangEntry::Kind::indirect && addresses[i] != 0)
      for (std::size_t slot = 0; slot < entries[i].bytes; slot += sizeof(void*))
        calls.emplace_back(address_of(entries[i].host) + slot, addresses[i] + slot);
  std::ranges::sort(calls);

  const DeviceInfo& info = device_.info();
  store("__omp_rtl_device_environment",
        DeviceEnvironment{
            .debug_kind = static_cast<std::uint32_t>(environment_count("LIBOMPTARGET_DEVICE_RTL_DEBUG").value_or(0)),
            .device_count = static_cast<std::uint32_t>(options.device_count),
            .device_number = static_cast<std::uint32_t>(options.device_number),
            .dynamic_group_bytes = context_.dynamic_group_bytes,
            // On NVIDIA GPUs Clang's code reads the global timer, which counts nanoseconds.
            .clock_hertz = info.architecture == Architecture::nvptx ? 1'000'000'000 : info.clock_hertz,
            .indirect_calls = upload(calls),
            .indirect_call_count = calls.size(),
            .waves = std::uint64_t{info.compute_units} * info.max_lanes_per_unit / info.lanes_per_wave});
}

void ClangImage::State::make_heap() {
  const std::optional<DeviceRange> descriptor = module_->variable(heap_symbol);
  if (!descriptor || device_.info().architecture != Architecture::amdgcn) return;
  // Every image has the descriptor, and few of them allocate.
  const std::size_t usual = may_refer_to(ElfFile(code_), heap_symbol)
                                ? std::min(default_heap_bytes, device_.info().memory_bytes / 8)
                                : unreferenced_heap_bytes;
  const std::size_t bytes = environment_count("LIBOMPTARGET_HEAP_SIZE").value_or(usual);
  const DeviceAddress heap = allocate(std::max<std::size_t>(bytes, 256));
  store(heap_symbol, HeapDescriptor{heap, heap + bytes - descriptor->address});
}

/// NVIDIA's linker makes no arrays of constructors. Each is a variable `__init_array_object_NAME_PRIORITY`.
void ClangImage::State::link_cubin_array(std::string_view stage) {
  const std::string prefix = fmt::format("__{}_array_", stage);
  // The names are plain text in a cubin as in PTX, and one that is only part of another is no variable.
  std::set<std::pair<unsigned long, std::string>> objects;
  const std::string stem = prefix + "object_";
  const auto ends_name = [](unsigned char letter) {
    return std::isalnum(letter) == 0 && letter != '_' && letter != '$';
  };
  for (std::size_t at = code_.find(stem); at != std::string_view::npos; at = code_.find(stem, at + 1)) {
    const std::string name(code_.begin() + at, std::find_if(code_.begin() + at, code_.end(), ends_name));
    objects.emplace(std::strtoul(&name[name.rfind('_') + 1], nullptr, 10), name);
  }

  std::vector<DeviceAddress> functions;
  for (const auto& [priority, name] : objects)
    if (const std::optional<DeviceRange> object = module_->variable(name))
      device_.copy_to_host(&functions.emplace_back(), object->address, sizeof(DeviceAddress));
  const DeviceAddress array = upload(functions);
  store(prefix + "start", array);
  store(prefix + "end", array + functions.size() * sizeof(DeviceAddress));
}

void ClangImage::State::run_array(std::string_view stage) {
  const Architecture architecture = device_.info().architecture;
  // The dynamic loader does this for the host device.
  if (architecture == Architecture::host) return;
  const bool is_cubin = architecture == Architecture::nvptx;
  std::optional<Function> function =
      module_->function(fmt::format("{}{}", is_cubin ? "nvptx$device$" : "amdgcn.device.", stage));
  if (!function) return;
  if (is_cubin) link_cubin_array(stage);

  const ClangStartKernel kernel(std::move(*function), context_);
  Session session(device_);
  session.launch(kernel, {});
  session.run();
}

ClangImage::ClangImage(Device& device, const ClangCode& code, std::span<const ClangEntry> entries,
                       const ClangLoadOptions& options)
    : state_(std::make_unique<State>(device, code, entries.size())) {
  state_->find_entries(entries, options.shared_memory);
  state_->keep_launch_environments();
  state_->set_device_environment(entries, options);
  state_->make_heap();
  if (observed()) publish(&Observer::image_loaded, {device, code.bytes.data(), code.bytes.size()});
  state_->run_array("init");
  log(LogLevel::info, "device {} ({}) runs Clang's code for {}", options.device_number, device.info().name,
      code.target);
}

ClangImage::~ClangImage() {
  try {
    // Nothing of a lost device can be given back.
    if (!state_->finish()) std::ignore = state_.release();
  } catch (const std::exception& error) {
    fatal(error.what());
  }
}

const Kernel* ClangImage::kernel(std::size_t entry) const { return state_->kernels[entry].get(); }

DeviceAddress ClangImage::address(std::size_t entry) const { return state_->addresses[entry]; }

}  // namespace doorbell
