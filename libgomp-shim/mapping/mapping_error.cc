#include "libgomp-shim/mapping/mapping_error.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <memory>

namespace doorbell::mapping {
namespace {

std::string readable(const char* text, const Site& site) { return site.decode ? site.decode(text) : text; }

std::string describe(HostRange range) {
  return fmt::format("[{:#x}, {:#x}) ({} bytes)", range.begin, range.end, range.bytes());
}

std::string explain(MappingError::Rule rule, const Item& item, HostRange existing, int device, const Site& site) {
  const std::string subject = (item.name ? readable(item.name, site) + " at " : "host range ") + describe(item.range());
  std::string mistake;
  switch (rule) {
    case MappingError::Rule::overlap:
      mistake = fmt::format("lies partly outside {}, which is mapped on device {}", describe(existing), device);
      break;
    case MappingError::Rule::absent: mistake = fmt::format("must be present on device {}, and is not", device); break;
    case MappingError::Rule::late_member:
      mistake = fmt::format("belongs to a structure whose member {} was mapped on device {} without it",
                            describe(existing), device);
      break;
    case MappingError::Rule::members_order:
      mistake = fmt::format("is listed after {}, a later element of the same array", describe(existing));
      break;
  }
  return fmt::format("{} {}\n  in the construct at {}", subject, mistake, mapping::describe(site));
}

}  // namespace

MappingError::MappingError(Rule rule, const Item& item, HostRange existing, int device, const Site& site)
    : Error(explain(rule, item, existing, device, site)),
      rule(rule),
      item(item.range()),
      existing(existing),
      device(device) {}

std::string describe(const Site& site) {
  if (site.source) return readable(site.source, site);
  const DeviceAddress call = address_of(site.code) - 1;
  Dl_info symbol;
  link_map* object = nullptr;
  if (!site.code || !dladdr1(pointer_to(call), &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP))
    return "an unknown place";
  // In the form that addr2line takes.
  std::string place = fmt::format("{}+{:#x}", symbol.dli_fname, call - object->l_addr);
  if (!symbol.dli_sname) return place;
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(symbol.dli_sname, nullptr, nullptr, nullptr), std::free);
  return fmt::format("{}, in {}", place, demangled ? demangled.get() : symbol.dli_sname);
}

}  // namespace doorbell::mapping
