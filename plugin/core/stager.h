#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "plugin/core/device.h"
#include "plugin/core/mutex.h"

namespace doorbell {

class Submitter;

/// A block copy between two memories that the host can reach.
void copy_rows(const BlockTransfer& transfer);

/// Moves the program's pageable memory through a bounded set of pinned buffers, filling or draining some while the copy
/// engine works on others. When a member returns, the host's side has been read or written in full.
class Stager {
 public:
  explicit Stager(Engine& engine) : engine_(engine) {}
  Stager(const Stager&) = delete;
  ~Stager();

  void copy_to_device(Submitter& submitter, const Transfer& transfer);
  void copy_to_host(Submitter& submitter, const Transfer& transfer);
  /// `route` has a host's side.
  void copy_block(Submitter& submitter, const BlockTransfer& transfer, Route route);

  void trim();

 private:
  struct Buffer {
    DeviceAddress address = 0;
    Fence busy_until;          ///< A buffer comes back as soon as its last transfer is submitted.
    bool was_drained = false;  ///< Its last copy was to the host.
  };
  class Ring;

  /// Without `must`, gives up where it would have to wait. Prefers one whose last copy went the same way.
  std::optional<Buffer> take(Submitter& submitter, bool must, bool to_drain);
  void put_back(const Buffer& buffer);
  void copy_packed(Submitter& submitter, const BlockTransfer& part, Route route);

  Engine& engine_;
  Mutex mutex_;
  std::vector<Buffer> returned_;
  unsigned count_ = 0;
  std::atomic<std::size_t> staged_bytes_ = 0;
};

}  // namespace doorbell
