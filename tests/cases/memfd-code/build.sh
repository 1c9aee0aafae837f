#!/bin/sh
set -eu
command -v gcc >/dev/null || exit 77
flags="-O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls"
gcc $flags -shared -fPIC -DNAME=first_plugin -DPAD=40 plugin.c -o first.bin
gcc $flags -shared -fPIC -DNAME=second_plugin -DPAD=400 -Wl,--build-id=none plugin.c -o second.bin
gcc $flags main.c -o run
