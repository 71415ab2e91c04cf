#include "plugin/images/ptx/lean.h"

#include <algorithm>

#include "plugin/core/settings.h"
#include "plugin/images/ptx/inliner.h"
#include "plugin/images/ptx/lanes.h"
#include "plugin/images/ptx/peephole.h"
#include "plugin/images/ptx/schedule.h"

namespace doorbell::ptx {
namespace {

/// Each of some 270,000 lanes gets this much memory set aside.
constexpr std::size_t max_lane_stack_bytes = 2048;
/// Beyond this the driver's compiler takes too long.
constexpr std::size_t inlining_budget = 3000;

constexpr unsigned registers_at_full_occupancy = 32;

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

std::string team_function(const std::string& kernel) { return kernel + "$team"; }

/// The region's own code, which GCC's entry point hands to `gomp_nvptx_main`.
std::optional<std::string> main_function(Program& program, const std::string& kernel) {
  const Definition& entry = program.at(kernel);
  const std::vector<std::string_view> named = program.references(entry);
  std::string main = kernel + "$impl";
  if (std::ranges::count(named, main) == 0 || std::ranges::count(named, "gomp_nvptx_main") == 0) return std::nullopt;
  return main;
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
  for (const auto& [number, action] : cases) {
    append(function.body, statements("setp.ne.u32 %is,%case,{0}; @%is bra $not{0};", number));
    append(function.body, action);
    append(function.body, statements("ret; $not{}:", number));
  }
  append(function.body, statements("ret;"));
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
  if (place != Place::lane && !surveyor_.survey(function, place).is_bound) return function;
  std::string name = function + (place == Place::initial ? "$initial" : place == Place::worker ? "$worker" : "$lane");
  if (program_.find(name) == nullptr) bind_calls(copy_of(function, name), place);
  return name;
}

void LeanBuilder::bind_calls(Definition& copy, Place place) {
  Edits edits;
  const Flow flow(copy.body);
  for (std::size_t index = 0; index < copy.body.size(); ++index) {
    Statement call = copy.body[index];
    if (call.kind != Statement::Kind::call || call.calls_indirectly()) continue;
    if (Surveyor::starts_parallel(call)) {
      const std::string body = Surveyor::parallel_body(flow, call).value();
      call.operands[1] = std::to_string(parallel(body).number);
      // To take the body's address would keep the original in the image.
      for (std::size_t other = 0; other < copy.body.size(); ++other)
        if (copy.body[other].operation() == "mov" && copy.body[other].operands.at(1) == body) edits.remove(other);
    }
    call.name = instantiate(surveyor_.bind(call.name, place), place);
    edits.replace(index, {std::move(call)});
  }
  edits.apply(copy.body);
  if (place == Place::lane) make_function_per_lane(copy);
}

std::optional<LeanBuilder::Parallel> LeanBuilder::try_lanes(const std::string& body, std::uint32_t number) {
  Definition& spread = copy_of(body, body + "$spread");
  if (!spread_over_lanes(program_, spread)) return std::nullopt;
  const Needs& needs = surveyor_.survey(spread.name, Place::lane);
  const Needs& original = surveyor_.survey(body, Place::worker);
  if (!needs.obstacle.empty() || original.has_simd || original.contends || original.needs_whole_warp ||
      original.stack_bytes.value_or(max_lane_stack_bytes + 1) > max_lane_stack_bytes)
    return std::nullopt;
  // A lane's own memory takes no atomic operation, and any address might lead there.
  if (needs.has_atomics && original.stack_bytes != 0) return std::nullopt;
  bind_calls(spread, Place::lane);
  return Parallel{number, spread.name, needs, true};
}

const LeanBuilder::Parallel& LeanBuilder::parallel(const std::string& body) {
  if (const auto known = parallels_.find(body); known != parallels_.end()) return known->second;
  const auto number = static_cast<std::uint32_t>(parallels_.size() + 1);
  const Needs& needs = surveyor_.survey(body, Place::worker);
  std::optional<Parallel> made;
  if (needs.obstacle.empty() && enabled(Optimisation::lanes)) made = try_lanes(body, number);
  if (!made) made = {number, needs.obstacle.empty() ? instantiate(body, Place::worker) : body, needs, false};
  glue_.insert(made->function);
  return parallels_.emplace(body, std::move(*made)).first->second;
}

void LeanBuilder::choose_grain(const std::string& main, const Needs& needs, unsigned team_queries, LeanPlan& lean) {
  const Body& body = program_.at(main).body;
  const Flow flow(body);
  const std::optional<StaticSchedule> schedule =
      find_static_schedule(body, flow, "omp_get_num_teams", "omp_get_team_num");
  lean.scales_freely = schedule && team_queries == 2;
  if (!lean.scales_freely) return;
  lean.trip_count = TripCount::of(flow, body[schedule->divide].operands[1]);

  // In `distribute parallel for` a team hands its whole share to one parallel region.
  const auto is_fork = [](const Statement& each) {
    return each.kind == Statement::Kind::call && Surveyor::starts_parallel(each);
  };
  if (needs.parallel_bodies.size() != 1 || std::ranges::count_if(body, is_fork) != 1) return;
  const std::size_t fork = std::ranges::find_if(body, is_fork) - body.begin();
  if (flow.after(fork, [](const Statement& each) { return each.calls("GOMP_teams4"); })[fork]) return;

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
  LeanPlan lean;
  lean.initial_stack_bytes = needs.stack_bytes;
  lean.worker_stack_bytes = 0;
  lean.has_teams = needs.has_teams;
  lean.has_parallel = lean.threads_are_lanes = !needs.parallel_bodies.empty();
  lean.contends = needs.contends;
  unsigned team_queries = needs.team_queries;
  plan.obstacle = needs.obstacle;
  for (const std::string& body : needs.parallel_bodies) {
    if (!plan.obstacle.empty()) return;
    const Parallel& region = parallel(body);
    plan.obstacle = region.needs.obstacle;
    lean.threads_are_lanes &= region.in_lanes;
    lean.lacks_simd |= !region.in_lanes && !region.needs.has_simd;
    lean.contends |= region.needs.contends;
    team_queries += region.needs.team_queries;
    if (region.in_lanes || !lean.worker_stack_bytes) continue;
    lean.worker_stack_bytes =
        region.needs.stack_bytes ? std::max(lean.worker_stack_bytes, region.needs.stack_bytes) : std::nullopt;
  }
  if (!plan.obstacle.empty()) return;

  choose_grain(*main, needs, team_queries, lean);
  build_kernel(plan.name, *main, needs.parallel_bodies);
  plan.lean = std::move(lean);
}

bool LeanBuilder::add_dispatcher(std::vector<KernelPlan>& plans) {
  std::map<std::uint32_t, Body> cases;
  for (KernelPlan& plan : plans) {
    // The driver prints only once a kernel has ended.
    if (!plan.lean || plan.lean->has_teams || plan.prints || cases.size() == UINT16_MAX) continue;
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
  if (is_light(team)) program_.at(kernel).text = fmt::format(".maxnreg {}", registers_at_full_occupancy);
  inline_calls(program_, program_.at(kernel), 0, glue_);
}

}  // namespace doorbell::ptx
