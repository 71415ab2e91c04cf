plugin_libruntime_la_SOURCES += \
  plugin/images/gcc_code.h \
  plugin/images/gcc_image.h
