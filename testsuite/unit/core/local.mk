check_PROGRAMS += testsuite/unit/core/core_test
UNIT_TESTS += testsuite/unit/core/core_test
testsuite_unit_core_core_test_SOURCES = \
  testsuite/unit/core/detached_test.cc \
  testsuite/unit/core/memory_test.cc \
  testsuite/unit/core/rig.cc \
  testsuite/unit/core/rig.h \
  testsuite/unit/core/session_test.cc \
  testsuite/unit/core/settings_test.cc
testsuite_unit_core_core_test_LDADD = plugin/libruntime.la $(GTEST_LIBS)
