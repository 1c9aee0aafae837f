"""Adds the Python that runs this to python.inc, or renews its row: `python3.N measure_python.py`.

It needs a C compiler and the interpreter's headers. record/runtime/python/python_layout.h explains
the fields.
"""
import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from table import add_row

MINOR = sys.version_info.minor
FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))


def by_version(**choices):
    """The choice with the highest `vN` that this version has reached."""
    reached = [int(key[1:]) for key in choices if int(key[1:]) <= MINOR]
    return choices[f"v{max(reached)}"] if reached else None


def at(struct, member):
    return member and f"offsetof({struct}, {member})"


FRAME = by_version(v9="PyFrameObject", v11="_PyInterpreterFrame")
CFRAME = by_version(v10="CFrame", v11="_PyCFrame", v13=None)

# Each field's value in C, and the member of _Py_DebugOffsets by which a target may override it.
FIELDS = {
    "RUNTIME_INTERPRETERS": (at("_PyRuntimeState", "interpreters.head"),
                             "runtime_state.interpreters_head"),
    "INTERPRETER_NEXT": (at("PyInterpreterState", "next"), "interpreter_state.next"),
    "INTERPRETER_THREADS": (
        at("PyInterpreterState", by_version(v9="tstate_head", v11="threads.head")),
        "interpreter_state.threads_head"),
    "THREAD_NEXT": (at("PyThreadState", "next"), "thread_state.next"),
    "THREAD_ID": (at("PyThreadState", "thread_id"), "thread_state.thread_id"),
    "THREAD_FRAME": (at("PyThreadState", by_version(v9="frame", v11=None, v13="current_frame")),
                     "thread_state.current_frame"),
    "THREAD_CFRAME": (CFRAME and at("PyThreadState", "cframe"), None),
    "CFRAME_PREVIOUS": (CFRAME and at(CFRAME, "previous"), None),
    "CFRAME_FRAME": (CFRAME and at(CFRAME, by_version(v11="current_frame")), None),
    "FRAME_PREVIOUS": (at(FRAME, by_version(v9="f_back", v11="previous")),
                       "interpreter_frame.previous"),
    "FRAME_CODE": (at(FRAME, by_version(v9="f_code", v13="f_executable")),
                   "interpreter_frame.executable"),
    "FRAME_POSITION": (at(FRAME, by_version(v9="f_lasti", v11="prev_instr", v13="instr_ptr")),
                       "interpreter_frame.instr_ptr"),
    "FRAME_ENTRY": (at(FRAME, by_version(v11="is_entry", v12="owner")), "interpreter_frame.owner"),
    "FRAME_LOCALS": (at(FRAME, by_version(v9="f_localsplus", v11="localsplus")),
                     "interpreter_frame.localsplus"),
    "FRAME_COPY": (FREE_THREADED and at(FRAME, by_version(v14="tlbc_index")),
                   "interpreter_frame.tlbc_index"),
    "CODE_COPIES": (FREE_THREADED and at("PyCodeObject", by_version(v14="co_tlbc")),
                    "code_object.co_tlbc"),
    "CODE_NAME": (at("PyCodeObject", by_version(v9="co_name", v11="co_qualname")),
                  "code_object.qualname"),
    "CODE_FILE": (at("PyCodeObject", "co_filename"), "code_object.filename"),
    "CODE_FIRST_LINE": (at("PyCodeObject", "co_firstlineno"), "code_object.firstlineno"),
    "CODE_LINES": (at("PyCodeObject", by_version(v9="co_lnotab", v10="co_linetable")),
                   "code_object.linetable"),
    "CODE_INSTRUCTIONS": (at("PyCodeObject", by_version(v11="co_code_adaptive")),
                          "code_object.co_code_adaptive"),
    "OBJECT_TYPE": (at("PyObject", "ob_type"), "pyobject.ob_type"),
    "TYPE_NAME": (at("PyTypeObject", "tp_name"), "type_object.tp_name"),
    "TYPE_FLAGS": (at("PyTypeObject", "tp_flags"), "type_object.tp_flags"),
    "TYPE_BASIC_SIZE": (at("PyTypeObject", "tp_basicsize"), None),
    "TYPE_DICT_OFFSET": (at("PyTypeObject", "tp_dictoffset"), None),
    "TYPE_SHARED_KEYS": (at("PyHeapTypeObject", "ht_cached_keys"),
                         by_version(v15="heap_type_object.ht_cached_keys")),
    "BYTES_SIZE": (at("PyVarObject", "ob_size"), "bytes_object.ob_size"),
    "BYTES_DATA": (at("PyBytesObject", "ob_sval"), "bytes_object.ob_sval"),
    "STRING_LENGTH": (at("PyASCIIObject", "length"), "unicode_object.length"),
    "STRING_STATE": (at("PyASCIIObject", "state"), "unicode_object.state"),
    "STRING_KIND_BIT": ("kind_bit()", None),
    "STRING_ASCII_DATA": ("sizeof(PyASCIIObject)", "unicode_object.asciiobject_size"),
    "STRING_WIDE_DATA": ("sizeof(PyCompactUnicodeObject)", None),
    "DICT_KEYS": (at("PyDictObject", "ma_keys"), "dict_object.ma_keys"),
    "DICT_VALUES": (at("PyDictObject", "ma_values"), "dict_object.ma_values"),
    "DICT_BEFORE_OBJECT": (by_version(v11="24", v13="-MANAGED_DICT_OFFSET"), None),
    "VALUES_ITEMS": (at("PyDictValues", by_version(v11="values")), None),
    # Before 3.11, no installed header describes a dictionary's keys.
    "KEYS_COUNT": (at("PyDictKeysObject", "dk_nentries") if MINOR >= 11 else "32", None),
    "KEYS_INDICES": (at("PyDictKeysObject", "dk_indices") if MINOR >= 11 else "40", None),
    "INTERPRETER_MODULES": (
        at("PyInterpreterState", by_version(v9="modules", v12="imports.modules")),
        "interpreter_state.imports_modules"),
    "INTERPRETER_GC": (not FREE_THREADED and at("PyInterpreterState", "gc"),
                       "interpreter_state.gc"),
    "GC_GENERATIONS": (not FREE_THREADED and at("struct _gc_runtime_state", "generations"), None),
    "THREAD_DICT": (at("PyThreadState", "dict"), None),
    "MODULE_STATE": (at("PyModuleObject", by_version(v14="md_state")), None),
    "TYPE_BASE": (at("PyTypeObject", "tp_base"), None),
    "TUPLE_ITEMS": (at("PyTupleObject", "ob_item"), "tuple_object.ob_item"),
    "SET_MASK": (at("PySetObject", "mask"), None),
    "FUNCTION_CLOSURE": (at("PyFunctionObject", "func_closure"), None),
    "GENERATOR_FRAME": (at("PyGenObject", by_version(v9="gi_frame", v11="gi_iframe")),
                        by_version(v14="gen_object.gi_iframe")),
    "GENERATOR_STATE": (at("PyGenObject", by_version(v11="gi_frame_state")),
                        by_version(v14="gen_object.gi_frame_state")),
    "STATE_CREATED": (MINOR >= 10 and "(unsigned char)FRAME_CREATED", None),
    "STATE_EXECUTING": (MINOR >= 10 and "(unsigned char)FRAME_EXECUTING", None),
    "FRAME_STATE": (at(FRAME, by_version(v10="f_state", v11=None)), None),
    "FRAME_VALUES": (at(FRAME, by_version(v9="f_valuestack", v11=None)), None),
    "FRAME_TOP": (at(FRAME, by_version(v9="f_stacktop", v10="f_stackdepth", v11="stacktop",
                                       v14="stackpointer")),
                  by_version(v14="interpreter_frame.stackpointer")),
    "FRAME_OBJECT_FRAME": (at("PyFrameObject", by_version(v11="f_frame")), None),
    "CODE_LOCAL_NAMES": (at("PyCodeObject", by_version(v9="co_varnames", v11="co_localsplusnames")),
                         "code_object.localsplusnames"),
    "CODE_CELL_NAMES": (at("PyCodeObject", by_version(v9="co_cellvars", v11=None)), None),
}

