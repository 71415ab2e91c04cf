#include <array>
#include <cerrno>
#include <numeric>
#include <random>

#include "libgomp-shim/mapping/mapping_error.h"
#include "testsuite/unit/mapping/fixture.h"

namespace doorbell::mapping {
namespace {

using Kind = Item::Kind;
using Rules = MappingTest;

TEST_F(Rules, AConstructCountsOnceAndCopiesEveryItemOfANewMapping) {
  std::array<int, 4> a{1, 2, 3, 4};
  enter({map(a), map(a[1], Item::to), map(a[3], Item::to)});
  EXPECT_EQ(on_device(a)[1] + on_device(a)[3], 6);
  on_device(a) = {5, 6, 7, 8};
  exit({map(a[0], Item::from), map(a[2], Item::from)});
  EXPECT_EQ(a, (std::array{5, 2, 7, 4}));
  EXPECT_FALSE(present(a));
}

TEST_F(Rules, DeleteCannotTakeAHeldReference) {
  int x = 1;
  const Construct::Lease data = make(Action::enter, {map(x, tofrom | Item::hold)});
  data->run();
  enter({map(x)});
  on_device(x) = 2;
  exit({map(x, Item::remove | Item::from)});
  exit({map(x, Item::from)});
  EXPECT_EQ(x, 1);
  data->run_exit();
  EXPECT_EQ(x, 2);
  EXPECT_FALSE(present(x));
}

TEST_F(Rules, ADataRegionDropsOnlyTheReferencesThatItTook) {
  int x = 1;
  const Construct::Lease data = make(Action::enter, {map(x, 0, 0)});
  data->run();
  enter({map(x)});
  data->run_exit();
  EXPECT_TRUE(present(x));
  exit({map(x)});
}

TEST_F(Rules, OnlyAnImplicitItemMayReachPastItsMapping) {
  std::array<int, 4> a{1, 2, 3, 4};
  enter({map(a[2], Item::to)});
  region({map(a, tofrom | Item::implicit)}, [](void** arguments) { static_cast<int*>(arguments[0])[2] *= 10; });
  EXPECT_THROW(enter({map(a)}), MappingError);
  EXPECT_THROW(update({map(a, Item::from)}), MappingError);
  EXPECT_THROW(enter({map(a[0], Item::present)}), MappingError);
  exit({map(a[2], Item::from)});
  EXPECT_EQ(a, (std::array{1, 2, 30, 4}));
}

TEST_F(Rules, MembersKeepTheirOffsetsAndShareACount) {
  struct {
    int first = 1, gap = 2, last = 3;
  } s;
  enter({item(Kind::structure, s, 0, 2), map(s.first, Item::to), map(s.last, Item::to)});
  EXPECT_EQ(&on_device(s.last) - &on_device(s.first), 2);
  EXPECT_FALSE(present(s.gap));
  EXPECT_THROW(enter({item(Kind::structure, s, 0, 1), map(s.gap)}), MappingError);
  enter({map(s.last)});
  exit({map(s.first), map(s.last)});
  EXPECT_TRUE(present(s.first));
  exit({map(s.first)});
  EXPECT_FALSE(present(s.last));
}

TEST_F(Rules, CopiesGoRoundAnAttachedPointerUntilItsLastDetach) {
  int target = 7;
  struct {
    int before;
    int* pointer;
    int after;
  } s{1, &target, 2};
  const Item attach = item(Kind::attach, s.pointer);
  enter({map(s, Item::to), map(target, Item::to), attach});
  s.after = 3;
  region({map(s, tofrom | Item::always), attach}, [](void** arguments) {
    auto& copy = *static_cast<decltype(s)*>(arguments[0]);
    copy.before = *copy.pointer + copy.after;
  });
  EXPECT_EQ(s.before, 10);
  EXPECT_EQ(s.pointer, &target);
  EXPECT_EQ(on_device(s).pointer, &on_device(target));
  exit({item(Kind::detach, s.pointer), map(target)});
  EXPECT_EQ(on_device(s).pointer, &target);
  exit({map(s)});
}

TEST_F(Rules, ADescriptorFollowsAnArrayThatIsAllocatedLater) {
  std::array<int, 2> data{};
  struct {
    int* base = nullptr;
    long extent = 0;
  } descriptor;
  const Item whole = map(descriptor, Item::to | Item::descriptor);
  const Item pointer = item(Kind::pointer, descriptor.base);
  enter({whole, pointer});
  descriptor = {data.data(), 2};
  enter({map(data, Item::present), whole, pointer});
  EXPECT_EQ(on_device(descriptor).base, on_device(data).data());
  EXPECT_EQ(on_device(descriptor).extent, 2);
  exit({map(data), map(descriptor, Item::remove)});
}

TEST_F(Rules, AnEmptySectionIsTranslatedOnlyInsideAMappingOrItsExtension) {
  std::array<int, 4> a{};
  Item tail = map(a[2]);
  tail.bias = 2 * sizeof(int);
  enter({tail});
  const Construct::Lease data = make(Action::enter, {map(a[2], 0, 0), map(a[3], 0, 0), map(a[0], Item::extended, 0),
                                                     map(a[0], Item::null_if_absent, 0)});
  data->run();
  EXPECT_EQ(data->items[0].result, address_of(&on_device(a[2])));
  EXPECT_EQ(data->items[1].result, address_of(&a[3]));
  EXPECT_EQ(data->items[2].result, address_of(&on_device(a[2])) - 2 * sizeof(int));
  EXPECT_EQ(data->items[3].result, 0U);
  data->run_exit();
  exit({tail});
  EXPECT_FALSE(present(a[2]));
}

TEST_F(Rules, ARegionsSmallVariablesLieSideBySide) {
  long sum = 1, term = 2, scale = 3;
  region({map(sum, tofrom), map(term, Item::to), item(Kind::private_copy, scale, Item::to)}, [](void** arguments) {
    long* const packed = static_cast<long*>(arguments[0]);
    if (arguments[1] == packed + 1 && arguments[2] == packed + 2) packed[0] += packed[1] * packed[2]++;
  });
  EXPECT_EQ(sum, 7);
  EXPECT_EQ(scale, 3);
}

TEST_F(Rules, AnImagesVariablesLastAsLongAsItDoes) {
  int declared = 1, device_declared = 2, linked = 3;
  int* link = nullptr;
  {
    const TestImage image([&](Target& target) {
      target.add_variable(address_of(&declared), {address_of(&device_declared), sizeof(int)});
      target.add_link_variable(address_of(&linked), sizeof(int), address_of(&link));
    });
    region({map(declared, tofrom), map(linked, tofrom)}, [&](void** arguments) { *link += int_at(arguments[0]); });
    exit({map(declared, Item::remove | Item::from)});
    EXPECT_TRUE(present(declared));
    EXPECT_EQ(declared, 1);
    EXPECT_EQ(linked, 5);
  }
  EXPECT_FALSE(present(declared));
}

TEST_F(Rules, AssociatedStorageOutlastsExits) {
  int x = 1;
  void* const storage = target_alloc(16, 0);
  ASSERT_EQ(target_associate_ptr(&x, storage, sizeof x, 8, 0), 0);
  EXPECT_EQ(target_associate_ptr(&x, storage, sizeof x, 8, 0), 0);
  EXPECT_EQ(target_associate_ptr(&x, storage, sizeof x, 4, 0), EINVAL);
  exit({map(x, Item::remove)});
  EXPECT_EQ(&on_device(x), static_cast<int*>(storage) + 2);
  EXPECT_EQ(target_disassociate_ptr(&x, 0), 0);
  EXPECT_EQ(target_disassociate_ptr(&x, 0), EINVAL);
  target_free(storage, 0);
}

TEST_F(Rules, RectanglesMatchAnElementByElementCopy) {
  constexpr std::size_t elements = 4 * 4 * 4 * 4 * 4;
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    const int dimensions = 1 + random() % 5;
    std::array<std::size_t, 5> volume{}, to_offsets{}, from_offsets{}, to_extents{}, from_extents{};
    for (int d = 0; d < dimensions; ++d) {
      volume[d] = 1 + random() % 2;
      to_extents[d] = volume[d] + (to_offsets[d] = random() % 2) + random() % 3 / 2;
      from_extents[d] = volume[d] + (from_offsets[d] = random() % 2) + random() % 3 / 2;
    }
    const int to_device = static_cast<int>(random() % 3) - 1, from_device = static_cast<int>(random() % 3) - 1;
    auto* const to = static_cast<int*>(target_alloc(elements * sizeof(int), to_device));
    auto* const from = static_cast<int*>(target_alloc(elements * sizeof(int), from_device));
    std::fill_n(to, elements, 0);
    std::iota(from, from + elements, 1);

    std::vector<int> expected(elements);
    for (std::size_t corner = 0; corner < std::size_t{1} << dimensions; ++corner) {
      std::size_t to_index = 0, from_index = 0;
      for (int d = 0; d < dimensions; ++d) {
        const std::size_t step = (corner >> d & 1) % volume[d];
        to_index = to_index * to_extents[d] + to_offsets[d] + step;
        from_index = from_index * from_extents[d] + from_offsets[d] + step;
      }
      expected[to_index] = from[from_index];
    }
    ASSERT_EQ(target_memcpy_rect(to, from,
                                 {sizeof(int), dimensions, volume.data(), to_offsets.data(), from_offsets.data(),
                                  to_extents.data(), from_extents.data()},
                                 to_device, from_device),
              0);
    ASSERT_EQ(std::vector(to, to + elements), expected) << "round " << round;
    target_free(to, to_device);
    target_free(from, from_device);
  }
}

}  // namespace
}  // namespace doorbell::mapping
