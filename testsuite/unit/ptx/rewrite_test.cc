// The PTX here has the shapes that GCC's has. What the rewritten code computes is tested on a GPU, in
// doorbell.dg/nvidia.
#include "plugin/images/ptx/rewrite.h"

#include <gmock/gmock.h>

#include <random>

#include "plugin/device/ptx_texts.h"
#include "plugin/images/ptx/collapse.h"
#include "plugin/images/ptx/crowded_atomics.h"
#include "plugin/images/ptx/parser.h"
#include "plugin/images/ptx/read_only.h"
#include "plugin/images/ptx/solo.h"
#include "plugin/images/ptx/unroll.h"
#include "plugin/images/ptx_needs.h"

namespace doorbell::ptx {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr std::string_view preamble = ".version 6.0\n.target sm_30\n.address_size 64\n";

constexpr std::string_view libgomp = R"(.version 6.0 .target sm_30 .address_size 64
.visible .shared .align 8 .u64 __nvptx_stacks[32];
.visible .shared .align 4 .u32 __nvptx_uni[32];
.visible .shared .align 8 .u64 nvptx_thrs[1];
.const .align 1 .u8 $LC0[2] = {2, 0};
.visible .func gomp_nvptx_main (.param .u64 %a, .param .u64 %b) { cvta.const.u64 %r1,$LC0; ld.shared.u64 %r2,[nvptx_thrs]; ret; }
.visible .func GOMP_taskwait { ld.shared.u64 %r2,[nvptx_thrs]; ret; }
.visible .func GOMP_barrier { call GOMP_taskwait; ret; }
.visible .func GOMP_atomic_start { ret; }
.visible .func GOMP_atomic_end { ret; }
.visible .func GOMP_parallel (.param .u64 %a, .param .u64 %b, .param .u32 %c, .param .u32 %d) { call GOMP_taskwait; ret; }
.visible .func (.param .u32 %v) GOMP_teams4 (.param .u32 %a, .param .u32 %b, .param .u32 %c, .param .u32 %d) { ret; }
.visible .func (.param .u32 %v) omp_get_num_teams { call GOMP_taskwait; ret; }
.visible .func (.param .u32 %v) omp_get_team_num { call GOMP_taskwait; ret; }
.visible .func (.param .u32 %v) omp_get_num_threads { call GOMP_taskwait; ret; }
.visible .func (.param .u32 %v) omp_get_thread_num { call GOMP_taskwait; ret; }
.visible .func unused { ret; }
)";

std::string query(std::string_view function, std::string_view result) {
  return fmt::format("{{ .param .u32 %v; call (%v),{}; ld.param.u32 {},[%v]; }}", function, result);
}

/// Divides %n by what the first function gives, for the share that the second names.
std::string schedule(std::string_view count, std::string_view index) {
  return query(count, "%count") + query(index, "%index") +
         "div.s32 %q,%n,%count; rem.s32 %t,%n,%count; setp.lt.s32 %p,%index,%t; mad.lo.u32 %first,%q,%index,%t;";
}

const std::string thread_schedule = schedule("omp_get_num_threads", "omp_get_thread_num");

std::string fork_with(std::string_view data, int threads) {
  return fmt::format(
      "mov.u64 %f,body; {{ .param .u64 %a; st.param.u64 [%a],%f; .param .u64 %b; st.param.u64 [%b],{};"
      ".param .u32 %c; st.param.u32 [%c],{}; .param .u32 %d; st.param.u32 [%d],0; call GOMP_parallel,(%a,%b,%c,%d); }}",
      data, threads);
}

const std::string fork = fork_with("%table", 0);

std::string frame(int bytes) {
  return fmt::format("{{ ld.shared.u64 %sspprev,[%sspslot]; sub.u64 %frame,%sspprev,{}; sub.u64 %stack,%frame,0; }}",
                     bytes);
}

