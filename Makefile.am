ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -I$(top_srcdir) $(FMT_CFLAGS) $(ELF_CFLAGS) $(XXHASH_CFLAGS) $(FFI_CFLAGS)
AM_CXXFLAGS = -std=c++20 -pthread -fvisibility=hidden -fvisibility-inlines-hidden $(WARNINGS)

# The drop-in libraries have a folder of their own, so that they never replace the compiler's.
# They find each other through $ORIGIN, so that an installed tree can be moved.
dropindir = $(exec_prefix)/lib/doorbell
DROPIN_LDFLAGS = -Wl,-rpath,'$$ORIGIN' -Wl,-z,defs -Wl,-z,nodelete

# Each folder's local.mk adds to these.
bin_PROGRAMS =
check_LTLIBRARIES =
check_PROGRAMS =
dropin_LTLIBRARIES =
noinst_LTLIBRARIES =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST =
UNIT_TESTS =

include plugin/local.mk
include libgomp-shim/local.mk
include simulator/local.mk
include tools/local.mk
include examples/local.mk
include bench/local.mk
include docs/local.mk
include testsuite/local.mk
