#!/bin/sh
set -eu
command -v gcc >/dev/null && command -v clang >/dev/null || exit 77
flags="-O2 -fno-optimize-sibling-calls -fno-asynchronous-unwind-tables -fno-unwind-tables"
gcc $flags -DENTRY=by_gcc -c frames.c -o gcc.o
clang $flags -DENTRY=by_clang -c frames.c -o clang.o
gcc -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls main.c gcc.o clang.o -o run
