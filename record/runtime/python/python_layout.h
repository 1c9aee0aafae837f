/* Where CPython keeps what sprof reads. layouts/measure_python.py makes the table. */
#pragma once

#include "record/runtime/remote.h"

/* Offsets in bytes, named by structure and member, unless a comment says otherwise. */
enum python_field {
    PY_RUNTIME_INTERPRETERS,
    PY_INTERPRETER_NEXT,
    PY_INTERPRETER_THREADS,
    PY_THREAD_NEXT,
    PY_THREAD_ID,     /* a pthread_t */
    PY_THREAD_FRAME,  /* not in 3.11 and 3.12, which keep it in the C frame */
    PY_THREAD_CFRAME, /* 3.10 to 3.12: a structure on the stack of the evaluation loop */
    PY_CFRAME_PREVIOUS,
    PY_CFRAME_FRAME,
    PY_FRAME_PREVIOUS,
    PY_FRAME_CODE,
    PY_FRAME_POSITION, /* an index before 3.11, then a pointer */
    PY_FRAME_ENTRY,    /* 3.11: whether C called it. Later: its owner */
    PY_FRAME_LOCALS,
    PY_FRAME_COPY, /* free-threaded builds: which copy of the instructions it runs */
    PY_CODE_COPIES,
    PY_CODE_NAME,
    PY_CODE_FILE,
    PY_CODE_FIRST_LINE,
    PY_CODE_LINES,
    PY_CODE_INSTRUCTIONS,
    PY_OBJECT_TYPE,
    PY_TYPE_NAME,
    PY_TYPE_FLAGS,
    PY_TYPE_BASIC_SIZE,
    PY_TYPE_DICT_OFFSET,
    PY_TYPE_SHARED_KEYS,
    PY_BYTES_SIZE,
    PY_BYTES_DATA,
    PY_STRING_LENGTH,
    PY_STRING_STATE,
    PY_STRING_KIND_BIT, /* in the state: three bits of width, then "compact" and "ASCII" */
    PY_STRING_ASCII_DATA,
    PY_STRING_WIDE_DATA,
    PY_DICT_KEYS,
    PY_DICT_VALUES,
    PY_DICT_BEFORE_OBJECT, /* how far below an instance its dictionary's slot lies */
    PY_VALUES_ITEMS,
    PY_KEYS_COUNT,
    PY_KEYS_INDICES,

    /* For tasks and local variables. */
    PY_INTERPRETER_MODULES,
    PY_INTERPRETER_GC, /* not in free-threaded builds, which keep no lists of objects */
    PY_GC_GENERATIONS,
    PY_THREAD_DICT,
    PY_MODULE_STATE,
    PY_TYPE_BASE,
    PY_TUPLE_ITEMS,
    PY_SET_MASK, /* its table follows */
    PY_FUNCTION_CLOSURE,
    PY_GENERATOR_FRAME, /* a pointer before 3.11, then the frame itself */
    PY_GENERATOR_STATE,
    PY_STATE_CREATED, /* these two are values of that byte */
    PY_STATE_EXECUTING,
    PY_FRAME_STATE,  /* 3.10 has it in the frame */
    PY_FRAME_VALUES, /* before 3.11: where its stack of values begins */
    PY_FRAME_TOP,    /* of that stack: an index in 3.10 to 3.13, else a pointer */
    PY_FRAME_OBJECT_FRAME,
    PY_CODE_LOCAL_NAMES,
    PY_CODE_CELL_NAMES, /* before 3.11, they are apart */
    PY_FIELD_COUNT,
};

struct python_layout {
    unsigned minor;
    uint32_t at[PY_FIELD_COUNT];
};

bool python_version_is_known(unsigned minor);

/*
 * The table's row, corrected by the offsets that the runtime publishes from 3.13 on. False if
 * those are of another version or of an unknown build.
 */
bool python_layout_load(struct python_layout *layout, unsigned minor, struct remote *remote,
                        uint64_t runtime);
