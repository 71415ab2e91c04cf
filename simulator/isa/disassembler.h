#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>

#include "simulator/target.h"

namespace doorbell::sim {

/// LLVM's disassembler for one target, opened at run time.
class Disassembler {
 public:
  struct Line {
    std::string text;
    size_t size;  ///< Zero if the bytes are no instruction.
  };

  /// Takes the dynamic loader's lock, so it must run on a thread of the program: the device's threads would deadlock
  /// with one that offloads from a library's constructor.
  explicit Disassembler(const Target& target);
  Disassembler(const Disassembler&) = delete;
  ~Disassembler();

  Line read(std::span<const std::byte> code, unsigned wave_size) const;

 private:
  void* wave32_ = nullptr;
  void* wave64_ = nullptr;
  mutable std::mutex mutex_;
};

}  // namespace doorbell::sim
