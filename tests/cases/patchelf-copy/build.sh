#!/bin/sh
set -eu
command -v gcc >/dev/null && command -v patchelf >/dev/null || exit 77
gcc -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls -no-pie -Wl,--build-id main.c -o original
cp original packaged
patchelf --set-rpath '$ORIGIN/../lib/a-folder-for-the-libraries-that-come-with-the-package' packaged
cp run.sh run
chmod +x run
