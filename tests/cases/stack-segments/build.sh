#!/bin/sh
# Debian packages: clang
set -eu
command -v clang >/dev/null || exit 77
clang -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls -pthread main.c switch.S -o run
