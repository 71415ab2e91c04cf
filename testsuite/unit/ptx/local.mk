check_PROGRAMS += testsuite/unit/ptx/ptx_test
UNIT_TESTS += testsuite/unit/ptx/ptx_test
testsuite_unit_ptx_ptx_test_SOURCES = \
  testsuite/unit/ptx/code_cache_test.cc \
  testsuite/unit/ptx/elementary_test.cc \
  testsuite/unit/ptx/geometry_test.cc \
  testsuite/unit/ptx/interpreter.h \
  testsuite/unit/ptx/propagation_test.cc \
  testsuite/unit/ptx/rewrite_test.cc
testsuite_unit_ptx_ptx_test_LDADD = plugin/libruntime.la $(GTEST_LIBS)
