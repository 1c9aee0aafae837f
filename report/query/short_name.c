#include "report/query/short_name.h"

#include <ctype.h>

#include "format/base/text.h"

/* By the index of each '<': just past the bracket that closes it, or 0. For the caller to free. */
static size_t *match_brackets(const char *name)
{
    size_t *ends = NEW_ARRAY(size_t, strlen(name) + 1);
    AUTO_VEC VEC(size_t) open = {0};
    for (size_t i = 0; name[i]; i++) {
        if (name[i] == '<')
            VEC_PUSH(&open, i);
        else if (name[i] == '>' && open.count && name[i - 1] != '-')
            ends[open.items[--open.count]] = i + 1;
    }
    return ends;
}

void add_short_name(struct buf *out, const char *name, const char *stand_in)
{
    AUTO_FREE size_t *ends = strchr(name, '<') ? match_brackets(name) : NULL;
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
        const size_t end = ends && follows_name ? ends[at - name] : 0;
        if (end) {
            buf_add_text(out, stand_in);
            at = name + end;
        } else {
            buf_add_byte(out, (uint8_t)*at++);
        }
    }
}
