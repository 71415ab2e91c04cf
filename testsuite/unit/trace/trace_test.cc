#include <gmock/gmock.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include "plugin/core/span_timer.h"
#include "plugin/trace/report.h"
#include "plugin/trace/timeline.h"
#include "testsuite/unit/core/rig.h"

namespace doorbell::trace {
namespace {

using namespace test;
using testing::HasSubstr;
using testing::Not;

constexpr ConstructSite region{.kind = ConstructKind::target, .location = ";/src/heat.c;solve;42;1;;"};
constexpr ConstructSite update{.kind = ConstructKind::update, .location = ";/src/heat.c;solve;50;1;;"};

class Observed : public testing::Test {
 protected:
  ~Observed() override {
    rig.device.drain();
    first_observer = nullptr;
    unlink(path.c_str());
  }

  nlohmann::json read_trace() const { return nlohmann::json::parse(std::ifstream(path)); }

  Rig rig;
  Names names;
  std::string path = fmt::format("{}trace-{}.json", testing::TempDir(), getpid());
};

TEST(Names, RegionsAreNamedAsInTheSource) {
  EXPECT_EQ(readable_symbol("main$_omp_fn$0"), "main (region 0)");
  EXPECT_EQ(readable_symbol("_ZN4grid5solveEi._omp_fn.12"), "grid::solve(int) (region 12)");
  EXPECT_EQ(readable_symbol("__physics_MOD_step._omp_fn.1"), "physics::step (region 1)");
  EXPECT_EQ(readable_symbol("__omp_offloading_fd02_1a2b__Z9relax_allv_l27"), "relax_all() (line 27)");
  for (const char* const odd : {"", "_init_array", "__omp_offloading_", "_Z", "_omp_fn"})
    EXPECT_EQ(readable_symbol(odd), odd);
  EXPECT_EQ(variable_name(";grid[0:n];heat.c;3;9;;"), "grid[0:n]");
}

TEST(TraceFile, EachRankAndEachProcessGetsItsOwn) {
  setenv("PMIX_RANK", "3", 1);
  EXPECT_EQ(path_for_rank("runs.d/my trace.json"), "runs.d/my trace.3.json");
  EXPECT_EQ(path_for_rank("runs.d/.trace"), "runs.d/.trace.3");
  unsetenv("PMIX_RANK");

  const std::string stem = fmt::format("{}shared-{}", testing::TempDir(), getpid());
  {
    TraceFile first(stem, "[", "]");
    first.append("[first");
    TraceFile(stem, "[", "]").append("[second");
  }
  for (const auto& [file, contents] :
       {std::pair(stem, "[first]"), {fmt::format("{}.{}", stem, getpid()), "[second]"}}) {
    std::string read;
    std::getline(std::ifstream(file), read);
    EXPECT_EQ(read, contents);
    unlink(file.c_str());
  }
  EXPECT_THROW(TraceFile("/dev/null", "[", "]"), Error);
}

TEST_F(Observed, ATraceIsWholeAfterAKillAndOddNamesStayText) {
  const pid_t child = fork();
  if (child == 0) {
    Timeline timeline(names, path);
    add_observer(timeline);
    for (int round = 0; round < 5000; ++round) const ConstructScope scope(region, 0);
    const ConstructScope scope({.location = ";a\"b\\\xff.c;</script>\n;7;1;;"}, 0);
    raise(SIGKILL);
  }
  waitpid(child, nullptr, 0);
  const nlohmann::json events = read_trace();
  EXPECT_EQ(events.size(), 2 + 2 * 5000 + 1);
  EXPECT_EQ(events.back()["ph"], "B");
  EXPECT_EQ(events.back()["name"], "target at a\"b\\\uFFFD.c:7 in </script>\n");
  EXPECT_THAT(json_string("</script>"), Not(HasSubstr("<")));
}

TEST_F(Observed, ATraceEndsWholeAtUlimitAndTheProgramGoesOn) {
  const pid_t child = fork();
  if (child == 0) {
    const rlimit limit{600'000, 600'000};
    setrlimit(RLIMIT_FSIZE, &limit);
    Timeline timeline(names, path);
    add_observer(timeline);
    for (int round = 0; round < 20'000; ++round) const ConstructScope scope(region, 0);
    std::_Exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_GT(read_trace().size(), 1000);
}

TEST_F(Observed, ARegionShowsItsTransfersAndItsKernelInOrderWithAnArrow) {
  Timeline timeline(names, path);
  add_observer(timeline);
  long value = 0;
  {
    const ConstructScope scope(region, 0);
    const TestKernel kernel([](auto) {});
    const DeviceAddress cell = rig.device.allocate(8);
    Session session(rig.device);
    session.copy_to_device(cell, &value, 8);
    kernel.launch_in(session);
    session.copy_to_host(&value, cell, 8);
    session.release_when_complete(cell);
    session.run();
  }
  std::vector<std::string> seen;
  nlohmann::json construct;
  double earliest = 0;
  for (const nlohmann::json& event : read_trace()) {
    if (event["ph"] == "B") earliest = (construct = event)["ts"];
    if (event["ph"] == "C") seen.push_back(event["args"].dump());
    if (event["ph"] != "X" || event["name"] == "wait") continue;
    seen.push_back(event["name"]);
    EXPECT_LE(construct["ts"], event["args"]["queued"]);
    EXPECT_LE(event["args"]["queued"], event["args"]["submitted"]);
    EXPECT_LE(event["args"]["submitted"], event["ts"]);
    EXPECT_LE(std::exchange(earliest, event["ts"]), event["ts"]);
    EXPECT_EQ(event["args"]["construct"], "target at heat.c:42 in solve");
    EXPECT_EQ(event.value("bind_id", 0), event["cat"] == "kernel" ? construct.value("bind_id", -1) : 0);
  }
  EXPECT_THAT(seen, testing::ElementsAre(R"({"bytes":8})", "to device", "test_kernel", "to host", R"({"bytes":0})"));
}

struct SpanCounter final : Observer {
  bool wants_spans() const override { return true; }
  void span_finished(const SpanEvent& span) override { finished += std::size_t{span.start <= span.end}; }
  void span_dropped(const SpanEvent& /*span*/) override { ++dropped; }

  Count finished{0};
  Count dropped{0};
};

TEST_F(Observed, TwoHundredThousandOverlappingSpansNeverReuseAQueryEarly) {
  SpanCounter counter;
  add_observer(counter);
  const TestKernel kernel([](auto) {});
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads)
    thread = std::jthread([&] {
      Fence fence;
      for (int round = 1; round <= 12'500; ++round) {
        const long value = round;
        Session session(rig.device);
        session.after(fence);
        const DeviceAddress cell = session.scratch(16, 8);
        session.fill({cell, 8}, 0);
        session.fill({cell + 8, 8}, 0);
        session.copy_to_device(cell, &value, 8);
        kernel.launch_in(session);
        fence = session.detach();
        if (round % 200 == 0) rig.device.wait(fence);
      }
    });
  threads.clear();
  rig.device.drain();
  EXPECT_EQ(counter.finished, 200'000U);
  EXPECT_EQ(rig.probe.early_query_reuses, 0U);
}

TEST_F(Observed, SpansAreDroppedAndCountedWhileEveryQueryIsInUse) {
  SpanCounter counter;
  add_observer(counter);
  Gate gate;
  const TestKernel blocked([&](auto) { gate.pass(); });
  const std::unique_ptr<Queue> queue = rig.device.backend().create_queue(max_queues - 1);
  const auto timer = std::make_unique<SpanTimer>(*queue);
  const Fence ahead = blocked.detach_on(rig.device);
  queue->follow(ahead.queue, ahead.ticket);
  Ticket last = 0;
  for (unsigned index = 0; index < max_queries + 9; ++index) last = timer->time({}, [&] { return queue->submit({}); });
  EXPECT_EQ(counter.dropped, 9U);
  gate.open();
  await([&] { return queue->reached(last); });
  timer->collect();
  rig.device.drain();
  EXPECT_EQ(counter.finished, max_queries + 1);
  EXPECT_EQ(rig.probe.early_query_reuses, 0U);
}

TEST_F(Observed, MemoryDoesNotGrowWithTheNumberOfEvents) {
  Timeline timeline(names, path);
  Report report(names);
  add_observer(timeline);
  add_observer(report);
  const auto publish_events = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      const ConstructScope scope(region, 0);
      const Timestamp now = timestamp_now();
      publish(&Observer::allocated, {rig.device, {DeviceAddress(round), 1}});
      publish(&Observer::span_finished,
              {&rig.device, 0, SpanKind::kernel, "k", {}, 0, current_origin(), now, now, now, now});
      publish(&Observer::released, {rig.device, {DeviceAddress(round), 0}});
    }
    return mallinfo2().uordblks;
  };
  const std::size_t after_a_thousand = publish_events(200);
  EXPECT_LE(publish_events(40'000), after_a_thousand + 4_KiB);
}

/// One buffer's comings and goings, and what the report makes of them.
class Advice : public Observed {
 protected:
  Advice() { add_observer(report_); }

  void map() {
    memory_ = rig.device.allocate(host.size());
    publish(&Observer::mapped, {rig.device, host.data(), {memory_, host.size()}, ";grid[0:n];heat.c;3;9;;"});
  }
  void send() { rig.device.copy_to_device(memory_, host.data(), host.size()); }
  void fetch() { rig.device.copy_to_host(host.data(), memory_, host.size()); }
  void launch(bool writes) {
    TestKernel([&](auto) { *pointer_to<char>(memory_) += char{writes}; }).run_on(rig.device);
  }
  void whole_region(bool writes, bool returns) {
    const ConstructScope scope(region, 0);
    map();
    send();
    launch(writes);
    if (returns) fetch();
    rig.device.release(memory_);
  }
  std::string advice() {
    const std::string text = report_.text();
    return text.substr(text.rfind("Advice"));
  }

  Bytes host = pattern(64_KiB, 1);

 private:
  Report report_{names};
  DeviceAddress memory_ = 0;
};

TEST_F(Advice, AConstantInputMappedInALoopShouldStay) {
  for (int round = 0; round < 5; ++round) whole_region(false, false);
  EXPECT_THAT(advice(), HasSubstr("lost moving 256.0 KiB.\n      grid[0:n] (64.0 KiB) was mapped 5 times by target at "
                                  "heat.c:42 in solve,\n      and the host had not changed it for 4 of them."));
  EXPECT_THAT(advice(), HasSubstr("#pragma omp target data map(to: grid[0:n])"));
}

TEST_F(Advice, ARoundTripCountsBothWays) {
  for (int round = 0; round < 5; ++round) whole_region(true, true);
  EXPECT_THAT(advice(), HasSubstr("lost moving 512.0 KiB"));
  EXPECT_THAT(advice(), HasSubstr("#pragma omp target data map(tofrom: grid[0:n])"));
}

TEST_F(Advice, AnInputThatComesBackUnchangedShouldNot) {
  whole_region(false, true);
  EXPECT_THAT(advice(), HasSubstr("came back unchanged once"));
  EXPECT_THAT(advice(), HasSubstr("map(to: grid[0:n])"));
}

TEST_F(Advice, AnUpdateWithNothingNewIsFlaggedAndOneAfterAKernelWithDoubt) {
  const ConstructScope scope(update, 0);
  map();
  send();
  send();
  EXPECT_THAT(advice(), HasSubstr("was sent once by target update at heat.c:50 in solve with nothing new in it.\n"
                                  "      Send it only after"));
  for (int round = 0; round < 2; ++round) {
    launch(true);
    send();
  }
  EXPECT_THAT(advice(), HasSubstr("Unless that is to undo a kernel's writes"));
}

TEST_F(Advice, TransfersThatAreAllNeededGetNone) {
  for (int round = 0; round < 5; ++round) {
    ++host.back();
    whole_region(true, true);
  }
  // The device's copy restores what the host has overwritten.
  map();
  ++host.back();
  send();
  host.back() = 0;
  fetch();
  EXPECT_EQ(advice(), "Advice: none\n");
}

}  // namespace
}  // namespace doorbell::trace
