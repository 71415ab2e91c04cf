#include "libgomp-shim/preload/early_registration.h"

#include <atomic>
#include <string_view>
#include <utility>

#include "libgomp-shim/dynamic_object.h"
#include "plugin/core/api.h"

namespace doorbell::gcc {
namespace {

/// A constructor between its early turn and its own. There are more than two only if constructors call `dlopen`.
struct Pending {
  std::atomic<const void*> caller;
  bool has_registered;
};
Pending pending[32];

/// Reads x86-64 code from its start, and never past an instruction that it does not know.
class Reader {
 public:
  explicit Reader(const void* code) : at_(static_cast<const char*>(code)) {}

  const char* at() const { return at_; }

  /// Moves past the instruction if it starts with `opcode`.
  bool take(std::string_view opcode, std::size_t operand_bytes = 0) {
    for (std::size_t index = 0; index < opcode.size(); ++index)
      if (at_[index] != opcode[index]) return false;
    at_ += opcode.size() + operand_bytes;
    return true;
  }

  /// Likewise for one that ends with a displacement. Returns where that leads, or null.
  const char* follow(std::string_view opcode) {
    std::int32_t displacement = 0;
    if (!take(opcode, sizeof displacement)) return nullptr;
    std::memcpy(&displacement, at_ - sizeof displacement, sizeof displacement);
    return at_ + displacement;
  }

 private:
  const char* at_;
};

constexpr std::string_view endbr64 = "\xf3\x0f\x1e\xfa", call = "\xe8";

/// A `mov` or `lea` from a register, a constant or a fixed address to a register.
bool take_move(Reader& code) {
  const char* const at = code.at();
  if ((at[0] & 0xf8) == 0xb8) return code.take({at, 1}, 4);
  if (at[0] != '\x48') return false;
  if (at[1] == '\x89') return (at[2] & 0xc0) == 0xc0 && code.take({at, 3});
  if (at[1] == '\xc7') return (at[2] & 0xf8) == 0xc0 && code.take({at, 3}, 4);
  return (at[1] == '\x8d' || at[1] == '\x8b') && (at[2] & 0xc7) == 5 && code.take({at, 3}, 4);
}

/// Where the registration returns to, if the function is all of mkoffload's constructor and nothing else; or null. That
/// is compiled without optimisation. From GCC 15 it first calls a function that may set environment variables.
const void* registration_in(const void* constructor, const void* registration_slot) {
  Reader code(constructor);
  code.take(endbr64);
  if (!code.take("\x55\x48\x89\xe5")) return nullptr;  // push %rbp; mov %rsp,%rbp
  code.follow(call);
  while (take_move(code)) {
  }
  const char* const stub = code.follow(call);
  const void* const after_call = code.at();
  if (stub == nullptr || !code.take("\x90\x5d\xc3")) return nullptr;  // nop; pop %rbp; ret

  Reader linkage(stub);
  linkage.take(endbr64);
  linkage.take("\xf2");                                                           // bnd
  return linkage.follow("\xff\x25") == registration_slot ? after_call : nullptr;  // jmp *slot(%rip)
}

bool note_pending(const void* caller) {
  for (Pending& each : pending) {
    const void* vacant = nullptr;
    if (!each.caller.compare_exchange_strong(vacant, caller)) continue;
    each.has_registered = false;
    return true;
  }
  return false;
}

}  // namespace

bool repeats_registration(const void* caller) {
  for (Pending& each : pending) {
    if (each.caller != caller || !std::exchange(each.has_registered, true)) continue;
    each.caller = nullptr;
    return true;
  }
  return false;
}

/// The C library's start files make each program and library call this, where it exists, just before their constructors
/// and on the same thread. It is gprof's hook, and a program built with `-pg` keeps its own.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" DOORBELL_API void __gmon_start__() {
#ifdef __x86_64__
  const std::optional<DynamicObject> object = DynamicObject::holding(__builtin_return_address(0));
  if (!object || !object->supplier("GOMP_4.5")) return;
  object->for_each_import("GOMP_offload_register_ver", [&](void* const& slot) {
    for (const auto constructor : object->constructors()) {
      const void* const code = reinterpret_cast<const void*>(constructor);
      const void* const caller = object->holds(code) ? registration_in(code, &slot) : nullptr;
      if (caller != nullptr && note_pending(caller)) constructor();
    }
  });
#endif
}

}  // namespace doorbell::gcc
