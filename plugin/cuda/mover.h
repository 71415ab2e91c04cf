#pragma once

#include <memory>
#include <span>

#include "plugin/core/queue.h"
#include "plugin/cuda/stream.h"

namespace doorbell::cuda {

/// What one device's movers share.
struct MoveTools {
  explicit MoveTools(const Context& context);

  std::unique_ptr<Module> module;
  Function courier;
  Function move_list;
  Function short_move_list;
  bool has_stream_memory_operations;
};

/// Puts copies on a stream by the fastest means for their size, and reports tickets behind them. A ticket of 0 is not
/// reported, because more of its batch follows.
class Mover {
 public:
  /// Up to here a resident dispatcher is done before a launch would be. Being one block, it reads the host at about
  /// 15 GB/s.
  static constexpr std::size_t max_resident_bytes_in = 64_KiB;

  Mover(Stream& stream, const MoveTools& tools, bool bypasses);

  bool uses_kernels() const { return uses_kernels_; }

  /// An envelope takes `timing`, which is as there, and leaves 0.
  void move(std::span<const Transfer> transfers, Ticket ticket, Route route, unsigned& timing) {
    if (!post(transfers, ticket, route, timing)) move_list(transfers, ticket, route);
  }
  /// False if they are not for an envelope.
  bool post(std::span<const Transfer> transfers, Ticket ticket, Route route, unsigned& timing);
  void move_list(std::span<const Transfer> transfers, Ticket ticket, Route route);
  /// So that they need not wait for this process's turn on a shared GPU.
  void move_by_engine(std::span<const Transfer> transfers, Route route);
  void move_block(const BlockTransfer& transfer);

  void post_empty(Ticket ticket, unsigned timing);
  void signal(Ticket ticket);
  /// Waits for the stream.
  void signal_from_host(Ticket ticket);

 private:
  std::size_t max_envelope_bytes(Route route) const;

  Stream& stream_;
  const MoveTools& tools_;
  const bool bypasses_;
  const bool uses_kernels_;
};

}  // namespace doorbell::cuda
