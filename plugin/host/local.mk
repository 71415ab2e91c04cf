plugin_libruntime_la_SOURCES += \
  plugin/host/driver.cc \
  plugin/host/driver.h \
  plugin/host/module.cc \
  plugin/host/module.h \
  plugin/host/queue.cc \
  plugin/host/queue.h
