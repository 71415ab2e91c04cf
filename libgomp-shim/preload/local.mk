# What is preloaded, or linked. It is linked as C, so that it brings no C++ library into every child process.
dropin_LTLIBRARIES += lib/doorbell/libdoorbell-gomp.la
lib_doorbell_libdoorbell_gomp_la_SOURCES = \
  libgomp-shim/preload/early_registration.cc \
  libgomp-shim/preload/early_registration.h \
  libgomp-shim/preload/libgomp_calls.cc \
  libgomp-shim/preload/libomp_calls.cc \
  libgomp-shim/preload/next_definition.cc \
  libgomp-shim/preload/next_definition.h
lib_doorbell_libdoorbell_gomp_la_CXXFLAGS = $(AM_CXXFLAGS) -fno-exceptions
lib_doorbell_libdoorbell_gomp_la_LIBADD = -ldl
lib_doorbell_libdoorbell_gomp_la_LINK = $(LIBTOOL) $(AM_V_lt) --tag=CC --mode=link $(CCLD) $(CFLAGS) \
  $(DROPIN_LDFLAGS) -Wl,--version-script=$(srcdir)/libgomp-shim/preload/versions.map -rpath $(dropindir) $(LDFLAGS) -o $@
EXTRA_DIST += libgomp-shim/preload/versions.map