std::string swap_loop(std::string_view combine, std::string_view afterwards = "") {
  return fmt::format(
      "ld.u64 %old,[%at]; bra $try; $again: mov.u64 %old,%found; $try: mov.b64 %x,%old; {}; mov.b64 %new,%y;"
      "@%one atom.cas.b64 %found,[%at],%old,%new; @%all shfl.sync.idx.b32 %h,%h,%l,31,0xffffffff;"
      "setp.ne.u64 %differs,%old,%found; @%differs bra $again; {}",
      combine, afterwards);
}

std::string user_code(std::string_view main, std::string_view body, std::string_view more) {
  return fmt::format(
      "{0} {3} .func body (.param .u64 %in) {{ .reg .u64 %data; ld.param.u64 %data,[%in]; {2} ret; }}"
      ".func k$impl (.param .u64 %in) {{ ld.param.u64 %table,[%in]; {1} ret; }}"
      ".visible .entry k (.param .u64 %arg, .param .u64 %stack, .param .u64 %sz) {{ mov.u64 %R0,k$impl;"
      "{{ .param .u64 %P<2>; st.param.u64 [%P0],%R0; st.param.u64 [%P1],%R1; call.uni gomp_nvptx_main,(%P0,%P1); }} "
      "ret; }}",
      preamble, main, body, more);
}

Rewritten rewritten(std::string_view main, std::string_view body = "", std::string_view more = "",
                    std::vector<std::string> variables = {}) {
  const std::string text = user_code(main, body, more);
  return rewrite({.texts = {text, libgomp}, .kernels = {"k"}, .variables = std::move(variables), .optional_names = {}},
                 90);
}

bool runs_in_lanes(const std::string& body) { return rewritten(fork, body).kernels[0].lean.value().threads_are_lanes; }

TEST(Rewrite, KeepsOnlyWhatIsReachable) {
  const Rewritten result = rewritten("");
  EXPECT_THAT(result.text, Not(testing::AnyOf(HasSubstr("unused"), HasSubstr("gomp_nvptx_main"))));
  EXPECT_TRUE(result.has_dispatcher);
  EXPECT_EQ(result.kernels[0].lean.value().dispatcher_slot, 1);
}

TEST(Rewrite, LinksOurVprintfApartAndOnlyWhereItMayBeCalled) {
  const std::string_view driver = ".extern .func (.param .u32 %v) vprintf (.param .u64 %a, .param .u64 %b);";
  EXPECT_EQ(rewritten("", "", driver).output_text, "");
  const Rewritten result = rewritten(
      "{ .param .u32 %v; .param .u64 %a; st.param.u64 [%a],%table; .param .u64 %b; st.param.u64 [%b],0;"
      "call (%v),vprintf,(%a,%b); ld.param.u32 %n,[%v]; }",
      "", driver);
  EXPECT_TRUE(result.kernels[0].prints);
  EXPECT_THAT(result.text, testing::ContainsRegex("extern[^;]*doorbell_vprintf"));
  EXPECT_THAT(result.text, Not(testing::ContainsRegex("[^_]vprintf|doorbell_output")));
  EXPECT_THAT(result.output_text, testing::ContainsRegex("visible[^;]*doorbell_vprintf"));
  EXPECT_THAT(result.output_text, HasSubstr(".maxnreg 24"));
  EXPECT_THAT(result.output_text, Not(HasSubstr("ld.volatile"))) << "a warp's lanes would drift apart";
}

TEST(Rewrite, LeavesAKernelOnGccsRuntimeAndSaysWhy) {
  const Rewritten result = rewritten(fork, "{ call GOMP_taskwait; }");
  EXPECT_FALSE(result.kernels[0].lean);
  EXPECT_EQ(result.kernels[0].obstacle, "it calls GOMP_taskwait");
  EXPECT_EQ(rewritten("mov.u32 %r1,%ctaid.x;").kernels[0].obstacle, "it depends on the shape of the block");
  EXPECT_EQ(rewritten(fork, fork).kernels[0].obstacle, "it calls GOMP_parallel");
}

