"""Adds a PHP to php.inc, or renews its row: `python3 measure_php.py FOLDER-OF-HEADERS [TABLE]`.

The folder is what `php-config --include-dir` prints. It needs a C compiler.
record/runtime/php/php_layout.h explains the fields.
"""
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from table import add_row

MEMBERS = {
    "GLOBALS_FRAME": "zend_executor_globals, current_execute_data",
    "FRAME_INSTRUCTION": "zend_execute_data, opline",
    "FRAME_FUNCTION": "zend_execute_data, func",
    "FRAME_THIS": "zend_execute_data, This",
    "FRAME_CALLER": "zend_execute_data, prev_execute_data",
    "FUNCTION_NAME": "zend_function, common.function_name",
    "FUNCTION_CLASS": "zend_function, common.scope",
    "FUNCTION_HANDLER": "zend_internal_function, handler",
    "CODE_INSTRUCTIONS": "zend_op_array, opcodes",
    "CODE_COUNT": "zend_op_array, last",
    "CODE_FILE": "zend_op_array, filename",
    "CODE_FIRST_LINE": "zend_op_array, line_start",
    "INSTRUCTION_LINE": "zend_op, lineno",
    "CLASS_NAME": "zend_class_entry, name",
    "STRING_LENGTH": "zend_string, len",
    "STRING_DATA": "zend_string, val",
    "GENERATOR_FRAME": "zend_generator, execute_data",
    "GENERATOR_DELEGATE": "zend_generator, node.parent",
}
FIELDS = {**{name: f"offsetof({member})" for name, member in MEMBERS.items()},
          "INSTRUCTION_SIZE": "sizeof(zend_op)"}

PROLOGUE = """
#define _GNU_SOURCE 1
#include <php.h>
#include <zend_generators.h>
_Static_assert(IS_STRING == 6 && IS_OBJECT == 8 && ZEND_CALL_TOP == 1 << 17, "see php.c");
_Static_assert(ZEND_INTERNAL_FUNCTION == 1 && ZEND_USER_FUNCTION == 2 && ZEND_EVAL_CODE == 4, "");
"""


def measure(headers: str) -> str:
    prints = "".join(f'printf("    [PHP_{name}] = %d,\\n", (int){value});\n'
                     for name, value in FIELDS.items())
    with tempfile.TemporaryDirectory() as directory:
        source, program = Path(directory, "measure.c"), Path(directory, "measure")
        source.write_text(
            f'{PROLOGUE}int main(void) {{printf("{{%d, %d, {{\\n", PHP_MAJOR_VERSION, '
            f'PHP_MINOR_VERSION);\n{prints}puts("}}}},");}}')
        subprocess.run([os.environ.get("CC", "cc"), "-O1", "-w",
                        *(f"-I{headers}/{part}" for part in ("", "main", "Zend", "TSRM")), source,
                        "-o", program], check=True)
        return subprocess.check_output([program], text=True)


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    add_row(Path(sys.argv[2]) if sys.argv[2:] else Path(__file__).with_name("php.inc"),
            "measure_php.py", measure(sys.argv[1]))
