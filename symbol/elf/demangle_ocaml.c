/*
 * A symbol is "caml", the modules, the name, and a number that changes from build to build. What
 * parts them is "__" up to OCaml 5.0, and then "." or "$". Other signs than letters and digits are
 * written as "$2b", or as "$$2b" where "$" parts names.
 */
#include "symbol/elf/demangle_ocaml.h"

#include <ctype.h>

#include "format/base/text.h"

static size_t escape_length(const char *text)
{
    const size_t signs = strspn(text, "$");
    return signs && signs <= 2 && strspn(text + signs, "0123456789abcdef") >= 2 &&
                   (signs == 2 || isdigit((unsigned char)text[signs]))
               ? signs + 2
               : 0;
}

static size_t separator_length(const char *text)
{
    return text_starts_with(text, "__") ? 2
                                        : *text == '.' || (*text == '$' && !escape_length(text));
}

static size_t length_without_number(const char *name)
{
    const char *last = strrchr(name, '_');
    const bool is_numbered = last && last[1] && !last[1 + strspn(last + 1, "0123456789")];
    return is_numbered ? (size_t)(last - name) : strlen(name);
}

static void add_value_name(const char *name, struct buf *out)
{
    const bool is_operator = escape_length(name);
    buf_add_text(out, is_operator ? "(" : "");
    for (const char *end = name + length_without_number(name); name < end;) {
        const size_t length = escape_length(name);
        char digits[3] = "";
        if (length)
            memcpy(digits, name + length - 2, 2);
        const uint8_t escaped = (uint8_t)strtoul(digits, NULL, 16);
        buf_add_byte(out, escaped ? escaped : (uint8_t)*name);
        name += escaped ? length : 1;
    }
    buf_add_text(out, is_operator ? ")" : "");
    buf_add_text(out, name);
}

bool is_ocaml_symbol(const char *symbol)
{
    return text_starts_with(symbol, "caml") && isupper((unsigned char)symbol[strlen("caml")]);
}

bool demangle_ocaml(const char *symbol, struct buf *out)
{
    if (!is_ocaml_symbol(symbol))
        return false;
    const char *const modules = symbol + strlen("caml");
    const char *rest = modules;
    while (isupper((unsigned char)*rest)) {
        size_t length = 0;
        while (rest[length] && !separator_length(rest + length))
            length++;
        if (!rest[length])
            break;
        buf_add(out, rest, length);
        buf_add_byte(out, '.');
        rest += length + separator_length(rest + length);
    }
    if (rest != modules)
        add_value_name(rest, out);
    return rest != modules;
}

void ocaml_names_deinit(struct ocaml_names *names)
{
    strtab_deinit(&names->stems);
    idmap_deinit(&names->counts);
}

static uint32_t stem_of(struct ocaml_names *names, const char *symbol)
{
    return strtab_intern_bytes(&names->stems, symbol, length_without_number(symbol));
}

size_t ocaml_needless_length(struct ocaml_names *names, const struct symtab *symbols,
                             const char *symbol)
{
    if (!is_ocaml_symbol(symbol))
        return 0;
    if (!names->is_counted) {
        names->is_counted = true;
        VEC_FOR (each, &symbols->symbols) {
            const uint32_t stem = is_ocaml_symbol(each->name) ? stem_of(names, each->name) : 0;
            idmap_put(&names->counts, stem, idmap_get(&names->counts, stem) + 1);
        }
    }
    const bool is_unique = idmap_get(&names->counts, stem_of(names, symbol)) == 1;
    return is_unique ? strlen(symbol) - length_without_number(symbol) : 0;
}
