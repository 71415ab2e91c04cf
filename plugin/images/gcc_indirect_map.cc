#include "plugin/images/gcc_indirect_map.h"

namespace doorbell {
namespace {

/// The device takes a table's size from its class: the last prime below 8 << size_class.
std::uint64_t slots_of_class(unsigned size_class) {
  for (std::uint64_t candidate = (std::uint64_t{8} << size_class) - 1;; candidate -= 2) {
    std::uint64_t divisor = 3;
    while (divisor * divisor <= candidate && candidate % divisor != 0) divisor += 2;
    if (divisor * divisor > candidate) return candidate;
  }
}

}  // namespace

std::vector<std::uint64_t> gcc_indirect_list(std::span<const std::uint64_t> host,
                                             std::span<const DeviceAddress> device) {
  std::vector<std::uint64_t> words;
  for (std::size_t i = 0; i < host.size(); ++i) words.insert(words.end(), {host[i], device[i]});
  words.push_back(0);
  return words;
}

std::vector<std::uint64_t> gcc_indirect_table(std::span<const std::uint64_t> host,
                                              std::span<const DeviceAddress> device) {
  // A look-up that misses ends at an empty slot, so half of them stay empty.
  unsigned size_class = 0;
  while (slots_of_class(size_class) < 2 * host.size()) ++size_class;
  const std::uint64_t slots = slots_of_class(size_class);

  std::vector<std::uint64_t> words{slots, host.size(), /*deleted*/ 0, size_class};
  const std::size_t header_words = words.size();
  words.resize(header_words + 2 * slots);
  const std::span pairs = std::span(words).subspan(header_words);

  for (std::size_t i = 0; i < host.size(); ++i) {
    const auto hash = static_cast<std::uint32_t>(host[i] ^ (host[i] >> 32));
    const std::uint64_t stride = 1 + hash % (slots - 2);
    std::uint64_t slot = hash % slots;
    while (pairs[2 * slot] != 0) slot = (slot + stride) % slots;
    pairs[2 * slot] = host[i];
    pairs[2 * slot + 1] = device[i];
  }
  return words;
}

}  // namespace doorbell
