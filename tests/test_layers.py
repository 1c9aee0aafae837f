"""Includes point one way, and a CPU is named only in its own files: see docs/architecture.md."""
import graphlib
import re
from pathlib import PurePath

import pytest

from harness import TESTS

ROOT = TESTS.parent
LEVELS = {"heap": 0, "client": 0,
          "format": 1, "symbol": 2, "unwind": 2, "record": 3, "report": 3, "cli": 4}

# What each folder may include of its own layer. A layer's top may include all of it.
RECORDING = "capture events host proc target"
FOLDERS = {
    "format": {"base": "", "arch": "base", "event": "base arch", "perf": "base event",
               "profile": "base event", "exchange": "base event profile"},
    "symbol": {"elf": "", "find": "elf", "module": "elf find", "dwarf": "elf find module",
               "runtime": "elf module"},
    "unwind": {},
    "heap": {},
    "client": {},
    "record": {"proc": "", "host": "proc", "target": "proc", "events": "proc", "stack": "proc",
               "runtime": "host proc stack", "capture": "events proc runtime stack target",
               "perf": RECORDING, "poll": f"runtime {RECORDING}",
               "heap": f"runtime {RECORDING}",
               "ptrace": f"poll {RECORDING}", "stream": "capture proc"},
    "report": {"query": "", "resolve": "", "load": "query resolve", "listing": "query",
               "text": "listing query", "flame": "listing query text",
               "tui": "listing query text", "net": ""},
    "cli": {"output": "", "options": "output", "show": "options output",
            "live": "options output show"},
}
CPU_WORDS = r"\bX86_|\b[A-Z_]*_X86|x86_64|x86-64|\bA64_|AARCH64|aarch64|arm64|user_regs_struct"


def place_of(path):
    """The layer, and the folder in it or ""."""
    layer, folder, *rest = PurePath(path).parts
    return layer, folder if rest else ""


def may_include(source, header):
    (layer, folder), (other_layer, other_folder) = place_of(source), place_of(header)
    if layer != other_layer:
        return LEVELS[other_layer] < LEVELS[layer]
    return not folder or other_folder in [folder, *FOLDERS[layer][folder].split()]


@pytest.fixture(scope="module")
def sources():
    found = {str(path.relative_to(ROOT)): path.read_text()
             for layer in LEVELS for path in (ROOT / layer).rglob("*.[ch]")}
    assert len(found) > 50
    return found


def headers_of(text):
    return [name for name in re.findall(r'^#include "(.*)"', text, re.M) if name != "config.h"]


def test_includes_point_down(sources):
    for source, text in sources.items():
        for header in headers_of(text):
            assert ".." not in header and may_include(source, header), f"{source}: {header}"


def test_no_modules_include_each_other(sources):
    needs = {}
    for source, text in sources.items():
        needs.setdefault(source[:-2], set()).update(
            {header[:-2] for header in headers_of(text)} - {source[:-2]})
    assert len(list(graphlib.TopologicalSorter(needs).static_order())) >= len(needs)


def test_a_cpu_is_named_only_in_its_files_and_the_lists_of_cpus(sources):
    naming = {PurePath(source).name for source, text in sources.items()
              if not re.search("x86_64|aarch64", source) and re.search(CPU_WORDS, text)}
    assert naming == {"arch_table.c", "cpu_table.c", "native.h", "system.h"}


@pytest.mark.parametrize("source, header", [
    ("format/base/vec.c", "format/event/event.h"),
    ("format/base/vec.c", "format/eh_frame.h"),
    ("format/event/reader.c", "format/profile/profile.h"),
    ("symbol/module/maps.c", "unwind/walk.h"),
    ("record/session.c", "report/load/load.h"),
    ("record/capture/feed.c", "record/perf/ring.h"),
    ("record/perf/ring.c", "record/poll/poller.h"),
    ("report/tui/app.c", "report/resolve/resolver.h"),
    ("report/load/load.c", "cli/output/messages.h"),
])
def test_the_rule_forbids(source, header):
    assert not may_include(source, header)
