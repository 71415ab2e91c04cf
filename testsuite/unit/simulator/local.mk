check_PROGRAMS += testsuite/unit/simulator/simulator_test
UNIT_TESTS += testsuite/unit/simulator/simulator_test
testsuite_unit_simulator_simulator_test_SOURCES = \
  simulator/driver/interpose.cc \
  testsuite/unit/simulator/arithmetic_test.cc \
  testsuite/unit/simulator/instruction_test.cc \
  testsuite/unit/simulator/machine.h \
  testsuite/unit/simulator/rocr_test.cc
testsuite_unit_simulator_simulator_test_CPPFLAGS = $(SIMULATOR_CPPFLAGS)
testsuite_unit_simulator_simulator_test_LDADD = simulator/libsimulator.la $(GTEST_LIBS) -lhsa-runtime64
# The program exports the driver's calls, in place of a preloaded library.
testsuite_unit_simulator_simulator_test_LDFLAGS = -export-dynamic
