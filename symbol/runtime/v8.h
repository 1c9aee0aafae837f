/* V8, the engine of node. */
#pragma once

/*
 * Its image's facts. Most are offsets in bytes, named by class and member. v8.c has the symbol that
 * publishes each; one that a version does not publish is 0.
 */
enum v8_fact {
    V8_FUNCTION_SHARED,
    V8_SHARED_NAME,
    V8_SHARED_SCRIPT,
    V8_SCRIPT_NAME,
    V8_SCRIPT_SOURCE,
    V8_SCOPE_FIRST_VARIABLE,
    V8_SCOPE_VARIABLE_COUNT,
    V8_BYTECODE_DATA,
    V8_CODE_FLAGS,
    V8_CODE_SIZE,
    V8_CODE_HEADER,
    V8_STREAM_HEADER,
    V8_KIND_BASELINE,
    V8_INDEX_LITERALS,
    V8_INDEX_INLININGS,
    V8_INDEX_SHARED,
    V8_INDEX_WRAPPED_SHARED,
    V8_TYPE_SHARED,
    V8_TYPE_SCRIPT,
    V8_TYPE_SCOPE,
    V8_TYPE_BYTECODE,
    V8_TYPE_CODE,
    V8_TYPE_DEBUG_INFO,
    V8_TYPE_BYTES,
    V8_TYPE_TRUSTED_BYTES,
    V8_FRAME_WASM,
    V8_BYTECODE_REGISTER,
    V8_OFFSET_REGISTER,
    V8_SMI_SHIFT,
    /* No version publishes these. */
    V8_SHARED_LITERAL_ID,
    V8_SCRIPT_ID,
    V8_SCRIPT_FIRST_LINE,
    V8_BYTECODE_POSITIONS,
    V8_CODE_DEOPTIMIZATION,
    V8_CODE_POSITIONS,
    V8_CODE_START,
    V8_FIRST_EXIT_MODE, /* of the relocations that describe a way out of optimised code */
    /* The ELF addresses of its built-in routines, which are generated code too. */
    V8_BUILTINS_START,
    V8_BUILTINS_END,
    V8_FACT_COUNT,
};
