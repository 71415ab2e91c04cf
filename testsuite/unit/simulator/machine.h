#pragma once

#include <initializer_list>
#include <memory>
#include <string_view>
#include <vector>

#include "simulator/address_space.h"
#include "simulator/isa/decoder.h"
#include "simulator/isa/operation.h"

namespace doorbell::sim {

/// One wave that runs instructions written as the disassembler prints them. Each lane's number starts out in v0.
class Machine {
 public:
  using Program = std::initializer_list<std::string_view>;

  /// Where the GPU sees `memory`. The page after it is read-only, and the one after that unmapped.
  static constexpr u64 address = 0x7000'0000'0000;

  explicit Machine(std::string_view target = "gfx906", unsigned wave_size = 64) : target_(*find_target(target)) {
    space_.map(address, page_size, pages_.data(), true);
    space_.map(address + page_size, page_size, pages_.data() + page_size, false);
    wave->all_lanes = UINT64_MAX >> (max_lanes - wave_size);
    wave->memory = &space_;
    wave->lds = {pages_.data() + 2 * page_size, page_size};
    wave->scratch = pages_.data() + 3 * page_size;
    wave->scratch_per_lane = page_size / max_lanes;
    set_exec(wave->all_lanes);
    for (unsigned lane = 0; lane < max_lanes; ++lane) set(0, lane, lane);
  }

  std::vector<Step> decode(Program program, u32 first_word = 0) const {
    std::vector<Step> steps;
    Decoder decoder(target_, wave->size(), wave->mode, steps);
    for (const std::string_view text : program) decoder.decode({text, first_word, 0});
    return steps;
  }

  void run(const std::vector<Step>& steps) const {
    for (const Step& step : steps) step.run(*wave, step);
  }
  void run(Program program) const { run(decode(program)); }

  void set_exec(u64 mask) const { wave->write_scalar(slot::exec, mask); }

  template <class T = u32>
  T s(unsigned number) const {
    return wave->read<T>(Operand::scalar(number));
  }

  template <class T = u32>
  T v(unsigned number, unsigned lane = 0) const {
    return wave->read<T>(vgpr(number), lane);
  }

  template <class T>
  void set(unsigned number, unsigned lane, T value) const {
    wave->write(vgpr(number), lane, value);
  }

  u32* memory() const { return reinterpret_cast<u32*>(pages_.data()); }

  const std::unique_ptr<Wave> wave = std::make_unique<Wave>();

 private:
  static Operand vgpr(unsigned number) { return Operand::vector(slot::vgprs + number * max_lanes); }

  const Target& target_;
  Pages pages_{4 * page_size};
  AddressSpace space_;
};

}  // namespace doorbell::sim
