#include "plugin/images/gcn_stack_checks.h"

#include <elf.h>

#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "plugin/core/error.h"
#include "plugin/core/log.h"
#include "plugin/core/memory.h"
#include "plugin/images/gcn_encoding.h"
#include "plugin/images/target_id.h"

namespace doorbell {
namespace {

using namespace gcn;
using Code = std::vector<Word>;

constexpr std::size_t page_bytes = 4096;
constexpr std::size_t jump_words = 6;
/// The processor fetches ahead of the last instruction.
constexpr std::size_t prefetch_bytes = 512;

// Where every function still has what its kernel started with, since newlib finds the end of the stack there too.
namespace gcc_12 {
constexpr Word scratch_base = 0, packet = 4, arguments = 8, wave_offset = 11;
constexpr Word borrowed = 6;
}  // namespace gcc_12
namespace gcc_13 {
constexpr Word packet = 0, arguments = 4, team = 6, thread = first_vector_register + 2;
constexpr Word spare = 7;  ///< This and the next four are kept from the compiler, and unused.
}  // namespace gcc_13
/// A pair that holds nothing as a function starts.
constexpr Word entry_temporary = 22;

// Offsets in the dispatch packet, and in a kernel's arguments.
constexpr Word grid_size_z = 20, private_segment_size = 24;
constexpr Word output_argument = 16, stacks_argument = 40, stack_bytes_argument = 52;

void append(Code& code, const Code& more) { code.insert(code.end(), more.begin(), more.end()); }

const Generation* generation_of(const ElfFile& object) {
  const std::string processor = TargetId::of(object).processor;
  if (processor.starts_with("gfx8") || processor.starts_with("gfx9")) return &gfx9;
  if (processor.starts_with("gfx10")) return &gfx10;
  return processor.starts_with("gfx11") ? &gfx11 : nullptr;
}

class Rewriter {
 public:
  Rewriter(const Generation& isa, bool stacks_are_scratch) : isa_(isa), stacks_are_scratch_(stacks_are_scratch) {}

  struct Copy {
    Code code;
    std::size_t entry = 0;  ///< In words.
  };

  /// `distance` is from the function to where the copy will lie. Each instruction that may raise the stack pointer
  /// becomes a branch to a detour, before the body or after it, whichever is nearer.
  std::optional<Copy> checking_copy(Code body, std::int64_t distance) const {
    std::vector<Site> sites;
    std::vector<std::size_t> addresses;
    if (body.size() < jump_words || !survey(body, sites, addresses)) return std::nullopt;
    const Code check = check_keeping_scc();
    const std::size_t detour_words = Site::max_words + check.size() + 1;
    const auto in_front = [&](const Site& site) { return site.at < body.size() / 2; };

    Copy copy{.code = Code(sites.size() * detour_words + body.size(), sopp(s_nop, 0)),
              .entry = std::ranges::count_if(sites, in_front) * detour_words};
    for (const std::size_t at : addresses)
      keep_target(body, at, distance + static_cast<std::int64_t>(copy.entry * sizeof(Word)));
    std::ranges::copy(body, &copy.code[copy.entry]);
    for (std::size_t number = 0; number < sites.size(); ++number) {
      const Site& site = sites[number];
      const std::size_t detour = number * detour_words + (in_front(site) ? 0 : body.size());
      const std::size_t last = detour + detour_words - 1;
      const std::optional<Word> there = branch(copy.entry + site.at, detour);
      const std::optional<Word> back = branch(last, copy.entry + site.at + site.words);
      if (!there || !back) return std::nullopt;
      std::copy_n(&body[site.at], site.words, &copy.code[detour]);
      std::ranges::copy(check, &copy.code[detour + Site::max_words]);
      copy.code[last] = *back;
      std::fill_n(&copy.code[copy.entry + site.at], site.words, *there);
    }
    return copy;
  }

  Code jump(std::int64_t distance) const {
    const auto offset = static_cast<std::uint64_t>(distance) - sizeof(Word);
    constexpr Word low = entry_temporary, high = low + 1;
    return {sop1(isa_.s_getpc_b64, low),           sop2(s_add_u32, low, low, literal), static_cast<Word>(offset),
            sop2(s_addc_u32, high, high, literal), static_cast<Word>(offset >> 32),    sop1(isa_.s_setpc_b64, 0, low)};
  }

 private:
  struct Site {
    static constexpr unsigned max_words = 2;
    std::size_t at;
    unsigned words;
  };

  bool may_raise_stack_pointer(Word word) const {
    if (same_upper_half(word, sop1(0, stack_pointer))) return (word & 0xff) != frame_pointer;
    return same_upper_half(word, sop2(s_add_u32, stack_pointer, 0, 0)) ||
           same_upper_half(word, sop2(s_add_i32, stack_pointer, 0, 0)) || word == (isa_.v_readlane_b32 | stack_pointer);
  }

