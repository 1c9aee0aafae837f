/* Where a function's name stands for that one function. */
#pragma once

/* The numbers are part of the packed format. */
enum linkage {
    LINKAGE_UNKNOWN,
    LINKAGE_SHARED,   /* everywhere: any module may hold a copy, as of a C++ template */
    LINKAGE_EXTERNAL, /* in its module */
    LINKAGE_LOCAL,    /* at its place in the source */
    LINKAGE_PART,     /* a clone or cold part, whose symbol is local even if the function is not */
    LINKAGE_COUNT,
};
