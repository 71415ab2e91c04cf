# One library under the names that Clang 19 to 22 link against, so code from several of them shares one runtime.
dropin_LTLIBRARIES += lib/doorbell/libdoorbell-clang.la
lib_doorbell_libdoorbell_clang_la_SOURCES = \
  libgomp-shim/clang/abi.h \
  libgomp-shim/clang/clauses.cc \
  libgomp-shim/clang/clauses.h \
  libgomp-shim/clang/constructs.cc \
  libgomp-shim/clang/guard.h \
  libgomp-shim/clang/host_tasks.cc \
  libgomp-shim/clang/host_tasks.h \
  libgomp-shim/clang/images.cc \
  libgomp-shim/clang/interop.cc \
  libgomp-shim/clang/libomp.cc \
  libgomp-shim/clang/libomp.h \
  libgomp-shim/clang/locked_memory.cc \
  libgomp-shim/clang/narration.cc \
  libgomp-shim/clang/narration.h \
  libgomp-shim/clang/routines.cc \
  libgomp-shim/clang/target_task.cc \
  libgomp-shim/clang/target_task.h \
  libgomp-shim/clang/task_hooks.h
lib_doorbell_libdoorbell_clang_la_LIBADD = \
  lib/doorbell/libdoorbell-mapping.la lib/doorbell/libdoorbell.la $(FMT_LIBS) -ldl
lib_doorbell_libdoorbell_clang_la_LDFLAGS = \
  $(DROPIN_LDFLAGS) -avoid-version -Wl,-Bsymbolic-functions -Wl,--version-script=$(srcdir)/libgomp-shim/clang/exports.map
EXTRA_lib_doorbell_libdoorbell_clang_la_DEPENDENCIES = libgomp-shim/clang/exports.map
EXTRA_DIST += libgomp-shim/clang/exports.map

DROPIN_LINKS += \
  libomptarget.so.19.1=libdoorbell-clang.so \
  libomptarget.so.20.1=libdoorbell-clang.so \
  libomptarget.so.21.1=libdoorbell-clang.so \
  libomptarget.so.22.1=libdoorbell-clang.so
