#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "plugin/images/ptx/flow.h"
#include "plugin/images/ptx/frame_slots.h"
#include "plugin/images/ptx/values.h"

namespace doorbell::ptx {

/// A register that holds a Values::counter whenever that matters.
struct Counter {
  std::string name;
  bool is_signed = false;
};

/// Follows values through a body without inner blocks, along only those branches that can be taken. A loop that is
/// sure to leave in its first round is thereby no loop. The frames in `declarations` are followed as registers, which
/// is right only for those that the simplified body no longer mentions.
class Propagation {
 public:
  Propagation(const Body& body, Declarations declarations, Counter counter);

  /// Whether the branch at `index` is taken, if that is always the same.
  std::optional<bool> decision(std::size_t index) const;

  /// The body, less what cannot run and with constants and moves where they will do.
  Body simplified() const;

 private:
  using State = std::vector<Value>;  ///< By register.

  void settle();
  void walk(std::size_t index, State state);
  void arrive(std::size_t label, const State& state);
  bool step(std::size_t index, State& state);
  std::optional<Body> convert_access(const Statement& access, State& state);
  Statement execute(Statement statement, State& state);
  Statement cheapen(Statement statement, Value value, State& state);
  Value assign(std::string_view name, Value value, State& state);
  std::optional<Value> evaluate(const Statement& instruction, State& state);
  std::optional<Value> read(const std::string& operand, unsigned bits, State& state);
  std::optional<bool> holds(std::string_view guard, State& state);
  std::size_t number_of(std::string_view name, State& state);

  const Body& body_;
  const Flow flow_;
  Declarations declarations_;
  const Counter counter_;
  Values values_;
  FrameSlots slots_{declarations_};
  std::map<Value, std::string> frames_;  ///< By address.
  std::map<std::string, std::size_t, std::less<>> numbers_;
  std::vector<unsigned> widths_;  ///< By register.

  std::unordered_map<std::size_t, State> states_;  ///< At each label that can be reached.
  std::set<std::size_t> pending_;
  std::size_t index_ = 0;      ///< Of the statement that is being followed.
  std::vector<Body> outputs_;  ///< By statement, from the last walk through it.
  std::map<std::size_t, std::optional<bool>> decisions_;
};

}  // namespace doorbell::ptx
