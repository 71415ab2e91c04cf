// Teams, parallel regions and barriers. The initial thread has a warp to itself and sleeps through parallel regions, so
// that its registers are not held across their bodies.
#include "plugin/device/gcc_team.h"

namespace doorbell::device {

extern "C" {

DEFINE_SHARED DEVICE_SHARED Team doorbell_team;

/// Says whether this block has a team, or another, to run.
uint32_t doorbell_initial_GOMP_teams4(uint32_t at_least, uint32_t at_most, uint32_t thread_limit, uint32_t first) {
  uint32_t number = block();
  uint32_t count = blocks();
  if (first == 0) {
    number = team().number + blocks();
    count = team().count;
  } else if (at_most != 0) {
    count = count < at_least ? at_least : min(count, at_most);
  }
  sync_warp();
  team().number = number;
  team().count = count;
  if (thread_limit != 0) team().thread_limit = thread_limit;
  return number < count;
}

/// `body` is a number that stands for the outlined function.
void doorbell_initial_GOMP_parallel(uint64_t body, void* data, uint32_t threads, uint32_t /*flags*/) {
  const uint32_t limit = team().thread_limit;
  team().data = data;
  team().body = body;
  team().threads = limited(limited(workers(), threads), limit);
  team().lanes = limited(limited(workers() * warp_lanes, threads), limit);
  team().asked = threads == 0 ? limit : limited(threads, limit);
  team().claimed = 0;
  sync_block();
  sync_block();
}

/// Says whether this warp is one of the region's threads.
uint32_t doorbell_join_as_warp() {
  team().passed[worker()] = 0;
  return worker() < team().threads;
}

uint32_t doorbell_lane_number() { return worker() * warp_lanes + lane(); }
uint32_t doorbell_lane_count() { return team().lanes; }
uint32_t doorbell_lanes_asked_for() { return team().asked; }

/// For a region that can count its threads.
uint32_t doorbell_lane_count_if_asked() {
  return team().asked != 0 ? team().lanes : min(team().lanes, RegionArguments::default_workers);
}

/// The whole warp calls this. Says whether any of its lanes `waits` at a barrier of `lanes` threads.
uint32_t doorbell_lane_barrier(uint32_t waits, uint32_t lanes) {
  if (ballot(waits != 0) == 0) return 0;
  asm volatile("barrier.sync 1, %0;" ::"r"((lanes + warp_lanes - 1) & -warp_lanes) : "memory");
  return 1;
}

void doorbell_worker_GOMP_barrier() {
  sync_warp();
  asm volatile("barrier.sync 1, %0;" ::"r"(team().threads * warp_lanes) : "memory");
}

void doorbell_initial_GOMP_barrier() {}

int32_t doorbell_any_omp_get_num_teams() { return team().count; }
int32_t doorbell_any_omp_get_team_num() { return team().number; }

// The same in every region, though one with no `parallel` is launched with no workers.
int32_t doorbell_any_omp_get_thread_limit() {
  return team().thread_limit != 0 ? team().thread_limit : RegionArguments::default_workers;
}
int32_t doorbell_any_omp_get_max_threads() {
  return min<int32_t>(doorbell_any_omp_get_thread_limit(), RegionArguments::max_workers);
}

int32_t doorbell_initial_omp_get_num_threads() { return 1; }
int32_t doorbell_initial_omp_get_thread_num() { return 0; }
int32_t doorbell_initial_omp_get_level() { return 0; }
int32_t doorbell_initial_omp_in_parallel() { return 0; }

int32_t doorbell_worker_omp_get_num_threads() { return team().threads; }
int32_t doorbell_worker_omp_get_thread_num() { return worker(); }
int32_t doorbell_worker_omp_get_level() { return 1; }
int32_t doorbell_worker_omp_in_parallel() { return team().threads > 1; }
}

}  // namespace doorbell::device
