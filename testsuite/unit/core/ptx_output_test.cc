// Both ends of the ring for NVIDIA's output, with host threads in place of the GPU's.
#include "plugin/images/ptx_output.h"

#include <gmock/gmock.h>

#include <cstring>
#include <sstream>
#include <thread>

#include "testsuite/unit/core/rig.h"

namespace doorbell::test {
namespace {

struct Host {
  static std::uint64_t fetch_add(std::uint64_t* count, std::uint64_t more) {
    const std::uint64_t before = std::atomic_ref(*count).fetch_add(more);
    if (after_reserving) std::exchange(after_reserving, {})();
    return before;
  }
  static std::uint64_t load(const std::uint64_t* word) { return __atomic_load_n(word, __ATOMIC_SEQ_CST); }
  static std::uint64_t load_from_host(const std::uint64_t* word) { return load(word); }
  static void store(std::uint64_t* word, std::uint64_t value) { std::atomic_ref(*word).store(value); }
  static void pause(std::uint64_t /*words*/) { std::this_thread::yield(); }

  static inline thread_local std::function<void()> after_reserving;
};

class PtxOutputTest : public testing::Test {
 protected:
  PtxOutputTest() { testing::internal::CaptureStdout(); }

  template <class... Values>
  int print(const char* format, Values... values) {
    alignas(8) std::array<char, 256> arguments{};
    [[maybe_unused]] std::size_t end = 0;
    ((end = round_up(end, sizeof values), std::memcpy(&arguments[end], &values, sizeof values), end += sizeof values),
     ...);
    const device::OutputLink link = output_.link();
    const int count = device::OutputWriter<Host>(link).send(format, arguments.data());
    std::atomic_ref(link.ring->has_news).store(1);
    return count;
  }

  std::string shown() {
    output_.catch_up();
    return testing::internal::GetCapturedStdout();
  }

  Rig rig_;
  PtxOutput output_{rig_.device};
};

TEST_F(PtxOutputTest, GivesWhatTheHostsPrintfGives) {
  const std::vector<char> unended{'x', 'y', 'z'};
  const std::string long_text(device::OutputRing::capacity * 10, 'a');
  const std::array counts{
      print("%d %ld %c %5.1f%% %hhd %hu %zx %llo|", -1, 1L << 40, int{'b'}, 2.25, 257, -1, 255L, 8LL),
      print("%-*.*s|%.3s|%s|%+08.2e %g %a %p %y\n", 4, 2, unended.data(), unended.data(), nullptr, 1.5, 1e-9, 0.5,
            4096L),
      print("%s%c", long_text.c_str(), 0), print(""), print("%.*s%", -1, +"all")};
  EXPECT_EQ(shown(), "-1 1099511627776 b   2.2% 1 65535 ff 10|xy  |xyz|(null)|+1.50e+00 1e-09 0x1p-1 0x1000 %y\n" +
                         long_text + '\0' + "all%");
  EXPECT_THAT(counts, testing::ElementsAre(8, 9, 2, 0, 2));
}

// Nothing but the watcher serves the first writer, and the others catch up as a kernel's end does.
TEST_F(PtxOutputTest, KeepsEachWritersOrderInAFlood) {
  constexpr int lines = 6000;
  std::array<int, 4> said{};
  {
    std::vector<std::jthread> writers(said.size());
    for (int writer = 0; std::jthread & thread : writers)
      thread = std::jthread([this, writer = writer++] {
        for (int line = 0; line < lines; ++line) {
          print("%d %s %d\n", writer, +"says", line);
          if (writer != 0 && line % 1000 == 0) output_.catch_up();
        }
      });
  }
  std::istringstream text(shown());
  std::string says;
  for (int writer = 0, line = 0; text >> writer >> says >> line;) ASSERT_EQ(line, said.at(writer)++);
  EXPECT_THAT(said, testing::Each(lines));
}

TEST_F(PtxOutputTest, ShowsACallBehindAnUnfinishedOneAtOnceAndOnlyOnce) {
  print("first,");
  Host::after_reserving = [&] {
    print("behind %d,", 1);
    print("behind %d,", 2);
    output_.catch_up();
  };
  print("slow,");
  print("last");
  EXPECT_EQ(shown(), "first,behind 1,behind 2,slow,last");
}

TEST_F(PtxOutputTest, AStringThatChangesAsItIsSentSpoilsOnlyItsOwnCall) {
  std::string text(40, 'x');
  Host::after_reserving = [&] { text[2] = '\0'; };
  print("%s,", text.c_str());
  Host::after_reserving = [&] { text[2] = 'x'; };
  print("%s%s,", text.c_str(), +"");
  print("%d", 7);
  EXPECT_THAT(shown(), testing::MatchesRegex("xx,x{2,10},7"));
}

}  // namespace
}  // namespace doorbell::test
