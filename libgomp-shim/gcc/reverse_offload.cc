#include "libgomp-shim/gcc/reverse_offload.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "libgomp-shim/gcc/clauses.h"
#include "plugin/core/session.h"

namespace doorbell::gcc {
namespace {

using mapping::HostAddress;
using mapping::Item;
using Kind = Item::Kind;

/// Mapping with the sides exchanged: an item's `host` is an address on the device, and its `result` one on the host.
/// What the host has mapped corresponds to its original, and anything else gets a copy for the length of the region.
class ReverseMapping {
 public:
  explicit ReverseMapping(mapping::Target& target) : target_(target) {}

  void read(void* to, DeviceAddress from, std::size_t bytes) const {
    if (bytes == 0) return;
    Session session(target_.device(), Session::Urgency::bypass);
    session.copy_to_host(to, from, bytes);
    session.run();
  }

  void enter(std::span<Item> items) {
    for (std::size_t index = 0; index < items.size(); ++index) {
      Item& item = items[index];
      item.result = item.host;
      if (item.kind == Kind::value || item.host == 0) continue;
      if (item.kind == Kind::private_copy) {
        item.result = allocate(item.range(), item.alignment_log2);
        read(pointer_to(item.result), item.host, item.bytes);
      } else if (target_.shares_memory()) {
        continue;
      } else if (item.kind == Kind::structure) {
        enter_structure(item, items.subspan(index + 1, item.bytes));
      } else if (item.kind == Kind::storage || item.kind == Kind::pointer) {
        enter_storage(item);
      }
    }
    for (const Item& item : items) {
      if (item.kind == Kind::private_pointer)
        std::memcpy(pointer_to(items[item.host].result + item.bytes), &items[item.bias].result, sizeof(void*));
      if (item.kind == Kind::pointer || item.kind == Kind::attach) set_pointer(item);
    }
  }

  void exit(std::span<const Item> items) const {
    for (const auto& [location, value] : replaced_pointers_) std::memcpy(pointer_to(location), &value, sizeof value);
    Session session(target_.device(), Session::Urgency::bypass);
    for (const Item& item : items)
      if (item.has(Item::from) && item.result != item.host && item.bytes != 0 &&
          (item.has(Item::always) || in_copy(item.host)))
        session.copy_to_device(item.host, pointer_to(item.result), item.bytes);
    session.run();
  }

 private:
  struct Copy {
    mapping::HostRange device;
    HostAddress host;
  };

  std::optional<HostAddress> in_copy(DeviceAddress address) const {
    for (const Copy& copy : copies_)
      if (copy.device.contains({address, address + 1})) return copy.host + (address - copy.device.begin);
    return std::nullopt;
  }

  std::optional<HostAddress> find(mapping::HostRange device) const {
    const std::optional<HostAddress> copied = in_copy(device.begin);
    return copied ? copied : target_.host_address({device.begin, std::max<std::size_t>(device.bytes(), 1)});
  }

  HostAddress allocate(mapping::HostRange device, unsigned alignment_log2) {
    const std::size_t alignment = std::size_t{1} << alignment_log2;
    const HostAddress start = address_of(memory_.emplace_back(device.bytes() + alignment).data());
    return start + ((device.begin - start) & (alignment - 1));
  }

  HostAddress make_copy(mapping::HostRange device, unsigned alignment_log2) {
    return copies_.emplace_back(Copy{device, allocate(device, alignment_log2)}).host;
  }

  void enter_structure(Item& whole, std::span<const Item> members) {
    if (members.empty()) return;
    const mapping::HostRange span{members.front().host, members.back().range().end};
    const std::optional<HostAddress> found = find(span);
    whole.result = (found ? *found : make_copy(span, whole.alignment_log2)) - (span.begin - whole.host);
  }

  void enter_storage(Item& item) {
    const std::optional<HostAddress> found = find(item.range());
    if (!found && item.has(Item::present))
      fail("a reverse offload needs {} bytes at {:#x} on device {} to be present on the host, and they are not",
           item.bytes, item.host, target_.number());
    if (!found && item.range().bytes() == 0) return;
    item.result = found ? *found : make_copy(item.range(), item.alignment_log2);
    if (item.has(Item::to) && (item.has(Item::always) || in_copy(item.host)))
      read(pointer_to(item.result), item.host, item.bytes);
  }

  /// Pointers in the host's own variables are right as they are.
  void set_pointer(const Item& item) {
    const std::optional<HostAddress> location = in_copy(item.host);
    if (!location) return;
    DeviceAddress value = 0;
    read(&value, item.host, sizeof value);
    replaced_pointers_.emplace_back(*location, value);
    const DeviceAddress section = value + item.bias;
    if (const std::optional<HostAddress> target = value != 0 ? find({section, section}) : std::nullopt)
      value = *target - item.bias;
    std::memcpy(pointer_to(*location), &value, sizeof value);
  }

  mapping::Target& target_;
  std::vector<std::vector<std::byte>> memory_;
  std::vector<Copy> copies_;
  std::vector<std::pair<HostAddress, DeviceAddress>> replaced_pointers_;
};

}  // namespace

void run_reverse_offload(mapping::Target& target, void (*region)(void*), const ReverseOffload& request) {
  ReverseMapping mapping(target);
  std::vector<void*> addresses(request.count);
  std::vector<std::size_t> sizes(request.count);
  std::vector<unsigned short> kinds(request.count);
  mapping.read(addresses.data(), request.addresses, std::span(addresses).size_bytes());
  mapping.read(sizes.data(), request.sizes, std::span(sizes).size_bytes());
  mapping.read(kinds.data(), request.kinds, std::span(kinds).size_bytes());

  // A clause may point to another's entry in the device's array.
  for (void*& address : addresses)
    if (const std::size_t offset = address_of(address) - request.addresses; offset < std::span(addresses).size_bytes())
      address = pointer_to(address_of(addresses.data()) + offset);

  std::vector<Item> items;
  decode({request.count, addresses.data(), sizes.data(), kinds.data()}, items);
  mapping.enter(items);
  addresses.clear();
  for (const Item& item : items)
    if (item.has(Item::argument)) addresses.push_back(pointer_to(item.result));
  region(addresses.data());
  mapping.exit(items);
}

}  // namespace doorbell::gcc
