#include "libgomp-shim/mapping/table.h"

#include "plugin/core/events.h"

namespace doorbell::mapping {

const Mapping* Table::stored_at(DeviceRange range) const {
  const Mapping* found = nullptr;
  mappings_.for_each([&](const Mapping& mapping) {
    if (!found && mapping.life == Mapping::Life::counted && mapping.device < range.address + range.bytes &&
        range.address < mapping.translate(mapping.host.end))
      found = &mapping;
  });
  return found;
}

Mapping& Table::create(HostRange host, DeviceAddress device, Mapping::Life life, const char* name, bool is_hidden) {
  if (observed())
    publish(&Observer::mapped, {device_, pointer_to(host.begin), {device, host.bytes()}, name, is_hidden});
  Mapping& mapping = *nodes_.make<Mapping>(host, device, life);
  mappings_.insert(host.end, mapping);
  return mapping;
}

DeviceAddress Table::remove(Mapping& leader) {
  Block* const block = leader.block;
  for (Mapping* member = &leader; member;) {
    const HostRange host = member->host;
    if (observed()) publish(&Observer::unmapped, {device_, pointer_to(host.begin), {member->device, host.bytes()}});
    if (member->attachments != 0)
      attachments_.erase(attachments_.lower_bound(host.begin), attachments_.lower_bound(host.end));
    mappings_.erase(host.end);
    nodes_.destroy(std::exchange(member, member->next_member));
  }
  if (!block || --block->mappings != 0) return 0;
  const DeviceAddress unused = block->address;
  nodes_.destroy(block);
  return unused;
}

void Table::withdraw(const void* image) {
  const auto contribution = contributions.extract(image);
  if (!contribution) return;
  for (const void* region : contribution.mapped().kernels) kernels.erase(region);
  for (const HostAddress variable : contribution.mapped().variables) remove(*holding(variable));
  for (const auto link : contribution.mapped().links) links.erase(link);
}

void Table::forget_departed() {
  std::erase_if(departures, [](const Departure& departure) { return departure.flight.landed(); });
}

Attachment& Table::attach(Mapping& holder, HostAddress pointer) {
  const auto [entry, added] = attachments_.try_emplace(pointer);
  holder.attachments += added;
  return entry->second;
}

bool Table::detach(Mapping& holder, HostAddress pointer) {
  const auto entry = attachments_.find(pointer);
  if (entry == attachments_.end()) return false;
  Attachment& attachment = entry->second;
  if (attachment.count == 0) return false;
  if (--attachment.count != 0 || attachment.lasting) return false;
  attachments_.erase(entry);
  --holder.attachments;
  return true;
}

}  // namespace doorbell::mapping
