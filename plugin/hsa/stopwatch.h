#pragma once

#include <array>
#include <deque>
#include <mutex>

#include "plugin/core/queue.h"
#include "plugin/hsa/aql_ring.h"
#include "plugin/hsa/timeline.h"

namespace doorbell::hsa {

enum class Hardware { packets, sdma };

/// Times one queue's tickets. The device leaves its timestamps in a ticket's signal, so they are fetched before the
/// signal serves again. `read` may be called from any thread, and the rest belongs to the queue's submitter.
class Stopwatch {
 public:
  Stopwatch(hsa_agent_t agent, const AqlRing& ring, const Timeline& timeline);

  /// Comes before a ticket is opened.
  void free_next_signal();
  /// The query's interval will span the ticket just issued, among any others.
  void include_last(unsigned query, Hardware hardware);
  Interval read(unsigned query);

 private:
  struct Pending {
    Ticket ticket;
    unsigned query;
    Hardware hardware;
  };

  struct Query {
    Ticket last = 0;
    std::uint64_t start = UINT64_MAX;
    std::uint64_t end = 0;
  };

  void fetch_through(Ticket ticket);
  void match_clocks();

  hsa_agent_t agent_;
  const Timeline& timeline_;

  std::mutex mutex_;
  std::deque<Pending> pending_;
  std::array<Query, max_queries> queries_;
  std::uint64_t ticks_per_second_ = 0;
  std::uint64_t matched_ticks_ = 0;  ///< ROCr's clock and the host's, at one moment.
  std::int64_t matched_nanoseconds_ = 0;
};

}  // namespace doorbell::hsa
