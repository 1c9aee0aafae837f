/* Modules that lack names or frames. */
#include "format/profile/advice.h"
#include "format/profile/frame_name.h"
#include "report/text/quality/findings.h"
#include "report/text/quality/jit_advice.h"

#define MAX_MODULES_NAMED 3
#define NOTABLE_CALLER_SHARE 0.05

struct troubled {
    uint64_t rank;
    uint32_t module;
};
typedef VEC(struct troubled) troubled_vec;

static const char *stored_advice(const struct profile *profile, uint32_t module)
{
    return profile_text(profile, profile->modules.items[module].advice);
}

static bool is_jit(const struct profile *profile, uint32_t module)
{
    return strcmp(module_name(profile, module), JIT_MODULE) == 0;
}

/* A JIT's code is the program's own, so its names matter even if the time is in what it calls. */
static bool hides_callers(const struct quality_shares *shares, uint32_t module)
{
    return is_jit(shares->profile, module) &&
           shares->under_unnamed_jit - shares->modules[module].unnamed >= NOTABLE_CALLER_SHARE;
}

static bool matters(const struct quality_shares *shares, uint32_t module)
{
    const char *advice = stored_advice(shares->profile, module);
    return shares->modules[module].unnamed >= NOTABLE_SHARE || hides_callers(shares, module) ||
           (advice[0] && !advice_is_on_names(advice) && shares->modules[module].is_shown);
}

char *module_advice(const struct quality_shares *shares, uint32_t module)
{
    const struct profile *profile = shares->profile;
    const char *advice = stored_advice(profile, module);
    if (advice[0] && !advice_is_on_names(advice))
        return xstrdup(advice);
    if (!matters(shares, module) || !profile_knows_quality(profile))
        return NULL;
    if (is_jit(profile, module))
        return jit_advice_on_names(shares);
    if (strcmp(module_name(profile, module), KERNEL_MODULE) != 0)
        return xstrdup(advice[0] ? advice : ADVICE_NO_SYMBOL);
    if (profile->origin.flags & RECORDED_ELSEWHERE)
        return xstrdup("the symbols of the kernel that ran then are not at hand");
    return xstrdup(profile->origin.flags & RECORDED_BY_USER
                       ? "the kernel hides its symbols; record with sudo"
                       : "/proc/kallsyms did not list that code, or kernel.kptr_restrict hides it");
}

static bool needs_package(const struct profile *profile, uint32_t module)
{
    const char *advice = stored_advice(profile, module);
    return text_starts_with(advice, ADVICE_STRIPPED) &&
           (strstr(advice, ADVICE_PACKAGE) || strstr(advice, ADVICE_LIBC_PACKAGE));
}

/* They have one cause and one remedy, so they share a line. */
static void explain_packages(struct quality_text *text, const struct quality_shares *shares,
                             const troubled_vec *packaged)
{
    AUTO_BUF struct buf names = {0};
    double unnamed = 0;
    for (size_t i = 0; i < packaged->count; i++) {
        const uint32_t module = packaged->items[i].module;
        unnamed += shares->modules[module].unnamed;
        if (i < MAX_MODULES_NAMED)
            buf_printf(&names, "%s%s",
                       i == 0                     ? ""
                       : i + 1 == packaged->count ? " and "
                                                  : ", ",
                       module_name(shares->profile, module));
    }
    if (packaged->count > MAX_MODULES_NAMED)
        buf_printf(&names, " and %zu more", packaged->count - MAX_MODULES_NAMED);
    const bool lacks_servers =
        strstr(stored_advice(shares->profile, packaged->items[0].module), ADVICE_SERVERS);
    add_finding(
        text, "%s unnamed in %s: they are stripped%s install their -dbgsym or -debuginfo packages.",
        percent(unnamed).text, buf_text(&names),
        lacks_servers ? "; set DEBUGINFOD_URLS, or" : ", and nothing was downloaded;");
}

static void explain_module(struct quality_text *text, const struct quality_shares *shares,
                           uint32_t module)
{
    const char *name = module_name(shares->profile, module);
    const double unnamed = shares->modules[module].unnamed;
    AUTO_FREE char *advice = module_advice(shares, module);
    if (hides_callers(shares, module))
        add_finding(text, "%s unnamed in %s, and %s with what it calls: %s.", percent(unnamed).text,
                    name, percent(shares->under_unnamed_jit).text, advice);
    else if (unnamed > 0)
        add_finding(text, "%s unnamed in %s: %s.", percent(unnamed).text, name, advice);
    else
        add_finding(text, "%s: %s.", name, advice);
}

void explain_modules(struct quality_text *text, const struct quality_shares *shares)
{
    const struct profile *profile = shares->profile;
    AUTO_VEC troubled_vec troubled = {0};
    for (uint32_t i = 1; i < profile->modules.count; i++) {
        const double share =
            shares->modules[i].unnamed +
            (profile->modules.items[i].truncated_samples ? shares->modules[i].truncated : 0);
        if (matters(shares, i))
            VEC_PUSH(&troubled, {~(uint64_t)(share * UINT32_MAX), i});
    }
    VEC_SORT_BY(&troubled, rank);
    AUTO_VEC troubled_vec packaged = {0};
    VEC_FOR (each, &troubled)
        if (needs_package(profile, each->module))
            VEC_PUSH(&packaged, *each);
    size_t lines = 0, left_out = 0;
    VEC_FOR (each, &troubled) {
        const bool is_grouped = packaged.count > 1 && needs_package(profile, each->module);
        if (is_grouped && each->module != packaged.items[0].module)
            continue;
        if (lines++ >= MAX_MODULES_NAMED)
            left_out += is_grouped ? packaged.count : 1;
        else if (is_grouped)
            explain_packages(text, shares, &packaged);
        else
            explain_module(text, shares, each->module);
    }
    if (left_out)
        add_finding(text, "%zu more modules lack names or frames: 'sprof info' lists them.",
                    left_out);
}
