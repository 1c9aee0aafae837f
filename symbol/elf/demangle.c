#include "symbol/elf/demangle.h"

#include <ctype.h>
#include <setjmp.h>

#include "config.h"
#include "format/base/text.h"

/* Keeps libiberty from declaring its own basename. */
#define HAVE_DECL_BASENAME 1
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

/* The demangler's stack use grows with the name, by about 100 bytes a character. */
#define MAX_MANGLED_LENGTH 16384
#define MAX_DEMANGLED_LENGTH (256 * KIB)

/* Go names hold dots too: "main.part" is a function, and "main.part.0" a part of one. */
static bool is_compiler_suffix(const char *suffix)
{
    static const char *const alone[] = {".cold", ".warm", ".localalias", ".abi0"};
    static const char *const numbered[] = {".cold.",   ".isra.",       ".constprop.",
                                           ".part.",   ".lto_priv.",   ".llvm.",
                                           ".__uniq.", ".localalias.", ".specialized."};
    for (size_t i = 0; i < ARRAY_SIZE(numbered); i++)
        if (text_starts_with(suffix, numbered[i]))
            return isdigit((unsigned char)suffix[strlen(numbered[i])]);
    return text_is_among(suffix, alone, ARRAY_SIZE(alone));
}

static void cut_compiler_suffix(char *name)
{
    for (char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        if (dot != name && is_compiler_suffix(dot)) {
            *dot = '\0';
            return;
        }
    }
}

/* The length of a parameter list at `text` that only qualifies what follows, or 0. */
static size_t qualifying_parameters(const char *text)
{
    size_t length = 0;
    for (int depth = 0; text[length];) {
        depth += (text[length] == '(') - (text[length] == ')');
        length++;
        if (depth == 0)
            break;
    }
    if (text_starts_with(text + length, " const"))
        length += strlen(" const");
    return text_starts_with(text + length, "::") ? length : 0;
}

/* Drops ABI tags, and the parameters of the function that a lambda or local class is in. */
static void add_tidied(const char *name, struct buf *out)
{
    for (const char *at = name; *at;) {
        size_t skip = 0;
        if (*at == '[' && text_starts_with(at, "[abi:") && strchr(at, ']')) {
            skip = strcspn(at, "]") + 1;
        } else if (*at == '(' && at > name && !text_starts_with(at, "(anonymous namespace)")) {
            const bool call_operator = at - name >= 8 && text_starts_with(at - 8, "operator()");
            skip = call_operator ? 0 : qualifying_parameters(at);
        }
        if (skip)
            at += skip;
        else
            buf_add_byte(out, (uint8_t)*at++);
    }
}

struct collector {
    struct buf text;
    jmp_buf too_long;
};

/* Back-references can double a name again and again, and the demanglers cannot be told to stop. */
static void collect(const char *text, size_t length, void *context)
{
    struct collector *collector = context;
    if (collector->text.size + length > MAX_DEMANGLED_LENGTH)
        longjmp(collector->too_long, 1);
    buf_add(&collector->text, text, length);
}

static bool run_demanglers(const char *name, struct collector *collector, struct buf *out)
{
    if (setjmp(collector->too_long))
        return false;
    /* Rust's first mangling is also valid C++, so it must be tried first. */
    if (rust_demangle_callback(name, 0, collect, collector)) {
        buf_add(out, collector->text.bytes, collector->text.size);
        return true;
    }
    collector->text.size = 0;
    if (!cplus_demangle_v3_callback(name, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, collect, collector))
        return false;
    add_tidied(buf_text(&collector->text), out);
    return true;
}

static bool add_demangled(const char *name, struct buf *out)
{
    if (name[0] != '_' || strlen(name) > MAX_MANGLED_LENGTH)
        return false;
    struct collector collector = {0};
    const bool is_demangled = run_demanglers(name, &collector, out);
    buf_deinit(&collector.text);
    return is_demangled;
}

static bool run_for_signature(const char *name, struct collector *collector)
{
    if (setjmp(collector->too_long))
        return false;
    return !rust_demangle_callback(name, 0, collect, collector) &&
           cplus_demangle_v3_callback(
               name, DMGL_ANSI | DMGL_PARAMS | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT, collect,
               collector);
}

bool demangle_signature(const char *symbol, struct buf *out)
{
    if (!text_starts_with(symbol, "_Z") || strlen(symbol) > MAX_MANGLED_LENGTH)
        return false;
    AUTO_FREE char *name = xstrndup(symbol, strcspn(symbol, ".@"));
    struct collector collector = {0};
    const bool is_demangled = run_for_signature(name, &collector);
    buf_add(out, collector.text.bytes, is_demangled ? collector.text.size : 0);
    buf_deinit(&collector.text);
    return is_demangled;
}

void demangle(const char *symbol, struct buf *out)
{
    AUTO_FREE char *name = xstrndup(symbol, symbol[0] == '@' ? SIZE_MAX : strcspn(symbol, "@"));
    cut_compiler_suffix(name);
    if (!add_demangled(name, out))
        buf_add_text(out, name);
    if (text_ends_with(symbol, "@plt"))
        buf_add_text(out, "@plt");
}
