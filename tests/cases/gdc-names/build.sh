#!/bin/sh
set -eu
command -v gdc >/dev/null || exit 77
gdc -O2 -g -fno-optimize-sibling-calls store.d -o run
