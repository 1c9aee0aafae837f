/* Where HotSpot keeps what sprof reads, as the tables in its own memory tell. */
#pragma once

#include "record/runtime/script_walk.h"

#define MAX_CODE_HEAPS 4

/* hotspot_layout.c has HotSpot's own name for each. */
enum jvm_member {
    JVM_BLOB_NAME,
    JVM_BLOB_SIZE,
    JVM_BLOB_FRAME_SIZE,
    JVM_BLOB_FRAME_COMPLETE,
    JVM_BLOB_DATA,
    JVM_BLOB_CODE,
    JVM_COMPILED_METHOD,
    JVM_COMPILED_ID,
    JVM_COMPILED_ENTRY,
    JVM_COMPILED_LOOP_ENTRY,
    JVM_COMPILED_STUBS,
    JVM_COMPILED_DEOPTIMIZER,
    JVM_COMPILED_HANDLE_DEOPTIMIZER,
    JVM_COMPILED_ORIGINAL_PC,
    JVM_COMPILED_POINTS,
    JVM_COMPILED_SCOPES,
    JVM_POINT_PC,
    JVM_POINT_SCOPE,
    JVM_HEAP_MEMORY,
    JVM_HEAP_MAP,
    JVM_HEAP_SHIFT,
    JVM_SPACE_START,
    JVM_SPACE_END,
    JVM_BLOCK_USED,
    JVM_METHOD_CONSTANT,
    JVM_CONSTANT_POOL,
    JVM_CONSTANT_WORDS,
    JVM_CONSTANT_FLAGS,
    JVM_CONSTANT_CODE_SIZE,
    JVM_CONSTANT_NAME,
    JVM_CONSTANT_SIGNATURE,
    JVM_POOL_CLASS,
    JVM_CLASS_NAME,
    JVM_CLASS_POOL,
    JVM_SYMBOL_LENGTH,
    JVM_SYMBOL_TEXT,
    JVM_THREAD_ANCHOR,
    JVM_THREAD_STACK_END,
    JVM_THREAD_STACK_SIZE,
    JVM_THREAD_OBJECT,
    JVM_CALL_ANCHOR,
    JVM_ANCHOR_SP,
    JVM_ANCHOR_FP,
    JVM_ANCHOR_PC,
    JVM_INTERPRETER,
    JVM_QUEUE_START,
    JVM_QUEUE_SIZE,
    JVM_CALL_RETURN,
    JVM_FLAGS,
    JVM_FLAG_COUNT,
    JVM_FLAG_NAME,
    JVM_FLAG_VALUE,
    JVM_SIZE_OF_FLAG,
    JVM_SIZE_OF_CONSTANT,
    JVM_SIZE_OF_POOL,
    JVM_SIZE_OF_BLOCK,
    JVM_SIZE_OF_POINT,
    /* Only some versions have the rest. */
    JVM_ONLY_HEAP,
    JVM_HEAPS,
    JVM_CALL_SLOT,
    JVM_LIST_COUNT,
    JVM_LIST_ITEMS,
    JVM_COMPILED_METADATA,
    JVM_COMPILED_DEPENDENCIES,
    JVM_COMPILED_IMMUTABLE,
    JVM_BLOB_MUTABLE,
    JVM_BLOB_RELOCATION_SIZE,
    JVM_POOL_FILE,
    JVM_CLASS_FILE,
    JVM_CLASS_FIELDS,
    JVM_CLASS_FIELD_COUNT,
    JVM_CLASS_FIELD_STREAM,
    JVM_BYTES_DATA,
    JVM_SHORTS_DATA,
    JVM_HANDLE_OBJECT,
    JVM_OBJECT_BASE,
    JVM_OBJECT_SHIFT,
    JVM_THREAD_CLASS,
    JVM_STRING_CLASS,
    JVM_MEMBER_COUNT,
};

#define FIRST_OPTIONAL_MEMBER JVM_ONLY_HEAP

struct jvm_place {
    uint64_t at;   /* a field's offset, a static one's address, a type's size or a constant */
    uint8_t width; /* 0 if this version has no such thing */
    bool is_signed;
};

/* Compiled code lies in segments. The map has a byte for each, which leads back to its block. */
struct code_heap {
    uint64_t start, end, map;
    unsigned shift;
};

struct jvm {
    struct script_process base;
    bool is_known; /* all that follows; it is not while the machine starts */
    bool has_failed;
    uint64_t next_try;
    struct jvm_place members[JVM_MEMBER_COUNT];
    size_t heap_count;
    struct code_heap heaps[MAX_CODE_HEAPS];
    struct stack_span code, interpreter;
    uint64_t call_return;     /* where the outermost Java frame of each run returns to */
    uint64_t name_of_methods; /* the address of what their blobs are called, once that is seen */
    struct {
        bool debug_non_safepoints, compressed_objects, compressed_classes, compact_headers, zgc;
    } flags;
    struct {
        uint64_t thread_name, string_value, string_coder;
    } offsets; /* in Java's own objects; 0 until they are needed */
};

static inline struct jvm *jvm_of(const struct script_walk *walk)
{
    return CONTAINER_OF(walk->process, struct jvm, base);
}

static inline bool jvm_has(const struct script_walk *walk, enum jvm_member member)
{
    return jvm_of(walk)->members[member].width;
}

static inline uint64_t jvm_at(const struct script_walk *walk, enum jvm_member member)
{
    return jvm_of(walk)->members[member].at;
}

/* The member of the structure at `base`; with 0, a static one. */
uint64_t jvm_read(struct script_walk *walk, uint64_t base, enum jvm_member member);

/* A packed number. Since Java 20 they avoid the zero byte. */
uint32_t jvm_unpack(const struct script_walk *walk, struct cursor *in);

enum jvm_state {
    JVM_READY,
    JVM_STARTING,
    JVM_UNREADABLE,
};

/* Learns the layout, unless that is known. */
enum jvm_state jvm_learn(struct script_walk *walk);
