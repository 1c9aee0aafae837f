AC_PREREQ([2.69])
AC_INIT([sprof], [0.2.0])
AC_CONFIG_SRCDIR([cli/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar serial-tests -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_CHECK_TOOL([STRIP], [strip])
PKG_PROG_PKG_CONFIG

m4_define([sprof_required], [libdw >= 0.178 libelf zlib ncursesw])
PKG_CHECK_MODULES([REQUIRED], [sprof_required])
AC_CHECK_HEADERS([libiberty/demangle.h demangle.h], [have_demangle=yes; break], [],
                 [#define HAVE_DECL_BASENAME 1])
AC_SEARCH_LIBS([rust_demangle_callback], [iberty], [], [have_demangle=no])
AS_IF([test "$have_demangle" != yes],
      [AC_MSG_ERROR([libiberty is needed (Debian: libiberty-dev; Fedora: binutils-devel)])])

AC_COMPILE_IFELSE([AC_LANG_SOURCE([[#if !defined __x86_64__ && !defined __aarch64__
#error
#endif]])], [can_record=yes], [can_record=no])
AM_CONDITIONAL([CAN_RECORD], [test "$can_record" = yes])

AC_SEARCH_LIBS([timer_create], [rt])

AC_SEARCH_LIBS([dlopen], [dl])

# SPROF_OPTIONAL(name, PREFIX, pkg-config module, what it is for)
AC_DEFUN([SPROF_OPTIONAL], [
  AC_ARG_WITH([$1], [AS_HELP_STRING([--with-$1=yes|no|auto], [$4 @<:@auto@:>@])], [], [with_$1=auto])
  OPTIONAL_MACROS="$OPTIONAL_MACROS HAVE_$2"
  AS_IF([test "$with_$1" != no],
    [PKG_CHECK_MODULES([$2], [$3],
      [with_$1=yes; AC_DEFINE([HAVE_$2], [1], [$4])],
      [AS_IF([test "$with_$1" = yes], [AC_MSG_ERROR([--with-$1 needs $3])], [with_$1=no])])])
  AS_IF([test "$with_$1" = yes], [built="$built $1"], [missing="$missing $1"])])
built= missing= OPTIONAL_MACROS=
SPROF_OPTIONAL([libdeflate], [LIBDEFLATE], [libdeflate >= 1.9], [inflate and deflate faster])
SPROF_OPTIONAL([lzma], [LZMA], [liblzma], [read MiniDebugInfo])
SPROF_OPTIONAL([zstd], [ZSTD], [libzstd], [read zstd-compressed debug sections])
SPROF_OPTIONAL([capstone], [CAPSTONE], [capstone], [show assembly])
SPROF_OPTIONAL([debuginfod], [DEBUGINFOD], [libdebuginfod >= 0.179], [download debug files])
SPROF_OPTIONAL([curl], [CURL], [libcurl >= 7.66], [push to Pyroscope])
SPROF_OPTIONAL([microhttpd], [MICROHTTPD], [libmicrohttpd >= 0.9.71], [serve profiles])
SPROF_OPTIONAL([tracefs], [TRACEFS], [libtracefs libtraceevent], [sample tracepoints])

# libpfm4 has no file for pkg-config.
AC_ARG_WITH([pfm], [AS_HELP_STRING([--with-pfm=yes|no|auto], [name hardware events @<:@auto@:>@])],
            [], [with_pfm=auto])
AS_IF([test "$with_pfm" != no],
  [AC_CHECK_HEADER([perfmon/pfmlib_perf_event.h],
    [with_pfm=yes; AC_DEFINE([HAVE_PFM], [1], [name hardware events])],
    [AS_IF([test "$with_pfm" = yes], [AC_MSG_ERROR([--with-pfm needs libpfm4])], [with_pfm=no])])])
AS_IF([test "$with_pfm" = yes], [built="$built pfm"], [missing="$missing pfm"])

AC_DEFINE_UNQUOTED([FEATURES_BUILT], ["$built"], [For --version.])
AC_DEFINE_UNQUOTED([FEATURES_MISSING], ["$missing"], [For --version.])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_CACHE_CHECK([for a Python with pytest], [ac_cv_path_PYTHON],
  [AC_PATH_PROGS_FEATURE_CHECK([PYTHON], [python3],
    [AS_IF(["$ac_path_PYTHON" -c 'import pytest' 2>/dev/null],
           [ac_cv_path_PYTHON=$ac_path_PYTHON ac_path_PYTHON_found=:])],
    [ac_cv_path_PYTHON=python3])])
AC_SUBST([PYTHON], [$ac_cv_path_PYTHON])

# sprof writes its own manual pages and completions, so a cross build makes a second one to run.
AC_ARG_VAR([CC_FOR_BUILD], [C compiler for this machine, in a cross build])
AC_ARG_VAR([PKG_CONFIG_FOR_BUILD], [pkg-config for this machine, in a cross build])
can_describe=yes
AS_IF([test "$cross_compiling" = yes], [
  : "${CC_FOR_BUILD:=cc}" "${PKG_CONFIG_FOR_BUILD:=pkg-config}"
  sprof_ask_for_build() (
    unset PKG_CONFIG_PATH PKG_CONFIG_LIBDIR PKG_CONFIG_SYSROOT_DIR
    $PKG_CONFIG_FOR_BUILD "$[1]" "sprof_required" 2>&AS_MESSAGE_LOG_FD
  )
  AC_MSG_CHECKING([whether sprof can be built for this machine too])
  echo 'int main(void) { return 0; }' >conftest.c
  AS_IF([REQUIRED_CFLAGS_FOR_BUILD=$(sprof_ask_for_build --cflags) &&
         LIBS_FOR_BUILD="$(sprof_ask_for_build --libs) -liberty -lrt -ldl -lm" &&
         $CC_FOR_BUILD conftest.c $LIBS_FOR_BUILD -o conftest 2>&AS_MESSAGE_LOG_FD && ./conftest],
        [], [can_describe=no])
  AC_MSG_RESULT([$can_describe])
  AS_IF([test "$can_describe" = no],
    [AC_MSG_WARN([no manual pages or completions will be made: they need $CC_FOR_BUILD, and this
machine's own libdw, libelf, libiberty, zlib and ncurses])])])
AC_SUBST([REQUIRED_CFLAGS_FOR_BUILD])
AC_SUBST([LIBS_FOR_BUILD])
AC_SUBST([OPTIONAL_MACROS])
AM_CONDITIONAL([CROSS], [test "$cross_compiling" = yes])
AM_CONDITIONAL([CAN_DESCRIBE], [test "$can_describe" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])],
              [], [enable_werror=no])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])
AC_ARG_ENABLE([sanitizers],
  [AS_HELP_STRING([--enable-sanitizers@<:@=thread|fuzzer@:>@],
                  [build with ASan and UBSan, with TSan, or with the first two for libFuzzer])],
  [], [enable_sanitizers=no])
AS_CASE([$enable_sanitizers],
  [yes], [EXTRA_CFLAGS="$EXTRA_CFLAGS -fsanitize=address,undefined -fno-sanitize-recover=all"],
  [thread], [EXTRA_CFLAGS="$EXTRA_CFLAGS -fsanitize=thread -Wno-tsan -Wno-unknown-warning-option"],
  [fuzzer],
  [EXTRA_CFLAGS="$EXTRA_CFLAGS -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"])
AC_SUBST([EXTRA_CFLAGS])

AC_ARG_ENABLE([standalone],
  [AS_HELP_STRING([--enable-standalone], [make sprof one static file; see ./bootstrap static])],
  [], [enable_standalone=no])
AS_IF([test "$enable_standalone" = yes],
      [AC_DEFINE([STANDALONE], [1], [sprof is static, and carries what it would find installed.])])
AM_CONDITIONAL([STANDALONE], [test "$enable_standalone" = yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AC_MSG_NOTICE([sprof $PACKAGE_VERSION
  prefix:      $prefix
  compiler:    $CC $CFLAGS $WERROR $EXTRA_CFLAGS
  libdeflate:  $with_libdeflate
  lzma:        $with_lzma
  zstd:        $with_zstd
  capstone:    $with_capstone
  debuginfod:  $with_debuginfod
  curl:        $with_curl
  microhttpd:  $with_microhttpd
  tracefs:     $with_tracefs
  pfm:         $with_pfm
  manuals:     $can_describe
  unit tests:  $have_cmocka])
