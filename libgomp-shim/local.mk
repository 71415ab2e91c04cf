# A library of its own, so that a process with code from both compilers has one numbering and one table per device.
noinst_LTLIBRARIES += libgomp-shim/libmapping.la
libgomp_shim_libmapping_la_SOURCES = \
  libgomp-shim/mapping/address_index.h \
  libgomp-shim/mapping/backoff.h \
  libgomp-shim/mapping/construct.cc \
  libgomp-shim/mapping/construct.h \
  libgomp-shim/mapping/devices.cc \
  libgomp-shim/mapping/devices.h \
  libgomp-shim/mapping/flight.h \
  libgomp-shim/mapping/item.h \
  libgomp-shim/mapping/mapping_error.cc \
  libgomp-shim/mapping/mapping_error.h \
  libgomp-shim/mapping/per_thread.h \
  libgomp-shim/mapping/planner.cc \
  libgomp-shim/mapping/planner.h \
  libgomp-shim/mapping/planner_entry.cc \
  libgomp-shim/mapping/planner_inputs.cc \
  libgomp-shim/mapping/recycler.h \
  libgomp-shim/mapping/routines.cc \
  libgomp-shim/mapping/routines.h \
  libgomp-shim/mapping/table.cc \
  libgomp-shim/mapping/table.h \
  libgomp-shim/mapping/table_lock.h \
  libgomp-shim/mapping/timeline.cc \
  libgomp-shim/mapping/timeline.h

dropin_LTLIBRARIES += lib/doorbell/libdoorbell-mapping.la
lib_doorbell_libdoorbell_mapping_la_SOURCES =
nodist_EXTRA_lib_doorbell_libdoorbell_mapping_la_SOURCES = link-as.cc
lib_doorbell_libdoorbell_mapping_la_LIBADD = libgomp-shim/libmapping.la lib/doorbell/libdoorbell.la $(FMT_LIBS) -ldl
lib_doorbell_libdoorbell_mapping_la_LDFLAGS = $(DROPIN_LDFLAGS)

# GCC's front. The preloaded library opens it by this name.
dropin_LTLIBRARIES += lib/doorbell/libdoorbell-gcc.la
lib_doorbell_libdoorbell_gcc_la_SOURCES = \
  libgomp-shim/dynamic_object.h \
  libgomp-shim/gcc/calls.h \
  libgomp-shim/gcc/clauses.cc \
  libgomp-shim/gcc/clauses.h \
  libgomp-shim/gcc/constructs.cc \
  libgomp-shim/gcc/front.cc \
  libgomp-shim/gcc/images.cc \
  libgomp-shim/gcc/images.h \
  libgomp-shim/gcc/libgomp.cc \
  libgomp-shim/gcc/libgomp.h \
  libgomp-shim/gcc/replay.cc \
  libgomp-shim/gcc/replay.h \
  libgomp-shim/gcc/reverse_offload.cc \
  libgomp-shim/gcc/reverse_offload.h \
  libgomp-shim/gcc/routines.cc \
  libgomp-shim/gcc/served.h \
  libgomp-shim/gcc/tasks.cc \
  libgomp-shim/gcc/tasks.h \
  libgomp-shim/gcc/temporaries.cc \
  libgomp-shim/gcc/temporaries.h
lib_doorbell_libdoorbell_gcc_la_LIBADD = lib/doorbell/libdoorbell-mapping.la lib/doorbell/libdoorbell.la $(FMT_LIBS) -ldl
lib_doorbell_libdoorbell_gcc_la_LDFLAGS = $(DROPIN_LDFLAGS) -avoid-version

include libgomp-shim/clang/local.mk
include libgomp-shim/preload/local.mk
