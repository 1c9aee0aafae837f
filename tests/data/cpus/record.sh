#!/usr/bin/env bash
# Usage, as root on each CPU: record.sh SPROF. Writes a folder beside this script.
set -euo pipefail
sprof=$(realpath "$1")
here=$(dirname "$(realpath "$0")")
out=$here/$(uname -m)
work=/tmp/sprof-cpus
mkdir -p "$work" "$out"
trap 'rm -r "$work"' EXIT

# Every CPU's target has the same path and build ID, so that only its machine tells it apart.
cd "$here"
flags=(-O2 -g -static -nostdlib -fno-stack-protector -fno-optimize-sibling-calls
    -fno-omit-frame-pointer "-ffile-prefix-map=$here=."
    "-Wl,--build-id=0x$(printf '5a%.0s' {1..20}),-z,noseparate-code")
[ "$(uname -m)" != aarch64 ] || flags+=(-mbranch-protection=standard)
gcc "${flags[@]}" -o "$out/target" target.c
cp "$out/target" "$work"
chmod a-x "$out/target"
cd "$work"

head -c 1 /dev/random >/dev/null # a machine that has just started would wait for entropy
export HOME=$work XDG_CACHE_HOME=$work/cache
"$sprof" record -o recording.data --sampler perf --wall -- ./target
"$sprof" convert -q --packed -o recording.packed recording.data

# Where a CPU has SVE, perf asks for a register that only hardware events give.
event=(-e cpu-clock:u -c 1000000)
[ "$(uname -m)" != aarch64 ] || event=(-e cycles:u -c 1000000)
perf record -q -o dwarf.perf "${event[@]}" --call-graph dwarf,6144 ./target
cp .debug/\[vdso\]/*/vdso .
perf record -q -o fp.perf -e cpu-clock:u -c 1000000 --call-graph fp ./target
perf record -q -o - -e cpu-clock:u -c 1000000 --call-graph fp ./target >pipe.perf
gzip -9n ./*.perf
chmod a=r,u+w ./*.data ./*.packed ./*.gz vdso
cp ./*.data ./*.packed ./*.gz vdso "$out"
