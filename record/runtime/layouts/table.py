"""Keeps a table of layouts: C initialisers, each of which begins with a version."""
import re
from pathlib import Path


def add_row(table: Path, maker: str, row: str) -> None:
    """The row replaces any of its version."""
    text = (table.read_text() if table.exists() else "") + row
    rows = {(int(each[1]), each[2].zfill(5)): each[0]
            for each in re.finditer(r"^\{(\d+), (\w+), \{\n.*?^\}[^\n]*\},\n", text, re.M | re.S)}
    table.write_text(f"/* Made by {maker}. */\n" + "".join(rows[key] for key in sorted(rows)))
