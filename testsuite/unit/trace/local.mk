check_PROGRAMS += testsuite/unit/trace/trace_test
UNIT_TESTS += testsuite/unit/trace/trace_test
testsuite_unit_trace_trace_test_SOURCES = testsuite/unit/core/rig.cc testsuite/unit/trace/trace_test.cc
testsuite_unit_trace_trace_test_LDADD = plugin/trace/libobservers.la plugin/libruntime.la $(GTEST_LIBS)
