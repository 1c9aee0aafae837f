/* Where CRuby keeps what sprof reads. layouts/measure_ruby.rb makes the table of what varies. */
#pragma once

#include <stdint.h>

/* Offsets in bytes, named by structure and member, unless a comment says otherwise. */
enum ruby_field {
    RB_STRING_EMBEDDED,
    RB_STRING_HAS_LENGTH, /* whether an embedded one has it in a word, rather than in its flags */
    RB_BODY_BASE_LABEL,   /* the path comes before it; the label and first line come after */
    RB_FIRST_LINE_IS_TAGGED,
    RB_BODY_ROWS, /* of the line table; their count and index follow */
    RB_ROW_SIZE,
    RB_THREAD_NAME, /* where a mutex has 40 bytes */
    RB_FRAME_SIZE,
    RB_CLASS_PATH, /* 0 before 3.3, where this and the next are instance variables */
    RB_CLASS_ATTACHED,
    RB_CLASS_VARIABLES,
    RB_SINGLETON_BIT,
    RB_FIELD_COUNT,
};

struct ruby_layout {
    unsigned major, minor;
    uint16_t at[RB_FIELD_COUNT];
};

/* NULL for an unknown version. */
const struct ruby_layout *ruby_layout_for(unsigned major, unsigned minor);
