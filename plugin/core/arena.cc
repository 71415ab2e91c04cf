#include "plugin/core/arena.h"

#include <algorithm>
#include <bit>

namespace doorbell {
namespace {

constexpr std::size_t min_block = 256;
constexpr std::size_t max_spare_block = 1_MiB;

}  // namespace

void Arena::grow(std::size_t bytes, std::size_t alignment) {
  const std::size_t generous = std::clamp(std::max(expected_, 2 * used_) + alignment, min_block, max_spare_block);
  // Where the sum wraps, the pool refuses `bytes` alone.
  blocks_.push_back(pool_.lease(std::max({bytes, bytes + alignment, std::bit_ceil(generous)})));
  next_ = (*blocks_.back()).address;
  end_ = next_ + (*blocks_.back()).bytes;
}

void Arena::give_back() {
  expected_ = std::exchange(used_, 0);
  next_ = end_ = 0;
  blocks_.clear();
}

}  // namespace doorbell
