#include "symbol/elf/demangle.h"

#include <ctype.h>
#include <setjmp.h>

#include "format/base/text.h"
#include "symbol/elf/demangle_d.h"
#include "symbol/elf/demangle_ocaml.h"
#include "symbol/elf/libiberty.h"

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

bool is_mangled(const char *symbol)
{
    if (symbol[0] != '_')
        return is_ocaml_symbol(symbol);
    return symbol[1] == 'Z' || symbol[1] == 'R' ||
           (symbol[1] == 'D' &&
            (isdigit((unsigned char)symbol[2]) || strcmp(symbol, "_Dmain") == 0));
}

/* GCC's "parse.cold" is jumped to, and so has no frame beside that of "parse". LLVM's is called. */
bool is_split_part(const char *symbol)
{
    for (const char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.'))
        if ((text_starts_with(dot, ".part.") || text_starts_with(dot, ".cold.")) &&
            is_compiler_suffix(dot))
            return true;
    return false;
}

static bool add_demangled(const char *name, struct buf *out)
{
    if (name[0] != '_')
        return demangle_ocaml(name, out);
    if (strlen(name) > MAX_MANGLED_LENGTH)
        return false;
    if (demangle_d(name, out))
        return true;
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
    if (symbol[0] != '_' || strlen(symbol) > MAX_MANGLED_LENGTH)
        return false;
    AUTO_FREE char *name = xstrndup(symbol, strcspn(symbol, ".@"));
    if (!text_starts_with(name, "_Z")) {
        AUTO_FREE char *whole = demangle_d_whole(name);
        buf_add_text(out, whole ? whole : "");
        return whole != NULL;
    }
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
