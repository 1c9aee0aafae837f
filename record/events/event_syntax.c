#include "record/events/event_syntax.h"

#include <errno.h>

#include "format/base/text.h"
#include "record/events/catalog.h"
#include "record/events/pmu.h"

#define CALL_PREFIX "call:"
#define KPROBE_PREFIX "kprobe:"

/* A comma may also stand in a function's parameters, or between a PMU's slashes. */
char *event_text_next(const char **rest)
{
    const char *start = *rest + (**rest == '{'), *end = start;
    const bool is_call = text_starts_with(start, CALL_PREFIX);
    for (int depth = 0; *end && (*end != ',' || depth > 0); end++)
        if (is_call)
            depth += (*end == '(' || *end == '<') - (*end == ')' || *end == '>');
        else if (*end == '/')
            depth = !depth;
    *rest = *end ? end + 1 : NULL;
    /* perf's groups are taken apart. */
    return xstrndup(start, (size_t)(end - start) - (!is_call && end > start && end[-1] == '}'));
}

static const char *keep(struct strtab *texts, const char *text, size_t length)
{
    return strtab_text(texts, strtab_intern_bytes(texts, text, length));
}

static struct error *parse_call(const char *text, struct strtab *texts, struct event_spec *spec)
{
    const char *at = strchrnul(text, '@');
    spec->kind = SPEC_CALL;
    spec->omits_kernel = true;
    spec->subject = keep(texts, text, (size_t)(at - text));
    spec->file = *at ? strtab_keep(texts, at + 1) : NULL;
    return at == text || (*at && !at[1]) ? error_new("write call:FUNCTION or call:FUNCTION@FILE")
                                         : NULL;
}

static struct error *parse_kprobe(const char *text, struct strtab *texts, struct event_spec *spec)
{
    spec->kind = SPEC_KPROBE;
    spec->subject = strtab_keep(texts, text);
    /* It becomes part of a command to the kernel. */
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:+";
    return *text && !text[strspn(text, allowed)]
               ? NULL
               : error_new("write kprobe:FUNCTION, with one function of the kernel");
}

/* A stack begins where the interrupt came, so perf's p for precision has nothing to change. */
static bool take_modifiers(const char *letters, struct event_spec *spec)
{
    if (letters[strspn(letters, "ukpP")])
        return false;
    spec->omits_kernel = strchr(letters, 'u') && !strchr(letters, 'k');
    spec->omits_user = strchr(letters, 'k') && !strchr(letters, 'u');
    return true;
}

static struct error *take_term(char *term, struct strtab *texts, struct event_spec *spec)
{
    const char *key = strsep(&term, "=");
    if (term && *term && strcmp(key, "name") == 0) {
        spec->name = strtab_keep(texts, term);
        return NULL;
    }
    char *end = NULL;
    errno = 0;
    const uint64_t value = term ? strtoull(term, &end, 0) : 1;
    if (term && (errno || *end || *term < '0' || *term > '9'))
        return error_new("the %s of '%s' is not a number", key, spec->name);
    const bool is_period = strcmp(key, "period") == 0;
    if (!is_period && strcmp(key, "freq") != 0)
        return spec->pmu ? pmu_apply_term(spec->pmu, key, term ? &value : NULL, &spec->code)
                         : error_new("only period=, freq= and name= can go with %s", spec->name);
    if (!value || value > (is_period ? INT64_MAX : MAX_FREQUENCY))
        return error_new("the %s of '%s' is out of range", key, spec->name);
    spec->period = is_period ? value : 0;
    spec->frequency = is_period ? 0 : value;
    return NULL;
}

/* PMU/TERM,.../MODIFIERS, or an event in place of the PMU. */
static struct error *parse_with_terms(char *text, struct strtab *texts, struct event_spec *spec)
{
    const char *head = strsep(&text, "/");
    char *terms = strsep(&text, "/");
    if (!text || !take_modifiers(text + (*text == ':'), spec))
        return error_new("write '%s' as PMU/TERM=VALUE,.../, and then perhaps u or k", spec->name);
    if (pmu_type(head, &spec->code.type)) {
        spec->kind = SPEC_HARDWARE;
        spec->pmu = strtab_keep(texts, head);
    } else {
        TRY(error_context(catalog_find(head, texts, spec), "this machine has no PMU '%s'", head));
    }
    for (char *term; (term = strsep(&terms, ","));)
        if (*term)
            TRY(take_term(term, texts, spec));
    return NULL;
}

struct error *event_text_parse(const char *text, struct strtab *texts, struct event_spec *spec)
{
    spec->name = strtab_keep(texts, text);
    if (text_starts_with(text, CALL_PREFIX))
        return parse_call(text + strlen(CALL_PREFIX), texts, spec);
    if (text_starts_with(text, KPROBE_PREFIX))
        return parse_kprobe(text + strlen(KPROBE_PREFIX), texts, spec);
    AUTO_FREE char *copy = xstrdup(text);
    if (strchr(copy, '/'))
        return parse_with_terms(copy, texts, spec);
    char *colon = strrchr(copy, ':');
    const bool is_modified = colon && colon[1] && take_modifiers(colon + 1, spec);
    if (is_modified)
        *colon = '\0';
    TRY(catalog_find(copy, texts, spec));
    if (is_modified && (spec->omits_kernel || spec->omits_user)) {
        AUTO_FREE char *name = xasprintf("%s:%c", spec->name, spec->omits_kernel ? 'u' : 'k');
        spec->name = strtab_keep(texts, name);
    }
    return NULL;
}
