#!/bin/sh
set -eu
command -v gcc >/dev/null || exit 77
flags="-O2 -fomit-frame-pointer"
gcc $flags -g -DENTRY=with_tables -c leaves.c -o with.o
gcc $flags -fno-asynchronous-unwind-tables -fno-unwind-tables -DENTRY=without_tables -c leaves.c -o without.o
gcc $flags -g -fno-optimize-sibling-calls main.c with.o without.o -o run