TEST(Rewrite, TrunksLoopsRunAsEarlierOnesDo) {
  const std::string ask = frame(16) +
                          "{ .param .u64 %a; st.param.u64 [%a],%frame; .param .u64 %b; st.param.u64 [%b],%n;"
                          "call GOMP_loop_static_worksharing,(%a,%b); }";
  const std::string loop =
      "ld.u32 %count,[%frame]; ld.u32 %index,[%frame+4]; div.s32 %q,%n,%count; rem.s32 %t,%n,%count;"
      "setp.lt.s32 %p,%index,%t; mad.lo.u32 %first,%q,%index,%t; red.add.u32 [%data],1;";
  const std::string_view routine =
      ".visible .func GOMP_loop_static_worksharing (.param .u64 %a, .param .u64 %b) { call GOMP_taskwait; ret; }";
  EXPECT_TRUE(rewritten(fork, ask + loop, routine).kernels[0].lean.value().threads_are_lanes);

  const Rewritten read_later = rewritten(fork, ask + "mov.u32 %n,5;" + loop, routine);
  EXPECT_TRUE(read_later.kernels[0].lean);
  EXPECT_THAT(read_later.text, testing::ContainsRegex("st.u32 .%frame[^,]*4.,%omp_get_thread_num"));
}

TEST(Rewrite, LocalNamesThatCollideStayApart) {
  const Rewritten result = rewritten(
      "call GOMP_taskwait; cvta.const.u64 %r1,$LC0;", "",
      ".const .u8 $LC0[1] = {1}; .global .u64 unused[1] = {generic(later)}; .global .u32 later[1];", {"unused"});
  EXPECT_EQ(result.variables[0], "unused$in0");
  EXPECT_THAT(result.text, testing::AllOf(HasSubstr("$LC0[1] = {1}"), HasSubstr("cvta.const.u64 %r1,$LC0$in1;")));
  EXPECT_LT(result.text.find("later[1]"), result.text.find(".visible .global .u64 unused$in0[1]"));
}

TEST(Rewrite, BoundsStacksUnlessTheyGrowOrRecur) {
  const std::string callee = ".func callee { " + frame(100) + " ret; }";
  EXPECT_EQ(rewritten(frame(32) + "call callee;", "", callee).kernels[0].lean.value().initial_stack_bytes, 32 + 112);
  EXPECT_FALSE(
      rewritten("call again;", "", ".func again { call again; ret; }").kernels[0].lean.value().initial_stack_bytes);

  const Rewritten growing = rewritten(fork, frame(0) + thread_schedule + "sub.u64 %stack,%stack,%size;");
  EXPECT_FALSE(growing.kernels[0].lean.value().worker_stack_bytes);
  EXPECT_FALSE(growing.kernels[0].lean.value().threads_are_lanes);
  EXPECT_TRUE(growing.kernels[0].reports_incidents);
}

TEST(Rewrite, KeepsVariadicArgumentsClearOfWhatSimdSaves) {
  const Rewritten result = rewritten(
      "{ sub.u64 %frame,%sspprev,0; sub.u64 %stack,%frame,32; } .local .align 8 .b8 %simtstack_ar[136];"
      "{ cvta.local.u64 %top,%simtstack_ar + 136; st.u64 [%top + -8],%stack; sub.u64 %stack,%top,8; }"
      "call GOMP_taskwait;");
  EXPECT_THAT(result.text, testing::AllOf(HasSubstr("%simtstack_ar[168]"), HasSubstr("%simtstack_ar+168"),
                                          HasSubstr("%stack,%top,40"), HasSubstr("%stack,%frame,32")));
}

