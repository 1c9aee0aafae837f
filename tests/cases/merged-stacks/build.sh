#!/bin/sh
# Debian packages: gcc
set -eu
command -v gcc >/dev/null || exit 77
gcc -O1 -g -pthread main.c -o run
