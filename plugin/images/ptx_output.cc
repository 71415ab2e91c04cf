#include "plugin/images/ptx_output.h"

#include <sys/mman.h>

#include <cstdio>
#include <map>

#include "plugin/core/log.h"
#include "plugin/core/threads.h"
#include "plugin/images/device_printf.h"

namespace doorbell {
namespace {

using device::OutputRing;
using namespace std::chrono_literals;

constexpr auto idle_watch = 100ms;
constexpr auto busy_watch = 200us;

/// Set in every word that `word_at` finds, so that none is 0.
constexpr std::uint64_t arrived = OutputRing::lap;

template <class Word>
std::atomic_ref<Word> shared(Word& word) {
  return std::atomic_ref(word);
}

OutputRing* map_ring() {
  void* const memory = mmap(nullptr, sizeof(OutputRing), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) fail<OutOfMemory>("no memory is left for the device's output");
  // After a fork, the parent's next store might move it to a copy that the device knows nothing of.
  madvise(memory, sizeof(OutputRing), MADV_DONTFORK);
  return static_cast<OutputRing*>(memory);
}

void append_word(std::string& call, std::uint64_t word) {
  call.append(reinterpret_cast<const char*>(&word), OutputRing::bytes_per_word);
}

/// A call falls short of its format only if a string changed as it was sent. What it lacks counts as zeros.
std::string format_call(std::string_view call) {
  const auto take = [&](std::size_t bytes) {
    std::string part(call.substr(0, bytes));
    call.remove_prefix(std::min(part.size() + 1, call.size()));
    return part;
  };
  DevicePrintf printer(take(call.find('\0')), false);
  std::string arguments = take(printer.argument_bytes());
  arguments.resize(printer.argument_bytes());
  printer.set_arguments(std::move(arguments));
  while (printer.wanted_string() != 0) printer.add_string(take(call.find('\0')));
  return printer.text();
}

}  // namespace

void PtxOutput::Unmap::operator()(OutputRing* ring) const { munmap(ring, sizeof *ring); }

std::shared_ptr<PtxOutput> PtxOutput::of(Device& device) {
  static std::mutex mutex;
  static auto& outputs = *new std::map<const Device*, std::weak_ptr<PtxOutput>>;  // Exit handlers may load images.
  const std::scoped_lock lock(mutex);
  std::shared_ptr<PtxOutput> output = outputs[&device].lock();
  if (!output) outputs[&device] = output = std::make_shared<PtxOutput>(device);
  return output;
}

PtxOutput::PtxOutput(Device& device) : device_(device), own_ring_(map_ring()), ring_(own_ring_.get()) {
  try {
    link_.ring = pointer_to<OutputRing>(device.backend().pin(ring_, sizeof(OutputRing)));
    if (link_.ring == nullptr) {
      own_ring_.reset();
      void* const pinned = pointer_to(device.backend().allocate(MemoryKind::pinned, sizeof(OutputRing)));
      if (pinned == nullptr) fail<OutOfMemory>("no pinned memory is left for the device's output");
      link_.ring = ring_ = new (pinned) OutputRing{};
    }
    const device::OutputCounts zeros{};
    link_.counts = pointer_to<device::OutputCounts>(device.allocate(sizeof zeros));
    device.copy_to_device(address_of(link_.counts), &zeros, sizeof zeros);
    watcher_ = start_thread("doorbell-output", [this] { watch(); });
  } catch (...) {
    release_memory();
    throw;
  }
}

PtxOutput::~PtxOutput() {
  {
    const std::scoped_lock lock(watching_);
    is_stopped_ = true;
  }
  stopped_.notify_one();
  pthread_join(watcher_, nullptr);
  release_memory();
}

void PtxOutput::release_memory() noexcept {
  try {
    if (link_.counts != nullptr) device_.release(address_of(link_.counts));
    if (link_.ring == nullptr) return;
    if (own_ring_)
      device_.backend().unpin(ring_);
    else
      device_.backend().release(MemoryKind::pinned, address_of(ring_));
  } catch (const Error& error) {
    log(LogLevel::info, "{}", error.what());
  }
}

/// Whoever should serve a kernel may be inside the driver, waiting for that kernel to end: in `cuMemFree`, say, or in a
/// launch under CUDA_LAUNCH_BLOCKING. This thread never calls the driver.
void PtxOutput::watch() {
  try {
    constexpr unsigned patience = 50;
    std::unique_lock lock(watching_);
    const auto is_stopped = [this] { return is_stopped_; };
    for (unsigned empty_looks = patience;
         !stopped_.wait_for(lock, empty_looks < patience ? busy_watch : idle_watch, is_stopped);)
      empty_looks = poll() ? 0 : std::min(empty_looks + 1, patience);
  } catch (const std::exception& error) {
    fatal_without_exit_handlers(error.what());
  }
}

std::uint64_t PtxOutput::word_at(std::uint64_t position) const {
  const std::uint64_t word = shared(ring_->words[position % OutputRing::capacity]).load(std::memory_order_acquire);
  return (word & OutputRing::lap) == OutputRing::lap_of(position) ? word | arrived : 0;
}

/// The stream's lock comes first, since the program may hold it around a region.
template <class Take>
void PtxOutput::show(Take take) {
  flockfile(stdout);
  const std::unique_ptr<std::FILE, decltype([](std::FILE* locked) { funlockfile(locked); })> stream(stdout);
  const std::scoped_lock lock(showing_);
  std::string text;
  take(text);
  if (text.empty()) return;
  std::fwrite(text.data(), 1, text.size(), stream.get());
  std::fflush(stream.get());
}

bool PtxOutput::poll() {
  if (word_at(shared(ring_->consumed).load(std::memory_order_relaxed)) == 0) [[likely]]
    return false;
  show([&](std::string& text) { take_in_turn(text); });
  return true;
}

void PtxOutput::catch_up() {
  // In this order: whoever has cleared the news is counted until it has shown them.
  if (shared(ring_->has_news) == 0 && catching_up_ == 0) [[likely]]
    return void(poll());
  ++catching_up_;
  show([&](std::string& text) {
    if (shared(ring_->has_news).exchange(0) == 0) return;
    // The end is settled first. A call before it took its words before now, so any that it must follow has arrived
    // whole.
    std::uint64_t end = ring_->consumed + OutputRing::capacity;
    while (end != ring_->consumed && word_at(end - 1) == 0) --end;
    take_in_turn(text);
    take_out_of_turn(end, text);
  });
  --catching_up_;
}

/// No more than a window, so that a kernel which prints for ever does not keep this thread from others.
void PtxOutput::take_in_turn(std::string& text) {
  std::uint64_t position = ring_->consumed;
  for (const std::uint64_t end = position + OutputRing::capacity; position != end;) {
    const std::uint64_t word = word_at(position);
    if (word == 0) break;
    shared(ring_->consumed).store(++position, std::memory_order_release);
    if ((word & OutputRing::shown) != 0) continue;
    append_word(call_, word);
    if ((word & OutputRing::ends_call) != 0) text += format_call(std::exchange(call_, {}));
  }
}

void PtxOutput::take_out_of_turn(std::uint64_t end, std::string& text) {
  std::string call;
  for (std::uint64_t position = ring_->consumed, first = end; position < end; ++position) {
    const std::uint64_t word = word_at(position);
    if ((word & OutputRing::starts_call) != 0) first = position, call.clear();
    if (word == 0 || (word & OutputRing::shown) != 0) first = end;
    if (first == end) continue;
    append_word(call, word);
    if ((word & OutputRing::ends_call) == 0) continue;
    text += format_call(call);
    for (; first <= position; ++first) shared(ring_->words[first % OutputRing::capacity]) |= OutputRing::shown;
    first = end;
  }
}

}  // namespace doorbell
