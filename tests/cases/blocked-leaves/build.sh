#!/bin/sh
set -eu
command -v gcc >/dev/null || exit 77
gcc -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls main.c -o run
