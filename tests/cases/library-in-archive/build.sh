#!/bin/sh
set -eu
command -v gcc >/dev/null && command -v python3 >/dev/null || exit 77
flags="-O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls"
gcc $flags -shared -fPIC -nostdlib -Wl,-e,plugin_entry plugin.c -o libplugin.so
offset=$(python3 pack.py libplugin.so bundle.zip)
rm libplugin.so
gcc $flags -DOFFSET="$offset" main.c -o run
