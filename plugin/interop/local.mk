plugin_libruntime_la_SOURCES += \
  plugin/interop/interop_object.cc \
  plugin/interop/interop_object.h \
  plugin/interop/numbering.cc \
  plugin/interop/numbering.h

# The one library that programs link against, and so the one whose interface is kept stable.
dropin_LTLIBRARIES += lib/doorbell/libdoorbell-interop.la
lib_doorbell_libdoorbell_interop_la_SOURCES = plugin/interop/c_api.cc
lib_doorbell_libdoorbell_interop_la_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/plugin/interop/include
lib_doorbell_libdoorbell_interop_la_LIBADD = lib/doorbell/libdoorbell.la $(FMT_LIBS)
lib_doorbell_libdoorbell_interop_la_LDFLAGS = $(DROPIN_LDFLAGS) -version-info 1

pkginclude_HEADERS = \
  plugin/interop/include/doorbell/interop.f90 \
  plugin/interop/include/doorbell/interop.h \
  plugin/interop/include/doorbell/interop.hpp
