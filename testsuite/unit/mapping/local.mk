check_PROGRAMS += testsuite/unit/mapping/mapping_test
UNIT_TESTS += testsuite/unit/mapping/mapping_test
testsuite_unit_mapping_mapping_test_SOURCES = \
  testsuite/unit/mapping/address_index_test.cc \
  testsuite/unit/mapping/concurrency_test.cc \
  testsuite/unit/mapping/fixture.h \
  testsuite/unit/mapping/host_platform.cc \
  testsuite/unit/mapping/rules_test.cc
testsuite_unit_mapping_mapping_test_LDADD = libgomp-shim/libmapping.la plugin/libruntime.la $(GTEST_LIBS)
