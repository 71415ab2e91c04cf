plugin_libruntime_la_SOURCES += \
  plugin/core/api.h \
  plugin/core/backend.h \
  plugin/core/binding.cc \
  plugin/core/binding.h \
  plugin/core/device.h \
  plugin/core/device_info.h \
  plugin/core/dispatch.h \
  plugin/core/error.cc \
  plugin/core/error.h \
  plugin/core/kernel.h \
  plugin/core/log.cc \
  plugin/core/log.h \
  plugin/core/memory.h \
  plugin/core/module.h \
  plugin/core/queue.h \
  plugin/core/session.h \
  plugin/core/settings.cc \
  plugin/core/settings.h
