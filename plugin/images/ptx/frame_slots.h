#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "plugin/images/ptx/scopes.h"

namespace doorbell::ptx {

/// Registers that stand in for the words of frames.
class FrameSlots {
 public:
  /// The new registers are added to `declarations`.
  explicit FrameSlots(Declarations& declarations) : declarations_(declarations) {}

  /// Moves in place of a load or a store at `offset` in `frame`. Nothing if the bytes are also used in a way that no
  /// register can stand for.
  std::optional<Body> convert(const Statement& access, const std::string& frame, std::int64_t offset);

  /// If some word of 8 bytes has turned out to be used by halves too, forgets all that was converted and returns true.
  bool start_again();

  Body declarations() const;

 private:
  using Place = std::pair<std::string, std::int64_t>;

  std::optional<std::string> slot(const Place& place, unsigned bytes);
  /// Nothing unless the bytes lie inside a wider slot. Adds a move that brings them to the bottom of a register.
  std::optional<std::string> extract(const Place& place, unsigned bytes, Body& moves);
  bool convert_element(const Statement& access, const Place& place, const std::string& operand, Body& moves);

  Declarations& declarations_;
  std::map<Place, unsigned> sizes_;
  std::set<Place> halved_;
  bool is_outdated_ = false;
};

}  // namespace doorbell::ptx
