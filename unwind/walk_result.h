/* The frames that a walk has found, and why it ended. */
#pragma once

#include "format/base/vec.h"
#include "format/event/script.h"
#include "unwind/code_map.h"

struct walk_frame {
    uint64_t address;
    enum address_kind kind;
    uint64_t sp; /* 0 for a frame from the kernel's chain */
    const struct code_site *site;
    const struct bridge
        *bridge; /* if it stands for all the frames of that; borrowed from the sample */
};
typedef VEC(struct walk_frame) walk_frame_vec;

enum walk_stop {
    STOP_ROOT,
    STOP_STACK_ENDS,       /* the caller lies beyond what was copied */
    STOP_NO_RULE,          /* no unwind data, and nothing else gave a believable caller */
    STOP_BAD_FRAME,        /* the rule led to no code, or backwards */
    STOP_NO_ADDRESS,       /* unwind data led to a word that is no address of code */
    STOP_NO_FRAME_POINTER, /* the kernel's chain met code that does not keep it up */
};

struct walk {
    walk_frame_vec frames; /* innermost first; reused by the next walk */
    enum walk_stop stop;
    bool guessed;      /* some step had no unwind data behind it */
    bool skips_caller; /* a frame is missing between the first two */
};
