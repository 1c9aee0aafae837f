#!/bin/sh
set -eu
command -v ocamlopt >/dev/null || exit 77
ocamlopt -function-sections my_queue.ml -o run
