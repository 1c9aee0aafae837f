#include "report/query/short_name.h"

#include <ctype.h>

#include "format/base/text.h"

/* Just past the bracket that closes the one at `open`, or NULL. */
static const char *end_of_arguments(const char *open)
{
    int depth = 0;
    for (const char *at = open; *at; at++) {
        depth += (*at == '<') - (*at == '>' && at[-1] != '-');
        if (depth == 0)
            return at + 1;
    }
    return NULL;
}

void add_short_name(struct buf *out, const char *name, const char *stand_in)
{
    for (const char *at = name; *at;) {
        if (text_starts_with(at, "operator")) {
            const size_t length = strlen("operator") + strspn(at + strlen("operator"), "<>=-");
            buf_add(out, at, length);
            at += length;
            continue;
        }
        /* A bracket that follows no name opens one of Rust's "<Type as Trait>". */
        const bool follows_name =
            at > name && (isalnum((unsigned char)at[-1]) || strchr("_:)]", at[-1]));
        const char *end = *at == '<' && follows_name ? end_of_arguments(at) : NULL;
        if (end) {
            buf_add_text(out, stand_in);
            at = end;
        } else {
            buf_add_byte(out, (uint8_t)*at++);
        }
    }
}
