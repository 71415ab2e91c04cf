#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>

#include "libgomp-shim/mapping/item.h"

namespace doorbell::mapping {

/// Objects in the order of an address of theirs. A tree with a node for each would cost a search a cache miss and a
/// mispredicted branch at every level, so this is a small tree of sorted runs.
template <class T>
class AddressIndex {
 public:
  AddressIndex() { runs_.try_emplace(~HostAddress{0}); }

  std::size_t size() const { return size_; }

  /// The object with the lowest address above this one, or null.
  T* above(HostAddress address) const {
    for (auto run = runs_.upper_bound(address); run != runs_.end(); ++run)
      if (const std::size_t place = run->second.place_above(address); place != run->second.count)
        return run->second.objects[place];
    return nullptr;
  }

  /// No other has the address.
  void insert(HostAddress address, T& object) {
    auto found = runs_.lower_bound(address);
    if (found->second.count == Run::capacity) [[unlikely]] {
      split(found->second);
      found = runs_.lower_bound(address);
    }
    Run& run = found->second;
    const std::size_t place = run.place_above(address);
    std::shift_right(run.addresses.data() + place, run.addresses.data() + run.count + 1, 1);
    std::shift_right(run.objects.data() + place, run.objects.data() + run.count + 1, 1);
    run.addresses[place] = address;
    run.objects[place] = &object;
    ++run.count;
    ++size_;
  }

  /// One has the address.
  void erase(HostAddress address) {
    const auto found = runs_.lower_bound(address);
    Run& run = found->second;
    const std::size_t place = run.place_above(address) - 1;
    std::shift_left(run.addresses.data() + place, run.addresses.data() + run.count, 1);
    std::shift_left(run.objects.data() + place, run.objects.data() + run.count, 1);
    --size_;
    if (--run.count == 0 && std::next(found) != runs_.end()) runs_.erase(found);
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const auto& [limit, run] : runs_)
      for (std::size_t place = 0; place < run.count; ++place) visit(*run.objects[place]);
  }

 private:
  struct Run {
    static constexpr std::size_t capacity = 64;

    /// As std::upper_bound, but with no branch that depends on the addresses.
    std::size_t place_above(HostAddress address) const {
      if (count == 0) return 0;
      std::size_t first = 0;
      for (std::size_t left = count; left > 1; left -= left / 2)
        first += addresses[first + left / 2] <= address ? left / 2 : 0;
      return first + (addresses[first] <= address ? 1 : 0);
    }

    std::size_t count = 0;
    std::array<HostAddress, capacity> addresses{};
    std::array<T*, capacity> objects{};
  };

  void split(Run& upper) {
    constexpr std::size_t half = Run::capacity / 2;
    runs_.try_emplace(upper.addresses[half - 1], upper).first->second.count = half;
    std::shift_left(upper.addresses.begin(), upper.addresses.end(), half);
    std::shift_left(upper.objects.begin(), upper.objects.end(), half);
    upper.count = half;
  }

  /// By the highest address that each may hold. Only the last, which may hold any, can be empty.
  std::map<HostAddress, Run> runs_;
  std::size_t size_ = 0;
};

}  // namespace doorbell::mapping
