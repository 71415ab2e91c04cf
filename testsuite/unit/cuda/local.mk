# The test links the stand-in, which has the driver's name, so opening the driver finds it already loaded.
check_LTLIBRARIES += testsuite/unit/cuda/libcuda.la
testsuite_unit_cuda_libcuda_la_SOURCES = \
  testsuite/unit/cuda/stand_in.cc \
  testsuite/unit/cuda/stand_in.h \
  testsuite/unit/cuda/stand_in_kernels.h
testsuite_unit_cuda_libcuda_la_LDFLAGS = -rpath /nowhere -version-number 1

check_PROGRAMS += testsuite/unit/cuda/cuda_test
UNIT_TESTS += testsuite/unit/cuda/cuda_test
testsuite_unit_cuda_cuda_test_SOURCES = \
  testsuite/unit/cuda/backend_test.cc \
  testsuite/unit/cuda/sharing_test.cc
testsuite_unit_cuda_cuda_test_LDADD = testsuite/unit/cuda/libcuda.la plugin/libruntime.la $(GTEST_LIBS)

.PHONY: check-cuda-address
check-cuda-address: testsuite/unit/cuda/libcuda.la stage
	@LD_LIBRARY_PATH=testsuite/unit/cuda/.libs $(srcdir)/testsuite/run-sanitized cuda address '$(sanitized_compiler)' \
	  'testsuite/unit/cuda/.libs/libcuda.so $(rest_of_runtime)' \
	  $(filter plugin/cuda/%.cc,$(plugin_libruntime_la_SOURCES)) $(testsuite_unit_cuda_cuda_test_SOURCES)
