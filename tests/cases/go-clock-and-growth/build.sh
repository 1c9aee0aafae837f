#!/bin/sh
# Debian packages: golang-go
set -eu
command -v go >/dev/null || exit 77
CGO_ENABLED=0 go build -ldflags="-s -w" -o run main.go
