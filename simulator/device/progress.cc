#include "simulator/device/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <ctime>

#include "simulator/device/dispatch.h"

namespace doorbell::sim {
namespace {

constexpr uint64_t second = 1'000'000'000;
constexpr uint64_t patience = 3 * second;

/// Leaves the cursor at the start, so that the program's own output writes over the line.
void redraw(std::string_view line) {
  const std::string text = fmt::format("\r\033[K\033[?7l{}\033[?7h\r", line);
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
}

}  // namespace

Progress::Progress() : on_terminal_(isatty(STDERR_FILENO)), logging_(setting("DOORBELL_LOG") == "debug") {}

uint64_t Progress::core_time() const {
  timespec time{};
  if (logging_) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * second + time.tv_nsec;
}

void Progress::running(const Dispatch& dispatch) {
  if (!on_terminal_) return;
  const uint64_t time = now();
  if (time - dispatch.started < patience) return;
  const std::lock_guard lock(mutex_);
  if (time < shown_at_ + second) return;
  shown_ = &dispatch;
  shown_at_ = time;
  redraw(fmt::format("doorbell: simulating {}: {} s, {} of {} teams started, {} million instructions", dispatch.title(),
                     (time - dispatch.started) / second, dispatch.claimed_groups(), dispatch.group_count,
                     dispatch.instructions / 1'000'000));
}

void Progress::finished(const Dispatch& dispatch) {
  if (on_terminal_) {
    const std::lock_guard lock(mutex_);
    if (shown_ == &dispatch) {
      shown_ = nullptr;
      redraw("");
    }
  }
  if (logging_)
    dispatch.gpu.say(fmt::format("{} ran {} wave instructions in {} us, with {} us of processor time", dispatch.title(),
                                 dispatch.instructions.load(), (now() - dispatch.started) / 1000,
                                 dispatch.core_time / 1000));
}

}  // namespace doorbell::sim
