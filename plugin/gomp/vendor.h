// All that differs between libgomp-plugin-gcn and libgomp-plugin-nvptx.
#pragma once

#include "plugin/core/device_info.h"

namespace doorbell::gomp {

struct Vendor {
  Architecture architecture;
  const char* name;   ///< By which ACC_DEVICE_TYPE chooses it.
  int profiling_api;  ///< An acc_device_api.
  /// GCC's own plugin makes each synchronous OpenACC operation follow every asynchronous queue.
  bool synchronous_follows_queues;

  /// How GCC's own plugin refuses to free an address. Its testsuite holds a plugin to these words and no others.
  const char* bad_free_message;
};

extern const Vendor vendor;

}  // namespace doorbell::gomp
