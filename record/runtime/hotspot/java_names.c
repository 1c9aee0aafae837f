#include "record/runtime/hotspot/java_names.h"

#include <ctype.h>

#include "format/base/text.h"

/* Class files spell a character beyond 16 bits as two surrogates, of three bytes each. */
static void add_text(struct buf *out, const char *text, size_t length, char for_slash)
{
    const uint8_t *at = (const uint8_t *)text, *end = at + length;
    while (at < end) {
        if (end - at >= 6 && at[0] == 0xed && at[1] >> 4 == 0xa && at[3] == 0xed) {
            utf8_add(out, 0x10000 + ((at[1] & 0xfU) << 16 | (at[2] & 0x3fU) << 10 |
                                     (at[4] & 0xfU) << 6 | (at[5] & 0x3fU)));
            at += 6;
        } else {
            /* A name may hold parentheses, which would read as the start of its parameters. */
            const uint8_t byte = *at++;
            buf_add_byte(out, byte == '/'   ? (uint8_t)for_slash
                              : byte == '(' ? '['
                              : byte == ')' ? ']'
                                            : byte);
        }
    }
}

/* "Main$$Lambda$14+0x0000000800c03000" has a serial number and an address. */
static size_t lasting_length(const char *name)
{
    static const char lambda[] = "$$Lambda";
    const char *found = strstr(name, lambda);
    if (found)
        return (size_t)(found - name) + strlen(lambda);
    const char *address = strstr(name, "+0x");
    if (address)
        return (size_t)(address - name);
    const char *slash = strrchr(name, '/');
    return slash && isdigit((unsigned char)slash[1]) ? (size_t)(slash - name) : strlen(name);
}

void java_add_class(struct buf *out, const char *name)
{
    add_text(out, name, lasting_length(name), '.');
}

void java_add_method(struct buf *out, const char *name)
{
    buf_add_byte(out, '.');
    add_text(out, name, strlen(name), '/');
}

/* Returns what follows the type, or NULL. */
static const char *add_type(struct buf *out, const char *type)
{
    static const char letters[] = "BCDFIJSZ";
    static const char *const primitives[] = {"byte", "char", "double", "float",
                                             "int",  "long", "short",  "boolean"};
    const size_t dimensions = strspn(type, "[");
    type += dimensions;
    const char *letter = *type ? strchr(letters, *type) : NULL,
               *last = *type == 'L' ? strchr(type, ';') : NULL;
    if (letter) {
        buf_add_text(out, primitives[letter - letters]);
    } else if (last) {
        const char *slash = memrchr(type, '/', (size_t)(last - type));
        type = slash ? slash : type;
        add_text(out, type + 1, (size_t)(last - type) - 1, '.');
    } else {
        return NULL;
    }
    for (size_t i = 0; i < dimensions; i++)
        buf_add_text(out, "[]");
    return (letter ? type : last) + 1;
}

bool java_add_parameters(struct buf *out, const char *signature)
{
    if (*signature != '(')
        return false;
    buf_add_byte(out, '(');
    for (const char *at = signature + 1; *at != ')';) {
        buf_add_text(out, at > signature + 1 ? ", " : "");
        if (!(at = add_type(out, at)))
            return false;
    }
    buf_add_byte(out, ')');
    return true;
}

void java_add_path(struct buf *out, const char *class_name, const char *file)
{
    const char *slash = memrchr(class_name, '/', lasting_length(class_name));
    if (slash && !strchr(file, '/'))
        add_text(out, class_name, (size_t)(slash - class_name) + 1, '/');
    buf_add_text(out, file);
}
