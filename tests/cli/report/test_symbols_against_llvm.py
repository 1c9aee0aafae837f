"""Function, line and inline chain for thousands of addresses, against llvm-symbolizer."""
import collections
import glob
import json
import os
import random
import re

import pytest

from harness import SYMBOLIZE, TESTS, WORKLOADS, matrix, require
from machine import MACHINE

BUILDS = {
    "g++": f"g++ -O2 -g -ffunction-sections -Wl,--gc-sections {WORKLOADS}/templates.cpp -o subject",
    "clang++": f"clang++ -std=c++17 -O2 -g {WORKLOADS}/templates.cpp -o subject",
    "rustc": f"rustc -O -g {TESTS}/cases/rust-v0/main.rs -o subject",
}


def functions_of(sprof, path):
    """The names at each function's address, and each one's size."""
    debug_file = path
    if path == MACHINE.libc:
        hex_id = sprof.shell(f"readelf -n {path} | sed -n 's/.*Build ID: //p'").strip()
        found = glob.glob(f"/usr/lib/debug/.build-id/{hex_id[:2]}/{hex_id[2:]}.debug")
        debug_file = found[0] if found else pytest.skip("libc6-dbg is not installed")
    names, sizes = collections.defaultdict(set), {}
    for start, size, name in re.findall(r"(?m)^(\w{16}) (\w{16}) [tTwWi] ([^@\n]+)",
                                        sprof.shell(f"nm -S {debug_file}")):
        names[int(start, 16)].add(name)
        sizes[int(start, 16)] = int(size, 16)
    return names, sizes


def place(file, line):
    # Without a line, the file that a row names means nothing.
    return (os.path.basename(file), int(line)) if int(line) else None


def without_rejoined_parts(frames):
    """LLVM shows a part that GCC split off and inlined again as a call from the declaration."""
    def is_head(frame, callee):
        # A physical function goes by any of its symbols. Rust's generic ones share a declaration.
        return frame["Line"] == frame["StartLine"] == callee["StartLine"] and \
            frame["StartFileName"] == callee["StartFileName"] and \
            (frame["FunctionName"] == callee["FunctionName"] or
             frame is frames[-1] and not frame["FileName"].endswith(".rs"))

    return frames[:1] + [frame for callee, frame in zip(frames, frames[1:])
                         if not is_head(frame, callee)]


@pytest.mark.parametrize("subject", ["libc", "g++", matrix("clang++"), matrix("rustc")])
def test_agrees_with_llvm(sprof, subject):
    require("llvm-symbolizer", "nm" if subject == "libc" else subject)
    path = MACHINE.libc if subject == "libc" else str(sprof.dir / "subject")
    sprof.shell(BUILDS.get(subject, "true"))
    names, sizes = functions_of(sprof, path)
    chance = random.Random(4)
    starts = chance.choices(list(sizes), weights=list(sizes.values()), k=5000)
    function_at = {start + chance.randrange(sizes[start]): start for start in starts}
    query = "".join(f"{address:#x}\n" for address in function_at)

    ours = collections.defaultdict(list)
    for row in sprof.finish(sprof.spawn(SYMBOLIZE, path), stdin=query).stdout.splitlines():
        address, name, file, line = row.split("\t")
        ours[int(address, 16)].append((name.split("@")[0], place(file, line)))
    llvm = sprof.spawn("llvm-symbolizer", "--no-demangle", "--output-style=JSON", f"--obj={path}")
    differences, inlined = [], 0
    for answer in map(json.loads, sprof.finish(llvm, stdin=query).stdout.splitlines()):
        address = int(answer["Address"], 16)
        theirs = [(frame["FunctionName"], place(frame["FileName"], frame["Line"]))
                  for frame in without_rejoined_parts(answer["Symbol"])]
        mine = ours[address]
        inlined += len(theirs) > 1
        # One function may have several symbols, and either tool may pick any of them.
        if mine[:-1] != theirs[:-1] or mine[-1][1] != theirs[-1][1] or \
                mine[-1][0] not in names[function_at[address]]:
            differences.append(f"{address:#x}\n  sprof {mine}\n  llvm  {theirs}")
    assert len(function_at) > 3000 and inlined > 500
    assert not differences, f"{len(differences)} differ:\n" + "\n".join(differences[:4])
