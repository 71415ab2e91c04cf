#include "plugin/images/ptx/propagation.h"

#include <gmock/gmock.h>

#include <random>

#include "plugin/images/ptx/parser.h"
#include "plugin/images/ptx/peephole.h"
#include "testsuite/unit/ptx/interpreter.h"

namespace doorbell::ptx {
namespace {

using namespace std::string_literals;

constexpr std::string_view prologue =
    ".reg .u32 %a<4>, %round<40>, %count; .reg .u64 %w<3>, %frame, %out; .reg .pred %p; .local .b8 %own[32];"
    "cvta.local.u64 %frame,%own; mov.u64 %out,0;";

std::string text_of(const Body& body) {
  std::string text;
  print_definition({.name = "f", .text = "", .result = {}, .parameters = {}, .body = body}, text);
  return text;
}

/// As the rewrite does it: a frame that is still mentioned must be left in memory.
Body simplified(Body body) {
  Declarations declarations = flatten_scopes(body);
  for (;; declarations.frames.clear()) {
    Body result = Propagation(body, declarations, {"%count", true}).simplified();
    remove_unused(result);
    if (declarations.frames.empty() || text_of(result).find("%own") == std::string::npos) return result;
  }
}

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  std::string program() {
    std::string text(prologue);
    for (int i = 0; i < 4; ++i) text += fmt::format("st.u64 [%frame+{}],%out;", 8 * i);
    text +=
        "ld.u8 %count,[%out]; mov.u32 %a0,%count; ld.u32 %a1,[%out+4]; add.u32 %a2,%count,1; mov.u32 %a3,1;"
        "ld.u64 %w0,[%out+8]; mov.u64 %w1,3; cvt.s64.s32 %w2,%a1;";
    text += block(block(block(""))) + steps();
    for (int i = 0; i < 4; ++i) text += fmt::format("st.u32 [%out+{}],%a{};", 16 + 4 * i, i);
    for (int i = 0; i < 3; ++i) text += fmt::format("st.u64 [%out+{}],%w{};", 32 + 8 * i, i);
    return text + "ret;";
  }

  Interpreter::Memory memory() {
    Interpreter::Memory bytes{};
    std::ranges::generate(bytes, [&] { return pick<std::uint8_t>({0, 0, 1, 0x7f, 0x80, 0xff, 0xff}); });
    return bytes;
  }

 private:
  template <class T = std::string>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  std::string variable(int bits) {
    return bits == 32 ? pick({"%a0"s, "%a1"s, "%a2"s, "%a3"s}) : pick({"%w0"s, "%w1"s, "%w2"s});
  }
  std::string operand(int bits) {
    return random_() % 3 == 0 ? pick({"0"s, "1"s, "-1"s, "2147483647"s}) : variable(bits);
  }

  std::string test() {
    const int bits = pick({32, 32, 64});
    return fmt::format("setp.{}.{}{} %p,{},{};", pick({"eq"s, "ne"s, "lt"s, "le"s, "gt"s, "ge"s}), pick({'s', 'u'}),
                       bits, variable(bits), operand(bits));
  }

  std::string step() {
    const int bits = pick({32, 32, 64});
    const std::string type = fmt::format("{}{}", pick({'s', 'u'}), bits);
    const std::string to = variable(bits);
    const std::string place = fmt::format("[%frame+{}]", bits / 8 * (random_() % (128 / bits)));
    switch (random_() % 13) {
      case 0: return fmt::format("mov.{} {},{};", type, to, operand(bits));
      case 1: return fmt::format("mad.lo.{} {},{},{},{};", type, to, variable(bits), operand(bits), operand(bits));
      case 2:
        return fmt::format("{}.{} {},{},{};", pick({"shl"s, "shr"s, "div"s, "rem"s}), type, to, variable(bits),
                           pick({1, 3}));
      case 3: return fmt::format("cvt.{0}{1}.{0}{2} {3},{4};", type[0], bits, 96 - bits, to, variable(96 - bits));
      case 4: return fmt::format("{} selp.{} {},{},{},%p;", test(), type, to, operand(bits), operand(bits));
      case 5: return fmt::format("{} @%p {}.{} {},{};", test(), pick({"neg"s, "not"s}), type, to, variable(bits));
      case 6: return fmt::format("st.{} {},{};", type, place, to);
      case 7: return fmt::format("ld.{} {},{};", type, to, place);
      case 8: return fmt::format("{{ .reg .u32 %a0; mov.u32 %a0,5; add.u32 %a1,%a0,{}; }}", operand(32));
      case 9: return random_() % 4 == 0 ? "ld.u8 %count,[%out+1]; mov.u32 %a3,%count;" : "ld.s8 %a3,[%out+2];";
      case 10: return fmt::format("add.{0} {1},{2},1;", type, to, variable(bits));
      default:
        return fmt::format("{}.{} {},{},{};",
                           pick({"add"s, "sub"s, "sub"s, "mul.lo"s, "min"s, "max"s, "and"s, "or"s, "xor"s}), type, to,
                           variable(bits), operand(bits));
    }
  }

