#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <utility>

#include "simulator/address_space.h"

namespace doorbell::sim {

/// What a code object's symbols, notes and debugging information add to its instructions. Each answer is false or
/// unknown where they are missing, and is kept, because it takes long to find. Any thread may call any member.
class CodeFacts {
 public:
  /// What an atomic access is for.
  enum class Purpose : uint8_t {
    unknown,
    scheduling,  ///< The runtime hands out iterations, which promises the program no order.
    update,      ///< The program never learns the value, and so cannot know what came before.
  };

  /// For GCC's code.
  Purpose purpose_of(const AddressSpace& memory, uint64_t pc);
  /// Whether the source shows that Clang's store at `pc` is an ordinary assignment, and so not atomic.
  bool is_assignment(const AddressSpace& memory, uint64_t pc);
  /// Whether two instructions come from one line of the source.
  bool share_a_line(const AddressSpace& memory, uint64_t pc, uint64_t other);
  /// The same for one place in a line.
  bool share_a_column(const AddressSpace& memory, uint64_t pc, uint64_t other);
  /// Whether an address is in a page of a code object, and belongs to none of its symbols.
  bool is_padding(const AddressSpace& memory, uint64_t address, uint64_t variable);
  /// Whether a kernel was compiled for teams of more than one wave. Otherwise its barriers have been left out.
  bool has_barriers(const AddressSpace& memory, uint64_t descriptor, unsigned wave_size);
  /// Whether Clang has left a kernel's sequential code to one thread. Otherwise all may run it, and with no barrier
  /// between their loads and the stores of thread 0.
  bool keeps_sequential_code(const AddressSpace& memory, uint64_t descriptor);

  void forget(uint64_t address, uint64_t size);

 private:
  enum Question : uint64_t { if_schedules, if_updates, if_assignment, if_padding, if_barriers, if_sequential_code };

  /// `question` is a Question, or the second of two addresses, plus one for a column.
  template <class Find>
  bool answer(uint64_t address, uint64_t question, Find find);

  std::mutex mutex_;
  std::map<std::pair<uint64_t, uint64_t>, bool> answers_;
};

}  // namespace doorbell::sim
