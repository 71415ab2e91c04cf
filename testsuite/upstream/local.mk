EXTRA_DIST += \
  testsuite/upstream/build \
  testsuite/upstream/on-device.c \
  testsuite/upstream/pack \
  testsuite/upstream/record.exp \
  testsuite/upstream/run

# UPSTREAM_BUILD and UPSTREAM_RUN hold options of the two scripts. Each way of building has a folder of its own.
upstream_folder = "testsuite/upstream-output/$$(echo 'tests $(UPSTREAM_BUILD)' | tr -cs 'a-z0-9\n' -)"

.PHONY: build-upstream check-upstream check-upstream-slice pack-upstream
build-upstream:
	$(srcdir)/testsuite/upstream/build $(UPSTREAM_BUILD) $(upstream_folder)

check-upstream: build-upstream stage
	$(srcdir)/testsuite/upstream/run --doorbell=stage/bin/doorbell $(UPSTREAM_RUN) $(upstream_folder)

check-upstream-slice:
	@$(MAKE) $(AM_MAKEFLAGS) --no-print-directory check-upstream UPSTREAM_BUILD='--every=8 $(UPSTREAM_BUILD)'

pack-upstream: build-upstream
	$(srcdir)/testsuite/upstream/pack $(upstream_folder) upstream.tar.xz

CLEANFILES += upstream.tar.xz
CLEAN_FOLDERS += testsuite/upstream-output
