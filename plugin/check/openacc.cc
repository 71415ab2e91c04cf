// libgomp packs a construct's variables into one allocation, and tells no plugin where. So under --check these entry
// points come before its own, and put a data region of one variable round the construct for each variable that allows
// it. The construct then finds the variable present, between guards, and the informant knows which one it is.

#include "plugin/check/openacc.h"

#include <dlfcn.h>
#include <ffi.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdarg>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "plugin/gomp/map_kind.h"

#define OPENACC_ENTRY extern "C" [[gnu::visibility("default")]]

namespace doorbell::check {

thread_local const LoneVariable* lone_variable = nullptr;

namespace {

using gcc::MapKind;

/// RTLD_NEXT would miss a libgomp that came with a library opened later.
template <class Function>
Function* from_libgomp(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD), name));
}

void start_data(int flags, std::size_t count, void** addresses, std::size_t* sizes, unsigned short* kinds) {
  static auto* const next = from_libgomp<decltype(start_data)>("GOACC_data_start");
  next(flags, count, addresses, sizes, kinds);
}

void end_data(std::size_t regions) {
  static auto* const next = from_libgomp<void()>("GOACC_data_end");
  while (regions-- > 0) next();
}

/// A profiling tool would be told of the added regions.
std::atomic<bool> is_profiled = getenv("ACC_PROFLIB") != nullptr;

/// For each data region that this thread is inside, how many have been put round it.
thread_local std::vector<std::size_t> added_regions;

struct Clauses {
  std::uint8_t kind(std::size_t i) const { return kinds[i] & 0xff; }
  bool is_data(std::size_t i) const { return (kind(i) & ~3) == MapKind::plain && sizes[i] > 0 && addresses[i]; }

  /// Two clauses for one variable share its first and last reference, which decide what is copied.
  bool meets_another(std::size_t i) const {
    const auto start = [&](std::size_t k) { return reinterpret_cast<std::uintptr_t>(addresses[k]); };
    for (std::size_t k = 0; k < count; ++k) {
      const bool is_pointer = kind(k) == MapKind::pointer || kind(k) == MapKind::attach;  // Its size is a bias.
      if (k != i && (start(k) - start(i) < sizes[i] || (!is_pointer && start(i) - start(k) < sizes[k]))) return true;
    }
    return false;
  }

  /// Returns how many regions it has started. `enter data` counts a variable together with the pointers that follow it.
  std::size_t set_apart(const ConstructSite& site, bool is_dynamic) const {
    std::size_t regions = 0;
    for (std::size_t i = 0; i < count && !is_profiled; ++i) {
      if (kind(i) == MapKind::structure || kind(i) == MapKind::unordered_structure) {
        i += sizes[i];
      } else if (is_data(i) && !meets_another(i) && (!is_dynamic || i + 1 == count || is_data(i + 1))) {
        const std::size_t alignment = std::max(std::size_t{1} << (kinds[i] >> 8), sizeof(void*));
        const LoneVariable variable{addresses[i], sizes[i], alignment, site};
        lone_variable = &variable;
        start_data(flags, 1, &addresses[i], &sizes[i], &kinds[i]);
        lone_variable = nullptr;
        ++regions;
      }
    }
    return regions;
  }

  int flags;
  std::size_t count;
  void** addresses;
  std::size_t* sizes;
  unsigned short* kinds;
};

/// Calls a function whose `fixed` arguments, which are integers and pointers, are followed by any number of integers.
void call_with(void* function, std::vector<std::uintptr_t> fixed, std::vector<int> more) {
  std::vector<ffi_type*> types(fixed.size(), &ffi_type_pointer);
  types.resize(fixed.size() + more.size(), &ffi_type_sint);
  std::vector<void*> values;
  values.reserve(types.size());
  for (std::uintptr_t& value : fixed) values.push_back(&value);
  for (int& value : more) values.push_back(&value);
  ffi_cif interface;
  ffi_prep_cif_var(&interface, FFI_DEFAULT_ABI, fixed.size(), types.size(), &ffi_type_void, types.data());
  ffi_call(&interface, FFI_FN(function), nullptr, values.data());
}

template <class... Values>
std::vector<std::uintptr_t> words(Values... values) {
  return {(std::uintptr_t)values...};  // NOLINT(google-readability-casting): some are pointers and some are not.
}

ConstructSite site_of(const char* construct, const void* return_address) {
  return {.kind = ConstructKind::routine, .return_address = return_address, .routine = construct};
}

}  // namespace

OPENACC_ENTRY void GOACC_parallel_keyed(int flags, void (*region)(void*), std::size_t count, void** addresses,
                                        std::size_t* sizes, unsigned short* kinds, ...) {
  static void* const next = from_libgomp<void>("GOACC_parallel_keyed");
  enum Tag { dimensions = 1, async = 2 };
  constexpr unsigned operand_mask = 0xffff;
  std::vector<int> options;
  bool is_queued = false;
  va_list list;
  va_start(list, kinds);
  while (const unsigned tag = options.emplace_back(va_arg(list, int))) {
    const unsigned code = tag >> 28, operand = tag & operand_mask;
    is_queued |= code != dimensions;
    const unsigned values = code == dimensions ? std::popcount(operand)
                            : code == async    ? operand == operand_mask
                                               : operand;
    for (unsigned i = 0; i < values; ++i) options.push_back(va_arg(list, int));
  }
  va_end(list);

  const Clauses clauses{flags, count, addresses, sizes, kinds};
  const std::size_t regions =
      is_queued ? 0 : clauses.set_apart(site_of("a compute construct", __builtin_return_address(0)), false);
  call_with(next, words(flags, region, count, addresses, sizes, kinds), options);
  end_data(regions);
}

OPENACC_ENTRY void GOACC_enter_data(int flags, std::size_t count, void** addresses, std::size_t* sizes,
                                    unsigned short* kinds, int queue, int waits, ...) {
  static void* const next = from_libgomp<void>("GOACC_enter_data");
  constexpr int synchronous = -2;
  std::vector<int> awaited(std::max(waits, 0));
  va_list list;
  va_start(list, waits);
  for (int& other : awaited) other = va_arg(list, int);
  va_end(list);

  const Clauses clauses{flags, count, addresses, sizes, kinds};
  const bool is_queued = queue != synchronous || waits != 0;
  const std::size_t regions =
      is_queued ? 0 : clauses.set_apart(site_of("acc enter data", __builtin_return_address(0)), true);
  call_with(next, words(flags, count, addresses, sizes, kinds, queue, waits), awaited);
  end_data(regions);
}

OPENACC_ENTRY void GOACC_data_start(int flags, std::size_t count, void** addresses, std::size_t* sizes,
                                    unsigned short* kinds) {
  const Clauses clauses{flags, count, addresses, sizes, kinds};
  added_regions.push_back(clauses.set_apart(site_of("acc data", __builtin_return_address(0)), false));
  start_data(flags, count, addresses, sizes, kinds);
}

OPENACC_ENTRY void GOACC_data_end() {
  end_data(1 + added_regions.back());
  added_regions.pop_back();
}

OPENACC_ENTRY void acc_prof_register(int event, void* callback, int how) {
  is_profiled = true;
  from_libgomp<decltype(acc_prof_register)>("acc_prof_register")(event, callback, how);
}

}  // namespace doorbell::check
