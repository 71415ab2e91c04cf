#include <array>
#include <atomic>
#include <future>
#include <random>
#include <thread>

#include "libgomp-shim/mapping/timeline.h"
#include "testsuite/unit/mapping/fixture.h"

namespace doorbell::mapping {
namespace {

class Concurrency : public MappingTest {
 protected:
  static std::array<Dependence, 1> writes(const int& variable) {
    return {{{address_of(&variable), Dependence::Kind::out}}};
  }

  template <class Work>
  static void on_threads(int count, Work work) {
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (int index = 0; index < count; ++index) threads.emplace_back(work, index);
  }

  std::promise<void> gate_;
  /// Doubles its first argument, once the gate is open.
  TestKernel gated_{[opened = gate_.get_future().share()](void** arguments) {
    opened.wait();
    int_at(arguments[0]) *= 2;
  }};
  TestKernel increment_{[](void** arguments) { ++int_at(arguments[0]); }};
  Timeline timeline_;
};

TEST_F(Concurrency, ASuccessorStartsAtOnceOnlyIfThatIsExact) {
  int resident = 5, transient = 5, chained = 0, blocked = 0;
  enter({map(resident, Item::to)});
  timeline_.submit(make(Action::region, {map(resident, tofrom)}, &gated_), writes(resident));
  timeline_.submit(make(Action::region, {map(resident), map(chained)}, &increment_), writes(resident));
  timeline_.submit(make(Action::exit, {map(resident, Item::from)}), writes(resident));
  timeline_.submit(make(Action::region, {map(transient, tofrom)}, &gated_), writes(transient));
  timeline_.submit(make(Action::region, {map(transient, tofrom), map(blocked)}, &increment_), writes(transient));
  EXPECT_TRUE(present(chained));
  EXPECT_FALSE(present(blocked));

  std::promise<int> watched;
  const auto watch = [](void* promise) { static_cast<std::promise<int>*>(promise)->set_value(1); };
  EXPECT_FALSE(timeline_.when_done(writes(blocked), {watch, &watched}));
  EXPECT_TRUE(timeline_.when_done(writes(transient), {watch, &watched}));
  gate_.set_value();
  watched.get_future().wait();
  EXPECT_EQ(transient, 11);
  timeline_.wait_for_all();
  EXPECT_EQ(resident, 11);
  EXPECT_FALSE(present(resident));
}

TEST_F(Concurrency, WhoeverJoinsARegionsMappingFollowsItAndCopiesItBack) {
  int x = 5;
  timeline_.submit(make(Action::region, {map(x, tofrom)}, &gated_), {});
  timeline_.submit(make(Action::region, {map(x, tofrom)}, &increment_), {});
  gate_.set_value();
  timeline_.wait_for_all();
  EXPECT_EQ(x, 11);
}

TEST_F(Concurrency, RegionsWhoseHalosOverlapTakeTurns) {
  std::array<int, 10> in{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, out{};
  int first = 1;
  const TestKernel smooth([](void** arguments) {
    const int* const window = static_cast<int*>(arguments[1]);
    int_at(arguments[0]) = window[0] + window[1] + window[2];
  });
  timeline_.submit(make(Action::region, {map(first, tofrom), map(in, Item::to, 2 * sizeof(int))}, &gated_), {});
  for (int i = 1; i < 9; ++i)
    timeline_.submit(
        make(Action::region, {map(out[i], Item::from), map(in[i - 1], Item::to, 3 * sizeof(int))}, &smooth), {});
  EXPECT_FALSE(present(out[1]));
  gate_.set_value();
  timeline_.wait_for_all();
  EXPECT_EQ(out, (std::array{0, 3, 6, 9, 12, 15, 18, 21, 24, 0}));
}

TEST_F(Concurrency, NoCopyBackIsLostToARegionThatEndsLater) {
  int written = 5, data = 5;
  enter({map(data, Item::to)});
  timeline_.submit(make(Action::region, {map(data), map(written, Item::to)}, &gated_), {});
  timeline_.submit(make(Action::region, {map(written, tofrom)}, &increment_), {});
  timeline_.submit(make(Action::exit, {map(data, Item::from)}), {});
  gate_.set_value();
  timeline_.wait_for_all();
  EXPECT_EQ(written, 6);
  EXPECT_EQ(data, 10);
}

TEST_F(Concurrency, ThreadsThatMapOneVariableLoseNoUpdate) {
  constexpr int threads = 4, rounds = 300;
  int counter = 0;
  std::array<int, 1000> table{};
  table.back() = 1;
  const TestKernel add(
      [](void** arguments) { std::atomic_ref(int_at(arguments[0])) += static_cast<int*>(arguments[1])[999]; });
  on_threads(threads, [&](int) {
    for (int round = 0; round < rounds; ++round) {
      if (round % 3 == 0) enter({map(counter, Item::to)});
      make(Action::region, {map(counter, tofrom), map(table, Item::to)}, &add)->run();
      if (round % 3 == 0) exit({map(counter, Item::from)});
    }
  });
  EXPECT_EQ(counter, threads * rounds);
  EXPECT_FALSE(present(counter) || present(table));
}

/// Whatever overlaps, the outcome is that of running the constructs one after another.
TEST_F(Concurrency, RandomGraphsGiveTheSerialResult) {
  const TestKernel mix([](void** arguments) {
    auto& target = *static_cast<unsigned*>(arguments[0]);
    target = 3 * target + *static_cast<unsigned*>(arguments[1]) + address_of(arguments[2]);
  });
  on_threads(3, [&](int seed) {
    constexpr unsigned count = 5;
    std::mt19937 random(seed);
    std::array<unsigned, count> values{}, expected{};
    std::array<bool, count> resident{};
    Timeline& timeline = Timeline::of_this_thread();
    const auto toggle = [&](unsigned index, Dependence dependence) {
      resident[index] = !resident[index];
      timeline.submit(make(resident[index] ? Action::enter : Action::exit, {map(values[index], tofrom)}),
                      {&dependence, 1});
    };
    for (unsigned step = 0; step < 6000; ++step) {
      const unsigned target = random() % count, source = (target + 1 + random() % (count - 1)) % count;
      const auto kind = random() % 100 == 0 ? Dependence::Kind::all_memory : Dependence::Kind::out;
      const std::array<Dependence, 2> dependences{
          {{address_of(&values[target]), kind}, {address_of(&values[source]), Dependence::Kind::in}}};
      if (random() % 8 == 0) {
        toggle(target, dependences[0]);
        continue;
      }
      const Item salt{.host = step, .flags = Item::argument};
      timeline.submit(make(Action::region, {map(values[target], tofrom), map(values[source], Item::to), salt}, &mix),
                      dependences);
      expected[target] = 3 * expected[target] + expected[source] + step;
    }
    for (unsigned index = 0; index < count; ++index)
      if (resident[index]) toggle(index, {address_of(&values[index]), Dependence::Kind::out});
    timeline.wait_for_all();
    EXPECT_EQ(values, expected) << "seed " << seed;
  });
}

}  // namespace
}  // namespace doorbell::mapping
