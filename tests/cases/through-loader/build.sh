#!/bin/sh
set -eu
command -v gcc >/dev/null || exit 77
gcc -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls main.c -o program
mkdir bundle
cp -L "$(readelf -lW program | sed -n 's/.*interpreter: \(.*\)]$/\1/p')" bundle/loader
cp -L "$(gcc -print-file-name=libc.so.6)" bundle/
cp run.sh run
chmod +x run
