#!/bin/sh
# Debian packages: clang lld
set -eu
command -v clang >/dev/null && command -v ld.lld >/dev/null || exit 77
clang -O2 -g -gz -fno-optimize-sibling-calls -fno-asynchronous-unwind-tables -ffunction-sections \
    -fPIE -pie -fuse-ld=lld -Wl,--gc-sections dead.c calls.c -o run
