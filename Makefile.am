ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -I$(top_srcdir) $(FMT_CFLAGS) $(ELF_CFLAGS) $(XXHASH_CFLAGS) $(FFI_CFLAGS)
AM_CXXFLAGS = -std=c++20 -pthread -fvisibility=hidden -fvisibility-inlines-hidden $(WARNINGS)

# The drop-in libraries have a folder of their own, so that they never replace the compiler's.
# They find each other through $ORIGIN, so that an installed tree can be moved.
dropindir = $(exec_prefix)/lib/doorbell
relative_path = $(shell realpath -ms --relative-to='$(1)' '$(2)')
dropin_from_bin = $(call relative_path,$(bindir),$(dropindir))
data_from_bin = $(call relative_path,$(bindir),$(pkgdatadir))
DROPIN_LDFLAGS = -Wl,-rpath,'$$ORIGIN' -Wl,-z,defs -Wl,-z,nodelete

# Each folder's local.mk adds to these.
bin_PROGRAMS =
check_LTLIBRARIES =
check_PROGRAMS =
dist_doc_DATA =
dropin_LTLIBRARIES =
noinst_LTLIBRARIES =
BUILT_SOURCES =
CLEANFILES =
CLEAN_FOLDERS = stage
DROPIN_LINKS =
EXTRA_DIST = .ci .clang-format .clang-tidy bootstrap
UNIT_TESTS =

# Further names in the drop-in folder, as NAME=TARGET. The simulator has a folder to itself, which can go on the library
# path without the plugins.
DROPIN_LINKS += simulator/libdoorbell-sim.so=../libdoorbell-sim.so

include plugin/local.mk
include libgomp-shim/local.mk
include simulator/local.mk
include tools/local.mk
include examples/local.mk
include bench/local.mk
include docs/local.mk
include packaging/local.mk
include testsuite/local.mk

# $(call make_dropin_links,FOLDER)
make_dropin_links = for link in $(DROPIN_LINKS); do \
  name="$(1)/$${link%%=*}"; $(MKDIR_P) "$${name%/*}" && ln -sfn "$${link\#*=}" "$$name" || exit; done

install-data-hook:
	$(call make_dropin_links,$(DESTDIR)$(dropindir))

uninstall-local:
	for link in $(DROPIN_LINKS); do rm -f "$(DESTDIR)$(dropindir)/$${link%%=*}"; done

# stage/ is laid out as an installation, and the tests, the demo and the benchmarks run from it.
# `make restage` builds nothing, and copies whatever has been built.
.PHONY: stage restage
stage: all
	@$(MAKE) $(AM_MAKEFLAGS) --no-print-directory restage
stage_dropindir = stage/bin/$(dropin_from_bin)
stage_selftestdir = stage/bin/$(data_from_bin)/selftest
restage:
	@$(MKDIR_P) stage/bin $(stage_dropindir) $(stage_selftestdir)
	@copy() { to=$$1; shift; for file; do test ! -e "$$file" || cp -dpu --remove-destination "$$file" $$to || exit; done; }; \
	copy stage/bin $(firstword $(wildcard tools/.libs/doorbell) tools/doorbell); \
	copy $(stage_selftestdir) $(selftest_DATA:%=$(srcdir)/%); \
	for library in $(dropin_LTLIBRARIES); do \
	  test ! -e $$library || (. ./$$library; for name in $$library_names; do \
	    copy $(stage_dropindir) $${library%/*}/.libs/$$name; done) || exit; \
	done
	@$(call make_dropin_links,$(stage_dropindir))

clean-local:
	rm -rf $(CLEAN_FOLDERS)

# The style checks. FILES='plugin/core tools/cc.cc' narrows them.
.PHONY: lint lint-format lint-shell lint-tidy
lint: lint-format lint-shell lint-tidy
lint-format lint-shell:
	@$(srcdir)/.ci/lint $(@:lint-%=%)
lint-tidy: $(BUILT_SOURCES)
	@$(srcdir)/.ci/lint tidy $(DEFS) -I. $(foreach flags,$(filter %_CPPFLAGS,$(.VARIABLES)),$($(flags)))
