plugin_libruntime_la_SOURCES += \
  plugin/trace/ompt.cc \
  plugin/trace/ompt.h \
  plugin/trace/ompt_abi.h \
  plugin/trace/start.cc \
  plugin/trace/start.h

# The other observers are modules, so that a run without them loads neither libdw nor Tracy.
noinst_LTLIBRARIES += plugin/trace/libobservers.la
plugin_trace_libobservers_la_SOURCES = \
  plugin/trace/activity_chart.cc \
  plugin/trace/activity_chart.h \
  plugin/trace/allocations.h \
  plugin/trace/buffer_states.cc \
  plugin/trace/buffer_states.h \
  plugin/trace/names.cc \
  plugin/trace/names.h \
  plugin/trace/report.cc \
  plugin/trace/report.h \
  plugin/trace/timeline.cc \
  plugin/trace/timeline.h \
  plugin/trace/trace_file.cc \
  plugin/trace/trace_file.h \
  plugin/trace/viewer_page.S \
  plugin/trace/wording.h
plugin_trace_libobservers_la_LIBADD = $(DW_LIBS) $(FMT_LIBS) $(XXHASH_LIBS)
EXTRA_DIST += plugin/trace/viewer.html
plugin/trace/viewer_page.lo: plugin/trace/viewer.html

TRACE_MODULE_LIBS = plugin/trace/libobservers.la lib/doorbell/libdoorbell.la
TRACE_MODULE_LINK_FLAGS = $(DROPIN_LDFLAGS) -module -avoid-version

dropin_LTLIBRARIES += lib/doorbell/libdoorbell-trace.la
lib_doorbell_libdoorbell_trace_la_SOURCES = plugin/trace/module.cc
lib_doorbell_libdoorbell_trace_la_LIBADD = $(TRACE_MODULE_LIBS)
lib_doorbell_libdoorbell_trace_la_LDFLAGS = $(TRACE_MODULE_LINK_FLAGS)

if HAVE_TRACY
dropin_LTLIBRARIES += lib/doorbell/libdoorbell-tracy.la
lib_doorbell_libdoorbell_tracy_la_SOURCES = plugin/trace/tracy_module.cc
lib_doorbell_libdoorbell_tracy_la_CPPFLAGS = $(AM_CPPFLAGS) $(TRACY_CFLAGS)
lib_doorbell_libdoorbell_tracy_la_LIBADD = $(TRACE_MODULE_LIBS) $(TRACY_LIBS)
lib_doorbell_libdoorbell_tracy_la_LDFLAGS = $(TRACE_MODULE_LINK_FLAGS)
endif
