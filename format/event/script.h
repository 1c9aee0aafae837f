/* Frames of interpreted code, as samples carry them. The numbers are part of the file format. */
#pragma once

#include <stddef.h>

#include "format/event/language.h"

#define MAX_SCRIPT_FRAMES 16384 /* in one stack */
#define MAX_SCRIPT_STACKS 4

#define MAX_BRIDGES 4096

/* A script function of this name stands for frames that are missing. */
#define SCRIPT_GAP_NAME "[truncated]"

struct script_function {
    uint64_t key; /* script_function_key of the rest */
    const struct language *language;
    uint32_t first_line;
    const char *name;
    const char *file; /* empty for a method written in C */
};

uint64_t script_function_key(const struct script_function *function);

/* Where a script frame goes among the native ones. */
enum script_anchor {
    ANCHOR_NONE,   /* right below its caller */
    ANCHOR_STACK,  /* below the native frame that holds this stack address */
    ANCHOR_RUN_BY, /* below the next native frame of the function at this runtime address */
    ANCHOR_CALLS,  /* above that frame */
    ANCHOR_FRAME,  /* it is a frame of generated code at this stack address, within a bridge */
    ANCHOR_KIND_COUNT,
};

struct script_frame {
    const struct script_function *function;
    uint32_t line; /* 0 if unknown */
    enum script_anchor anchor_kind;
    uint64_t anchor;
};

/* The frames that one runtime has on a thread. */
struct script_stack {
    size_t count;
    const struct script_frame *frames; /* outermost first */
};

/* Whether its frames were found in the sample's own copy of the stack. It must have some. */
static inline bool script_stack_is_generated(const struct script_stack *stack)
{
    return stack->frames->anchor_kind == ANCHOR_FRAME;
}

enum bridge_kind {
    BRIDGE_SURE,
    BRIDGE_SEARCHED, /* it holds only if the native frames below it end at its start */
    BRIDGE_GUESSED,
    BRIDGE_KIND_COUNT,
};

/*
 * A run of frames of a runtime's generated code, which has no unwind data. The recorder has walked
 * it, and tells where the native frames go on.
 */
struct bridge {
    uint64_t start;  /* the stack pointer of its innermost frame */
    uint64_t record; /* of its outermost; the end of the first region if that was not reached */
    enum bridge_kind kind;
};

struct bridge_list {
    size_t count;
    const struct bridge *items; /* innermost first, all in the first region */
};