TEST(Rewrite, UsesEveryLaneOnlyWhereTheProgramCannotTell) {
  EXPECT_TRUE(runs_in_lanes(thread_schedule));
  EXPECT_TRUE(runs_in_lanes(thread_schedule + swap_loop("add.f64 %y,%v,%x")));
  EXPECT_FALSE(runs_in_lanes(""));
  EXPECT_FALSE(runs_in_lanes(thread_schedule + "st.u32 [%data],%index;"));
  EXPECT_FALSE(runs_in_lanes(thread_schedule + "st.u32 [%data],%count;"));
  EXPECT_FALSE(runs_in_lanes(thread_schedule + "mov.u32 %r9,%laneid;"));
  EXPECT_TRUE(runs_in_lanes(thread_schedule + swap_loop("div.f64 %y,%v,%x")));
  EXPECT_FALSE(runs_in_lanes(thread_schedule + "$wait: @%one atom.cas.b32 %found,[%at],0,1; @%p bra $wait;"));
  EXPECT_FALSE(runs_in_lanes(frame(1 << 20) + thread_schedule));
}

TEST(Rewrite, GivesLanesThreadsOfTheirOwnOnlyIfTheyStrideOrAskForMany) {
  const std::string queries = query("omp_get_num_threads", "%count") + query("omp_get_thread_num", "%index");
  const std::string strides =
      queries +
      "mov.u32 %i,%index; $next: st.u32 [%data],%i; add.u32 %i,%i,%count; setp.lt.s32 %p,%i,%n; @%p bra $next;";
  EXPECT_TRUE(runs_in_lanes(strides));
  EXPECT_TRUE(runs_in_lanes(strides + "{ call GOMP_barrier; }"));
  EXPECT_FALSE(runs_in_lanes(strides + "setp.eq.u32 %q,%index,3;"));
  EXPECT_FALSE(runs_in_lanes(strides + "$wait: ld.u32 %flag,[%data]; setp.eq.u32 %q,%flag,0; @%q bra $wait;"));

  const std::string shows = queries + "st.u32 [%data],%count;";
  const auto asking = [&](int threads) {
    return rewritten(fork_with("%table", threads), shows).kernels[0].lean.value().threads_are_lanes;
  };
  EXPECT_FALSE(asking(0));
  EXPECT_FALSE(asking(32));
  EXPECT_TRUE(asking(128));
}

/// Of `teams distribute parallel for`, with more code after the parallel region and inside it.
Rewritten combined_loop(std::string_view after_fork, std::string_view in_body, int teams = 0) {
  const std::string main = fmt::format(
      "{} {} $team: {{ .param .u32 %v; .param .u32 %a; st.param.u32 [%a],{}; call (%v),GOMP_teams4,(%a,%a,%a,%a);"
      "ld.param.u32 %more,[%v]; }} setp.eq.u32 %p,%more,0; @%p bra $done; {} setp.eq.u32 %p,%q,0; @%p bra $team;"
      "st.u32 [%frame],%first; {} {} bra $team; $done:",
      ".reg .u64 %frame, %sspprev;", frame(16), teams, schedule("omp_get_num_teams", "omp_get_team_num"),
      fork_with("%frame", 0), after_fork);
  const std::string body = fmt::format("{} ld.u32 %i,[%data]; {}", thread_schedule, in_body);
  return rewritten(main, body);
}

TEST(Rewrite, MakesEachLaneATeamOnlyIfNoTeamDoesMoreThanItsShare) {
  const auto is_solo = [](std::string_view after_fork, std::string_view in_body = "", int teams = 0) {
    return combined_loop(after_fork, in_body, teams).kernels[0].lean.value().teams_are_lanes;
  };
  EXPECT_TRUE(is_solo(""));
  EXPECT_FALSE(is_solo("", "", 1));
  EXPECT_FALSE(is_solo("", "@%p bra $skip; st.u32 [%at],%index; $skip:"));
  EXPECT_FALSE(is_solo("", "@%p bra $skip; st.u64 [%at],%data; $skip:"));
  const std::string_view write_back = "ld.u32 %x,[%frame+8]; st.u32 [%table],%x;";
  EXPECT_TRUE(is_solo(write_back));
  EXPECT_FALSE(is_solo(write_back, "@%p bra $skip; st.u32 [%data+8],%i; $skip:"));
}

