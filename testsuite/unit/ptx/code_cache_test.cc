#include "plugin/core/code_cache.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <filesystem>
#include <fstream>
#include <random>
#include <thread>

#include "plugin/images/ptx/rewrite_cache.h"

namespace doorbell {
namespace {

namespace fs = std::filesystem;

class CodeCache : public testing::Test {
 protected:
  CodeCache() {
    std::string name = testing::TempDir() + "code cache.XXXXXX";
    home_ = mkdtemp(name.data());
    setenv("XDG_CACHE_HOME", home_.c_str(), 1);
  }
  ~CodeCache() override { fs::remove_all(home_); }

  static CachedCode entry(std::string_view source, std::string_view options = "") { return {{&source, 1}, options}; }
  std::vector<fs::path> files() const { return {fs::directory_iterator(home_ / "doorbell"), {}}; }

  fs::path home_;
};

TEST_F(CodeCache, FindsOnlyTheSameSourcesAndOptions) {
  entry("ab", "sm_90").write("code");
  EXPECT_EQ(entry("ab", "sm_90").read(), "code");
  EXPECT_FALSE(entry("ab", "sm_80").read());
  EXPECT_FALSE(CachedCode(std::array<std::string_view, 2>{"a", "b"}, "sm_90").read());
}

TEST_F(CodeCache, KeepsARewrittenImageWhole) {
  const ptx::Source source{.texts = {".version 6.0 .target sm_30 .global .u32 v[1]; .visible .entry k { ret; }"},
                           .kernels = {"k"},
                           .variables = {"v"},
                           .optional_names = {}};
  const ptx::Rewritten made = ptx::rewrite_once(source, 90);
  const fs::path file = files().at(0);
  fs::create_hard_link(file, home_ / "link");
  const ptx::Rewritten found = ptx::rewrite_once(source, 90);
  EXPECT_TRUE(fs::equivalent(file, home_ / "link")) << "it was written again";
  EXPECT_EQ(found.text, made.text);
  EXPECT_EQ(found.variables, made.variables);
  EXPECT_EQ(found.kernels.at(0).name, "k");
  EXPECT_FALSE(found.kernels[0].prints);
  ptx::rewrite_once(source, 80);
  EXPECT_EQ(files().size(), 2);
}

TEST_F(CodeCache, RefusesAnEntryThatIsDamagedOrMisplaced) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 50; ++trial) {
    entry("source").write(std::string(100, 'x'));
    const fs::path file = files().at(0);
    if (trial % 2 == 0)
      fs::resize_file(file, random() % 116);
    else
      std::fstream(file).seekp(static_cast<long>(random() % 115)) << "\1\2";
    EXPECT_FALSE(entry("source").read());
  }
  entry("source").write("right");
  const fs::path first = files().at(0);
  entry("other").write("wrong");
  for (const fs::path& file : files())
    if (file != first) fs::rename(file, first);
  EXPECT_FALSE(entry("source").read());
}

TEST_F(CodeCache, CannotBeWrittenAndSoStaysEmpty) {
  std::ofstream(home_ / "doorbell") << "a file is in the way";
  entry("source").write("code");
  EXPECT_FALSE(entry("source").read());
}

TEST_F(CodeCache, LeavesOutWhatUlimitForbids) {
  const auto write_both = [this] {
    const rlimit limit{1000, 1000};
    setrlimit(RLIMIT_FSIZE, &limit);
    entry("large").write(std::string(1000, 'x'));
    entry("small").write("code");
    std::_Exit(0);
  };
  EXPECT_EXIT(write_both(), testing::ExitedWithCode(0), "");
  EXPECT_EQ(entry("small").read(), "code");
  EXPECT_EQ(files().size(), 1);
}

TEST_F(CodeCache, DropsWhatWasUsedLongestAgo) {
  const std::string code(1000, 'x');
  entry("kept").write(code);
  entry("dropped").write(code);
  for (const fs::path& file : files()) fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
  ASSERT_TRUE(entry("kept").read());
  entry("new").write(code, 2500);
  EXPECT_TRUE(entry("kept").read());
  EXPECT_TRUE(entry("new").read());
  EXPECT_FALSE(entry("dropped").read());
}

TEST_F(CodeCache, ManyWritersLeaveOneWholeEntry) {
  const std::string code(100'000, 'x');
  std::vector<std::jthread> ranks(64);
  for (std::jthread& rank : ranks)
    rank = std::jthread([&] {
      entry("source").write(code);
      EXPECT_TRUE(entry("source").read() == code);
    });
  ranks.clear();
  EXPECT_EQ(files().size(), 1);
}

}  // namespace
}  // namespace doorbell
