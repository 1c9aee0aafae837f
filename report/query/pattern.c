#include "report/query/pattern.h"

#include "format/base/buf.h"
#include "format/base/text.h"

/* Of an escape such as \d, the members of a POSIX bracket expression; or NULL. */
static const char *class_members(char letter)
{
    return letter == 'd'   ? "0-9"
           : letter == 'w' ? "[:alnum:]_"
           : letter == 's' ? "[:space:]"
                           : NULL;
}

/* POSIX knows no escapes between brackets. Returns what follows them. */
static const char *translate_brackets(const char *text, struct buf *out)
{
    const size_t opening = 1 + (text[1] == '^');
    buf_add(out, text, opening);
    text += opening;
    for (const char *first = text; *text && (*text != ']' || text == first);) {
        const char *class_end = text_starts_with(text, "[:") ? strstr(text, ":]") : NULL;
        const bool is_escape = text[0] == '\\' && text[1];
        const size_t length = class_end ? (size_t)(class_end - text) + 2 : 1U + is_escape;
        if (is_escape && class_members(text[1]))
            buf_add_text(out, class_members(text[1]));
        else if (is_escape && strchr("[]^-", text[1]))
            buf_printf(out, "[.%c.]", text[1]);
        else
            buf_add(out, text + is_escape, length - is_escape);
        text += length;
    }
    return text;
}

static void translate(const char *text, struct buf *out)
{
    while (*text) {
        size_t length = text[0] == '\\' && text[1] ? 2 : 1;
        if (*text == '[') {
            length = (size_t)(translate_brackets(text, out) - text);
        } else if (text_starts_with(text, "\\d") || text_starts_with(text, "\\D")) {
            buf_add_text(out, text[1] == 'd' ? "[0-9]" : "[^0-9]");
        } else if (text_starts_with(text, "\\<") || text_starts_with(text, "\\>")) {
            buf_add_byte(out, (uint8_t)text[1]); /* brackets to pprof, word edges to glibc */
        } else if (text_starts_with(text, "(?:")) {
            buf_add_byte(out, '(');
            length = 3;
        } else {
            buf_add(out, text, length);
        }
        text += length;
    }
}

struct error *pattern_init(struct pattern *pattern, const char *text)
{
    pattern->is_set = false;
    if (!text)
        return NULL;
    const bool any_case = text_starts_with(text, "(?i)");
    AUTO_BUF struct buf posix = {0};
    translate(any_case ? text + strlen("(?i)") : text, &posix);
    const int code = regcomp(&pattern->regex, buf_text(&posix),
                             REG_EXTENDED | REG_NOSUB | (any_case ? REG_ICASE : 0));
    pattern->is_set = code == 0;
    if (code == 0)
        return NULL;
    char reason[128];
    regerror(code, &pattern->regex, reason, sizeof reason);
    return error_new("'%s' is not a regular expression: %s", text, reason);
}

void pattern_deinit(struct pattern *pattern)
{
    if (pattern->is_set)
        regfree(&pattern->regex);
    pattern->is_set = false;
}

bool pattern_matches(const struct pattern *pattern, const char *text)
{
    return pattern->is_set && regexec(&pattern->regex, text, 0, NULL, 0) == 0;
}

void pattern_add_literal(struct buf *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("\\^$.[]|()*+?{}", *text))
            buf_add_byte(out, '\\');
        buf_add_byte(out, (uint8_t)*text);
    }
}
