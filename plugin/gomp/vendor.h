// All that differs between libgomp-plugin-gcn and libgomp-plugin-nvptx.
#pragma once

#include "plugin/core/device_info.h"

namespace doorbell::gomp {

struct Vendor {
  Architecture architecture;
  const char* name;   ///< By which ACC_DEVICE_TYPE chooses it.
  int profiling_api;  ///< An acc_device_api.

  // The rest follows GCC's own plugin, where programs or GCC's testsuite can tell.

  bool synchronous_follows_queues;  ///< Each synchronous operation comes after every OpenACC queue.
  bool runs_nowait;                 ///< Rather than waiting for each region.
  bool pinned_memory_is_locked;     ///< It counts against RLIMIT_MEMLOCK.
  std::size_t profiled_free_bytes;  ///< The size in the profiling event of a release.
};

extern const Vendor vendor;

}  // namespace doorbell::gomp
