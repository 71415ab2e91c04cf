check_PROGRAMS += testsuite/unit/core/core_test
UNIT_TESTS += testsuite/unit/core/core_test
testsuite_unit_core_core_test_SOURCES = \
  testsuite/unit/core/detached_test.cc \
  testsuite/unit/core/host_test.cc \
  testsuite/unit/core/memory_test.cc \
  testsuite/unit/core/ptx_output_test.cc \
  testsuite/unit/core/rig.cc \
  testsuite/unit/core/rig.h \
  testsuite/unit/core/session_test.cc \
  testsuite/unit/core/settings_test.cc
testsuite_unit_core_core_test_LDADD = plugin/libruntime.la $(GTEST_LIBS)

# Core, the host device and the mapping library, with their tests, under the sanitizers.
EXTRA_DIST += testsuite/run-sanitized
sanitized_compiler = $(CXX) -std=c++20 -pthread -I. $(AM_CPPFLAGS)
rest_of_runtime = plugin/.libs/libruntime.a $(GTEST_LIBS) $(plugin_libruntime_la_LIBADD)
.PHONY: check-sanitizers check-core-thread check-core-address
check-sanitizers: check-core-thread check-core-address check-cuda-address check-hsa-address check-parsers
check-core-thread check-core-address:
	@$(srcdir)/testsuite/run-sanitized core $(@:check-core-%=%) '$(sanitized_compiler)' '$(GTEST_LIBS) $(FMT_LIBS) $(FFI_LIBS) $(XXHASH_LIBS)' \
	  $(filter %.cc,$(filter plugin/core/% plugin/host/% %/device_printf.cc %/ptx_output.cc,$(plugin_libruntime_la_SOURCES)) $(testsuite_unit_core_core_test_SOURCES) \
	    $(libgomp_shim_libmapping_la_SOURCES) $(testsuite_unit_mapping_mapping_test_SOURCES))
