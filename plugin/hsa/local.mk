plugin_libruntime_la_SOURCES += \
  plugin/hsa/api.cc \
  plugin/hsa/api.h \
  plugin/hsa/aql_ring.h \
  plugin/hsa/backend.cc \
  plugin/hsa/backend.h \
  plugin/hsa/copy_kernels.cc \
  plugin/hsa/copy_kernels.h \
  plugin/hsa/driver.cc \
  plugin/hsa/driver.h \
  plugin/hsa/faults.cc \
  plugin/hsa/faults.h \
  plugin/hsa/hip.cc \
  plugin/hsa/hip.h \
  plugin/hsa/memory.cc \
  plugin/hsa/memory.h \
  plugin/hsa/module.cc \
  plugin/hsa/module.h \
  plugin/hsa/queue.cc \
  plugin/hsa/queue.h \
  plugin/hsa/sharing.cc \
  plugin/hsa/sharing.h \
  plugin/hsa/stopwatch.cc \
  plugin/hsa/stopwatch.h \
  plugin/hsa/sync_object.cc \
  plugin/hsa/sync_object.h \
  plugin/hsa/system.cc \
  plugin/hsa/system.h \
  plugin/hsa/timeline.cc \
  plugin/hsa/timeline.h

include plugin/device/amdgcn.mk
