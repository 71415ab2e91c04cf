bin_PROGRAMS += tools/doorbell
tools_doorbell_SOURCES = \
  tools/cc.cc \
  tools/cc.h \
  tools/compiler.cc \
  tools/compiler.h \
  tools/compiler_arguments.cc \
  tools/compiler_arguments.h \
  tools/environment.cc \
  tools/environment.h \
  tools/files.cc \
  tools/files.h \
  tools/gcn_object.cc \
  tools/gcn_object.h \
  tools/installation.cc \
  tools/installation.h \
  tools/main.cc \
  tools/process.cc \
  tools/process.h \
  tools/targets.cc \
  tools/targets.h \
  tools/text.cc \
  tools/text.h
tools_doorbell_CPPFLAGS = $(AM_CPPFLAGS) $(CLI11_CFLAGS) $(JSON_CFLAGS) -DDROPIN_FROM_BIN='"$(dropin_from_bin)"'
tools_doorbell_LDFLAGS = -Wl,--enable-new-dtags,-rpath,'$$ORIGIN/$(dropin_from_bin)'
tools_doorbell_LDADD = lib/doorbell/libdoorbell.la $(FMT_LIBS)

# Reading the command line takes no time, and optimising CLI11 takes much.
tools/doorbell-main.$(OBJEXT): override CXXFLAGS += -O0
