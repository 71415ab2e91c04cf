#include "plugin/images/ptx/frame_slots.h"

#include <algorithm>
#include <utility>

#include "plugin/images/ptx/flow.h"
#include "plugin/images/ptx/parser.h"

namespace doorbell::ptx {
namespace {

std::string name_of(const std::pair<std::string, std::int64_t>& place) {
  return fmt::format("%slot{}_{}", place.second, place.first.substr(1));
}

constexpr const char* part_name = "%slot_part";

unsigned register_bits(unsigned bytes) { return std::max(32U, 8 * bytes); }

}  // namespace

std::optional<std::string> FrameSlots::slot(const Place& place, unsigned bytes) {
  const auto& [frame, offset] = place;
  if (offset < 0 || offset % bytes != 0) return std::nullopt;
  for (auto other = sizes_.lower_bound({frame, offset - 7});
       other != sizes_.end() && other->first < Place{frame, offset + bytes}; ++other) {
    if (other->first.second + other->second <= offset || (other->first == place && other->second == bytes)) continue;
    if (other->second + bytes == 8 + 4) is_outdated_ |= halved_.emplace(frame, offset - offset % 8).second;
    return std::nullopt;
  }
  sizes_[place] = bytes;
  std::string name = name_of(place);
  declarations_.registers[name] = register_bits(bytes);
  return name;
}

// GCC stores neighbouring flags and characters together.
std::optional<std::string> FrameSlots::extract(const Place& place, unsigned bytes, Body& moves) {
  const auto next = sizes_.upper_bound(place);
  if (next == sizes_.begin()) return std::nullopt;
  const auto& [start, whole_bytes] = *std::prev(next);
  const std::int64_t skipped = place.second - start.second;
  if (start.first != place.first || whole_bytes > 4 || bytes >= whole_bytes || skipped + bytes > whole_bytes)
    return std::nullopt;
  declarations_.registers[part_name] = 32;
  append(moves, statements("shr.u32 {},{},{};", part_name, name_of(start), 8 * skipped));
  return part_name;
}

bool FrameSlots::convert_element(const Statement& access, const Place& place, const std::string& operand, Body& moves) {
  const std::string_view type = access.type();
  const unsigned bits = width_of(type);
  const bool loads = access.operation() == "ld";
  const auto declared = declarations_.registers.find(operand);
  const unsigned operand_bits = declared != declarations_.registers.end() ? declared->second : register_bits(bits / 8);
  const auto add = [&](std::string opcode, const std::string& held) {
    moves.push_back({.kind = access.kind,
                     .guard = access.guard,
                     .name = std::move(opcode),
                     .operands = {loads ? operand : held, loads ? held : operand}});
    return true;
  };

  if (bits == 64 && halved_.contains(place)) {
    const std::optional<std::string> low = slot(place, 4);
    const std::optional<std::string> high = slot({place.first, place.second + 4}, 4);
    return low && high && is_register(operand) && add("mov.b64", fmt::format("{{{},{}}}", *low, *high));
  }
  std::optional<std::string> whole = loads ? extract(place, bits / 8, moves) : std::nullopt;
  if (!whole) whole = slot(place, bits / 8);
  if (!whole) return false;
  if (bits >= 32 && operand_bits == bits) return add(fmt::format("mov.{}", type), *whole);
  // Narrow integers are extended as they are loaded, and cut as they are stored.
  const char sign = type.starts_with('s') ? 's' : 'u';
  return !type.starts_with('f') && add(fmt::format("cvt.{0}{1}.{0}{2}", sign, loads ? operand_bits : 32, bits), *whole);
}

std::optional<Body> FrameSlots::convert(const Statement& access, const std::string& frame, std::int64_t offset) {
  const std::string_view op = access.operation();
  const unsigned bits = width_of(access.type());
  const std::vector<std::string> elements = elements_of(access.operands.at(op == "ld" ? 0 : 1));
  const std::string plain = fmt::format("{}{}.{}", op, elements.size() == 2 ? ".v2" : "", access.type());
  if (access.name != plain || bits < 8) return std::nullopt;
  Body moves;
  for (const std::string& element : elements) {
    if (!convert_element(access, {frame, offset}, element, moves)) return std::nullopt;
    offset += bits / 8;
  }
  return moves;
}

bool FrameSlots::start_again() {
  if (is_outdated_) sizes_.clear();
  return std::exchange(is_outdated_, false);
}

Body FrameSlots::declarations() const {
  Body all = statements(".reg .b32 {};", part_name);
  for (const auto& [place, bytes] : sizes_)
    append(all, statements(".reg .b{} {};", register_bits(bytes), name_of(place)));
  return all;
}

}  // namespace doorbell::ptx
