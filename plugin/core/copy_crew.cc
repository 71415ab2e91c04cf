#include "plugin/core/copy_crew.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstring>
#include <mutex>

#include "plugin/core/error.h"
#include "plugin/core/host_copy.h"
#include "plugin/core/log.h"
#include "plugin/core/settings.h"
#include "plugin/core/threads.h"
#include "plugin/core/tuning.h"

namespace doorbell {

bool CrewBoard::work() {
  std::uint64_t piece = next.load(std::memory_order_relaxed);
  do
    if (piece >= limit.load(std::memory_order_acquire)) return false;
  while (!next.compare_exchange_weak(piece, piece + 1, std::memory_order_relaxed));

  const std::size_t offset = (piece - first_piece) * tuning::piece;
  const std::size_t chunk = offset / copy.chunk_bytes;
  const std::size_t bytes = std::min(tuning::piece, copy.bytes - offset);
  DeviceAddress to = copy.slot_of(chunk) + offset % copy.chunk_bytes;
  DeviceAddress from = copy.host + offset;
  if (!copy.into_ring) std::swap(to, from);
  if (streaming)
    copy_past_caches(to, from, bytes);
  else
    std::memcpy(pointer_to(to), pointer_to(from), bytes);
  pieces_left[chunk % copy.slot_count].fetch_sub(1, std::memory_order_release);
  return true;
}

namespace {

class Crew {
 public:
  /// Never destroyed, and neither are its threads: exit handlers copy too.
  static Crew& instance() {
    static Crew* const crew = new Crew;
    return *crew;
  }

  /// Null when so many threads are copying that they need no help.
  CrewBoard* take_board() {
    for (CrewBoard& board : boards_)
      if (!board.taken.exchange(true, std::memory_order_acquire)) return &board;
    return nullptr;
  }

  unsigned helpers_for(std::size_t bytes) {
    const unsigned copying = std::ranges::count_if(boards_, [](const CrewBoard& board) { return board.taken.load(); });
    const unsigned spare_cores = usable_cores() - std::min(usable_cores(), copying);
    const std::size_t wanted =
        (has_one_caller() ? tuning::eager_copy_threads : 0) + bytes / tuning::bytes_per_copy_thread;
    return std::min<std::size_t>({wanted, bytes / tuning::piece, spare_cores, max_threads_});
  }

  /// Wakes one thread, which wakes the others, so that the caller pays for one system call.
  void rouse(unsigned wanted) {
    if (awake_.load(std::memory_order_relaxed) >= wanted) return;
    const std::lock_guard lock(mutex_);
    if (wanted_ >= wanted) return;
    wanted_ = wanted;
    wake_one();
  }

 private:
  /// Whether one thread has made all the recent copies. A program that copies from many has its own use for the cores.
  bool has_one_caller() {
    constexpr unsigned recent_copies = 32;
    const unsigned self = this_thread_state().number;
    const unsigned last = last_caller_.exchange(self, std::memory_order_relaxed);
    unsigned left = copies_until_alone_.load(std::memory_order_relaxed);
    left = last != self && last != 0 ? recent_copies : left - std::min(left, 1U);
    copies_until_alone_.store(left, std::memory_order_relaxed);
    return left == 0;
  }

  void wake_one() {
    if (awake_ >= std::min(wanted_, max_threads_.load())) return;
    if (asleep_ > 0) {
      --asleep_;
      ++wake_ups_;
      woken_.notify_one();
    } else {
      try {
        pthread_detach(start_thread("doorbell-copy", [this] { run(); }));
      } catch (const Error& error) {
        log(LogLevel::info, "{}", error.what());
        max_threads_ = awake_.load();
        return;
      }
    }
    ++awake_;
  }

  [[noreturn]] void run() {
    std::unique_lock lock(mutex_);
    while (true) {
      wake_one();
      wake_one();
      lock.unlock();
      work_and_linger();
      lock.lock();
      wanted_ = --awake_;
      ++asleep_;
      woken_.wait(lock, [this] { return wake_ups_ > 0; });
      --wake_ups_;
    }
  }

  void work_and_linger() {
    constexpr int looks_per_clock_reading = 64;
    const std::chrono::nanoseconds linger = tuning::copy_thread_linger * int{enabled(Optimisation::spin)};
    auto deadline = std::chrono::steady_clock::now() + linger;
    while (true) {
      bool worked = false;
      for (int look = 0; look < looks_per_clock_reading; ++look) {
        for (CrewBoard& board : boards_) worked |= board.work();
        relax();
      }
      const auto now = std::chrono::steady_clock::now();
      if (worked)
        deadline = now + linger;
      else if (now >= deadline)
        return;
      else
        std::this_thread::yield();  // This may be the core of one of the program's threads.
    }
  }

  std::array<CrewBoard, 4> boards_;
  std::atomic<unsigned> max_threads_{tuning::max_copy_threads};
  std::atomic<unsigned> awake_{0};
  std::atomic<unsigned> last_caller_{0};
  std::atomic<unsigned> copies_until_alone_{0};

  std::mutex mutex_;  ///< Guards what follows, and changes to `awake_`.
  std::condition_variable woken_;
  unsigned wanted_ = 0;
  unsigned asleep_ = 0;
  unsigned wake_ups_ = 0;
};

}  // namespace

CrewJob::CrewJob(const RingCopy& copy, bool wants_help) : board_(wants_help ? Crew::instance().take_board() : nullptr) {
  if (board_ == nullptr) {
    board_ = &alone_.emplace();
  } else {
    helpers_ = Crew::instance().helpers_for(copy.bytes);
    Crew::instance().rouse(helpers_);
  }
  board_->copy = copy;
  const bool is_large = copy.bytes >= tuning::min_streaming_copy;
  board_->streaming =
      copy.into_ring ? is_large || !copy.ring_is_cached : is_large && helpers_ < tuning::max_copy_threads;
  board_->first_piece = board_->limit.load(std::memory_order_relaxed);
}

CrewJob::~CrewJob() {
  for (std::size_t slot = 0; slot < board_->copy.slot_count; ++slot)
    while (!done(slot))
      if (!work()) std::this_thread::yield();
  board_->taken.store(false, std::memory_order_release);
}

void CrewJob::allow_next() {
  const std::size_t chunk = allowed_chunks_++;
  const std::size_t pieces = (board_->copy.bytes_of(chunk) + tuning::piece - 1) / tuning::piece;
  board_->pieces_left[chunk % board_->copy.slot_count].store(pieces, std::memory_order_relaxed);
  board_->limit.fetch_add(pieces, std::memory_order_release);
  if (helpers_ != 0) Crew::instance().rouse(helpers_);
}

bool CrewJob::done(std::size_t chunk) const {
  return board_->pieces_left[chunk % board_->copy.slot_count].load(std::memory_order_acquire) == 0;
}

void copy_on_host(const Transfer& transfer) {
  const auto [to, from, bytes] = transfer;
  if (bytes < tuning::bytes_per_copy_thread || usable_cores() == 1 || !enabled(Optimisation::copy_threads) ||
      overlap({to, bytes}, {from, bytes})) {
    std::memmove(pointer_to(to), pointer_to(from), bytes);
    return;
  }
  // The destination is a ring of one chunk.
  CrewJob({.host = from,
           .bytes = bytes,
           .into_ring = true,
           .ring_is_cached = true,
           .chunk_bytes = bytes,
           .slot_count = 1,
           .slots = {to}},
          true)
      .allow_next();
}

}  // namespace doorbell
