#!/usr/bin/env bash
# Usage, as root: record.sh BUILD-FOLDER. Writes the profiles, and expected/, beside this script.
set -euo pipefail
build=$(realpath "$1")
here=$(dirname "$(realpath "$0")")
work=/tmp/sprof-fixture
mkdir -p "$work/lib"
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$here"/target.{py,js} "$here/../../../client/sprof.py" "$build"/{sprof,libsprof-heap.so} .

sprof() {
    env -i XDG_CACHE_HOME="$work/cache" LD_LIBRARY_PATH="$work/lib" ./sprof "$@"
}

# The interpreters run from copies, so that no machine has a binary at the recorded paths.
cp /usr/bin/{python3,node} "$build/libsprof.so.0" lib
ldd lib/python3 lib/node | grep -o '/lib[^ ]*\.so[^ ]*' | sort -u | xargs cp -t lib
loader=lib/ld-linux-x86-64.so.2
python=("$loader" lib/python3 -BS target.py)
sprof record -o heap.data -F 99 --heap --heap-interval 2M -- "${python[@]}"
sprof record -o tasks.data -F 199 --wall --tasks -- "${python[@]}"
sprof record -o node.data -F 199 -- "$loader" lib/node target.js
for recording in *.data; do
    sprof convert -q --packed -o "${recording%.data}.packed" "$recording"
done
sprof record -o runs.data -F 99 --repeat 3 -- "${python[@]}"
chmod 644 ./*.data ./*.packed
cp ./*.data ./*.packed "$here"
cd "$here"
rm -r "$work"
python3 expect.py "$build/sprof"
