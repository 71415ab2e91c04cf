#include "simulator/checker/region.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace doorbell::sim {
namespace {

constexpr uint64_t largest_access = 64;
/// A longer history takes memory only where it is touched.
constexpr uint64_t small_history = 16 << 10;

std::string by(const char* verb, const char* site) { return site ? fmt::format(", {} by {}", verb, site) : ""; }

uint64_t eight_bytes(const void* from) {
  uint64_t bytes;
  std::memcpy(&bytes, from, sizeof bytes);
  return bytes;
}

}  // namespace

std::string Mapping::describe() const {
  return fmt::format("the mapping of {}host [{:#x}, {:#x}) ({} bytes){}", name.empty() ? "" : "'" + name + "', ", host,
                     host + bytes, bytes, by("made", site));
}

Region::Region(Kind kind, uint64_t address, uint64_t bytes, uint64_t guard, const char* site)
    : kind(kind),
      address(address),
      bytes(bytes),
      guard(guard),
      site(site),
      begin(address),
      end(address + bytes),
      origin_(address / 4 * 4) {
  const uint64_t words = (end + largest_access + 3 - origin_) / 4, size = words * (2 * sizeof(Stamp) + 4);
  if (size <= small_history)
    small_history_.resize(size / sizeof(uint64_t) + 1);
  else
    large_history_ = Pages(size);
  writes_ = small_history_.empty() ? reinterpret_cast<Stamp*>(large_history_.data())
                                   : reinterpret_cast<Stamp*>(small_history_.data());
  reads_ = writes_ + words;
  states_ = reinterpret_cast<Byte*>(reads_ + words);
}

void Region::add(Mapping mapping) {
  if (kind == Kind::block) {
    kind = Kind::mapped;
    begin = end = mapping.device;
  }
  if (kind == Kind::mapped) {
    begin = std::min(begin, mapping.device);
    end = std::clamp(mapping.device + mapping.bytes, end, address + bytes);
  }
  mappings.push_back(std::move(mapping));
}

const Mapping* Region::nearest(uint64_t at) const {
  const auto distance = [at](const Mapping& mapping) {
    const uint64_t after = mapping.device + mapping.bytes;
    return at < mapping.device ? mapping.device - at : at < after ? 0 : at - after + 1;
  };
  const auto found = std::ranges::min_element(mappings, {}, distance);
  return found == mappings.end() || (kind == Kind::whole && distance(*found) > 0) ? nullptr : &*found;
}

std::string Region::describe(uint64_t near) const {
  const Mapping* mapping = nearest(near);
  return (mapping ? mapping->describe()
                  : fmt::format("the device allocation [{:#x}, {:#x}) ({} bytes){}", address, address + bytes, bytes,
                                by("made", site))) +
         by("released", release_site);
}

std::string Region::locate(uint64_t at) const {
  const Mapping* mapping = nearest(at);
  const uint64_t first = mapping ? mapping->device : address, after = first + (mapping ? mapping->bytes : bytes);
  const std::string where = at < first    ? fmt::format("{} bytes before", first - at)
                            : at < after  ? fmt::format("at offset {} of", at - first)
                            : at == after ? "just past the end of"
                                          : fmt::format("{} bytes past the end of", at - after);
  return where + " " + describe(at);
}

void Region::copied_in(uint64_t at, uint64_t size) {
  raise(was_copied, true);
  std::fill_n(state(at), size, Byte::settled);
}

void Region::copied_out(const AddressSpace& memory, uint64_t at, uint64_t size) {
  raise(was_copied, true);
  std::replace(state(at), state(at + size), Byte::unread, Byte::settled);
  const uint64_t first = std::max(at & -8ULL, (begin + 7) & -8ULL),
                 last = std::min((at + size + 7) & -8ULL, end & -8ULL);
  if (kind == Kind::variable || first >= last || !std::memchr(state(first), 0, last - first)) return;
  static_assert(Byte::unwritten == Byte{0});
  std::byte* const contents = memory.find(first, last - first, Use::write);
  for (uint64_t word = first; contents && word < last; word += sizeof mark)
    if (eight_bytes(state(word)) == 0) std::memcpy(contents + (word - first), &mark, sizeof mark);
}

void Region::find_marks(const AddressSpace& memory, uint64_t at, uint64_t size) const {
  // The other half of a mark may have come a moment earlier.
  const uint64_t first = std::max((at & -4ULL) - 4, (begin + 3) & -4ULL), last = std::min(at + size + 4, end);
  if (kind == Kind::variable || first + sizeof mark > last) return;
  const std::byte* const contents = memory.find(first, last - first, Use::read);
  for (uint64_t word = first; contents && word + sizeof mark <= last; word += 4)
    if (eight_bytes(contents + (word - first)) == mark) [[unlikely]]
      std::fill_n(state(word), sizeof mark, Byte::unwritten);
}

uint64_t Region::unread_bytes(const Mapping& mapping) const {
  if (last_changed == 0) return 0;
  return std::count(state(mapping.device), state(mapping.device + mapping.bytes), Byte::unread);
}

}  // namespace doorbell::sim
