// The ring through which GCC's GCN kernels print, exit and ask for reverse offload.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include "plugin/core/backend.h"
#include "plugin/images/gcc_code.h"

namespace doorbell {

/// As newlib and libgomp lay it out on the device.
struct GcnOutputBlock {
  static constexpr std::uint32_t size = 1024;
  enum class Type : std::int32_t { integer, real, line, text, reverse_offload };

  struct Slot {
    std::atomic<std::int32_t> written;
    std::array<char, 128> label;
    Type type;
    union {
      std::int64_t integer;
      double real;
      std::array<char, 128> text;
      std::array<std::uint64_t, 16> words;
    };
  };

  std::atomic<std::uint32_t> exit_word;
  std::atomic<std::uint32_t> reserved;  ///< Slots that the device has taken, ever.
  std::array<Slot, size> slots;
  std::atomic<std::uint32_t> consumed;  ///< The device writes a slot once its number is below this plus `size`.
};
static_assert(sizeof(GcnOutputBlock) == 270'352);

/// One image's ring on one queue. Its kernels run one after another, and each carries on where the last one stopped.
///
/// `exit` on the device ends only the calling wave. Its team's idle threads then print a complaint and abort, which
/// overwrites the status. But a writer waits for `consumed`, so the ring is made to look full, and each writer is let
/// through only after a look at the status. A kernel that prints a lot gets the whole ring.
class GcnOutput {
 public:
  GcnOutput(Backend& backend, const ReverseOffloadHandler& reverse_offload);
  GcnOutput(const GcnOutput&) = delete;
  ~GcnOutput();

  /// Counts a kernel in, and returns the address to give it. Under the queue's submission lock.
  DeviceAddress begin_kernel();

  /// As a Service's members, for the oldest kernel in flight.
  void poll(std::string_view kernel);
  void finish(std::string_view kernel);

 private:
  void rewind();
  /// Serves the written slots and lets waiting writers through. Returns the slots reserved so far.
  std::uint32_t look(std::string_view kernel);
  void drain(std::uint32_t end, bool skips_gaps);
  void serve(const GcnOutputBlock::Slot& slot);
  void admit(std::uint32_t end);
  void abort_if_signalled(std::uint32_t exit_word, std::string_view kernel) const;

  Backend& backend_;
  const ReverseOffloadHandler& reverse_offload_;
  GcnOutputBlock* block_;
  std::atomic<unsigned> kernels_in_flight_ = 0;
  std::uint32_t next_ = 0;          ///< The first slot not yet served.
  std::uint32_t kernel_start_ = 0;  ///< What `next_` was when the last kernel finished.

  std::optional<int> exit_status_;
  std::chrono::steady_clock::time_point exit_deadline_;
  bool has_exited_ = false;
};

}  // namespace doorbell
