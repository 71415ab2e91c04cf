plugin_libruntime_la_SOURCES += \
  plugin/cuda/driver.h
