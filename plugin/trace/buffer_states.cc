#include "plugin/trace/buffer_states.h"

#include <xxhash.h>

#include <algorithm>

#include "plugin/trace/wording.h"

namespace doorbell::trace {
namespace {

constexpr std::size_t max_buffers = 16384;

DeviceAddress host_side(const TransferEvent& event) {
  return event.route == Route::to_host ? event.transfer.to : event.transfer.from;
}

std::string times(std::size_t count) { return count == 1 ? "once" : fmt::format("{} times", count); }

}  // namespace

std::uint64_t BufferStates::hash(const TransferEvent& event) {
  return XXH3_64bits(pointer_to(host_side(event)), event.transfer.bytes);
}

void BufferStates::mapped(const MappingEvent& event) {
  if (event.name != nullptr && event.range.bytes >= min_bytes)
    named_mappings_[{&event.device, address_of(event.host)}] = {event.range.bytes, variable_name(event.name)};
}

void BufferStates::unmapped(const MappingEvent& event) {
  named_mappings_.erase({&event.device, address_of(event.host)});
}

BufferStates::Buffer* BufferStates::find(const TransferEvent& event) {
  const DeviceAddress host = host_side(event);
  const Key key{&event.device, host, event.transfer.bytes};
  if (const auto found = buffers_.find(key); found != buffers_.end()) return &found->second;

  if (++newcomers_ >= max_buffers) {
    newcomers_ = 0;
    std::erase_if(buffers_, [](const auto& entry) { return std::ranges::none_of(entry.second.waste, &Tally::count); });
  }
  if (buffers_.size() >= max_buffers) return nullptr;
  Buffer& buffer = buffers_[key];
  if (const auto next = named_mappings_.upper_bound({&event.device, host}); next != named_mappings_.begin()) {
    const auto& [start, mapping] = *std::prev(next);
    if (start.first == &event.device && host - start.second < mapping.first) buffer.name = mapping.second;
  }
  return &buffer;
}

bool BufferStates::may_be_needless(const TransferEvent& event, std::uint64_t allocation) {
  const Buffer* const buffer = find(event);
  return buffer != nullptr && buffer->has_crossed && buffer->allocation == allocation;
}

void BufferStates::about_to_receive(const TransferEvent& event, std::uint64_t hash) {
  if (Buffer* const buffer = find(event)) buffer->host_hash = hash;
}

void BufferStates::transferred(const TransferEvent& event, std::uint64_t hash, std::uint64_t allocation,
                               const Name& construct) {
  Buffer* const buffer = find(event);
  if (buffer == nullptr) return;
  const auto note = [&](Waste waste) {
    Tally& tally = buffer->waste[waste];
    if (tally.count++ == 0) tally = {1, &construct, event.origin.site.kind};
  };
  const bool is_unchanged = buffer->has_crossed && hash == buffer->agreed_hash;
  const bool is_new_mapping = !buffer->has_crossed || allocation != buffer->allocation;

  if (event.route == Route::to_host) {
    // In a new mapping, a kernel has made these bytes afresh, and they only happen to be the same.
    buffer->last_return_was_new = !is_unchanged || is_new_mapping || hash != buffer->host_hash;
    if (!buffer->last_return_was_new) note(returned);
    buffer->device_changes_it |= !is_unchanged;
  } else if (is_unchanged && is_new_mapping) {
    note(remapped);
    if (buffer->last_route == Route::to_host && buffer->last_return_was_new) note(round_trip);
  } else if (is_unchanged) {
    note(buffer->launches == launches_[&event.device] ? resent : maybe_resent);
  }

  buffer->mappings += std::size_t{is_new_mapping};
  buffer->has_crossed = true;
  buffer->last_route = event.route;
  buffer->agreed_hash = hash;
  buffer->allocation = allocation;
  buffer->launches = launches_[&event.device];
}

std::string BufferStates::advice(const Buffer& buffer, Waste waste, const std::string& item) {
  const Tally& tally = buffer.waste[waste];
  const std::string count = times(tally.count);
  const std::string& by = tally.construct->text;
  const bool by_update = tally.kind == ConstructKind::update || tally.kind == ConstructKind::routine;
  switch (waste) {
    case remapped:
      return fmt::format(
          "was mapped {} by {},\nand the host had not changed it for {} of them.\nKeep it on the device{}, with this "
          "around the loop:\n  #pragma omp target data map({}: {})",
          times(buffer.mappings), by, tally.count,
          buffer.device_changes_it ? ", unless the host reads it in between" : "",
          buffer.device_changes_it ? "tofrom" : "to", item);
    case returned:
      return fmt::format("came back unchanged {} from {}.\n{}", count, by,
                         by_update ? "Copy it back only after a kernel has written it."
                                   : fmt::format("If no kernel writes it, use map(to: {}).", item));
    default:
      return fmt::format("was sent {} by {} with nothing new in it.\n{} only after the host has written it.", count, by,
                         waste == resent ? "Send it" : "Unless that is to undo a kernel's writes, send it");
  }
}

std::vector<BufferStates::Finding> BufferStates::findings(Names& names, double to_device_rate,
                                                          double to_host_rate) const {
  struct Candidate {
    double nanoseconds_lost;
    const std::pair<const Key, Buffer>* entry;
    Waste waste;
    std::size_t transfers;
  };
  std::vector<Candidate> candidates;
  for (const auto& entry : buffers_) {
    const auto& tallies = entry.second.waste;
    const auto add = [&](Waste waste, std::size_t sent, std::size_t brought_back) {
      const double lost = std::get<2>(entry.first) * (sent * to_device_rate + brought_back * to_host_rate);
      if (sent + brought_back != 0) candidates.push_back({lost, &entry, waste, sent + brought_back});
    };
    // One repeat is not a loop. Keeping a buffer on the device cures its needless returns too.
    if (tallies[remapped].count >= 2)
      add(remapped, tallies[remapped].count, tallies[round_trip].count + tallies[returned].count);
    else
      add(returned, 0, tallies[returned].count);
    add(resent, tallies[resent].count, 0);
    if (tallies[maybe_resent].count >= 2) add(maybe_resent, tallies[maybe_resent].count, 0);
  }
  std::ranges::sort(candidates, std::greater(), &Candidate::nanoseconds_lost);
  candidates.resize(std::min(candidates.size(), max_findings));

  std::vector<Finding> findings;
  for (const auto& [lost, entry, waste, transfers] : candidates) {
    const auto& [device, host, bytes] = entry->first;
    const Buffer& buffer = entry->second;
    const std::string name = buffer.name.empty() ? names.of_static_variable(pointer_to(host)) : buffer.name;
    const std::string subject = name.empty() ? fmt::format("The buffer at {:#x}", host) : name;
    findings.push_back(
        {lost, fmt::format("{} lost moving {}.\n{} ({}) {}", duration_text(lost), bytes_text(transfers * bytes),
                           subject, bytes_text(bytes), advice(buffer, waste, name.empty() ? "..." : name))});
  }
  return findings;
}

}  // namespace doorbell::trace
