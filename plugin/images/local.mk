plugin_libruntime_la_SOURCES += \
  plugin/images/bundle.cc \
  plugin/images/bundle.h \
  plugin/images/elf_file.cc \
  plugin/images/elf_file.h \
  plugin/images/gcc_code.h \
  plugin/images/gcc_image.h \
  plugin/images/target_id.cc \
  plugin/images/target_id.h
