#!/bin/sh
set -eu
command -v clang >/dev/null && command -v mold >/dev/null && command -v llvm-objcopy >/dev/null || exit 77
clang -O2 -fomit-frame-pointer -fno-builtin -fuse-ld=mold -no-pie -rdynamic -Wl,--hash-style=sysv main.c -o run
llvm-objcopy --strip-sections run
