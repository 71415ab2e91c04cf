#include "plugin/interop/numbering.h"

#include <atomic>
#include <utility>

#include "plugin/images/gcc_devices.h"

namespace doorbell::interop {
namespace {

Device* as_libgomp_does(int number) {
  return number >= 0 && std::cmp_less(number, gcc_devices().size()) ? gcc_devices()[number] : nullptr;
}

constinit std::atomic<Numbering> current = as_libgomp_does;

}  // namespace

void adopt_numbering(Numbering numbering) { current = numbering; }

Device* numbered_device(int number) { return current.load()(number); }

}  // namespace doorbell::interop
