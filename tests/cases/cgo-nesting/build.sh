#!/bin/sh
# Debian packages: golang-go gcc
set -eu
command -v go >/dev/null && command -v gcc >/dev/null || exit 77
mkdir -p package
cp main.go native.c burn.h package
cd package
printf 'module example/nesting\n\ngo 1.19\n' > go.mod
CC=gcc CGO_ENABLED=1 CGO_CFLAGS="-O0 -g" go build -buildvcs=false -buildmode=pie -o ../run .
