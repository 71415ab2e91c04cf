#include "plugin/images/ptx/lean.h"

#include <algorithm>

#include "plugin/core/settings.h"
#include "plugin/images/ptx/collapse.h"
#include "plugin/images/ptx/crowded_atomics.h"
#include "plugin/images/ptx/inliner.h"
#include "plugin/images/ptx/lanes.h"
#include "plugin/images/ptx/peephole.h"
#include "plugin/images/ptx/per_lane.h"
#include "plugin/images/ptx/read_only.h"
#include "plugin/images/ptx/schedule.h"
#include "plugin/images/ptx/solo.h"
#include "plugin/images/ptx/unroll.h"
#include "plugin/images/ptx/visibility.h"
#include "plugin/images/ptx/write_backs.h"

namespace doorbell::ptx {
namespace {

/// Each of some 270,000 lanes gets this much memory set aside.
constexpr std::size_t max_lane_stack_bytes = 8192;
/// Beyond this the driver's compiler takes too long.
constexpr std::size_t inlining_budget = 3000;

constexpr unsigned registers_at_full_occupancy = 32;
/// Left to itself the driver keeps to those, and waits for each load of an unrolled loop before it starts the next.
constexpr unsigned registers_for_early_loads = 64;

/// A kernel this small is bound by how many warps wait on them at once, and fits the fewest
/// registers, though the driver would take more. A callee, such as the driver's own for a quotient, might not.
bool is_light(const Body& body) {
  constexpr int max_loads = 12;
  constexpr int max_instructions = 220;
  int loads = 0;
  int instructions = 0;
  for (const Statement& statement : body) {
    const std::string_view op = statement.operation();
    if ((statement.kind == Statement::Kind::call && !is_ours(statement.name)) ||
        ((op == "div" || op == "sqrt" || op == "rcp" || op == "rem") && !statement.type().ends_with("u32") &&
         !statement.type().ends_with("s32")))
      return false;
    loads += op == "ld" && statement.name.find(".shared") == std::string::npos ? 1 : 0;
    instructions += op.empty() || op == "mov" || op == "cvt" || op == "bra" ? 0 : 1;
  }
  return loads <= max_loads && instructions <= max_instructions;
}

bool suits_a_lane(const Needs& needs) {
  return needs.obstacle.empty() && !needs.locks && !needs.has_simd && !needs.needs_whole_warp &&
         needs.stack_bytes.value_or(max_lane_stack_bytes + 1) <= max_lane_stack_bytes;
}

std::optional<TripCount> trip_count_of(const Body& main) {
  const Flow flow(main);
  const std::optional<StaticSchedule> schedule = find_static_schedule(main, flow, team_queries);
  return schedule ? TripCount::of(flow, main[schedule->divide].operands[1]) : std::nullopt;
}

unsigned team_queries_in(const Body& body) {
  return std::ranges::count_if(
      body, [](const Statement& each) { return each.calls(team_queries.count) || each.calls(team_queries.index); });
}

std::string solo_function(const std::string& function) { return function + "$alone"; }
std::string team_function(const std::string& kernel) { return kernel + "$team"; }

/// The region's own code, which GCC's entry point hands to `gomp_nvptx_main`.
std::optional<std::string> main_function(Program& program, const std::string& kernel) {
  const Definition& entry = program.at(kernel);
  const std::vector<std::string_view> named = program.references(entry);
  std::string main = kernel + "$impl";
  if (std::ranges::count(named, main) == 0 || std::ranges::count(named, "gomp_nvptx_main") == 0) return std::nullopt;
  return main;
}

using Case = std::pair<std::uint32_t, Body>;

/// A binary search, since a dispatcher may have hundreds. One of them is sure to match.
void append_cases(Body& body, std::span<const Case> cases) {
  if (cases.size() <= 1) {
    if (!cases.empty()) append(body, cases[0].second);
    return append(body, statements("ret;"));
  }
  const std::span<const Case> upper = cases.subspan(cases.size() / 2);
  append(body, statements("setp.ge.u32 %is,%case,{0}; @%is bra $from{0};", upper[0].first));
  append_cases(body, cases.first(cases.size() / 2));
  append(body, statements("$from{}:", upper[0].first));
  append_cases(body, upper);
}

/// A function of the same type as `declaration` that passes its other arguments to `cases[first argument]`.
Definition make_switch(const Definition& declaration, std::string name, const std::map<std::uint32_t, Body>& cases) {
  Definition function = declaration;
  function.name = std::move(name);
  function.linkage = Definition::Linkage::local;
  function.body = statements(".reg .u32 %case; .reg .u64 %data; .reg .pred %is; ld.param.u32 %case,[{}];",
                             function.parameters.at(0).name);
  if (function.parameters.size() > 1)
    append(function.body, statements("ld.param.u64 %data,[{}];", function.parameters[1].name));
  append_cases(function.body, std::vector<Case>(cases.begin(), cases.end()));
  return function;
}

}  // namespace

Definition& LeanBuilder::copy_of(std::string_view original, std::string name,
                                 const std::map<std::string, std::string>& callees) {
  Definition copy = program_.at(original);
  copy.name = std::move(name);
  copy.linkage = Definition::Linkage::local;
  for (Statement& statement : copy.body)
    if (const auto found = callees.find(statement.name);
        statement.kind == Statement::Kind::call && found != callees.end())
      statement.name = found->second;
  return program_.define(std::move(copy));
}

std::string LeanBuilder::instantiate(const std::string& function, Place place) {
  if (is_ours(function) || program_.at(function).linkage == Definition::Linkage::external) return function;
  if (place != Place::lane && place != Place::solo && !surveyor_.survey(function, place).is_bound) return function;
  std::string name = fmt::format("{}${}", function, name_of(place));
  if (program_.find(name) == nullptr) bind_calls(copy_of(function, name), place);
  return name;
}

void LeanBuilder::bind_calls(Definition& copy, Place place) {
  Edits edits;
  const Flow flow(copy.body);
  for (std::size_t index = 0; index < copy.body.size(); ++index) {
    Statement call = copy.body[index];
    if (call.kind != Statement::Kind::call || call.calls_indirectly()) continue;
    if (starts_parallel(call)) {
      const std::string body = Surveyor::parallel_body(flow, call).value();
      if (place == Place::solo)
        call = make_call(program_.at(solo_function(body)), {"", call.operands.at(2)});
      else
        call.operands[1] = std::to_string(parallel(body).number);
      // To take the body's address would keep the original in the image.
      for (std::size_t other = 0; other < copy.body.size(); ++other)
        if (copy.body[other].operation() == "mov" && copy.body[other].operands.at(1) == body) edits.remove(other);
    }
    if (!starts_parallel(copy.body[index]) || place != Place::solo)
      call.name = instantiate(surveyor_.bind(call.name, place), place);
    edits.replace(index, {std::move(call)});
  }
  edits.apply(copy.body);
  if (place == Place::lane || place == Place::solo) make_function_per_lane(copy);
}

std::optional<LeanBuilder::Parallel> LeanBuilder::try_lanes(const std::string& body, std::uint32_t number,
                                                            bool asks_for_many_threads) {
  const Needs& original = surveyor_.survey(body, Place::worker);
  const Body& code = program_.at(body).body;
  if (!suits_a_lane(original) || (knows_thread_bound_ && counts_members(code, Flow(code)))) return std::nullopt;
  const auto finish = [&](Definition& copy) -> std::optional<Parallel> {
    const Needs& needs = surveyor_.survey(copy.name, Place::lane);
    if (!needs.obstacle.empty()) return std::nullopt;
    Parallel made{number, copy.name, needs, true};
    made.needs.contends = original.contends;
    bind_calls(copy, Place::lane);
    return made;
  };
  if (Definition& spread = copy_of(body, body + "$spread"); spread_over_lanes(program_, spread))
    if (std::optional<Parallel> made = finish(spread)) return made;

  if (original.polls || knows_thread_bound_) return std::nullopt;
  const auto asks = [](const Statement& each) { return each.calls(thread_queries.index); };
  const bool is_counted = std::ranges::none_of(code, asks) || !only_shares_out_work(code, Flow(code), thread_queries);
  if (is_counted && !asks_for_many_threads) return std::nullopt;
  Definition& threads = copy_of(body, body + "$threads");
  skip_idle_rounds(threads.body);
  give_each_lane_a_thread(program_, threads, is_counted);
  return finish(threads);
}

const LeanBuilder::Parallel& LeanBuilder::parallel(const std::string& body, bool asks_for_many_threads) {
  if (const auto known = parallels_.find(body); known != parallels_.end()) return known->second;
  const auto number = static_cast<std::uint32_t>(parallels_.size() + 1);
  const Needs& needs = surveyor_.survey(body, Place::worker);
  std::optional<Parallel> made;
  if (enabled(Optimisation::lanes)) made = try_lanes(body, number, asks_for_many_threads);
  if (!made) made = {number, needs.obstacle.empty() ? instantiate(body, Place::worker) : body, needs, false};
  glue_.insert(made->function);
  return parallels_.emplace(body, std::move(*made)).first->second;
}

bool LeanBuilder::try_solo(KernelPlan& plan, const std::string& main, const Needs& needs) {
  if (!suits_a_lane(needs) || needs.team_queries != 2 || needs.parallel_bodies.size() > 1) return false;
  Definition& teams = copy_of(main, solo_function(main));
  for (const std::string& body : needs.parallel_bodies) drop_idle_write_backs(teams.body, program_.at(body).body);
  const std::optional<bool> counts_with_sign = loop_over_solo_teams(program_, teams);
  if (!counts_with_sign || !surveyor_.survey(teams.name, Place::solo).obstacle.empty()) return false;

  Names inlined;
  for (const std::string& body : needs.parallel_bodies) {
    Definition& alone = copy_of(body, solo_function(body));
    if (!make_body_solo(alone) || !suits_a_lane(surveyor_.survey(alone.name, Place::solo))) return false;
    bind_calls(alone, Place::solo);
    inlined.insert(alone.name);
  }
  bind_calls(teams, Place::solo);
  inline_calls(program_, teams, inlining_budget, inlined);
  if (!simplify_solo_teams(teams, *counts_with_sign)) return false;

  copy_of("doorbell_run_solo_teams", team_function(plan.name), {{"doorbell_region_main", teams.name}});
  copy_of("doorbell_region_kernel", plan.name, {{"doorbell_run_team", team_function(plan.name)}});
  glue_.insert({teams.name, team_function(plan.name)});
  plan.lean = LeanPlan{.initial_stack_bytes = 0,
                       .worker_stack_bytes = 0,
                       .has_teams = true,
                       .has_parallel = !inlined.empty(),
                       .teams_are_lanes = true,
                       .scales_freely = true,
                       .trip_count = trip_count_of(program_.at(main).body),
                       .read_only_arguments = read_only_arguments(teams.body)};
  if (plan.lean->trip_count) plan.lean->brief_trip_count = brief_trip_count(teams.body);
  if (enabled(Optimisation::atomics)) combine_crowded_atomics(program_, teams.body);
  return true;
}

bool LeanBuilder::teams_are_hidden(const std::string& main, const Needs& needs) {
  unsigned own_queries = 0;
  const auto hides = [&](const std::string& function, unsigned all_queries) {
    const Body& body = program_.at(function).body;
    own_queries += all_queries;
    return team_queries_in(body) == all_queries && only_shares_out_work(body, Flow(body), team_queries);
  };
  return hides(main, needs.team_queries) &&
         std::ranges::all_of(needs.parallel_bodies,
                             [&](const std::string& body) { return hides(body, parallel(body).needs.team_queries); }) &&
         own_queries != 0;
}

void LeanBuilder::choose_grain(const std::string& main, const Needs& needs, LeanPlan& lean) {
  lean.scales_freely = teams_are_hidden(main, needs);
  if (!lean.scales_freely) return;
  const Body& body = program_.at(main).body;
  lean.trip_count = trip_count_of(body);

  // In `distribute parallel for` a team hands its whole share to one parallel region.
  if (needs.parallel_bodies.size() != 1 || std::ranges::count_if(body, starts_parallel) != 1) return;
  if (Flow(body).in_loop(std::ranges::find_if(body, starts_parallel) - body.begin(), starts_team)) return;

  const Body& loop = program_.at(*needs.parallel_bodies.begin()).body;
  const std::size_t simd = std::ranges::find_if(loop, asks_for_lane) - loop.begin();
  const bool is_outermost_simd = simd != loop.size() && !Flow(loop).in_loop(simd);
  lean.grain = lean.threads_are_lanes || is_outermost_simd ? LeanPlan::Grain::lane : LeanPlan::Grain::warp;
}

void LeanBuilder::build_kernel(const std::string& kernel, const std::string& main, const Names& bodies) {
  std::map<std::uint32_t, Body> cases;
  for (const std::string& body : bodies) {
    const Parallel& region = parallel(body);
    Body& action = cases[region.number];
    if (!region.in_lanes) {
      action.push_back(make_call(program_.at("doorbell_join_as_warp"), {"%case"}));
      append(action, statements("setp.eq.u32 %is,%case,0; @%is ret;"));
    }
    action.push_back(make_call(program_.at(region.function), {"", "%data"}));
  }
  const std::string initial = instantiate(main, Place::initial);
  const std::string bodies_switch =
      program_.define(make_switch(program_.at("doorbell_region_body"), kernel + "$bodies", cases)).name;
  copy_of("doorbell_run_team", team_function(kernel),
          {{"doorbell_region_main", initial}, {"doorbell_region_body", bodies_switch}});
  copy_of("doorbell_region_kernel", kernel, {{"doorbell_run_team", team_function(kernel)}});
  glue_.insert({initial, bodies_switch, team_function(kernel)});
}

void LeanBuilder::convert(KernelPlan& plan) {
  const std::optional<std::string> main = main_function(program_, plan.name);
  if (!main) {
    plan.obstacle = "its entry point is not of a known form";
    return;
  }
  const Needs& needs = surveyor_.survey(*main, Place::initial);
  if (enabled(Optimisation::solo_teams) && enabled(Optimisation::lanes) && try_solo(plan, *main, needs)) return;
  LeanPlan lean;
  lean.initial_stack_bytes = needs.stack_bytes;
  lean.worker_stack_bytes = 0;
  lean.has_teams = needs.has_teams;
  lean.has_parallel = lean.threads_are_lanes = !needs.parallel_bodies.empty();
  lean.contends = needs.contends;
  plan.obstacle = needs.obstacle;
  for (const std::string& body : needs.parallel_bodies) {
    if (!plan.obstacle.empty()) return;
    const Parallel& region = parallel(body, needs.asks_for_many_threads);
    plan.obstacle = region.needs.obstacle;
    lean.threads_are_lanes &= region.in_lanes;
    lean.lacks_simd |= !region.in_lanes && !region.needs.has_simd;
    lean.contends |= region.needs.contends;
    if (region.in_lanes || !lean.worker_stack_bytes) continue;
    lean.worker_stack_bytes =
        region.needs.stack_bytes ? std::max(lean.worker_stack_bytes, region.needs.stack_bytes) : std::nullopt;
  }
  if (!plan.obstacle.empty()) return;

  choose_grain(*main, needs, lean);
  build_kernel(plan.name, *main, needs.parallel_bodies);
  plan.lean = lean;
}

bool LeanBuilder::add_dispatcher(std::vector<KernelPlan>& plans) {
  std::map<std::uint32_t, Body> cases;
  for (KernelPlan& plan : plans) {
    // The dispatcher would be charged for the registers of a whole library of output routines.
    if (!plan.lean || plan.prints || cases.size() == UINT16_MAX) continue;
    if (plan.lean->has_teams && plan.lean->brief_trip_count == 0) continue;
    plan.lean->dispatcher_slot = cases.size() + 1;
    cases[plan.lean->dispatcher_slot] = {make_call(program_.at(team_function(plan.name)), {""})};
  }
  if (cases.empty()) return false;
  const std::string slots =
      program_.define(make_switch(program_.at("doorbell_region_slot"), "doorbell_slots", cases)).name;
  copy_of(dispatcher_name, std::string(dispatcher_name), {{"doorbell_region_slot", slots}});
  return true;
}

void LeanBuilder::flatten(const KernelPlan& plan) {
  const std::string& kernel = plan.name;
  // A region that one thread runs would gain too little for the time that the driver takes over it.
  const bool is_parallel = plan.lean->has_teams || plan.lean->has_parallel;
  inline_calls(program_, program_.at(team_function(kernel)), is_parallel ? inlining_budget : 0, glue_);
  Body& team = program_.at(team_function(kernel)).body;
  replace_divisions(program_, team);
  save_stack_in_register(team);
  keep_storing_loops_rolled(team);
  // One team is not short of registers, and the dispatcher needs the function as it is anyway.
  if (!plan.lean->has_teams) return;
  if (is_light(team) && (!plan.lean->teams_are_lanes || has_reading_loop(team)))
    program_.at(kernel).text = fmt::format(
        ".maxnreg {}", plan.lean->teams_are_lanes ? registers_for_early_loads : registers_at_full_occupancy);
  if (plan.lean->teams_are_lanes) unroll_reading_loops(team);
  inline_calls(program_, program_.at(kernel), 0, glue_);
}

}  // namespace doorbell::ptx
