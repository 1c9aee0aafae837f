#!/bin/sh
set -eu
command -v gcc >/dev/null && command -v clang >/dev/null || exit 77
flags="-O2 -fno-optimize-sibling-calls"
bare="-fno-asynchronous-unwind-tables -fno-unwind-tables"
gcc $flags -g -DENTRY=gcc_tables -c paths.c -o 1.o
gcc $flags $bare -DENTRY=gcc_bare -c paths.c -o 2.o
clang $flags -g -DENTRY=clang_tables -c paths.c -o 3.o
clang $flags $bare -DENTRY=clang_bare -c paths.c -o 4.o
gcc $flags -g main.c 1.o 2.o 3.o 4.o -o run