  /// `addresses` gets each place that adds 64 bits to the program counter. False for code of a shape that is not known.
  bool survey(const Code& body, std::vector<Site>& sites, std::vector<std::size_t>& addresses) const {
    const auto word = [&](std::size_t at) { return at < body.size() ? body[at] : 0; };
    std::size_t at = 0;
    for (unsigned words = 0; at < body.size(); at += words) {
      words = length_of(isa_, word(at), word(at + 1));
      if (may_raise_stack_pointer(word(at)) && words <= Site::max_words) sites.push_back({at, words});
      if (!isa_.reads_program_counter(word(at))) continue;
      const Word low = destination(word(at));
      if (word(at + 1) != sop2(s_add_u32, low, low, literal) ||
          word(at + 3) != sop2(s_addc_u32, low + 1, low + 1, literal))
        return false;
      addresses.push_back(at);
    }
    return at == body.size();
  }

  /// A label moves with the copy. Anything else stays, the function's own address included.
  static void keep_target(Code& body, std::size_t at, std::int64_t distance) {
    std::uint64_t offset = std::uint64_t{body[at + 4]} << 32 | body[at + 2];
    const std::uint64_t target = (at + 1) * sizeof(Word) + offset;
    if (target != 0 && target < body.size() * sizeof(Word)) return;
    offset -= distance;
    body[at + 2] = static_cast<Word>(offset);
    body[at + 4] = static_cast<Word>(offset >> 32);
  }

  std::optional<Word> branch(std::size_t from, std::size_t to) const {
    const auto words = static_cast<std::ptrdiff_t>(to - from - 1);
    return std::in_range<std::int16_t>(words) ? std::optional(sopp(isa_.s_branch, words)) : std::nullopt;
  }

  /// No register is free to save SCC in, so each of its values has a check of its own, which sets it again.
  Code check_keeping_scc() const {
    const Code compare = compare_room();
    const Code report = report_overflow();
    const Word arm_words = compare.size() + 3;
    Code code{sopp(isa_.s_cbranch_scc1, arm_words)};
    for (const Word set_scc : {s_cmp_lg_u32, s_cmp_eq_u32}) {
      const Word later_arms = set_scc == s_cmp_lg_u32 ? arm_words : 0;
      append(code, compare);
      append(code, {sopp(isa_.s_cbranch_scc1, 2 + later_arms), sopc(set_scc, zero, zero),
                    sopp(isa_.s_branch, later_arms + report.size())});
    }
    append(code, report);
    return code;
  }

  Code load(Word to, Word base, Word offset) const {
    return {isa_.s_load_dword | to << 6 | base / 2, isa_.no_register << 25 | offset};
  }

  /// Sets SCC if the stack has less than the reserve left. The low words of the addresses are enough to tell.
  Code compare_room() const {
    const Word room = stacks_are_scratch_ ? gcc_12::borrowed : gcc_13::spare;
    Code code = stacks_are_scratch_ ? find_end_of_scratch(room) : find_end_of_stack(room);
    append(code, {sop2(s_sub_u32, room, room, stack_pointer), sopc(s_cmp_lt_i32, room, literal), gcn_stack_reserve});
    // All that GCC keeps in M0 is a bound on the addresses of shared memory.
    if (stacks_are_scratch_) append(code, {sop1(isa_.s_mov_b32, room, m0), sop1(isa_.s_mov_b32, m0, minus_one)});
    return code;
  }

  Code find_end_of_scratch(Word end) const {
    Code code{isa_.wait_for_scalar_loads, sop1(isa_.s_mov_b32, m0, end)};
    append(code, load(end, gcc_12::packet, private_segment_size));
    append(code, {isa_.wait_for_scalar_loads, sop2(isa_.s_mul_i32, end, end, sixty_four),
                  sop2(s_add_u32, end, end, gcc_12::scratch_base), sop2(s_add_u32, end, end, gcc_12::wave_offset)});
    return code;
  }

  /// stacks + (team * threads + thread + 1) * bytes
  Code find_end_of_stack(Word end) const {
    const Word stacks = end + 1, bytes = end + 2, thread = end + 3;
    Code code = load(end, gcc_13::packet, grid_size_z);
    append(code, load(stacks, gcc_13::arguments, stacks_argument));
    append(code, load(bytes, gcc_13::arguments, stack_bytes_argument));
    append(code, {isa_.v_readlane_b32 | thread, zero << 9 | gcc_13::thread, isa_.wait_for_scalar_loads,
                  sop2(isa_.s_mul_i32, end, end, gcc_13::team), sop2(s_add_u32, end, end, thread),
                  sop2(s_add_u32, end, end, zero + 1), sop2(isa_.s_mul_i32, end, end, bytes),
                  sop2(s_add_u32, end, end, stacks)});
    return code;
  }

