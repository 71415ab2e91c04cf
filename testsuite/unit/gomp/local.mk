check_PROGRAMS += testsuite/unit/gomp/gomp_test
UNIT_TESTS += testsuite/unit/gomp/gomp_test
testsuite_unit_gomp_gomp_test_SOURCES = \
  testsuite/unit/gomp/gomp_test.cc
testsuite_unit_gomp_gomp_test_LDADD = plugin/gomp/libentries.la plugin/libruntime.la $(GTEST_LIBS)
