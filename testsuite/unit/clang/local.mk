check_PROGRAMS += testsuite/unit/clang/clang_test
UNIT_TESTS += testsuite/unit/clang/clang_test
testsuite_unit_clang_clang_test_SOURCES = \
  testsuite/unit/clang/convention_test.cc \
  testsuite/unit/clang/rpc_test.cc
testsuite_unit_clang_clang_test_LDADD = plugin/libruntime.la $(GTEST_LIBS)
