#pragma once

#include <mutex>
#include <vector>

#include "plugin/core/backoff.h"
#include "plugin/core/channel.h"
#include "plugin/core/events.h"

namespace doorbell {

/// One session's place on one queue: it submits there in order, and waits while serving the session's kernel.
class Submitter {
 public:
  explicit Submitter(Engine& engine) : engine_(engine) {}

  /// The next submission comes after `fence`.
  void follow(Fence fence) {
    if (fence.ticket != 0) follows_.push_back(fence);
  }
  /// Only the first choice counts.
  void choose_channel(ChannelSet::Purpose purpose);
  void use_bypass() { bypass_ = true; }
  bool bypasses() const { return bypass_; }
  /// Each submission takes its turn in the stream.
  void share(SharedStream& stream) { stream_ = &stream; }
  bool shares_a_stream() const { return stream_ != nullptr; }
  Channel& channel() const { return *channel_; }
  /// The end of what was submitted. A default fence if nothing was.
  Fence last() const { return last_; }

  /// Waits for room in the queue, then takes its submission lock.
  std::unique_lock<Mutex> lock();
  /// Needs the lock.
  void submit(const Batch& batch);
  /// Needs the lock. Makes the session last as long as what the queue already holds.
  void outlast_queue() { last_ = {channel_->number, channel_->last()}; }

  /// These take the lock themselves.
  Fence copy(const Transfer& transfer, Route route);
  Fence copy_by_driver(const Transfer& transfer, Route route);
  Fence copy_block(const BlockTransfer& transfer, Route route);
  Fence fill(DeviceRange range, std::uint8_t value);

  /// Waits serve `service` from now on, until `finish_service`.
  void serve(Service* service) { service_ = service; }
  Service* service() const { return service_; }
  void poll_service();
  void finish_service();

  void wait(Fence fence);
  /// One round of a wait.
  void pause(Backoff& backoff, Fence awaited);
  /// Tells the observers of the spans that have ended.
  void collect_spans() const {
    if (channel_ != nullptr && channel_->timer) [[unlikely]]
      channel_->timer->collect();
  }

  /// For observers, what the work is put down to.
  void note_origin() {
    origin_ = current_origin();
    queued_ = timestamp_now();
  }
  const Origin& origin() const { return origin_; }

  void reset() {
    follows_.clear();
    follows_.reserve(4);  // Whether a fence is still open is a matter of timing, so warming up may never get here.
    channel_ = nullptr;
    last_ = {};
    service_ = nullptr;
    stream_ = nullptr;
    bypass_ = false;
  }

 private:
  template <class Describe, class Submit>
  Fence issue(Describe describe, Submit submit);
  void submit_in_parts(const Batch& batch);
  SpanEvent span(SpanKind kind, std::size_t bytes) const;

  Engine& engine_;
  Channel* channel_ = nullptr;
  Fence last_;
  Service* service_ = nullptr;
  SharedStream* stream_ = nullptr;
  bool bypass_ = false;
  bool lends_thread_ = false;  ///< This thread will wait for what it submits, and may do the work meanwhile.
  std::vector<Fence> follows_;
  Origin origin_;
  Timestamp queued_ = 0;
};

}  // namespace doorbell
