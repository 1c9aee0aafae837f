/* Draws a listing's jumps in a margin beside it. */
#pragma once

#include "report/listing/listing.h"

/* Indexes of rows. */
struct jump {
    uint64_t length;
    size_t from, to;
};
typedef VEC(struct jump) jump_vec;

/* Gives every row its `arrows`. Short jumps get the inner lanes, and some may get none. */
void draw_jump_arrows(struct listing *listing, jump_vec *jumps);
