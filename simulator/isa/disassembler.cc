#include "simulator/isa/disassembler.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "simulator/host.h"

namespace doorbell::sim {
namespace {

constexpr int oldest_llvm = 19, newest_llvm = 24;

void* open_llvm() {
  // One that the program has loaded already costs nothing.
  for (const int only_loaded : {RTLD_NOLOAD, 0})
    for (int version = newest_llvm; version >= oldest_llvm; --version)
      if (void* library = dlopen(fmt::format("libLLVM.so.{}.1", version).c_str(), RTLD_LAZY | only_loaded))
        return library;
  die(fmt::format("the simulator needs LLVM's shared library, release {0} to {1} (Debian: libllvm{0})", oldest_llvm,
                  newest_llvm));
}

/// The few functions of <llvm-c/Disassembler.h> that are used, which spares the build LLVM's headers.
struct Llvm {
  template <class Function>
  Function* find(const char* name) const {
    void* function = dlsym(library, name);
    if (!function) die(fmt::format("the simulator needs an LLVM with the AMDGPU target; this one lacks {}", name));
    return reinterpret_cast<Function*>(function);
  }

  Llvm() {
    for (const char* name :
         {"LLVMInitializeAMDGPUTargetInfo", "LLVMInitializeAMDGPUTargetMC", "LLVMInitializeAMDGPUDisassembler"})
      find<void()>(name)();
  }

  using Create = void*(const char* triple, const char* cpu, const char* features, void*, int, void*, void*);
  using Read = size_t(void* context, const void* bytes, uint64_t size, uint64_t pc, char* text, size_t capacity);

  void* library = open_llvm();
  Create* create = find<Create>("LLVMCreateDisasmCPUFeatures");
  Read* read = find<Read>("LLVMDisasmInstruction");
  void (*dispose)(void*) = find<void(void*)>("LLVMDisasmDispose");
};

const Llvm& llvm() {
  static const Llvm functions;
  return functions;
}

}  // namespace

Disassembler::Disassembler(const Target& target) {
  const auto create = [&](const std::string& features) {
    void* context = llvm().create("amdgcn-amd-amdhsa", std::string(target.name).c_str(), features.c_str(), nullptr, 0,
                                  nullptr, nullptr);
    if (!context) die(fmt::format("LLVM cannot disassemble {}", target.name));
    return context;
  };
  // Without this feature, the upper half of a register is printed as if it were a register of its own.
  const std::string halves = target.generation() >= 11 ? ",+real-true16" : "";
  wave64_ = create("+wavefrontsize64" + halves);
  if (target.generation() >= 10) wave32_ = create("+wavefrontsize32" + halves);
}

Disassembler::~Disassembler() {
  for (void* context : {wave32_, wave64_})
    if (context) llvm().dispose(context);
}

Disassembler::Line Disassembler::read(std::span<const std::byte> code, unsigned wave_size) const {
  char text[256] = "";
  const std::lock_guard lock(mutex_);
  const size_t size = llvm().read(wave_size == 32 ? wave32_ : wave64_, code.data(), code.size(), 0, text, sizeof text);
  Line line{text, size};
  line.text.erase(0, line.text.find_first_not_of(" \t"));
  line.text.erase(line.text.find_last_not_of(" \t\n") + 1);
  return line;
}

}  // namespace doorbell::sim
