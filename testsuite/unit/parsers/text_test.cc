// PTX, target IDs, formats and settings, damaged and oversized.
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <stdexcept>

#include "plugin/core/memory.h"
#include "plugin/images/device_printf.h"
#include "plugin/images/ptx/program.h"
#include "plugin/images/ptx/rewrite.h"
#include "plugin/images/ptx_needs.h"
#include "plugin/images/target_id.h"
#include "testsuite/unit/parsers/mutator.h"
#include "tools/files.h"

namespace doorbell::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// The seed program's own PTX, and GCC's libraries cut down to what it names. Their size would only slow each round.
struct SeedImage {
  SeedImage() {
    const tools::MappedFile file(gcc_seed);
    std::vector<std::string_view> texts;
    for (std::size_t at = 0; (at = file.bytes().find("// BEGIN PREAMBLE", at + 1)) != std::string_view::npos;)
      texts.emplace_back(file.bytes().data() + at);
    own = texts.at(0);

    ptx::Program libraries({texts.begin() + 1, texts.end()});
    ptx::Names needed{"abort", "gomp_malloc", "gomp_new_team", "__nvptx_malloc", "__nvptx_free", "GOMP_atomic_start"};
    for (const ptx::Object::Item& item : ptx::split_object(own).items) {
      if (item.kind == ptx::Definition::Kind::kernel) kernels.emplace_back(item.name);
      if (item.linkage == ptx::Definition::Linkage::external && libraries.find(item.name)) needed.emplace(item.name);
    }
    for (const std::string& name : libraries.names())
      if (libraries.at(name).kind == ptx::Definition::Kind::function)
        libraries.at(name).body = ptx::statements("ret;");
      else if (libraries.at(name).text.starts_with(".shared"))
        needed.insert(name);
    library = libraries.print(needed, libraries.requirements());
  }

  ptx::Rewritten rewrite(std::string_view text) const {
    return ptx::rewrite({.texts = {text, library}, .kernels = kernels, .variables = {}, .optional_names = {}}, 90);
  }

  std::string own;
  std::string library;
  std::vector<std::string> kernels;
};

TEST(DamagedText, Ptx) {
  const SeedImage seed;
  for (const ptx::KernelPlan& plan : seed.rewrite(seed.own).kernels) ASSERT_TRUE(plan.lean) << plan.obstacle;
  const auto read = [&](std::string_view text) {
    PtxNeeds().include(text);
    for (const ptx::KernelPlan& plan : seed.rewrite(text).kernels)
      if (plan.lean && plan.lean->trip_count) plan.lean->trip_count->evaluate(std::array<std::uint64_t, 3>{0, ~0UL, 7});
  };
  // An image runs as GCC made it after any exception.
  survives_damage<std::exception>(40, [&](Mutator& mutator) { return mutator.text(seed.own); }, read);
}

TEST(DamagedText, TargetIds) {
  const auto read = [](std::string_view text) {
    const TargetId target = TargetId::parse(text);
    ASSERT_EQ(TargetId::parse(target.text()), target);
  };
  survives_damage(
      3000, [](Mutator& mutator) { return mutator.text("amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-"); }, read);
}

TEST(DamagedText, DeviceFormats) {
  const auto print = [](std::string_view format) {
    DevicePrintf call(format, format.size() % 2 == 0);
    std::string arguments(call.argument_bytes(), '\0');
    for (std::size_t at = 0; at < arguments.size(); at += 4) arguments[at + at % 3] = static_cast<char>(at + 1);
    call.set_arguments(arguments);
    while (call.wanted_string() != 0) call.add_string("text");
    call.text();
  };
  survives_damage(2000, [](Mutator& mutator) { return mutator.text("%-*.*s %08.3lf %hhx %zu %p %n %c %%"); }, print);
}

TEST(DamagedText, Settings) {
  static constexpr std::string_view intact[] = {
      "DOORBELL_DEVICE=sim:gfx906,gfx90a", "DOORBELL_DISABLE=pools, held-copies;spin",
      "DOORBELL_STACK_SIZE=256 KiB",       "DOORBELL_CHECK=yes",
      "DOORBELL_TRACE=a b.json",           "OMP_TARGET_OFFLOAD=MANDATORY"};
  const auto read = [](std::string_view text) {
    const std::string entry(text);
    const char* const environment[] = {entry.c_str(), nullptr};
    parse_settings(environment);
  };
  survives_damage(3000, [](Mutator& mutator) { return mutator.text(mutator.one_of(intact)); }, read);
}

// Reading any of it would fault.
TEST(OversizedText, IsRefusedUnread) {
  constexpr std::size_t bytes = 513_MiB;
  const std::string_view text(static_cast<char*>(mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
                              bytes);
  EXPECT_THAT([&] { TargetId::parse(text); }, ThrowsMessage<Error>(HasSubstr("the limit is 256")));
  EXPECT_THAT([&] { ptx::rewrite({.texts = {text}, .kernels = {}, .variables = {}, .optional_names = {}}, 90); },
              ThrowsMessage<ptx::Unsupported>(HasSubstr("longer than 512 MiB")));
  EXPECT_THAT([] { DevicePrintf("%2000000000d", true); }, ThrowsMessage<Error>(HasSubstr("the limit is 1048576")));
}

}  // namespace
}  // namespace doorbell::test
