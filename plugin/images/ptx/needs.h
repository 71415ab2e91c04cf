// What a function and all that it calls ask of the runtime, and whether ours can give it.
#pragma once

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
  unknown,  ///< Reached through a pointer, and so with no call bound.
};

/// Outside its prologue, GCC's code does so only as a `simd` loop starts.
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
  bool has_atomics = false;
  bool contends = false;  ///< It has a lock or a retry loop, which more threads would only slow down.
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
  static bool starts_parallel(const Statement& call) {
    return call.name.starts_with("GOMP_parallel") && call.operands.size() > 1;
  }

 private:
  /// One function's own part.
  struct Facts {
    Needs needs;
    std::vector<std::string> callees;
    bool calls_indirectly = false;
  };

  const Facts& facts(const std::string& function);
  void note_instruction(const Statement& statement, Facts& facts);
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
