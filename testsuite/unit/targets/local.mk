check_PROGRAMS += testsuite/unit/targets/targets_test
UNIT_TESTS += testsuite/unit/targets/targets_test
testsuite_unit_targets_targets_test_SOURCES = \
  testsuite/unit/targets/gcn_geometry_test.cc \
  testsuite/unit/targets/target_id_test.cc
testsuite_unit_targets_targets_test_LDADD = plugin/libruntime.la $(GTEST_LIBS)