  /// The wave ends here, so any register will do.
  Code report_overflow() const {
    constexpr Word exec_low = 126, fatal_trap = 2, address = gcc_13::spare + 3, vector_address = 4, vector_word = 6;
    const auto v_mov_b32 = [](Word to, Word from) { return 0x7e000200 | to << 17 | from; };
    const Word arguments = stacks_are_scratch_ ? gcc_12::arguments : gcc_13::arguments;
    Code code = load(address, arguments, output_argument);
    append(code, load(address + 1, arguments, output_argument + 4));
    append(code, {sop1(isa_.s_mov_b32, exec_low, zero + 1), isa_.wait_for_loads, v_mov_b32(vector_address, address),
                  v_mov_b32(vector_address + 1, address + 1), v_mov_b32(vector_word, literal), gcn_stack_overflowed,
                  isa_.flat_store_dword, isa_.no_register << 16 | vector_word << 8 | vector_address,
                  isa_.wait_for_stores, sopp(isa_.s_trap, fatal_trap), sopp(isa_.s_branch, -1)});
    return code;
  }

  const Generation& isa_;
  bool stacks_are_scratch_;
};

template <class Record>
Record record_at(std::string_view file, std::uint64_t offset) {
  if (offset > file.size() || file.size() - offset < sizeof(Record)) fail("the code object is cut short");
  Record record;
  std::memcpy(&record, &file[offset], sizeof record);
  return record;
}

/// Where a segment can follow all the others.
struct Vacancy {
  std::uint64_t header = 0;  ///< The offset of PT_GNU_STACK's, which means nothing to a GPU. 0 if there is none.
  std::uint64_t address = 0;
};

Vacancy vacancy_in(std::string_view file) {
  const auto header = record_at<Elf64_Ehdr>(file, 0);
  Vacancy vacancy;
  for (unsigned number = 0; number < header.e_phnum; ++number) {
    const std::uint64_t offset = header.e_phoff + number * sizeof(Elf64_Phdr);
    const auto segment = record_at<Elf64_Phdr>(file, offset);
    if (segment.p_type == PT_LOAD) vacancy = {0, round_up(segment.p_vaddr + segment.p_memsz, page_bytes)};
    if (segment.p_type == PT_GNU_STACK) vacancy.header = offset;
  }
  return vacancy;
}

/// ROCr takes an object to end with its last section or with their table, so the table moves behind the segment.
void add_segment(std::string& file, const Vacancy& vacancy, const Code& code) {
  auto header = record_at<Elf64_Ehdr>(file, 0);
  const std::string sections = file.substr(std::min(header.e_shoff, file.size()), header.e_shnum * sizeof(Elf64_Shdr));
  const std::size_t bytes = code.size() * sizeof(Word) + prefetch_bytes;
  const Elf64_Phdr segment{.p_type = PT_LOAD,
                           .p_flags = PF_R | PF_X,
                           .p_offset = round_up(file.size(), page_bytes),
                           .p_vaddr = vacancy.address,
                           .p_paddr = vacancy.address,
                           .p_filesz = bytes,
                           .p_memsz = bytes,
                           .p_align = page_bytes};
  header.e_shoff = round_up(segment.p_offset + bytes, alignof(Elf64_Shdr));
  file.resize(header.e_shoff);
  file += sections;
  std::memcpy(file.data(), &header, sizeof header);
  std::memcpy(&file[vacancy.header], &segment, sizeof segment);
  std::memcpy(&file[segment.p_offset], code.data(), code.size() * sizeof(Word));
}

}  // namespace

GcnCheckingObject with_stack_checks(const ElfFile& object, std::span<const ElfSymbol> functions,
                                    bool stacks_are_scratch) {
  if (functions.empty()) return {};
  const Generation* const generation = generation_of(object);
  const Vacancy vacancy = vacancy_in(object.bytes());
  std::string file(object.bytes());
  Code copies;
  bool is_complete = true;
  for (const ElfSymbol& function : functions) {
    const std::string_view original = object.contents(function.address, function.size).value_or("");
    const auto distance = static_cast<std::int64_t>(vacancy.address + copies.size() * sizeof(Word) - function.address);
    Code body(original.size() / sizeof(Word));
    original.copy(reinterpret_cast<char*>(body.data()), body.size() * sizeof(Word));

    std::optional<Rewriter> rewriter;
    if (generation != nullptr && vacancy.header != 0) rewriter.emplace(*generation, stacks_are_scratch);
    const auto copy = rewriter ? rewriter->checking_copy(std::move(body), distance) : std::nullopt;
    log(LogLevel::info, "{} {} its stack", function.name, copy ? "checks" : "cannot be made to check");
    is_complete &= copy.has_value();
    if (!copy) continue;
    const Code jump = rewriter->jump(distance + static_cast<std::int64_t>(copy->entry * sizeof(Word)));
    std::memcpy(&file[original.data() - object.bytes().data()], jump.data(), jump.size() * sizeof(Word));
    append(copies, copy->code);
  }
  if (copies.empty()) return {{}, false};
  add_segment(file, vacancy, copies);
  return {std::move(file), is_complete};
}

}  // namespace doorbell
