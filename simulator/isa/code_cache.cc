#include "simulator/isa/code_cache.h"

#include <fmt/core.h>

#include <algorithm>

#include "simulator/fault.h"
#include "simulator/isa/decoder.h"

namespace doorbell::sim {
namespace {

constexpr size_t longest_instruction = 12;

/// A loop round a compare-and-swap begins with an ordinary load, which no race can harm.
void mark_first_guesses(std::span<Step> steps) {
  for (const Step& update : steps) {
    if (update.semantics->kind != Kind::atomic || !update.src[3].is_vector()) continue;
    const auto is_alike = [&](const Step& step) {
      return &step < &update && step.semantics->kind == Kind::load && step.semantics->bytes == update.semantics->bytes;
    };
    const auto is_same = [&](const Step& step) {
      return is_alike(step) && step.src[0].index == update.src[0].index && step.src[1].index == update.src[1].index &&
             step.offset == update.offset;
    };
    const bool is_known = std::ranges::any_of(steps, is_same);
    for (Step& step : steps) step.coherent |= is_known ? is_same(step) : is_alike(step);
  }
}

}  // namespace

std::span<const std::byte> CodeCache::fetch(uint64_t pc) const {
  for (size_t size = longest_instruction; size > 0; size -= 4)
    if (const std::byte* code = memory_.find(pc, size, Use::read)) return {code, size};
  return {};
}

std::string CodeCache::text(uint64_t pc, unsigned wave_size) const {
  const std::span<const std::byte> code = fetch(pc);
  if (code.empty()) return "no code";
  const Disassembler::Line line = disassembler_.read(code, wave_size);
  return line.size ? line.text : fmt::format(".long {:#010x}", memory_.at<uint32_t>(pc, Use::read));
}

const Block& CodeCache::find(uint64_t key, const Wave& wave) {
  const std::lock_guard lock(mutex_);
  auto found = blocks_.find(key);
  if (found == blocks_.end()) {
    found = blocks_.emplace(key, decode(wave)).first;
    found->second.key = key;
  }
  return found->second;
}

Block CodeCache::decode(const Wave& wave) const {
  Block block;
  block.end = wave.pc;
  Decoder decoder(target_, wave.size(), wave.mode, block.steps);
  while (block.steps.empty() || block.steps.back().semantics->kind != Kind::control) {
    const size_t complete = block.steps.size();
    try {
      const std::span<const std::byte> code = fetch(block.end);
      if (code.empty())
        throw Fault(Fault::Kind::unmapped, fmt::format("jump to unmapped address {:#x}", block.end), block.end);
      const Disassembler::Line line = disassembler_.read(code, wave.size());
      if (line.size == 0) throw Unsupported("illegal instruction");
      decoder.decode({line.text, memory_.at<uint32_t>(block.end, Use::read), block.end});
      block.end += line.size;
      ++block.instructions;
    } catch (const std::exception& problem) {
      // What comes before runs first. The wave then meets the problem at the start of a block.
      block.steps.resize(complete);
      if (block.instructions > 0) break;
      if (dynamic_cast<const Fault*>(&problem)) throw;
      throw Fault(Fault::Kind::instruction, problem.what());
    }
  }
  mark_first_guesses(block.steps);
  block.steps.shrink_to_fit();
  return block;
}

}  // namespace doorbell::sim
