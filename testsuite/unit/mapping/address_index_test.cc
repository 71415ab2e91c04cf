#include "libgomp-shim/mapping/address_index.h"

#include <gtest/gtest.h>

#include <random>

namespace doorbell::mapping {
namespace {

TEST(AddressIndex, AgreesWithATreeAsItGrowsAndEmpties) {
  constexpr HostAddress addresses = 3000;
  AddressIndex<int> index;
  std::map<HostAddress, int> model;
  std::mt19937 random(1);
  for (int step = 0; step < 200'000; ++step) {
    const bool grows = step / 25'000 % 2 == 0;
    const HostAddress address = random() % addresses;
    if (grows && !model.contains(address)) index.insert(address, model[address]);
    if (!grows && model.erase(address) != 0) index.erase(address);

    const HostAddress sought = random() % addresses;
    const auto expected = model.upper_bound(sought);
    ASSERT_EQ(index.above(sought), expected == model.end() ? nullptr : &expected->second) << step;
    ASSERT_EQ(index.size(), model.size());
  }
}

}  // namespace
}  // namespace doorbell::mapping
