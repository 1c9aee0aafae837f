#!/bin/sh
set -eu
command -v gcc >/dev/null || exit 77
flags="-O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls"
id=-Wl,--build-id=0x5eed5eed5eed5eed5eed5eed5eed5eed5eed5eed
gcc $flags $id -shared -fPIC parser.c -o libparser.so
gcc $flags $id -shared -fPIC render.c -o librender.so
gcc $flags main.c -L. -lparser -lrender -Wl,-rpath,'$ORIGIN' -o run
