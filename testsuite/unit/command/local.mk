check_PROGRAMS += testsuite/unit/command/tests
UNIT_TESTS += testsuite/unit/command/tests
testsuite_unit_command_tests_SOURCES = \
  testsuite/unit/command/bundle_test.cc
testsuite_unit_command_tests_CPPFLAGS = $(AM_CPPFLAGS) $(GTEST_CFLAGS)
testsuite_unit_command_tests_LDADD = lib/doorbell/libdoorbell.la $(FMT_LIBS) $(GTEST_LIBS)