constexpr std::string_view summing_loop =
    "@%p bra $skip; $sum: ld.u32 %x,[%at]; add.u32 %y,%y,%x; add.u64 %at,%at,4; setp.ne.u64 %p,%at,%end; @%p bra $sum;"
    "st.u32 [%end],%y; $skip:";

TEST(Rewrite, OnlyIterationsWithoutLoopsAreBrief) {
  EXPECT_GE(brief_trip_count(statements("$team: add.u32 %solo_team,%solo_team,1; ld.u32 %x,[%at]; bra $team;")), 1000);
  EXPECT_EQ(brief_trip_count(statements("$team: add.u32 %solo_team,%solo_team,1; {} bra $team;", summing_loop)), 0);
}

TEST(Rewrite, GivesALoopThatOnlyReadsRegistersForEarlyLoads) {
  EXPECT_THAT(combined_loop("", summing_loop).text, testing::HasSubstr(".maxnreg 64"));
  EXPECT_THAT(combined_loop("", "").text, testing::Not(testing::HasSubstr(".maxnreg 64")));
}

TEST(Rewrite, UnrollsOnlyALoopWhoseCountIsKnownAsItStarts) {
  const auto loads_after_unrolling = [](std::string_view step) {
    Body body = statements("$sum: ld.u32 %x,[%at]; add.u32 %y,%y,%x; {}; setp.ne.u64 %p,%at,%end; @%p bra $sum;", step);
    unroll_reading_loops(body);
    return std::ranges::count(body, "ld", &Statement::operation);
  };
  EXPECT_EQ(loads_after_unrolling("add.u64 %at,%at,4"), 16 + 1);
  EXPECT_EQ(loads_after_unrolling("add.u64 %at,%at,%stride"), 1);
  EXPECT_EQ(loads_after_unrolling("add.u64 %at,%at,4; sub.u64 %end,%end,4"), 1);
  EXPECT_EQ(loads_after_unrolling("@%q add.u64 %at,%at,4"), 1);
  EXPECT_EQ(loads_after_unrolling("add.u64 %at,%at,4; st.u32 [%end],%y"), 1);
}

TEST(Rewrite, CombinesAtomicsOnlyIfTheirAddressIgnoresTheIteration) {
  const auto combines = [](std::string_view address) {
    Program program(device::gcc_runtime_ptx());
    Body main = statements("mov.u32 %i,%solo_team; {}; atom.add.u32 %x,[%at],1; $solo_done:", address);
    combine_crowded_atomics(program, main);
    return std::ranges::any_of(main,
                               [](const Statement& each) { return each.calls("doorbell_abreast_fetch_add_u32"); });
  };
  EXPECT_TRUE(combines("mov.u64 %at,%base"));
  EXPECT_FALSE(combines("mad.wide.u32 %at,%i,4,%base"));
}

TEST(Rewrite, KnowsWhichArgumentsAreOnlyRead) {
  const auto read_only = [](std::string_view code) {
    return read_only_arguments(statements("ld.param.u64 %in,[%p]; mov.u64 %table,%in; ld.u64 %a,[%table];"
                                          "ld.v2.u64 {{%b,%c}},[%table+8]; add.u64 %at,%c,%i; {}",
                                          code)) &
           7;
  };
  EXPECT_EQ(read_only("ld.u64 %x,[%at]; st.u32 [%x],1;"), 7);
  EXPECT_EQ(read_only("st.u32 [%at],1;"), 3);
  EXPECT_EQ(read_only("st.u64 [%x],%a;"), 6);
  EXPECT_EQ(read_only("atom.add.u32 %x,[%b],1;"), 5);
  EXPECT_EQ(read_only("add.u64 %x,%table,%i;"), 0);
}

