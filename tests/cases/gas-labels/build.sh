#!/bin/sh
set -eu
gcc -g -shared -fuse-ld=gold routines.s -o libroutines.so
gcc -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls main.c -L. -lroutines -Wl,-rpath,"$PWD" -o run
