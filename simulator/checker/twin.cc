#include "simulator/checker/twin.h"

#include <algorithm>

#include "simulator/isa/table.h"

namespace doorbell::sim {
namespace {

/// Large and finite as a number of any type, and true as a bool. With so many ones, adding to it nearly always carries.
constexpr uint8_t pattern = 0x77;
constexpr uint32_t pattern_word = 0x0101'0101U * pattern;
constexpr uint32_t not_in_pattern = 8;

bool differs_only_in_pattern(uint32_t real, uint32_t twin) { return ((real ^ twin) & (real | ~pattern_word)) == 0; }

bool is_addition(const Semantics& semantics) {
  const auto handler = [](const char* name) { return Table::instance().find(name)->run; };
  static const std::array additions = {handler("v_add_u32"), handler("v_add_co_u32"), handler("v_add3_u32"),
                                       handler("s_add_u32"), handler("s_add_i32")};
  return std::ranges::find(additions, semantics.run) != additions.end();
}

unsigned index_of(const Operand& operand, unsigned lane, unsigned word) {
  return operand.index + (lane & operand.lane_mask) + word * operand.stride;
}

}  // namespace

unsigned Twin::compute(Wave& real, const Step& step) {
  const Semantics& semantics = *step.semantics;
  // The clock is the one thing that may give two answers to one question.
  const bool may_read_clock = semantics.kind == Kind::scalar && semantics.result != Type::none &&
                              semantics.sources[1] == Type::none && step.src[0].is_constant();
  const uint64_t active = real.exec();
  wave_.pc = real.pc;
  step.run(real, step);
  step.run(wave_, step);
  if (may_read_clock)
    std::copy_n(&real.registers[step.dst.index], width(semantics.result) / 64 + 1, &wave_.registers[step.dst.index]);
  if (is_float(semantics.result) || is_addition(semantics)) mark_sum(real, step);

  if (const uint64_t lanes = real.exec() ^ wave_.exec()) return std::countr_zero(lanes);
  return real.pc == wave_.pc ? agreed : std::countr_zero(active) % max_lanes;
}

/// A sum that rounds to the pattern, or that has no carries, would pass for a copy with a bit-field set.
void Twin::mark_sum(const Wave& real, const Step& step) {
  const unsigned top = width(step.semantics->result) / 64;
  for_each_lane(step.dst.is_vector() ? real.exec() : 1, [&](unsigned lane) {
    const unsigned index = index_of(step.dst, lane, top);
    const uint32_t value = real.registers[index];
    uint32_t& other = wave_.registers[index];
    if (value != 0 && value != other && (other == pattern_word || differs_only_in_pattern(value, other)))
      other ^= not_in_pattern;
  });
}

unsigned Twin::compare_addresses(const Step& step, const Access& real) const {
  const Access own(wave_, step);
  unsigned differing = agreed;
  for_each_lane(real.lanes, [&](unsigned lane) {
    if (own.addresses[lane] != real.addresses[lane]) differing = std::min(differing, lane);
  });
  return differing;
}

void Twin::copy_result(const Wave& real, const Step& step, const Access& access) {
  for_each_lane(access.lanes, [&](unsigned lane) {
    for (unsigned word = 0; 4 * word < access.bytes; ++word)
      wave_.registers[index_of(step.dst, lane, word)] = real.registers[index_of(step.dst, lane, word)];
  });
}

void Twin::poison(Wave& real, const Step& step, unsigned lane, unsigned word, const BadRead& read) {
  const unsigned index = index_of(step.dst, lane, word);
  real.registers[index] = 0;
  wave_.registers[index] = pattern_word >> 8 * (4 - std::min<unsigned>(step.semantics->bytes, 4));
  last_reads[lane] = read;
}

void Twin::vary(const Step& step, unsigned lane, const BadRead& read) {
  const unsigned bytes = step.semantics->bytes;
  for (unsigned word = 0; 4 * word < bytes; ++word) {
    uint32_t& value = wave_.registers[index_of(step.dst, lane, word)];
    value = value ? 0 : 0x0101'0101U * not_in_pattern >> 8 * (4 - std::min(bytes, 4U));
  }
  last_reads[lane] = read;
}

void Twin::replace_loaded_byte(const Step& step, unsigned lane, unsigned byte, uint8_t value) {
  uint32_t& word = wave_.registers[index_of(step.dst, lane, byte / 4)];
  word = (word & ~(0xffU << byte % 4 * 8)) | uint32_t{value} << byte % 4 * 8;
}

uint8_t Twin::stored_byte(const Wave& wave, const Step& step, unsigned lane, unsigned byte) {
  return wave.registers[index_of(step.src[2], lane, byte / 4)] >> byte % 4 * 8;
}

Twin::Datum Twin::classify(const Wave& real, const Step& step, unsigned lane, unsigned byte) const {
  const uint8_t value = stored_byte(real, step, lane, byte), other = stored_byte(step, lane, byte);
  if (value == 0 && other == pattern) return Datum::unwritten;
  // Setting a bit-field leaves the bits around it as they were.
  return differs_only_in_pattern(value, other) ? Datum::same : Datum::computed;
}

}  // namespace doorbell::sim
