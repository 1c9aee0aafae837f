#!/bin/sh
set -eu
command -v nasm >/dev/null && command -v yasm >/dev/null && command -v ld.lld >/dev/null || exit 77
nasm -f elf64 -g -F dwarf -DNAME=idct_avx2 idct.asm -o avx2.o
yasm -f elf64 -g dwarf2 -DNAME=idct_sse2 idct.asm -o sse2.o
gcc -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls -fuse-ld=lld main.c avx2.o sse2.o -o run
