#!/bin/sh
# Debian packages: golang-go llvm
set -eu
command -v go >/dev/null && command -v llvm-objcopy >/dev/null || exit 77
CGO_ENABLED=0 go build -ldflags="-s -w" -o run main.go
llvm-objcopy --strip-sections run
