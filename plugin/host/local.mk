plugin_libruntime_la_SOURCES += \
  plugin/host/driver.h
