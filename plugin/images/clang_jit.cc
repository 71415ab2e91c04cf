#include "plugin/images/clang_jit.h"

#include <dlfcn.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <mutex>
#include <utility>

#include "plugin/core/descriptor.h"
#include "plugin/core/error.h"
#include "plugin/core/settings.h"
#include "plugin/images/target_id.h"

namespace doorbell {
namespace {

constexpr unsigned oldest_llvm = 19;
constexpr unsigned newest_llvm = 22;

/// One libLLVM, through its C interface, which is the same in every version. It stays loaded.
class Llvm {
 public:
  /// An object of LLVM's, with the function that disposes of it.
  using Owned = std::unique_ptr<void, void (*)(void*)>;

  /// The version that wrote the bitcode, or failing that a later one.
  explicit Llvm(std::string_view bitcode) {
    // Each library that is linked in has left its own compiler's name.
    constexpr std::string_view mark = "clang version ";
    unsigned wanted = oldest_llvm;
    for (std::size_t at = bitcode.find(mark); at != std::string_view::npos; at = bitcode.find(mark, at + 1))
      wanted = std::max<unsigned>(wanted,
                                  std::strtoul(std::string(bitcode.substr(at + mark.size(), 3)).c_str(), nullptr, 10));
    for (version_ = wanted; version_ <= std::max(wanted, newest_llvm); ++version_) {
      library_ = dlopen(fmt::format("libLLVM.so.{}.1", version_).c_str(), RTLD_LAZY | RTLD_LOCAL);
      if (library_) return;
    }
    fail("the program was built with -fopenmp-target-jit, and the loader finds no libLLVM.so.{}.1 to compile it with",
         wanted);
  }

  unsigned version() const { return version_; }

  template <class Result = void, class... Args>
  Result call(const std::string& name, Args... args) const {
    return find<Result(Args...)>(name)(args...);
  }

  Owned own(void* object, const char* dispose) const { return {object, find<void(void*)>(dispose)}; }

  /// For the functions that return true on failure, with their message in `*message`.
  template <class... Args>
  void require(char** message, const char* name, Args... args) const {
    if (call<int>(name, args...) != 0)
      fail("LLVM {} cannot compile the program's bitcode: {}", version_, *message ? *message : name);
  }

 private:
  template <class Signature>
  Signature* find(const std::string& name) const {
    void* const entry = dlsym(library_, ("LLVM" + name).c_str());
    if (!entry) fail("libLLVM {} cannot compile the program's bitcode: it lacks LLVM{}", version_, name);
    return reinterpret_cast<Signature*>(entry);
  }

  void* library_ = nullptr;
  unsigned version_ = 0;
};

/// What Clang has noted on the module's functions, such as "target-cpu".
std::string function_attribute(const Llvm& llvm, void* module, std::string_view key) {
  constexpr unsigned whole_function = ~0U;
  for (void* function = llvm.call<void*>("GetFirstFunction", module); function;
       function = llvm.call<void*>("GetNextFunction", function)) {
    if (void* const attribute = llvm.call<void*>("GetStringAttributeAtIndex", function, whole_function, key.data(),
                                                 static_cast<unsigned>(key.size()))) {
      unsigned length = 0;
      const char* const value = llvm.call<const char*>("GetStringAttributeValue", attribute, &length);
      return {value, length};
    }
  }
  return {};
}

void keep_if_asked(const Llvm& llvm, void* module, const char* variable) {
  char* message = nullptr;
  if (const char* const path = std::getenv(variable);
      path && llvm.call<int>("PrintModuleToFile", module, path, &message))
    fail("{}: {}: {}", variable, path, message);
}

void optimise(const Llvm& llvm, void* module, void* machine, std::uint64_t level) {
  const Llvm::Owned options = llvm.own(llvm.call<void*>("CreatePassBuilderOptions"), "DisposePassBuilderOptions");
  const std::string passes = fmt::format("default<O{}>", level);
  if (void* const error = llvm.call<void*>("RunPasses", module, passes.c_str(), machine, options.get()))
    fail("LLVM cannot optimise the program's bitcode: {}", llvm.call<const char*>("GetErrorMessage", error));
}

/// Through the C interface LLVM lists constructors in `.ctors`, but the kernel that runs them reads `.init_array`.
void list_in_section(const Llvm& llvm, void* module, const char* list, const char* section) {
  void* const variable = llvm.call<void*>("GetNamedGlobal", module, list);
  void* const entries = variable ? llvm.call<void*>("GetInitializer", variable) : nullptr;
  for (unsigned index = 0; entries && std::cmp_less(index, llvm.call<int>("GetNumOperands", entries)); ++index) {
    void* const entry = llvm.call<void*>("GetAggregateElement", entries, index);
    const auto priority =
        llvm.call<std::uint64_t>("ConstIntGetZExtValue", llvm.call<void*>("GetAggregateElement", entry, 0U));
    void* const function = llvm.call<void*>("GetAggregateElement", entry, 1U);
    constexpr unsigned global_memory = 1;
    void* const slot = llvm.call<void*>("AddGlobalInAddressSpace", module, llvm.call<void*>("TypeOf", function),
                                        "doorbell.array.slot", global_memory);
    llvm.call("SetInitializer", slot, function);
    llvm.call("SetSection", slot, fmt::format("{}.{}", section, priority).c_str());
  }
}

class MemoryFile {
 public:
  explicit MemoryFile(std::string_view contents = {}) : descriptor_(memfd_create("doorbell-jit", MFD_CLOEXEC)) {
    if (std::cmp_not_equal(pwrite(descriptor(), contents.data(), contents.size(), 0), contents.size()))
      fail("cannot make a file for ld.lld: {}", std::strerror(errno));
  }

