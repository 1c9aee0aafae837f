/* What a walk asks about code. */
#pragma once

#include "format/arch/stack_switch.h"
#include "format/base/vec.h"
#include "unwind/rule.h"

enum address_kind {
    ADDRESS_EXACT,  /* where a thread was interrupted */
    ADDRESS_RETURN, /* after a call, and perhaps in another function: look one byte back */
};

/* What is known of one address of code. */
struct code_site {
    const struct unwind_rule *rule; /* NULL if there is none */
    struct plain_rule plain;        /* the same, where it can be; it only saves time */
    bool keeps_frame_pointer;       /* as far as is known, a chain of them is sound here */
    bool follows_call;              /* its frame is named one byte back */
    bool has_code;                  /* its instructions can be looked at */
    bool is_anonymous;              /* no file holds it: a JIT has made it */
    bool is_unlisted;       /* and has not named it, so one such frame reads like any other */
    bool never_returned_to; /* no call ends here, so it cannot be a return address */
    bool is_trampoline;     /* an interpreter's stub, whose frame is two words at its call */
    bool may_run_main; /* it calls through a pointer, and at once hands the result to a function */
    enum stack_switch stack_switch;
    uint32_t switch_frame_size; /* by how much it has lowered the stack pointer before the switch */
};

/* The distance from the stack pointer to the CFA. */
struct frame_size {
    uint32_t at_least;
    bool is_exact;
};

enum likelihood {
    IMPOSSIBLE,
    POSSIBLE, /* through a pointer, a stub or a tail call */
    CERTAIN,
};

/* Runtime addresses. */
struct call_site {
    uint64_t returns_to;
    uint64_t function; /* the start of the one that makes the call */
};
typedef VEC(struct call_site) call_site_vec;

/* Embed this in the implementation. */
struct code_map {
    /* NULL if there is no code at the runtime address. The site must outlive the walk. */
    const struct code_site *(*find)(struct code_map *map, uint64_t address, enum address_kind kind);

    /* These three are for searching the stack, and are seldom needed. */
    struct frame_size (*frame_size)(struct code_map *map, const struct code_site *site);
    /* Whether the call that returns to `caller` leads to the function of `callee`. */
    enum likelihood (*calls)(struct code_map *map, const struct code_site *caller,
                             const struct code_site *callee);

    /* Appends the direct calls that lead to the site's function, also by stubs and tail calls. */
    void (*list_calls_to)(struct code_map *map, const struct code_site *callee,
                          call_site_vec *calls);

    /* Optional. Code that cannot be looked at has called some that can: it may be a trampoline. */
    void (*notice_call)(const struct code_site *caller, const struct code_site *callee);
};
