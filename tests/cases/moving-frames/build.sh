#!/bin/sh
# Debian packages: gcc
set -eu
command -v gcc >/dev/null || exit 77
gcc -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls -no-pie main.c frames.S -o run
