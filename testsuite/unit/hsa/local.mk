check_PROGRAMS += testsuite/unit/hsa/hsa_test
UNIT_TESTS += testsuite/unit/hsa/hsa_test
testsuite_unit_hsa_hsa_test_SOURCES = \
  testsuite/unit/hsa/backend_test.cc \
  testsuite/unit/hsa/fixture.cc \
  testsuite/unit/hsa/fixture.h \
  testsuite/unit/hsa/queue_test.cc
testsuite_unit_hsa_hsa_test_LDFLAGS = -no-install -Wl,--no-as-needed
testsuite_unit_hsa_hsa_test_LDADD = simulator/libdoorbell-sim.la testsuite/unit/hsa/libwatched-rocr.la \
  plugin/libruntime.la $(GTEST_LIBS)
EXTRA_testsuite_unit_hsa_hsa_test_DEPENDENCIES = testsuite/unit/hsa/kernels.hsaco

check_LTLIBRARIES += testsuite/unit/hsa/libwatched-rocr.la
testsuite_unit_hsa_libwatched_rocr_la_SOURCES = testsuite/doorbell.dg/amd/support/watched-rocr.c
testsuite_unit_hsa_libwatched_rocr_la_CFLAGS = $(WARNINGS)
# -rpath makes Libtool build a shared library, though it is never installed.
testsuite_unit_hsa_libwatched_rocr_la_LDFLAGS = -avoid-version -rpath $(dropindir)

EXTRA_DIST += testsuite/unit/hsa/kernels.cc
CLEANFILES += testsuite/unit/hsa/kernels.hsaco
testsuite/unit/hsa/kernels.hsaco: testsuite/unit/hsa/kernels.cc
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(AMDGCN_CXX) -mcpu=gfx906 -mcode-object-version=5 -std=c++20 -O2 -nostdlib \
	  $(WARNINGS) $(srcdir)/testsuite/unit/hsa/kernels.cc -o $@

# The simulator must come before ROCr, whose calls it takes. ROCr has small leaks of its own, and the tests count ours.
.PHONY: check-hsa-address
check-hsa-address: testsuite/unit/hsa/libwatched-rocr.la testsuite/unit/hsa/kernels.hsaco stage
	@ASAN_OPTIONS=detect_leaks=0 LD_LIBRARY_PATH=simulator/.libs:testsuite/unit/hsa/.libs $(srcdir)/testsuite/run-sanitized hsa address '$(sanitized_compiler)' \
	  '-Wl,--no-as-needed simulator/.libs/libdoorbell-sim.so testsuite/unit/hsa/.libs/libwatched-rocr.so $(rest_of_runtime)' \
	  $(filter %.cc,$(filter plugin/hsa/%,$(plugin_libruntime_la_SOURCES)) $(testsuite_unit_hsa_hsa_test_SOURCES))