PROLOGUE = """
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_object.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe.h>
#include <internal/pycore_moduleobject.h>
#endif
#include <stddef.h>
static int kind_bit(void) {
    PyASCIIObject text = {0};
    unsigned bits;
    text.state.kind = 1;
    memcpy(&bits, &text.state, sizeof bits);
    return __builtin_ctz(bits);
}
"""


def measure():
    prints = "".join(
        f'printf("    [PY_{name}] = {{%d, %d}},\\n", (int)({value}), '
        f'(int)({at("_Py_DebugOffsets", MINOR >= 13 and published) or 0}));\n'
        for name, (value, published) in FIELDS.items() if value)
    include = sysconfig.get_path("include")
    with tempfile.TemporaryDirectory() as directory:
        source, program = Path(directory, "measure.c"), Path(directory, "measure")
        source.write_text(f"{PROLOGUE}int main(void) {{{prints}}}")
        subprocess.run([os.environ.get("CC", "cc"), "-O1", "-w", f"-I{include}",
                        f"-I{include}/internal", f"-I{include}/internal/mimalloc", source, "-o",
                        program], check=True)
        fields = subprocess.check_output([program], text=True)
    return f"{{{MINOR}, {str(FREE_THREADED).lower()}, {{\n{fields}}}}},\n"


if __name__ == "__main__":
    add_row(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("python.inc"),
            "measure_python.py", measure())
