include testsuite/unit/mapping/local.mk
include testsuite/unit/trace/local.mk
include testsuite/unit/core/local.mk
include testsuite/unit/command/local.mk
include testsuite/unit/gomp/local.mk
include testsuite/upstream/local.mk
include testsuite/llvm/local.mk
include testsuite/unit/cuda/local.mk
include testsuite/unit/ptx/local.mk
include testsuite/unit/simulator/local.mk
include testsuite/unit/hsa/local.mk
include testsuite/unit/targets/local.mk
include testsuite/unit/clang/local.mk
include testsuite/unit/parsers/local.mk

# The folders of programs travel whole, so a new test needs no line here.
EXTRA_DIST += \
  testsuite/config \
  testsuite/doorbell.dg \
  testsuite/in-root \
  testsuite/include \
  testsuite/lib \
  testsuite/newer-rocr \
  testsuite/newer-toolchains \
  testsuite/run-case \
  testsuite/run-targets \
  testsuite/run-tests \
  testsuite/run-units \
  testsuite/with-libraries

# ROOT names a root made by newer-toolchains, and TESTFLAGS holds more of run-tests' options.
.PHONY: check-units check-programs
check-local:
	@status=0; for part in check-units check-programs; do \
	  $(MAKE) $(AM_MAKEFLAGS) --no-print-directory $$part || status=1; \
	done; exit $$status

# `all` runs a make of its own, which would race this one for the libraries that the tests link.
check-units: stage
	@$(MAKE) $(AM_MAKEFLAGS) --no-print-directory $(check_PROGRAMS) $(check_LTLIBRARIES)
	@$(srcdir)/testsuite/run-units $(UNIT_TESTS)

check-programs: stage
	@$(MAKE) $(AM_MAKEFLAGS) --no-print-directory testsuite/unit/cuda/libcuda.la
	@$(srcdir)/testsuite/run-tests --root='$(ROOT)' $(TESTFLAGS)

.PHONY: check-targets
check-targets: stage
	@$(srcdir)/testsuite/run-targets --root='$(ROOT)' $(TESTFLAGS)

CLEAN_FOLDERS += testsuite/output testsuite/targets
# Ten million regions, by each compiler. On the simulator that takes minutes.
.PHONY: soak
soak: stage
	@SOAK_REGIONS=10000000 TIME_LIMIT=7200 $(srcdir)/testsuite/run-tests --root='$(ROOT)' --runtimes=full $(TESTFLAGS) survive/soak
	@tail -n 10 testsuite/output/programs/*/*/survive/soak.c/full-1.log

CLEAN_FOLDERS += testsuite/output

# For a machine that has a GPU and no compiler. GPU is a device as run-tests names it.
GPU = sm_90
EXTRA_DIST += testsuite/check-bundle testsuite/make-bundle
.PHONY: check-bundle doorbell-check
doorbell-check: stage
	@$(srcdir)/testsuite/make-bundle '$(GPU)' '$(ROOT)' $(TESTFLAGS)
check-bundle: doorbell-check
	@tar -c --sort=name doorbell-check | xz -3 -T0 >doorbell-check.tar.xz && du -h doorbell-check.tar.xz

CLEAN_FOLDERS += doorbell-check
CLEANFILES += doorbell-check.tar.xz
