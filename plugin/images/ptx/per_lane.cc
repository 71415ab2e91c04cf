#include "plugin/images/ptx/per_lane.h"

#include "plugin/core/memory.h"
#include "plugin/images/ptx/needs.h"

namespace doorbell::ptx {
namespace {

/// A lane's own memory takes no atomic operation, and needs none. Nothing for an address that cannot lead there.
std::optional<Body> allow_own_memory(const Statement& atom, std::size_t index) {
  const std::string_view type = atom.type();
  const std::size_t action_start = atom.name.rfind('.', atom.name.size() - type.size() - 2) + 1;
  const std::string action = atom.name.substr(action_start, atom.name.size() - type.size() - 1 - action_start);
  if (atom.name.find(".global") != std::string::npos || atom.name.find(".shared") != std::string::npos)
    return std::nullopt;

  const Address address(atom.operands[1]);
  const std::string update = action == "cas"    ? fmt::format("setp.eq.{0} %is,%old,{1}; selp.{0} %new,{2},%old,%is;",
                                                              type, atom.operands[2], atom.operands.back())
                             : action == "exch" ? fmt::format("mov.{} %new,{};", type, atom.operands[2])
                                                : fmt::format("{}.{} %new,%old,{};", action, type, atom.operands[2]);
  Body replacement = statements(
      "{{ .reg .pred %is; .reg .u64 %at; .reg .{0} %old, %new; add.u64 %at,{1},{2}; isspacep.local %is,%at;"
      "@!%is bra $shared{3}; ld.{0} %old,[%at]; {4} st.{0} [%at],%new;",
      type, address.base, address.offset, index, update);
  if (atom.operands[0] != "_") append(replacement, statements("mov.{} {},%old;", type, atom.operands[0]));
  append(replacement, statements("bra $updated{0}; $shared{0}:", index));
  replacement.push_back(atom);
  replacement.back().guard.clear();
  append(replacement, statements("$updated{}: }}", index));
  return replacement;
}

}  // namespace

void make_function_per_lane(Definition& function) {
  const Frame frame = frame_of(function.body);
  const std::size_t bytes = round_up(frame.bytes, frame.alignment) + round_up(frame.outgoing_bytes, frame.alignment);
  Edits edits;
  for (std::size_t index = 0; index < function.body.size(); ++index) {
    const Statement& statement = function.body[index];
    const std::string_view op = statement.operation();
    // GCC's own use of shared memory is the soft stack's pointer and the flag that says "inside simd".
    if (statement.name == "ld.shared.u32") {
      edits.replace(index, statements("mov.u32 {},-1;", statement.operands.at(0)));
    } else if (statement.name == "ld.shared.u64") {
      edits.replace(index, bytes == 0 ? statements("mov.u64 {},0;", statement.operands.at(0))
                                      : statements("cvta.local.u64 {0},%lane_frame; add.u64 {0},{0},{1};",
                                                   statement.operands.at(0), bytes));
    } else if (statement.name.starts_with("st.shared") || ((op == "shfl" || op == "bar") && !statement.guard.empty())) {
      edits.remove(index);
    } else if (reads_lane(statement) && !asks_for_lane(statement)) {
      // It is choosing the lane that acts for its warp.
      edits.replace(index, statements("mov.u32 {},0;", statement.operands[0]));
    } else if (op == "atom" && is_register(Address(statement.operands[1]).base)) {
      if (std::optional<Body> replacement = allow_own_memory(statement, index))
        edits.replace(index, std::move(*replacement));
    }
  }
  edits.apply(function.body);
  if (bytes != 0)
    function.body.insert(function.body.begin(),
                         statements(".local .align {} .b8 %lane_frame[{}];", frame.alignment, bytes).front());
}

}  // namespace doorbell::ptx
