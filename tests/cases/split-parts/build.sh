#!/bin/sh
set -eu
flags="-O2 -fomit-frame-pointer -fno-optimize-sibling-calls"
# shellcheck disable=SC2086
{
    g++ $flags -g -c tree.cpp
    clang $flags -g -mllvm -hot-cold-split=true -c rare.c
    gcc $flags -c plain.c
}
g++ tree.o rare.o plain.o -o run
nm run | grep -q 'descend.*\.part\.'
nm run | grep -q 'load\.part\.'
nm run | grep -q 'check\.cold\.'
