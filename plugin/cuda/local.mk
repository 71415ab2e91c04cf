plugin_libruntime_la_SOURCES += \
  plugin/cuda/api.cc \
  plugin/cuda/api.h \
  plugin/cuda/backend.cc \
  plugin/cuda/backend.h \
  plugin/cuda/code_cache.cc \
  plugin/cuda/code_cache.h \
  plugin/cuda/context.cc \
  plugin/cuda/context.h \
  plugin/cuda/device_clock.h \
  plugin/cuda/driver.cc \
  plugin/cuda/driver.h \
  plugin/cuda/envelope_writer.h \
  plugin/cuda/foreign_code.cc \
  plugin/cuda/foreign_code.h \
  plugin/cuda/module.cc \
  plugin/cuda/module.h \
  plugin/cuda/output_flusher.cc \
  plugin/cuda/output_flusher.h \
  plugin/cuda/queue.cc \
  plugin/cuda/queue.h \
  plugin/cuda/residence.cc \
  plugin/cuda/residence.h \
  plugin/cuda/ring.cc \
  plugin/cuda/ring.h \
  plugin/cuda/stream.cc \
  plugin/cuda/stream.h
