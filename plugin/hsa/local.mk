plugin_libruntime_la_SOURCES += \
  plugin/hsa/driver.h
