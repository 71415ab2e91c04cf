# Core, the images and the back ends are one library, so that the plugins and the shim share devices and loaded images.
# Unit tests link the convenience library, whose hidden symbols they can see.
noinst_LTLIBRARIES += plugin/libruntime.la
plugin_libruntime_la_SOURCES = plugin/absence.h plugin/platforms.cc plugin/platforms.h
plugin_libruntime_la_LIBADD = $(FMT_LIBS) $(ELF_LIBS) $(XXHASH_LIBS) $(FFI_LIBS) -ldl

dropin_LTLIBRARIES += lib/doorbell/libdoorbell.la
lib_doorbell_libdoorbell_la_SOURCES =
# Makes Automake link as C++.
nodist_EXTRA_lib_doorbell_libdoorbell_la_SOURCES = link-as.cc
lib_doorbell_libdoorbell_la_LIBADD = plugin/libruntime.la
lib_doorbell_libdoorbell_la_LDFLAGS = $(DROPIN_LDFLAGS) -Wl,--build-id

include plugin/core/local.mk
include plugin/images/local.mk
include plugin/device/local.mk
include plugin/cuda/local.mk
include plugin/hsa/local.mk
include plugin/host/local.mk
include plugin/trace/local.mk
include plugin/interop/local.mk
include plugin/check/local.mk
include plugin/gomp/local.mk
