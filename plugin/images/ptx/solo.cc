#include "plugin/images/ptx/solo.h"

#include <algorithm>

#include "plugin/core/log.h"
#include "plugin/device/protocol.h"
#include "plugin/images/ptx/collapse.h"
#include "plugin/images/ptx/deferred_merges.h"
#include "plugin/images/ptx/merges.h"
#include "plugin/images/ptx/needs.h"
#include "plugin/images/ptx/peephole.h"
#include "plugin/images/ptx/propagation.h"
#include "plugin/images/ptx/visibility.h"

namespace doorbell::ptx {
namespace {

/// What a `simd` loop takes for its lane's number.
constexpr std::string_view simd_lane = "%solo_lane";
/// Beyond this the analysis takes too long.
constexpr std::size_t max_statements = 20'000;

bool is_query(const Statement& statement) {
  return statement.kind == Statement::Kind::call && statement.name.starts_with("omp_get_");
}

/// The one statement that reads `name`, if there is only one.
std::optional<std::size_t> only_reader(const Flow& flow, std::string_view name) {
  return flow.readers(name).size() == 1 ? std::optional(flow.readers(name)[0]) : std::nullopt;
}

/// A `simd` reduction ends by combining each lane's value with its neighbours'. Here those would all be neutral.
bool skip_butterfly(const Body& body, const Flow& flow, std::size_t shuffle, Edits& edits) {
  std::string_view own = body[shuffle].operands.at(1);
  std::string_view other = body[shuffle].operands[0];
  edits.remove(shuffle);
  if (own == other) {
    // Half of a wider value, between the moves that split and join it.
    if (flow.writers(own).size() != 2 || flow.readers(own).size() != 2) return false;
    const Statement& split = body[flow.writers(own)[0]];
    const Statement& join = body[flow.readers(own)[1]];
    if (split.name != "mov.b64" || join.name != "mov.b64") return false;
    own = split.operands[1];
    other = join.operands[0];
  }
  const std::optional<std::size_t> reader = only_reader(flow, other);
  if (!reader) return false;
  const Statement& combine = body[*reader];
  constexpr std::string_view operations[] = {"add", "mul", "min", "max", "and", "or", "xor"};
  if (std::ranges::count(operations, combine.operation()) == 0 || !combine.guard.empty() ||
      combine.operands.size() != 3 || combine.operands[combine.operands[1] == other ? 2 : 1] != own)
    return false;
  edits.replace(*reader, statements("mov.{} {},{};", combine.type(), combine.operands[0], own));
  return true;
}

/// Whether the region is one loop whose iterations could go to any number of teams.
bool may_be_solo(const Body& body, const Flow& flow, std::size_t start, const StaticSchedule& schedule) {
  // The compiler may have unrolled so short a loop, which would hide that each iteration has parallel work of its own.
  if (constant_operand(body, flow, schedule.divide, 1).value_or(INT64_MAX) < device::warp_lanes) return false;
  const auto forks = std::ranges::count_if(body, starts_parallel);
  const std::size_t fork = std::ranges::find_if(body, starts_parallel) - body.begin();
  if (forks > 1 || (forks == 1 && (!body[fork].calls("GOMP_parallel") || flow.in_loop(fork, starts_team))))
    return false;
  if (constant_operand(body, flow, start, team_bound) == 0) return true;

  // One team of one thread may carry a private value from each iteration to the next.
  const auto is_ample = [&](std::size_t call) {
    const std::int64_t threads = constant_operand(body, flow, call, thread_bound).value_or(1);
    return threads == 0 || threads > device::warp_lanes;
  };
  return forks == 1 && is_ample(start) && is_ample(fork) && !counts_members(body, flow, starts_team);
}

/// A `simd` loop gives its first iteration to lane 0, so with only one there is nothing for the others to do.
bool only_first_lane_works(const Body& body, const Declarations& declarations, const Counter& counter,
                           const Propagation& first) {
  const Flow flow(body);
  if (flow.readers(simd_lane).empty()) return true;
  if (flow.readers(simd_lane).size() != 1) return false;
  std::size_t branch = flow.readers(simd_lane)[0];
  while (branch < body.size() && body[branch].operation() != "bra") ++branch;

  Body as_second = body;
  as_second[flow.writers(simd_lane)[0]].operands[1] = '1';
  const std::optional<bool> second = Propagation(as_second, declarations, counter).decision(branch);
  return second && first.decision(branch) != second;
}

/// Whether a team has a loop of the program's. The rest retry a merge, or are the empty remains of a butterfly.
bool loops_over_work(const Body& main) {
  const Flow flow(main);
  const auto takes_next_team = [](const Statement& each) {
    return each.has_result() && each.operands[0] == "%solo_team";
  };
  bool retries = false;
  bool computes = false;
  bool is_looping = false;
  for (std::size_t index = 0; index < main.size(); ++index) {
    const Statement& statement = main[index];
    if (is_looping || statement.kind == Statement::Kind::label) is_looping = flow.in_loop(index, takes_next_team);
    const std::string_view op = statement.operation();
    if (!is_looping) continue;
    if (op == "ld" || op == "st" || op == "red" || statement.kind == Statement::Kind::call) return true;
    retries |= statement.name.starts_with("atom.cas");
    computes |= !op.empty() && op != "mov" && op != "bra" && op != "setp" && statement.name != "add.u32";
  }
  return computes && !retries;
}

}  // namespace

bool make_body_solo(Definition& body) {
  if (!only_shares_out_work(body.body, Flow(body.body), thread_queries) || !take_one_row(body.body)) return false;
  const Flow flow(body.body);
  const bool has_simd = std::ranges::any_of(body.body, asks_for_lane);
  // What a thread does besides its iterations, it would now do once for each.
  const auto is_cheap = [](const Statement& each) {
    return is_slight(each) || is_query(each) || each.name.starts_with("GOMP_loop_") || each.calls("GOMP_barrier");
  };
  if (!flow.has_short_cut(0, is_cheap, is_return)) return false;

  Edits edits;
  for (std::size_t index = 0; index < body.body.size(); ++index) {
    const Statement& statement = body.body[index];
    if (statement.calls(thread_queries.count) || statement.calls(thread_queries.index))
      edits.replace(index,
                    statements("mov.u32 {},{};", statement.operands[0], statement.calls(thread_queries.count) ? 1 : 0));
    if (!has_simd) continue;
    if (asks_for_lane(statement)) edits.replace(index, statements("mov.u32 {},{};", statement.operands[0], simd_lane));
    if (statement.name.starts_with("bar.warp")) edits.remove(index);
    // `lastprivate` asks which lane had the last iteration, and takes its values.
    if (statement.name.starts_with("vote.sync.ballot") && statement.guard.empty())
      edits.replace(index, statements("selp.b32 {},1,0,{};", statement.operands.at(0), statement.operands.at(1)));
    if (statement.name.starts_with("shfl.sync.idx") && statement.guard.empty())
      edits.replace(index, statements("mov.b32 {},{};", statement.operands.at(0), statement.operands.at(1)));
    if (statement.name.starts_with("shfl.sync.bfly") && !skip_butterfly(body.body, flow, index, edits)) return false;
  }
  edits.apply(body.body);
  return true;
}

std::optional<bool> loop_over_solo_teams(Program& program, Definition& main) {
  Body& body = main.body;
  const Flow flow(body);
  const std::optional<StaticSchedule> schedule = find_static_schedule(body, flow, team_queries);
  // At -O3 there may be several, for the ways in which the loop can be empty. They have the same clauses.
  const std::size_t start = std::ranges::find_if(body, starts_team) - body.begin();
  if (!schedule || start == body.size()) return std::nullopt;

  // Every lane runs what comes before the schedule, even one that turns out to have no team.
  const std::vector<bool> scheduled = flow.after(schedule->divide, starts_team);
  for (std::size_t index = 0; index < body.size(); ++index) {
    if (scheduled[index] || starts_team(body[index]) || !has_effect(body[index]) || is_query(body[index])) continue;
    // The compiler may copy a reduction's merge onto the way past an empty loop.
    if (!is_merge(body[index]) || flow.after(index, starts_team)[schedule->divide]) return std::nullopt;
  }
  if (!may_be_solo(body, flow, start, *schedule)) return std::nullopt;
  if (scheduled[schedule->divide] || !flow.has_short_cut(schedule->divide, is_slight, starts_team)) return std::nullopt;
  for (std::size_t index = 0; index < body.size(); ++index)
    if (starts_parallel(body[index]) && !flow.has_short_cut(index, is_slight, starts_team)) return std::nullopt;

  const Statement& divide = body[schedule->divide];
  const std::string_view bits = bits_of(divide.type());
  Edits edits;
  DeferredMerges merges(program, body, flow, edits, block_merge, starts_team);
  take_index_from("%solo_team", body, *schedule, edits);
  edits.replace(schedule->count_call, statements("mov.u32 {},1;", body[schedule->count_call].operands[0]));
  for (std::size_t index = 0; index < body.size(); ++index)
    if (starts_team(body[index]))
      edits.replace(index, statements(".pragma \"nounroll\"; add.u{} %solo_team,%solo_team,%solo_stride;"
                                      "selp.u32 {},1,0,%solo_more; mov.pred %solo_more,0;",
                                      bits, body[index].operands[0]));
  // With as many teams as iterations the quotient is 1 and the remainder 0, so this is GCC's own schedule still.
  edits.replace(
      schedule->divide,
      statements("setp.ge.{0} %solo_test,%solo_team,{2}; @%solo_test bra $solo_done;"
                 "sub.u{1} %solo_left,{2},%solo_team; setp.gt.u{1} %solo_more,%solo_left,%solo_stride;"
                 "mov.u{1} {3},1; mov.u{1} {4},0;",
                 divide.type(), bits, divide.operands[1], divide.operands[0], body[schedule->remainder].operands[0]));
  edits.remove(schedule->remainder);
  return_to("$solo_done", body, edits);

  Body head = statements(
      ".reg .u{} %solo_team, %solo_stride, %solo_left; .reg .u32 %solo_number, %solo_count, {};"
      ".reg .pred %solo_more, %solo_test;",
      bits, simd_lane);
  head.push_back(make_call(program.at("doorbell_solo_number"), {"%solo_number"}));
  head.push_back(make_call(program.at("doorbell_solo_count"), {"%solo_count"}));
  append(head, statements("mov.u32 {1},0; setp.lt.u32 %solo_more,%solo_number,%solo_count;"
                          "cvt.u{0}.u32 %solo_stride,%solo_count; cvt.u{0}.u32 %solo_left,%solo_number;"
                          "sub.u{0} %solo_team,%solo_left,%solo_stride;",
                          bits, simd_lane));
  const bool counts_with_sign = divide.type().starts_with('s');
  edits.apply(body);
  append(head, std::move(merges.head));
  append(head, std::move(body));
  append(head, statements("$solo_done:"));
  append(head, std::move(merges.tail));
  append(head, statements("ret;"));
  body = std::move(head);
  return counts_with_sign;
}

bool simplify_solo_teams(Definition& main, bool counts_with_sign) try {
  if (main.body.size() > max_statements) return false;
  Declarations declarations = flatten_scopes(main.body);
  const Counter counter{"%solo_team", counts_with_sign};
  for (;;) {
    const Propagation propagation(main.body, declarations, counter);
    Body body = propagation.simplified();
    remove_unused(body);
    // A declaration is left only for what is still in use.
    const auto is_mentioned = [&](const std::string& frame) {
      return std::ranges::any_of(body, [&](const Statement& each) {
        return each.name.starts_with(".local") && each.name.find(frame + '[') != std::string::npos;
      });
    };
    // The team's own frame carries its share. Through memory, that would cost more than all this gains.
    if (declarations.frames.contains("%lane_frame") && is_mentioned("%lane_frame")) return false;
    if (std::erase_if(declarations.frames, is_mentioned) != 0) continue;
    if (!only_first_lane_works(main.body, declarations, counter, propagation)) return false;
    main.body = std::move(body);
    return true;
  }
} catch (const Unsupported& error) {
  log(LogLevel::debug, "{} keeps its teams: {}", main.name, error.what());
  return false;
}

std::uint32_t brief_trip_count(const Body& main) {
  constexpr unsigned max_instructions = 250;
  constexpr unsigned instructions_per_routine = 25;
  // In cycles: what a launch takes more than an envelope, and what a round does besides its instructions.
  constexpr unsigned launch_time = 8000;
  constexpr unsigned memory_time = 300;
  constexpr unsigned instruction_time = 5;

  unsigned instructions = 0;
  for (const Statement& statement : main) {
    const std::string_view op = statement.operation();
    const bool is_call = statement.kind == Statement::Kind::call;
    if (is_call && !is_ours(statement.name)) return 0;
    if (is_call || op == "div" || op == "rem" || op == "sqrt" || op == "rcp")
      instructions += instructions_per_routine;
    else if (!op.empty() && op != "mov" && op != "cvt" && op != "bra")
      ++instructions;
  }
  if (instructions > max_instructions || loops_over_work(main)) return 0;
  const unsigned rounds = 1 + launch_time / (memory_time + instructions * instruction_time);
  return rounds * device::dispatcher_warps * device::warp_lanes;
}

}  // namespace doorbell::ptx
