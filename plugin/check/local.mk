# A module like the tracer's, whose names for constructs and variables it shares. It is preloaded too, for OpenACC.
dropin_LTLIBRARIES += lib/doorbell/libdoorbell-check.la
lib_doorbell_libdoorbell_check_la_SOURCES = plugin/check/informant.cc plugin/check/openacc.cc plugin/check/openacc.h
lib_doorbell_libdoorbell_check_la_CPPFLAGS = $(AM_CPPFLAGS) $(FFI_CFLAGS)
lib_doorbell_libdoorbell_check_la_LIBADD = $(TRACE_MODULE_LIBS) $(FFI_LIBS) -ldl
lib_doorbell_libdoorbell_check_la_LDFLAGS = $(TRACE_MODULE_LINK_FLAGS)
