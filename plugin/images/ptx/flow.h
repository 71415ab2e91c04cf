#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "plugin/images/ptx/syntax.h"

namespace doorbell::ptx {

/// Who writes and reads each register of a body, and what may run after what. Statements are named by their index. It
/// points into the body, which must not change meanwhile.
class Flow {
 public:
  using Test = std::function<bool(const Statement&)>;

  explicit Flow(const Body& body);

  std::span<const std::size_t> writers(std::string_view name) const { return uses(name).writers; }
  /// A statement is listed once for each time that it reads.
  std::span<const std::size_t> readers(std::string_view name) const { return uses(name).readers; }
  /// Null unless there is exactly one, and that is unconditional.
  const Statement* only_writer(std::string_view name) const;
  /// The last before `index`, unless a label comes between them.
  std::optional<std::size_t> nearest_writer(std::string_view name, std::size_t index) const;

  std::size_t label(std::string_view name) const;
  /// Per statement, whether it can run after `start`, by a path that does not go through a statement that `blocks`.
  std::vector<bool> after(std::size_t start, const Test& blocks = {}) const;
  std::vector<bool> before(std::size_t end) const;
  bool in_loop(std::size_t index, const Test& blocks = {}) const { return after(index, blocks)[index]; }
  /// Whether some way from `start` to a statement that `ends` enters no loop, and has only `cheap` statements.
  bool has_short_cut(std::size_t start, const Test& cheap, const Test& ends) const;

 private:
  using Edges = std::vector<std::vector<std::size_t>>;

  struct Uses {
    std::vector<std::size_t> writers;
    std::vector<std::size_t> readers;
  };

  const Uses& uses(std::string_view name) const;
  std::vector<bool> search(const Edges& edges, std::size_t start, const Test& blocks) const;

  const Body& body_;
  std::unordered_map<std::string_view, Uses> uses_;
  std::unordered_map<std::string_view, std::size_t> labels_;
  Edges successors_;
  Edges predecessors_;
};

/// Changes to a body, gathered while a Flow of it is in use.
class Edits {
 public:
  void replace(std::size_t index, Body statements) { replacements_[index] = std::move(statements); }
  void remove(std::size_t index) { replace(index, {}); }
  bool empty() const { return replacements_.empty(); }
  void apply(Body& body);

 private:
  std::unordered_map<std::size_t, Body> replacements_;
};

inline bool is_return(const Statement& statement) { return statement.operation() == "ret"; }

/// Makes every `ret` a jump.
void return_to(std::string_view label, const Body& body, Edits& edits);

inline void append(Body& body, Body more) {
  body.insert(body.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

}  // namespace doorbell::ptx