  int descriptor() const { return descriptor_.get(); }

  std::string contents() const {
    std::string bytes(lseek(descriptor(), 0, SEEK_END), '\0');
    bytes.resize(std::max<ssize_t>(pread(descriptor(), bytes.data(), bytes.size(), 0), 0));
    return bytes;
  }

 private:
  OwnedDescriptor descriptor_;
};

/// ROCr loads only shared objects.
std::string link(std::string_view object, unsigned version) {
  const MemoryFile input(object);
  const MemoryFile output;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
  const std::array<const char*, 7> arguments{"ld.lld", "-shared", "--no-undefined", "/dev/stdin", "-o", "-", nullptr};
  pid_t child = 0;
  const auto starts = [&](const std::string& program) {
    return posix_spawnp(&child, program.c_str(), &actions, nullptr, const_cast<char* const*>(arguments.data()),
                        environ) == 0;
  };
  // A plain ld.lld may be too old for the code object's version, and any of these will do.
  bool started = starts(fmt::format("ld.lld-{}", version));
  for (unsigned other = newest_llvm; !started && other >= oldest_llvm; --other)
    started = starts(fmt::format("ld.lld-{}", other));
  started = started || starts("ld.lld");
  posix_spawn_file_actions_destroy(&actions);
  if (!started) fail("the program was built with -fopenmp-target-jit, which for AMD GPUs needs ld.lld on PATH");

  // The program may reap children itself, so the result is told from the output.
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;
  std::string linked = output.contents();
  if (linked.empty()) fail("ld.lld cannot link the program's device code");
  return linked;
}

}  // namespace

std::string compile_bitcode(const ClangCode& code, const DeviceInfo& device) {
  // LLVM's registry of targets is not safe to fill from two threads.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const Llvm llvm(code.bytes);
  const bool is_amd = code.architecture == Architecture::amdgcn;
  for (const char* const part : {"TargetInfo", "Target", "TargetMC", "AsmPrinter"})
    llvm.call(fmt::format("Initialize{}{}", is_amd ? "AMDGPU" : "NVPTX", part));
  if (is_amd) llvm.call("InitializeAMDGPUAsmParser");

  char* message = nullptr;
  const Llvm::Owned context = llvm.own(llvm.call<void*>("ContextCreate"), "ContextDispose");
  // The context owns the module, and the parser takes the buffer.
  void* module = nullptr;
  llvm.require(&message, "ParseIRInContext", context.get(),
               llvm.call<void*>("CreateMemoryBufferWithMemoryRangeCopy", code.bytes.data(), code.bytes.size(), "image"),
               &module, &message);

  // The device libraries that are linked in are one processor's. PTX for any processor suits the later ones.
  const std::string own = processor_of(device);
  std::string processor = function_attribute(llvm, module, "target-cpu");
  if (processor.empty()) processor = own;
  const Processor* const known = find_processor(own);
  if (is_amd && processor != own && (!known || processor != known->generic))
    fail("the device is {0} but the program's bitcode is for {1}; build it with --offload-arch={0}", own, processor);
  const std::string features = function_attribute(llvm, module, "target-features");

  const char* const triple = llvm.call<const char*>("GetTarget", module);
  void* target = nullptr;
  llvm.require(&message, "GetTargetFromTriple", triple, &target, &message);
  const std::uint64_t level = std::min<std::uint64_t>(environment_count("LIBOMPTARGET_JIT_OPT_LEVEL").value_or(3), 3);
  constexpr int position_independent = 2;
  constexpr int default_code_model = 0;
  const Llvm::Owned machine =
      llvm.own(llvm.call<void*>("CreateTargetMachine", target, triple, processor.c_str(), features.c_str(),
                                static_cast<int>(level), position_independent, default_code_model),
               "DisposeTargetMachine");

  keep_if_asked(llvm, module, "LIBOMPTARGET_JIT_PRE_OPT_IR_MODULE");
  if (!llvm_switch("LIBOMPTARGET_JIT_SKIP_OPT").value_or(false)) optimise(llvm, module, machine.get(), level);
  keep_if_asked(llvm, module, "LIBOMPTARGET_JIT_POST_OPT_IR_MODULE");

  if (is_amd) {
    list_in_section(llvm, module, "llvm.global_ctors", ".init_array");
    list_in_section(llvm, module, "llvm.global_dtors", ".fini_array");
  }

  enum FileType : int { assembly, object };
  void* emitted = nullptr;
  llvm.require(&message, "TargetMachineEmitToMemoryBuffer", machine.get(), module, is_amd ? object : assembly, &message,
               &emitted);
  const Llvm::Owned buffer = llvm.own(emitted, "DisposeMemoryBuffer");
  const std::string_view result(llvm.call<const char*>("GetBufferStart", emitted),
                                llvm.call<std::size_t>("GetBufferSize", emitted));
  return is_amd ? link(result, llvm.version()) : std::string(result);
}

}  // namespace doorbell
