#!/usr/bin/env bash
# Usage, as root: record.sh SPROF. Writes the target and the profiles beside this script.
set -euo pipefail
sprof=$(realpath "$1")
here=$(dirname "$(realpath "$0")")
work=/tmp/sprof-fixture
mkdir "$work"
trap 'rm -r "$work"' EXIT
cd "$work"
cp "$here"/target.{c,py,rb} .

sprof() {
    env -i XDG_CACHE_HOME="$work/cache" "$sprof" "$@"
}

gcc -O2 -g -static -nostdlib -fno-stack-protector -fno-optimize-sibling-calls \
    -ffile-prefix-map="$work"=. -Wl,--build-id,-z,noseparate-code -o target target.c
sprof record -o perf.data --sampler perf -- ./target
sprof record -o ptrace.data --sampler ptrace -- ./target
sprof record -o wall.data --sampler perf --wall -- ./target
sprof record -o ptrace-wall.data --sampler ptrace --wall -- ./target
sprof agent --dir agent --window 200ms --wall -F 199 -- ./target

# The interpreters run from copies, so that no machine has a binary at the recorded paths.
mkdir lib
cp /usr/bin/python3 /usr/bin/ruby lib
ldd lib/python3 lib/ruby | grep -o '/lib[^ ]*\.so[^ ]*' | sort -u | xargs cp -t lib
loader=(lib/ld-linux-x86-64.so.2 --library-path "$work/lib")
sprof record -o python.data -F 499 -- "${loader[@]}" lib/python3 -IS target.py
sprof record -o ruby.data -F 499 -- "${loader[@]}" lib/ruby --disable-gems target.rb

for recording in *.data; do
    sprof convert -q --packed -o "${recording%.data}.packed" "$recording"
done
rm -rf "$here/agent"
chmod -R a=rX,u+w ./*.data agent
chmod a-x target
cp -r target ./*.data ./*.packed agent "$here"