TEST(Rewrite, PrefetchesOnlyWhatTheNextRoundWillRead) {
  const auto prefetches = [](std::string_view offset) {
    const std::string body =
        fmt::format("{} cvt.s64.s32 %i,%first; {}; add.u64 %at,%base,%o; ld.f64 %x,[%at];", thread_schedule, offset);
    return rewritten(fork, body).text.find("prefetch.L2") != std::string::npos;
  };
  EXPECT_TRUE(prefetches("shl.b64 %o,%i,3"));
  EXPECT_FALSE(prefetches("shl.b64 %o,%i,4"));
  EXPECT_FALSE(prefetches("mul.lo.u64 %o,%i,%row_bytes"));
}

TEST(Rewrite, ConvertsASwapLoopOnlyIfNobodyWantsTheOldValue) {
  const auto swaps = [](const std::string& main) {
    return rewritten(main).text.find("atom.cas.b64 %found") != std::string::npos;
  };
  EXPECT_FALSE(swaps(swap_loop("add.f64 %y,%v,%x")));
  EXPECT_FALSE(swaps(swap_loop("sub.f64 %y,%x,%v")));
  EXPECT_FALSE(swaps(swap_loop("max.s64 %y,%x,%v")));
  EXPECT_TRUE(swaps(swap_loop("sub.f64 %y,%v,%x")));
  EXPECT_TRUE(swaps(swap_loop("add.f64 %y,%x,%x")));
  EXPECT_TRUE(swaps(swap_loop("add.f64 %y,%v,%x", "st.f64 [%table],%x;")));
}

TEST(Rewrite, ConvertsOpenAccsSwapLoopThoughOneLaneRunsIt) {
  const auto swaps = [](std::string_view afterwards) {
    const std::string text = fmt::format(
        "{} .visible .entry k {{ mov.u64 %old,0; bra $try; $again: mov.u64 %old,%found; $try: @%idle bra $tell;"
        "mov.b64 %x,%old; add.f64 %y,%v,%x; mov.b64 %new,%y; atom.cas.b64 %found,[%at],%old,%new;"
        "setp.ne.u64 %differs,%old,%found; $tell: bar.warp.sync 0xffffffff; @%differs bra $again; {} ret; }}",
        preamble, afterwards);
    const Source source{.texts = {text}, .kernels = {"k"}, .variables = {}, .optional_names = {}};
    return rewrite(source, 90).text.find("atom.cas") != std::string::npos;
  };
  EXPECT_FALSE(swaps(""));
  EXPECT_TRUE(swaps("st.u64 [%at+8],%found;"));
}

TEST(Rewrite, DropsALockOnlyIfEveryStoreUnderItIsAMerge) {
  const auto locks = [](std::string_view section) {
    const std::string main = fmt::format("call GOMP_atomic_start; {} call GOMP_atomic_end;", section);
    return rewritten(main).text.find("red.add.f64") == std::string::npos;
  };
  const std::string merge = "ld.f64 %a,[%at+8]; add.f64 %b,%a,%v; st.f64 [%at+8],%b;";
  EXPECT_FALSE(locks(merge));
  EXPECT_TRUE(locks(merge + "st.f64 [%at],%v;"));
  EXPECT_TRUE(locks(merge + "ld.f64 %c,[%at]; div.f64 %d,%c,%v; st.f64 [%at],%d;"));
  const auto array_from = [](std::string_view source) {
    return fmt::format(
        "mov.u64 %own,{}; $next: ld.f64 %a,[%at]; ld.f64 %v,[%own]; add.f64 %b,%a,%v; st.f64 [%at],%b;"
        "add.u64 %own,%own,8; add.u64 %at,%at,8; @%p bra $next;",
        source);
  };
  EXPECT_FALSE(locks(array_from("%frame")));
  EXPECT_TRUE(locks(array_from("%table")));
  EXPECT_TRUE(locks("ld.f64 %a,[%at]; add.f64 %b,%a,%v; st.f64 [%at+8],%b;"));
}

