AC_PREREQ([2.69])
AC_INIT([Doorbell], [0.1.0], [], [doorbell])
AC_CONFIG_SRCDIR([plugin/local.mk])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-pax no-dist-gzip dist-xz -Wall -Wno-portability])
AM_SILENT_RULES([yes])

# Libtool would fail on these much later, and name no cause.
AS_CASE(["$(pwd)$prefix"], [*" "*],
  [AC_MSG_ERROR([the build folder and the prefix cannot have a space in their paths; an installed tree can be moved to one])])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AS
AM_PROG_AR
LT_INIT([disable-static])
# Libtool would put the prefix ahead of $ORIGIN, and a moved tree would then load whatever is installed there.
hardcode_into_libs=no
AC_LANG([C++])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
WARNINGS="-Wall -Wextra"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

PKG_CHECK_MODULES([FMT], [fmt >= 9])
PKG_CHECK_MODULES([ELF], [libelf])
PKG_CHECK_MODULES([DW], [libdw])
PKG_CHECK_MODULES([XXHASH], [libxxhash])
PKG_CHECK_MODULES([FFI], [libffi])
PKG_CHECK_MODULES([GTEST], [gtest_main gmock], [], [AC_MSG_NOTICE([GoogleTest is missing, so "make check" will not build])])
PKG_CHECK_MODULES([CLI11], [CLI11 >= 2])
PKG_CHECK_MODULES([JSON], [nlohmann_json >= 3])
AC_CHECK_HEADER([hsa/hsa.h], [], [AC_MSG_ERROR([ROCr's headers are missing (Debian: libhsa-runtime-dev)])])

AC_ARG_WITH([tracy], [AS_HELP_STRING([--with-tracy=PREFIX], [support --trace=tracy, with the client library in PREFIX])],
  [AS_IF([test "$with_tracy" = yes], [with_tracy=/usr])], [with_tracy=no])
AS_IF([test "$with_tracy" != no], [
  AC_SUBST([TRACY_CFLAGS], ["-idirafter $with_tracy/include/tracy -idirafter $with_tracy/include"])
  AC_SUBST([TRACY_LIBS], ["-L$with_tracy/lib -Wl,-rpath,$with_tracy/lib -lTracyClient"])
  AS_IF([test ! -e "$with_tracy/include/tracy/tracy/TracyC.h" && test ! -e "$with_tracy/include/tracy/TracyC.h"],
    [AC_MSG_ERROR([$with_tracy lacks Tracy's headers (conda-forge: tracy-profiler-client)])])])
AM_CONDITIONAL([HAVE_TRACY], [test "$with_tracy" != no])

AC_PATH_PROGS([DEVICE_CXX], [clang++-19 clang++-20 clang++-21 clang++-22 clang++])
AS_IF([test -z "$DEVICE_CXX"], [AC_MSG_ERROR([Clang is needed to compile the code that runs on the GPU (Debian: clang-19)])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
