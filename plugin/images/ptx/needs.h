// What a function and all that it calls ask of the runtime, and whether ours can give it.
#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plugin/images/ptx/flow.h"
#include "plugin/images/ptx/program.h"

namespace doorbell::ptx {

/// Who runs a piece of code on our runtime. See plugin/device/gcc_team.h.
enum class Place {
  initial,
  worker,
  lane,     ///< A parallel region with a thread in every lane.
  solo,     ///< A team that is one lane.
  unknown,  ///< Reached through a pointer, and so with no call bound.
};

constexpr std::string_view name_of(Place place) {
  return std::array{"initial", "worker", "lane", "solo", "unknown"}[static_cast<std::size_t>(place)];
}

inline bool starts_team(const Statement& statement) { return statement.calls("GOMP_teams4"); }
inline bool starts_parallel(const Statement& statement) {
  return statement.kind == Statement::Kind::call && statement.name.starts_with("GOMP_parallel") &&
         statement.operands.size() > 1;
}
/// Among the operands of those two calls: `num_teams` of the first, and `thread_limit` or `num_threads`. 0 is no bound.
inline constexpr std::size_t team_bound = 2;
inline constexpr std::size_t thread_bound = 3;

/// An operand of the statement at `index`, if that is a constant.
std::optional<std::int64_t> constant_operand(const Body& body, const Flow& flow, std::size_t index,
                                             std::size_t position);

bool reads_lane(const Statement& statement);
/// For a purpose of the program's own, as GCC's code does only when a `simd` loop starts.
bool asks_for_lane(const Statement& statement);

/// A function's part of the soft stack.
struct Frame {
  std::size_t bytes = 0;  ///< For its variables.
  std::size_t alignment = 16;
  std::size_t outgoing_bytes = 0;  ///< For variadic arguments.
  bool grows = false;              ///< By `alloca`.
};

Frame frame_of(const Body& body);

struct Needs {
  std::string obstacle;                    ///< Why our runtime will not do, if it will not.
  std::optional<std::size_t> stack_bytes;  ///< Nothing if they cannot be bounded.
  Names parallel_bodies;
  unsigned team_queries = 0;  ///< The places that ask for the team's number or the count of teams.
  bool is_bound = false;      ///< Some call goes to our runtime, or differs by place.
  bool has_teams = false;
  bool has_simd = false;
  bool contends =
      false;           ///< It has a lock, a retry loop or an array to merge, which more threads would only slow down.
  bool locks = false;  ///< A thread may wait for another to leave a section, which it never would in the same warp.
  bool polls = false;  ///< A thread may be waiting for another's store.
  bool asks_for_many_threads = false;  ///< It may, by a clause, ask for more than GCC's runtime ever gives.
  bool needs_whole_warp = false;
};

class Surveyor {
 public:
  /// `functions` are all that the image can run.
  Surveyor(Program& program, const Names& functions) : program_(program), functions_(functions) {}

  /// Our function for a call from `place`, or else the callee itself.
  std::string bind(const std::string& callee, Place place);
  const Needs& survey(const std::string& function, Place place);

  /// The outlined function that a call starts a parallel region with, if it can only be one.
  static std::optional<std::string> parallel_body(const Flow& flow, const Statement& call);

 private:
  /// One function's own part.
  struct Facts {
    Needs needs;
    std::vector<std::string> callees;
    bool calls_indirectly = false;
  };

  const Facts& facts(const std::string& function);
  static void note_instruction(const Body& body, std::size_t index, Facts& facts);
  static void note_call(const Body& body, std::size_t index, std::optional<Flow>& flow, Facts& facts);
  const std::string& indirect_obstacle();
  std::optional<std::size_t> stack_bytes(const std::string& function, Place place);

  Program& program_;
  const Names& functions_;
  std::map<std::string, Facts> facts_;
  std::map<std::pair<std::string, Place>, Needs> surveys_;
  std::map<std::pair<std::string, Place>, std::optional<std::size_t>> stacks_;
  std::optional<std::string> indirect_obstacle_;
};

}  // namespace doorbell::ptx
