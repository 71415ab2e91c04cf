#include "plugin/images/ptx/needs.h"

#include <algorithm>
#include <charconv>

#include "plugin/core/memory.h"
#include "plugin/device/protocol.h"
#include "plugin/images/ptx/merges.h"
#include "plugin/images/ptx/schedule.h"
#include "plugin/images/ptx/support.h"

namespace doorbell::ptx {
namespace {

/// libgomp's state outside shared memory. Reverse offload and the map of indirect functions are set up by its start-up.
constexpr std::string_view libgomp_globals[] = {"gomp_global_icv", "gomp_num_teams_var", "__gomp_rev_offload_var",
                                                "__gomp_indirect_addr_map"};

std::size_t magnitude(std::string_view number) {
  std::size_t value = 0;
  if (number.starts_with('-')) number.remove_prefix(1);
  std::from_chars(number.begin(), number.end(), value);
  return value;
}

/// Only GCC's prologues, which index their per-warp state by it, may know where a thread is in the block.
bool reads_geometry(const Statement& statement) {
  if (statement.operands.size() < 2 || statement.operands[0] == "%fstmp0" || statement.operands[0] == "%ustmp0")
    return false;
  const std::string& source = statement.operands[1];
  return source.starts_with("%tid") || source.starts_with("%ntid") || source.starts_with("%ctaid") ||
         source.starts_with("%nctaid");
}

void add(Needs& total, const Needs& part) {
  if (total.obstacle.empty()) total.obstacle = part.obstacle;
  total.parallel_bodies.insert(part.parallel_bodies.begin(), part.parallel_bodies.end());
  total.team_queries += part.team_queries;
  total.has_teams |= part.has_teams;
  total.has_simd |= part.has_simd;
  total.contends |= part.contends || part.locks;
  total.locks |= part.locks;
  total.polls |= part.polls;
  total.asks_for_many_threads |= part.asks_for_many_threads;
  total.needs_whole_warp |= part.needs_whole_warp;
}

/// Where a register's value comes from, through any copies.
std::optional<std::string_view> origin(const Flow& flow, std::string_view name) {
  for (int copies = 0; is_register(name); ++copies) {
    const Statement* const writer = flow.only_writer(name);
    if (writer == nullptr || writer->operation() != "mov" || copies == 8) return std::nullopt;
    name = writer->operands.at(1);
  }
  return name;
}

/// A compare-and-swap that tries again with what it found is sure to get on. One that waits for a value is a lock.
bool retries_with_what_it_found(const Body& body, std::size_t swap) {
  constexpr std::size_t reach = 8;
  Names found{body[swap].operands[0]};
  for (std::size_t index = swap + 1; index < std::min(body.size(), swap + reach); ++index)
    if (body[index].operation() == "and" && found.contains(body[index].operands.at(1)))
      found.insert(body[index].operands[0]);
  const std::string& expected = body[swap].operands[2];
  return found.contains(expected) || std::ranges::any_of(body, [&](const Statement& each) {
           return each.operation() == "mov" && each.operands[0] == expected && found.contains(each.operands[1]);
         });
}

/// Whether the branch closes a loop of one block that only loads and compares.
bool spins(const Body& body, std::size_t branch) {
  constexpr std::string_view idle[] = {"ld", "mov", "cvt", "and", "setp"};
  std::size_t index = branch;
  while (index != 0 && std::ranges::count(idle, body[index - 1].operation()) != 0) --index;
  return index != 0 && body[index - 1].kind == Statement::Kind::label &&
         body[index - 1].name == body[branch].operands[0];
}

}  // namespace

std::optional<std::int64_t> constant_operand(const Body& body, const Flow& flow, std::size_t index,
                                             std::size_t position) {
  if (position >= body[index].operands.size()) return std::nullopt;
  const std::string& operand = body[index].operands[position];
  const std::optional<std::size_t> writer = flow.nearest_writer(operand, index);
  const bool is_copy = writer && body[*writer].operation() == "mov" && body[*writer].guard.empty();
  return integer_of(origin(flow, is_copy ? body[*writer].operands[1] : operand).value_or(""));
}

bool reads_lane(const Statement& statement) {
  return statement.operands.size() > 1 && statement.operands[1] == "%laneid";
}

bool asks_for_lane(const Statement& statement) {
  return reads_lane(statement) && !statement.operands[0].starts_with("%ustmp");
}

Frame frame_of(const Body& body) {
  Frame frame;
  int depth = 0;
  for (const Statement& statement : body) {
    depth += (statement.kind == Statement::Kind::open) - (statement.kind == Statement::Kind::close);
    if (!statement.has_result()) continue;
    const std::vector<std::string>& operands = statement.operands;
    // The prologue and the edges of `simd` are blocks of their own.
    if (depth == 0) frame.grows |= operands[0] == "%stack";
    if (depth == 0 || operands.size() != 3) continue;
    if (operands[0] == "%frame" && operands[1] == "%sspprev") frame.bytes = magnitude(operands[2]);
    if (operands[0] == "%frame" && operands[1] == "%frame") frame.alignment = magnitude(operands[2]);
    if (operands[0] == "%stack" && operands[1] == "%frame") frame.outgoing_bytes = magnitude(operands[2]);
  }
  return frame;
}

std::string Surveyor::bind(const std::string& callee, Place place) {
  if ((place == Place::lane || place == Place::solo) && callee.starts_with(warp_merge))
    return fmt::format("{}{}", place == Place::lane ? abreast_merge : lane_merge, callee.substr(warp_merge.size()));
  if (place == Place::unknown || (!callee.starts_with("GOMP_") && !callee.starts_with("omp_"))) return callee;
  for (const std::string_view prefix : {name_of(place), place == Place::solo ? name_of(place) : "any"})
    if (std::string ours = fmt::format("doorbell_{}_{}", prefix, callee); program_.find(ours) != nullptr) return ours;
  return callee;
}

std::optional<std::string> Surveyor::parallel_body(const Flow& flow, const Statement& call) {
  const std::optional<std::string_view> name = origin(flow, call.operands.at(1));
  return name ? std::optional<std::string>(*name) : std::nullopt;
}

void Surveyor::note_call(const Body& body, std::size_t index, std::optional<Flow>& flow, Facts& facts) {
  const Statement& call = body[index];
  Needs& needs = facts.needs;
  facts.callees.push_back(call.name);
  needs.has_teams |= starts_team(call);
  needs.locks |= call.name == "malloc" || call.name.starts_with(lock_replacement);
  needs.team_queries += call.name == team_queries.count || call.name == team_queries.index ? 1 : 0;
  if (!starts_parallel(call) && !starts_team(call) && !call.name.starts_with(warp_merge)) return;

  if (!flow) flow.emplace(body);
  if (is_merge(call)) {
    needs.contends |= flow->in_loop(index, starts_team);
    return;
  }
  needs.asks_for_many_threads |=
      constant_operand(body, *flow, index, thread_bound).value_or(INT64_MAX) > device::warp_lanes;
  if (!starts_parallel(call)) return;
  if (const std::optional<std::string> outlined = parallel_body(*flow, call))
    needs.parallel_bodies.insert(*outlined);
  else
    needs.obstacle = "a parallel region's body is not known";
}

void Surveyor::note_instruction(const Body& body, std::size_t index, Facts& facts) {
  const Statement& statement = body[index];
  Needs& needs = facts.needs;
  const std::string_view op = statement.operation();
  const bool is_warp_barrier = statement.name.starts_with("bar.warp");
  needs.has_simd |= asks_for_lane(statement);
  if (op == "atom" && statement.name.find(".cas") != std::string::npos)
    (retries_with_what_it_found(body, index) ? needs.contends : needs.locks) = true;
  needs.locks |= op == "atom" && statement.name.find(".exch") != std::string::npos;
  needs.polls |= op == "membar" || op == "fence" || (op == "bra" && spins(body, index));
  // GCC guards the ones by which a warp acts as one thread.
  if ((op == "shfl" || op == "vote" || is_warp_barrier) && statement.guard.empty()) needs.needs_whole_warp = true;
  if (((op == "bar" || op == "barrier") && !is_warp_barrier) || reads_geometry(statement))
    needs.obstacle = "it depends on the shape of the block";
}

const Surveyor::Facts& Surveyor::facts(const std::string& function) {
  const auto [found, is_new] = facts_.try_emplace(function);
  Facts& facts = found->second;
  if (!is_new) return facts;

  const Definition& definition = program_.at(function);
  Needs& needs = facts.needs;
  std::optional<Flow> flow;
  std::string_view previous;
  for (std::size_t index = 0; index < definition.body.size(); ++index) {
    const Statement& statement = definition.body[index];
    if (statement.kind == Statement::Kind::instruction) {
      note_instruction(definition.body, index, facts);
      if (statement.name == "exit" && previous != "trap") needs.obstacle = "a thread may leave on its own";
      previous = statement.name;
    } else if (statement.calls_indirectly()) {
      facts.calls_indirectly = true;
    } else if (statement.kind == Statement::Kind::call) {
      note_call(definition.body, index, flow, facts);
    }
  }

  for (const std::string_view name : program_.references(definition)) {
    const Definition& other = program_.at(name);
    const bool is_shared = other.kind == Definition::Kind::variable && other.text.starts_with(".shared");
    if ((is_shared && name != "__nvptx_stacks" && name != "__nvptx_uni") ||
        std::ranges::count(libgomp_globals, name) != 0)
      needs.obstacle = fmt::format("it needs {}", name);
  }
  return facts;
}

/// A pointer may lead to any function whose address is taken, apart from those that only libgomp calls.
const std::string& Surveyor::indirect_obstacle() {
  if (indirect_obstacle_) return *indirect_obstacle_;
  indirect_obstacle_.emplace();
  for (const std::string& name : functions_) {
    const Definition& holder = program_.at(name);
    const std::vector<std::string_view> named = program_.references(holder);
    for (const std::string_view target : named) {
      const auto calls = std::ranges::count_if(holder.body, [&](const Statement& each) { return each.calls(target); });
      if (program_.at(target).kind != Definition::Kind::function || calls == std::ranges::count(named, target) ||
          target.starts_with("gomp_") || target.find("$_omp_") != std::string_view::npos)
        continue;
      if (!survey(std::string(target), Place::unknown).obstacle.empty())
        return *indirect_obstacle_ = fmt::format("it may call {} through a pointer", target);
    }
  }
  return *indirect_obstacle_;
}

std::optional<std::size_t> Surveyor::stack_bytes(const std::string& function, Place place) {
  if (is_ours(function)) return 0;
  // A function that is met again before it has its answer is recursive.
  const auto [found, is_new] = stacks_.try_emplace({function, place});
  if (!is_new) return found->second;

  const Frame frame = frame_of(program_.at(function).body);
  if (frame.grows || facts(function).calls_indirectly) return std::nullopt;
  std::size_t deepest = 0;
  for (const std::string& callee : facts(function).callees) {
    const std::optional<std::size_t> bytes = stack_bytes(bind(callee, place), place);
    if (!bytes) return std::nullopt;
    deepest = std::max(deepest, *bytes);
  }
  const std::size_t slack = frame.alignment > 16 ? frame.alignment : 0;
  return found->second = deepest + slack + round_up(frame.bytes, 16) + round_up(frame.outgoing_bytes, 16);
}

const Needs& Surveyor::survey(const std::string& function, Place place) {
  if (const auto known = surveys_.find({function, place}); known != surveys_.end()) return known->second;

  struct Visit {
    std::string function;
    std::string entry;  ///< The OpenMP routine that led here, which is what a user would recognise.
  };
  Needs total;
  Names seen{function};
  for (std::vector<Visit> pending{{function, ""}}; !pending.empty() && total.obstacle.empty();) {
    const Visit visit = std::move(pending.back());
    pending.pop_back();
    const Facts& own = facts(visit.function);
    add(total, own.needs);
    if (!total.obstacle.empty() && !visit.entry.empty()) total.obstacle = "it calls " + visit.entry;
    if (total.obstacle.empty() && own.calls_indirectly && place != Place::unknown) total.obstacle = indirect_obstacle();
    for (const std::string& callee : own.callees) {
      // A lane that is a team calls the body of its parallel region itself.
      const bool is_bound = bind(callee, place) != callee || (place == Place::solo && callee == "GOMP_parallel");
      total.is_bound |= is_bound;
      if (is_bound || is_ours(callee) || !seen.insert(callee).second) continue;
      const bool is_entry = visit.entry.empty() && (callee.starts_with("GOMP_") || callee.starts_with("omp_"));
      pending.push_back({callee, is_entry ? callee : visit.entry});
    }
  }
  if (total.obstacle.empty()) total.stack_bytes = stack_bytes(function, place);
  return surveys_[{function, place}] = std::move(total);
}

}  // namespace doorbell::ptx
