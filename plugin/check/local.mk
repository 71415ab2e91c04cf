# A module like the tracer's, whose names for constructs and variables it shares.
dropin_LTLIBRARIES += lib/doorbell/libdoorbell-check.la
lib_doorbell_libdoorbell_check_la_SOURCES = plugin/check/informant.cc
lib_doorbell_libdoorbell_check_la_LIBADD = $(TRACE_MODULE_LIBS) -ldl
lib_doorbell_libdoorbell_check_la_LDFLAGS = $(TRACE_MODULE_LINK_FLAGS)