TEST(Rewrite, TheHostCanRepeatTheTripCount) {
  const std::string main =
      "ld.u32 %rows,[%table+8]; add.u32 %inner,%rows,-2; ld.u64 %wide,[%table]; cvt.u32.u64 %w,%wide;"
      "mul.lo.u32 %n,%inner,%w;" +
      schedule("omp_get_num_teams", "omp_get_team_num");
  const TripCount count = rewritten(main).kernels[0].lean.value().trip_count.value();
  EXPECT_EQ(count.evaluate(std::array<std::uint64_t, 2>{7, 0xffffffff00000005}), 21);
  EXPECT_FALSE(count.evaluate(std::array<std::uint64_t, 1>{7}));
  EXPECT_FALSE(rewritten(main + "st.u32 [%table],%count;").kernels[0].lean.value().scales_freely);
}

TEST(Rewrite, SkipsIdleRoundsOnlyIfTheirResultsAreUnused) {
  const auto skips = [](std::string_view afterwards) {
    Body body = statements(
        "mov.u32 %left,%q; $round: min.u32 %m,%left,%inner; add.u32 %to,%at,%m; setp.lt.u32 %p,%at,%to; @%p bra $work;"
        "$next: add.u32 %y,%y,1; setp.ge.s32 %done,%y,%rows; @%done bra $out; sub.u32 %left,%end,%to; mov.u32 %at,%to;"
        "bra $round; $work: st.u32 [%a],%y; bra $next; $out: {} ret;",
        afterwards);
    return skip_idle_rounds(body);
  };
  EXPECT_TRUE(skips(""));
  EXPECT_FALSE(skips("st.u32 [%last],%y;"));
}

TEST(Rewrite, LeavesOldPtxAndOldGpusAlone) {
  EXPECT_THROW(rewrite({.texts = {".version 3.1 .target sm_30 .func f { shfl.idx.b32 %a,%a,0,31; }"},
                        .kernels = {},
                        .variables = {},
                        .optional_names = {}},
                       90),
               Unsupported);
  EXPECT_THROW(rewrite({.texts = {libgomp}, .kernels = {}, .variables = {}, .optional_names = {}}, 52), Unsupported);
}

TEST(Rewrite, ReadsTheTablesThatMkoffloadAndTheLinkerAdd) {
  constexpr std::string_view functions = R"(.version 7.3.target sm_80.file 2 "<dummy>".func none ( );.func none ( ){})"
                                         ".extern .func unused;.visible .global .u64 table[] = {0,unused};";
  constexpr std::string_view constructors =
      ".version 3.1\n.target sm_30\n.visible .global .u64 list[] = {\n// 1, 2\n0};";
  PtxNeeds needs;
  needs.include(functions);
  EXPECT_EQ(needs.version, 73);
  EXPECT_EQ(needs.target, 80);
  const Source source{
      .texts = {functions, constructors, libgomp}, .kernels = {}, .variables = {}, .optional_names = {"table", "list"}};
  EXPECT_THAT(rewrite(source, 90).text, testing::AllOf(testing::StartsWith(".version 7.3\n.target sm_80"),
                                                       HasSubstr(".func unused"), HasSubstr("list[]")));
}

TEST(Rewrite, DamagedTextIsRewrittenOrRefusedAndNeverCrashes) {
  const std::string intact = user_code(frame(16) + schedule("omp_get_num_teams", "omp_get_team_num") + fork,
                                       frame(16) + thread_schedule + swap_loop("add.f64 %y,%v,%x"), "");
  std::mt19937 random(3);
  int refused = 0;
  constexpr int trials = 300;
  for (int trial = 0; trial < trials; ++trial) {
    std::string text = intact;
    const std::size_t at = random() % text.size();
    if (trial % 2 == 0)
      text.erase(at, 1 + random() % 12);
    else
      text[at] = "{};,[]()%.@\" "[random() % 13];
    try {
      rewrite({.texts = {text, libgomp}, .kernels = {"k"}, .variables = {}, .optional_names = {}}, 90);
    } catch (const std::exception&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, trials);
}

}  // namespace
}  // namespace doorbell::ptx
