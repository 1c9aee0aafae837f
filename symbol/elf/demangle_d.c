#include "symbol/elf/demangle_d.h"

#include <ctype.h>

#include "format/base/alloc.h"
#include "format/base/text.h"
#include "symbol/elf/libiberty.h"

#define MAX_EXPANSION (16 * MIB)

/* How far back the reference after a Q leads: a number in base 26, whose last digit is small. */
static size_t reference_distance(const char *digits, size_t limit)
{
    size_t distance = 0;
    for (; isupper((unsigned char)*digits) && distance <= limit; digits++)
        distance = 26 * distance + (size_t)(*digits - 'A');
    distance = islower((unsigned char)*digits) ? 26 * distance + (size_t)(*digits - 'a') : 0;
    return distance <= limit ? distance : 0;
}

/*
 * References to earlier types can double a name again and again, and the demangler cannot be told
 * to stop. Such a type is at most all that lies between its start and the reference.
 */
static bool may_explode(const char *symbol)
{
    const size_t length = strlen(symbol);
    AUTO_FREE size_t *size_before = NEW_ARRAY(size_t, length + 1);
    for (size_t i = 0; i < length; i++) {
        const size_t target = i - (symbol[i] == 'Q' ? reference_distance(symbol + i + 1, i) : 0);
        const bool is_identifier = isdigit((unsigned char)symbol[target]);
        size_before[i + 1] =
            size_before[i] + 1 +
            (is_identifier && target < i ? MIN(strtoul(symbol + target, NULL, 10), length)
                                         : size_before[i] - size_before[target]);
        if (size_before[i + 1] > MAX_EXPANSION)
            return true;
    }
    return false;
}

/* The length of the text up to the first dot outside parentheses and quotes, or of all of it. */
static size_t component_length(const char *text, size_t *without_parameters)
{
    size_t length = 0, depth = 0;
    *without_parameters = SIZE_MAX;
    for (bool is_quoted = false; text[length] && (depth || text[length] != '.'); length++) {
        is_quoted ^= text[length] == '"';
        if (is_quoted)
            continue;
        if (text[length] == '(' && !depth++ && length && text[length - 1] != '!')
            *without_parameters = MIN(*without_parameters, length);
        depth -= text[length] == ')' && depth;
    }
    *without_parameters = MIN(*without_parameters, length);
    return length;
}

/* "shop.tally!(long).tally(long)" is the function that was written as shop.tally!(long). */
static void add_tidied(const char *name, struct buf *out)
{
    const char *previous = NULL;
    for (const char *at = name; *at;) {
        size_t kept;
        const size_t length = component_length(at, &kept);
        if (!previous || strncmp(previous, at, kept) != 0 || previous[kept] != '!') {
            buf_add_text(out, previous ? "." : "");
            buf_add(out, at, kept);
        }
        previous = at;
        at += length + (at[length] == '.');
    }
}

/* libiberty knows the marks of a `return scope` parameter only in their older order. */
static char *demangle_reordered(const char *symbol)
{
    AUTO_FREE char *reordered = xstrdup(symbol);
    for (char *marks = reordered; (marks = strstr(marks, "NkM"));) {
        marks[0] = 'M';
        marks[1] = 'N';
        marks[2] = 'k';
    }
    return may_explode(reordered) ? NULL : dlang_demangle(reordered, DMGL_DLANG);
}

/* libiberty wants a type, or a Z for none. Some have neither, or only refer to an earlier type. */
static char *demangle_untyped(const char *symbol)
{
    const char *end = symbol + strlen(symbol), *type = end - 1;
    while (type > symbol && isupper((unsigned char)type[-1]))
        type--;
    const bool is_reference = islower((unsigned char)end[-1]) && text_starts_with(type, "MQ");
    AUTO_FREE char *closed =
        xasprintf("%.*sZ", (int)((is_reference ? type : end) - symbol), symbol);
    return dlang_demangle(closed, DMGL_DLANG);
}

char *demangle_d_whole(const char *symbol)
{
    if (!text_starts_with(symbol, "_D") || may_explode(symbol))
        return NULL;
    char *name = dlang_demangle(symbol, DMGL_DLANG);
    name = name ? name : demangle_reordered(symbol);
    return name ? name : demangle_untyped(symbol);
}

bool demangle_d(const char *symbol, struct buf *out)
{
    AUTO_FREE char *name = demangle_d_whole(symbol);
    if (name)
        add_tidied(name, out);
    return name != NULL;
}
