# The two plugins are these sources, compiled once, and one file each that names the vendor.
noinst_LTLIBRARIES += plugin/gomp/libentries.la
plugin_gomp_libentries_la_SOURCES = \
  plugin/gomp/async_queue.cc \
  plugin/gomp/async_queue.h \
  plugin/gomp/carrier.h \
  plugin/gomp/devices.cc \
  plugin/gomp/entry.h \
  plugin/gomp/host_variables.h \
  plugin/gomp/images.cc \
  plugin/gomp/interop.cc \
  plugin/gomp/launch.cc \
  plugin/gomp/launch.h \
  plugin/gomp/libgomp.cc \
  plugin/gomp/libgomp.h \
  plugin/gomp/map_kind.h \
  plugin/gomp/memory.cc \
  plugin/gomp/openacc.cc \
  plugin/gomp/plugin_device.h \
  plugin/gomp/profiling.cc \
  plugin/gomp/profiling.h \
  plugin/gomp/region.h \
  plugin/gomp/vendor.h

GOMP_PLUGIN_LIBS = plugin/gomp/libentries.la lib/doorbell/libdoorbell.la $(FMT_LIBS) -ldl
GOMP_PLUGIN_LINK_FLAGS = $(DROPIN_LDFLAGS) -version-info 1

dropin_LTLIBRARIES += lib/doorbell/libgomp-plugin-gcn.la lib/doorbell/libgomp-plugin-nvptx.la
lib_doorbell_libgomp_plugin_gcn_la_SOURCES = plugin/gomp/gcn.cc
lib_doorbell_libgomp_plugin_gcn_la_LIBADD = $(GOMP_PLUGIN_LIBS)
lib_doorbell_libgomp_plugin_gcn_la_LDFLAGS = $(GOMP_PLUGIN_LINK_FLAGS)
lib_doorbell_libgomp_plugin_nvptx_la_SOURCES = plugin/gomp/nvptx.cc
lib_doorbell_libgomp_plugin_nvptx_la_LIBADD = $(GOMP_PLUGIN_LIBS)
lib_doorbell_libgomp_plugin_nvptx_la_LDFLAGS = $(GOMP_PLUGIN_LINK_FLAGS)
