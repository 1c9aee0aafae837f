#include "report/listing/jump_arrows.h"

enum {
    LANES = 5,
    MARGIN = LANES + 1, /* the last column holds the heads */
};
typedef char margin[MARGIN + 1];

static bool is_free(margin *margins, size_t first, size_t last, int lane)
{
    for (size_t row = first; row <= last; row++)
        if (margins[row][lane] != ' ' && margins[row][lane] != '-')
            return false;
    return true;
}

static void draw(margin *margins, const struct jump *jump)
{
    const size_t first = MIN(jump->from, jump->to), last = MAX(jump->from, jump->to);
    int lane = LANES - 1;
    while (lane >= 0 && !is_free(margins, first, last, lane))
        lane--;
    margins[jump->to][LANES] = '>';
    if (lane < 0)
        return;
    for (size_t row = first; row <= last; row++) {
        margins[row][lane] = row == first ? ',' : row == last ? '`' : '|';
        for (int column = lane + 1; column < MARGIN && (row == first || row == last); column++)
            margins[row][column] = margins[row][column] == ' ' ? '-' : margins[row][column];
    }
}

void draw_jump_arrows(struct listing *listing, jump_vec *jumps)
{
    margin *margins = arena_alloc(&listing->texts, listing->rows.count * sizeof *margins);
    for (size_t row = 0; row < listing->rows.count; row++)
        listing->rows.items[row].arrows = memset(margins[row], ' ', MARGIN);
    VEC_FOR (jump, jumps)
        jump->length = MAX(jump->from, jump->to) - MIN(jump->from, jump->to);
    VEC_SORT_BY(jumps, length);
    VEC_FOR (jump, jumps)
        draw(margins, jump);
}
