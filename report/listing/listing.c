#include "report/listing/listing.h"

#include "format/base/text.h"

void listing_deinit(struct listing *listing)
{
    VEC_FREE(&listing->rows);
    arena_deinit(&listing->texts);
}

size_t listing_hottest(const struct listing *listing)
{
    size_t hottest = 0;
    for (size_t i = 1; i < listing->rows.count; i++) {
        const struct listing_row *row = &listing->rows.items[i],
                                 *best = &listing->rows.items[hottest];
        if (row->self > best->self || (row->self == best->self && row->total > best->total))
            hottest = i;
    }
    return hottest;
}

void listing_say(struct listing *listing, enum row_kind kind, const char *format, ...)
{
    AUTO_FREE char *raw = FORMAT_ARGUMENTS(format);
    AUTO_BUF struct buf text = {0};
    text_add_printable(&text, raw);
    VEC_PUSH(&listing->rows,
             {.kind = kind, .text = arena_copy(&listing->texts, buf_text(&text), text.size + 1)});
}