  std::string steps() {
    std::string text;
    for (auto count = random_() % 5; count != 0; --count) text += step();
    return text;
  }

  /// A loop of at most three rounds, or code that may be skipped.
  std::string block(const std::string& inner) {
    const int label = labels_++;
    const std::string body = steps() + inner + steps();
    if (random_() % 2 == 0) return fmt::format("{1} {2} @%p bra $l{0}; {3} $l{0}:", label, steps(), test(), body);
    return fmt::format(
        "{1} mov.u32 %round{0},{4}; $l{0}: {3} add.u32 %round{0},%round{0},-1; {2} @%p bra $e{0};"
        "setp.ne.u32 %p,%round{0},0; @%p bra $l{0}; $e{0}:",
        label, steps(), test(), body, 1 + random_() % 3);
  }

  std::mt19937 random_;
  int labels_ = 0;
};

TEST(Propagation, RandomProgramsComputeWhatTheyDid) {
  int shrunk = 0;
  constexpr int programs = 1500;
  for (int seed = 0; seed < programs; ++seed) {
    Generator generator(seed);
    Body original = parse_statements(generator.program());
    const Body result = simplified(original);
    flatten_scopes(original);
    shrunk += text_of(result).find("%own") == std::string::npos ? 1 : 0;
    for (int run = 0; run < 3; ++run) {
      const Interpreter::Memory start = generator.memory();
      const auto shared_part = [&](const Body& body) {
        const Interpreter::Memory end = Interpreter(body, start).memory();
        return std::vector(end.begin(), end.begin() + Interpreter::frame);
      };
      ASSERT_EQ(shared_part(result), shared_part(original)) << seed << text_of(original) << text_of(result);
    }
  }
  EXPECT_GT(shrunk, programs / 2);
}

TEST(Propagation, ALoopOverAShareOfOneIsNoLoop) {
  const Body result = simplified(parse_statements(
      std::string(prologue) +
      "ld.u32 %count,[%out]; add.u32 %a0,%count,1; st.u32 [%frame],%count; st.u32 [%frame+4],%a0;"
      "ld.u32 %a1,[%frame]; ld.u32 %a2,[%frame+4]; setp.ge.s32 %p,%a1,%a2; @%p bra $done; sub.u32 %a3,%a2,%a1;"
      "cvt.s64.s32 %w0,%a1; cvt.u64.u32 %w1,%a3; add.u64 %w1,%w1,%w0;"
      "$next: st.u8 [%w0],%a1; add.u64 %w0,%w0,1; setp.ne.u64 %p,%w0,%w1; @%p bra $next; $done: ret;"));
  EXPECT_THAT(text_of(result), testing::AllOf(testing::HasSubstr("st.u8"), testing::Not(testing::HasSubstr("bra")),
                                              testing::Not(testing::HasSubstr("%own"))));
}

TEST(Propagation, AFrameWhoseAddressEscapesStaysInMemory) {
  const Body result =
      simplified(parse_statements(std::string(prologue) +
                                  "mov.u32 %a0,1; st.u32 [%frame],%a0; ld.u64 %w0,[%out]; add.u64 %w0,%w0,%frame;"
                                  "st.u32 [%w0],7; ld.u32 %a1,[%frame]; st.u32 [%out+8],%a1; ret;"));
  EXPECT_EQ(Interpreter(result, {}).memory()[8], 7);
}

}  // namespace
}  // namespace doorbell::ptx
