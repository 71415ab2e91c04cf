include testsuite/upstream/local.mk
include testsuite/unit/targets/local.mk

# The folders of programs travel whole, so a new test needs no line here.
EXTRA_DIST += \
  testsuite/config \
  testsuite/doorbell.dg \
  testsuite/in-root \
  testsuite/include \
  testsuite/lib \
  testsuite/newer-toolchains \
  testsuite/run-case \
  testsuite/run-tests \
  testsuite/run-units \
  testsuite/with-libraries

# ROOT names a root made by newer-toolchains, and TESTFLAGS holds more of run-tests' options.
.PHONY: check-units check-programs
check-local:
	@status=0; for part in check-units check-programs; do \
	  $(MAKE) $(AM_MAKEFLAGS) --no-print-directory $$part || status=1; \
	done; exit $$status

check-units: $(check_PROGRAMS) $(check_LTLIBRARIES) stage
	@$(srcdir)/testsuite/run-units $(UNIT_TESTS)

check-programs: stage
	@$(srcdir)/testsuite/run-tests --root='$(ROOT)' $(TESTFLAGS)

CLEAN_FOLDERS += testsuite/output
