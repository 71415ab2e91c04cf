bin_PROGRAMS += tools/doorbell
tools_doorbell_SOURCES = \
  tools/cc.cc \
  tools/cc.h \
  tools/compiler_arguments.cc \
  tools/compiler_arguments.h \
  tools/environment.cc \
  tools/environment.h \
  tools/files.cc \
  tools/files.h \
  tools/gcn_object.cc \
  tools/gcn_object.h \
  tools/gpus.cc \
  tools/gpus.h \
  tools/info.cc \
  tools/info.h \
  tools/info_json.cc \
  tools/installation.cc \
  tools/installation.h \
  tools/main.cc \
  tools/offload_file.cc \
  tools/offload_file.h \
  tools/process.cc \
  tools/process.h \
  tools/rpath.cc \
  tools/rpath.h \
  tools/selftest.cc \
  tools/selftest.h \
  tools/targets.cc \
  tools/targets.h \
  tools/text.cc \
  tools/text.h \
  tools/toolchain.cc \
  tools/toolchain.h
tools_doorbell_CPPFLAGS = $(AM_CPPFLAGS) $(CLI11_CFLAGS) $(JSON_CFLAGS) \
  -DDROPIN_FROM_BIN='"$(dropin_from_bin)"' -DDATA_FROM_BIN='"$(data_from_bin)"'
tools_doorbell_LDFLAGS = -Wl,--enable-new-dtags,-rpath,'$$ORIGIN/$(dropin_from_bin)'
tools_doorbell_LDADD = lib/doorbell/libdoorbell.la $(FMT_LIBS)

# These take no time to run, and optimising CLI11 and the JSON library takes much.
tools/doorbell-main.$(OBJEXT) tools/doorbell-info_json.$(OBJEXT): override CXXFLAGS += -O0

# `doorbell selftest` compiles these on the user's machine.
selftestdir = $(pkgdatadir)/selftest
selftest_DATA = \
  bench/bench.h \
  bench/overhead.c \
  testsuite/doorbell.dg/general/atomics.c \
  testsuite/doorbell.dg/general/concurrent-teams.c \
  testsuite/doorbell.dg/general/mapping.c \
  testsuite/doorbell.dg/general/nowait.c \
  testsuite/doorbell.dg/general/reductions.c \
  testsuite/doorbell.dg/general/teams.c \
  testsuite/doorbell.dg/general/threads.c \
  testsuite/include/check.h
