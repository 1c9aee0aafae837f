"""Parses, prints, compresses and diffs a large module: broad use of the interpreter."""
import argparse
import ast
import difflib
import inspect
import json
import re
import zlib

source = inspect.getsource(argparse)
for _ in range(8):
    tree = ast.parse(source)
    dump = ast.dump(tree)
    json.loads(json.dumps(dump.split(",")))
    zlib.compress(dump.encode(), 6)
    re.findall(r"\w+\(", dump)
    list(difflib.unified_diff(source.splitlines(), ast.unparse(tree).splitlines()))
