// Programs, code objects, bundles and cache entries, damaged and oversized.
#include <elf.h>
#include <gmock/gmock.h>

#include <cstring>
#include <filesystem>

#include "plugin/core/code_cache.h"
#include "plugin/cuda/cubin.h"
#include "plugin/images/bundle.h"
#include "plugin/images/clang_code.h"
#include "plugin/images/gcn_lanes.h"
#include "plugin/images/gcn_stack_checks.h"
#include "testsuite/unit/parsers/mutator.h"
#include "tools/gcn_object.h"
#include "tools/offload_file.h"

namespace doorbell::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// The headers, the tables, and the program's own code, which comes first.
std::vector<std::string_view> structure_of(const ElfFile& file) {
  Elf64_Ehdr header;
  std::memcpy(&header, file.bytes().data(), sizeof header);
  std::vector<std::string_view> parts{file.bytes().substr(0, sizeof header + header.e_phnum * sizeof(Elf64_Phdr))};
  parts.insert(parts.end(), 4, file.bytes().substr(header.e_shoff));
  for (const ElfSection& section : file.sections())
    if (!section.contents.empty() && !section.name.starts_with(".debug"))
      parts.push_back(section.contents.substr(0, 8192));
  return parts;
}

bool lies_within(std::string_view part, std::string_view whole) {
  return part.empty() || (part.begin() >= whole.begin() && part.end() <= whole.end());
}

DeviceInfo device_of(Architecture architecture, const char* target) {
  DeviceInfo device;
  device.architecture = architecture;
  device.target = target;
  return device;
}

class Damaged : public testing::Test {
 protected:
  const tools::MappedFile gcc_program{gcc_seed};
  const ElfFile code_object{tools::registered_gcn_objects(ElfFile(gcc_program.bytes())).at(0).bytes()};
  const tools::TemporaryFolder folder;
};

TEST_F(Damaged, CodeObjects) {
  const std::vector<std::string_view> parts = structure_of(code_object);
  const auto read = [](std::string_view bytes) {
    const ElfFile object(bytes);
    for (const ElfSection& section : object.sections()) ASSERT_TRUE(lies_within(section.contents, bytes));
    GcnStacks stacks(object);
    for (const ElfSymbol& symbol : object.symbols()) {
      ASSERT_TRUE(lies_within(object.contents(symbol.address, symbol.size).value_or(""), bytes));
      if (!symbol.name.starts_with("main")) continue;
      stacks.need_of(symbol.name);
      gcn_kernel_lacks_simd(object, symbol.name);
    }
    with_stack_checks(object, stacks.functions_to_check(), true);
    const ClangCode code(bytes);
    clang_code_mismatch({&code, 1}, device_of(Architecture::amdgcn, "gfx906:xnack-"));
  };
  survives_damage(300, [&](Mutator& mutator) { return mutator.binary(code_object.bytes(), parts); }, read);
}

TEST_F(Damaged, Programs) {
  const std::string path = folder.file("program");
  const tools::MappedFile clang_program(clang_seed);
  for (const std::string_view intact : {gcc_program.bytes(), clang_program.bytes()}) {
    std::vector<std::string_view> parts = structure_of(ElfFile(intact));
    for (const ElfFile& object : find_embedded_objects(intact, elf_machine_amdgpu))
      std::ranges::copy(structure_of(object), std::back_inserter(parts));
    const auto read = [&](std::string_view bytes) {
      tools::write_file(path, bytes);
      const tools::OffloadFile file(path);
      if (file.code_objects().empty()) return;
      file.verdict(device_of(Architecture::amdgcn, "gfx900:xnack-"));
      file.verdict(device_of(Architecture::nvptx, "sm_90"));
      tools::extract_gcn_object(path, "gfx906");
    };
    survives_damage(60, [&](Mutator& mutator) { return mutator.binary(intact, parts); }, read);
  }
}

TEST_F(Damaged, Bundles) {
  const std::string intact = write_bundle({"first", "", "third"});
  survives_damage(
      5000, [&](Mutator& mutator) { return mutator.binary(intact, {intact}); },
      [](std::string_view bytes) {
        for (const std::string_view object : read_bundle(bytes)) ASSERT_TRUE(lies_within(object, bytes));
      });
}

// Only NVIDIA's tools make a cubin, so a code object is given the one section that is read.
TEST_F(Damaged, Cubins) {
  const ElfSection comment = code_object.section(".comment").value();
  std::string intact(code_object.bytes());
  const auto overwrite = [&](std::string_view part, std::string_view with) {
    intact.replace(part.data() - code_object.bytes().data(), with.size(), with);
  };
  const std::uint32_t records[] = {0x0008'1204, 1, 64, 0x00ff'1b03, 0x0008'1204, 2, UINT32_MAX};
  overwrite(comment.name, ".nv.info");
  overwrite(comment.contents, std::string(comment.contents.size(), '\0'));
  overwrite(comment.contents, {reinterpret_cast<const char*>(records), sizeof records});
  const std::set<std::string> found = cuda::kernels_with_unbounded_stacks(intact);
  ASSERT_EQ(found.size(), 1);

  const ElfFile cubin(intact);
  const std::vector parts{cubin.section(".nv.info")->contents, cubin.section(".symtab")->contents.substr(0, 96)};
  survives_damage(
      300, [&](Mutator& mutator) { return mutator.binary(intact, parts); },
      [&](std::string_view bytes) {
        if (cuda::kernels_with_unbounded_stacks(bytes) != found) fail("changed");
      });
}

TEST_F(Damaged, CacheEntriesAreReadWholeOrNotAtAll) {
  setenv("XDG_CACHE_HOME", folder.file("").c_str(), 1);
  const std::string_view source = "source", code = "what it was compiled to";
  const CachedCode entry({&source, 1}, "");
  entry.write(code);
  const std::string path = std::filesystem::directory_iterator(folder.file("doorbell"))->path();
  const std::string intact(tools::MappedFile(path).bytes());
  const auto read = [&](std::string_view bytes) {
    tools::write_file(path, bytes);
    const std::optional<std::string> found = entry.read();
    ASSERT_EQ(found, bytes == intact ? std::optional<std::string>(code) : std::nullopt);
    if (!found) fail("refused");
  };
  survives_damage(
      500, [&](Mutator& mutator) { return mutator.below(10) == 0 ? intact : mutator.binary(intact, {intact}); }, read);

  // Sparse, so that only reading it would take time.
  std::filesystem::resize_file(path, std::uintmax_t{1} << 40);
  EXPECT_FALSE(entry.read());
}

TEST_F(Damaged, AFileFullOfBrokenObjectsIsRefusedAtTheLimit) {
  std::string bytes;
  for (int count = 0; count < 101; ++count) bytes += code_object.bytes().substr(0, sizeof(Elf64_Ehdr));
  EXPECT_THAT([&] { find_embedded_objects(bytes, elf_machine_amdgpu); },
              ThrowsMessage<Error>(HasSubstr("more than 100 malformed")));
}

}  // namespace
}  // namespace doorbell::test
