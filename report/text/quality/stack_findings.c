/* Stacks that are truncated or guessed. */
#include "format/profile/advice.h"
#include "format/profile/events.h"
#include "format/profile/frame_name.h"
#include "report/text/quality/findings.h"
#include "report/text/quality/jit_advice.h"

#define NOTABLE_LATE_SHARE 0.03

static const struct {
    const char *name, *explanation;
} truncations[] = {
    [QUALITY_TRUNCATED_MOVED] =
        {"moved", "a deep stack changed before its outer part could be read; it helps to "
                  "record on a quieter machine"},
    [QUALITY_TRUNCATED_DENIED] = {"denied",
                                  "reading a deep stack's outer part needs ptrace permission"},
    [QUALITY_TRUNCATED_BOUND] =
        {"bound", "the stack is deeper than sprof reads: 64 MiB, or 256 KiB for a fiber's "
                  "stack without a guard page"},
    [QUALITY_TRUNCATED_NO_STACK] =
        {"no_stack", "the thread had no stack to read, as while it starts or exits, or "
                     "ran code that is in no known mapping"},
    [QUALITY_TRUNCATED_NO_BINARY] = {"no_binary",
                                     "a binary that unwinding needs is missing or has changed"},
    [QUALITY_TRUNCATED_NO_RULE] = {"no_unwind_data", "some code has no unwind data"},
    [QUALITY_TRUNCATED_BAD_FRAME] = {"bad_frame",
                                     "the unwind data did not match the stack, as happens in "
                                     "hand-written assembly and while stacks are being switched"},
    [QUALITY_TRUNCATED_FRAME_POINTER] = {"frame_pointer",
                                         "the chain of frame pointers ends early or passes the "
                                         "kernel's limit"},
    [QUALITY_TRUNCATED_32_BIT] = {"32_bit", "sprof does not unwind or name 32-bit programs"},
    [QUALITY_TRUNCATED_COPY] = {"copy", "perf kept too little of the stack, or none; record with "
                                        "sprof, or with --call-graph dwarf,65528"},
    [QUALITY_TRUNCATED_SCRIPT] = {"script",
                                  "a script's stack was deeper than 16,384 frames, changed while "
                                  "it was read, was in a throw() on Python 3.9, or was a virtual "
                                  "thread's, whose outer frames wait in Java's heap"},
};

const char *truncation_name(enum quality_figure cause)
{
    return truncations[cause].name;
}

static bool is_go(const struct profile *profile, uint32_t module)
{
    VEC_FOR (function, &profile->functions)
        if (function->module == module &&
            (text_starts_with(profile_text(profile, function->name), "runtime.") ||
             text_starts_with(profile_text(profile, function->name), "main.")))
            return true;
    return false;
}

/* The one in which most stacks end for want of unwind data, or 0. Missing binaries aside. */
static uint32_t module_without_rules(const struct quality_shares *shares)
{
    const struct profile *profile = shares->profile;
    uint32_t worst = 0;
    double most = 0;
    for (uint32_t i = 1; i < profile->modules.count; i++) {
        const struct profile_module *module = &profile->modules.items[i];
        const bool has_binary = !profile->quality.figures[QUALITY_TRUNCATED_NO_BINARY] ||
                                !module->advice ||
                                advice_is_on_names(profile_text(profile, module->advice));
        if (module->truncated_samples && has_binary && shares->modules[i].truncated > most) {
            most = shares->modules[i].truncated;
            worst = i;
        }
    }
    return worst;
}

static char *explain_missing_rules(const struct quality_shares *shares)
{
    const uint32_t module = module_without_rules(shares);
    if (!module)
        return xstrdup(truncations[QUALITY_TRUNCATED_NO_RULE].explanation);
    const char *name = module_name(shares->profile, module);
    if (strcmp(name, JIT_MODULE) == 0)
        return jit_advice_on_stacks(shares);
    const bool may_be_c =
        name[0] != '[' && !is_go(shares->profile, module) && !text_starts_with(name, "libjvm.so");
    return xasprintf("some code in %s has no unwind data%s", name,
                     may_be_c ? "; if it is C or C++, build it with -fasynchronous-unwind-tables "
                                "or -fno-omit-frame-pointer"
                              : "");
}

static char *explain_cause(const struct quality_shares *shares, int cause)
{
    const uint32_t flags = shares->profile->origin.flags;
    const char *explanation = truncations[cause].explanation;
    switch (cause) {
    case QUALITY_TRUNCATED_NO_RULE:
        return explain_missing_rules(shares);
    case QUALITY_TRUNCATED_MOVED:
        return xasprintf("%s%s", explanation, flags & RECORDED_BY_USER ? ", or as root" : "");
    case QUALITY_TRUNCATED_DENIED:
        return xasprintf("%s; %srecord %s", explanation,
                         flags & RECORDED_ATTACHED ? "launch the program from sprof, or " : "",
                         with_privileges(flags));
    case QUALITY_TRUNCATED_FRAME_POINTER:
        return xasprintf("%s; record %s", explanation,
                         flags & RECORDED_ELSEWHERE ? "with sprof" : "without --unwind fp");
    default:
        return xstrdup(explanation);
    }
}

/* Causes are counted for the whole recording. If it has but one, that is also the shown stacks'. */
static void explain_truncation(struct quality_text *text, const struct quality_shares *shares)
{
    const struct profile *profile = shares->profile;
    const uint64_t all = quality_truncated(&profile->quality);
    if (shares->truncated < NOTABLE_SHARE / 2)
        return;
    const bool is_whole = !shares->is_part && shares->counts_running &&
                          !profile_has_several_events(profile) &&
                          shares->counts_waiting == profile_has_waits(profile);
    for (int cause = FIRST_TRUNCATION; cause <= LAST_TRUNCATION; cause++) {
        const uint64_t periods = profile->quality.figures[cause];
        const double of_recording = share_of_samples(profile, periods);
        const bool is_exact = is_whole || periods == all;
        const double share = shares->truncated * fraction(periods, all);
        if (MAX(share, is_exact ? 0 : of_recording) < NOTABLE_SHARE / 2)
            continue;
        AUTO_FREE char *explanation = explain_cause(shares, cause);
        add_finding(text, "%s %struncated: %s.", percent(is_exact ? share : of_recording).text,
                    is_exact ? "" : "of the whole recording ", explanation);
    }
}

static void explain_guesses(struct quality_text *text, const struct quality_shares *shares)
{
    const char *of = shares->guessed_is_whole ? "of the whole recording " : "";
    const uint32_t flags = shares->profile->origin.flags;
    if (shares->inferred >= NOTABLE_SHARE)
        add_finding(
            text,
            "%s %sguessed: they pass through code without unwind data%s, where callers "
            "were inferred.",
            percent(shares->inferred).text, of,
            shares->counts_waiting ? " or wait under alloca or in a function that calls none" : "");
    if (shares->joined >= NOTABLE_SHARE)
        add_finding(text,
                    "%s %sguessed: a deep stack's outer part was read late, and joined where the "
                    "parts agreed.",
                    percent(shares->joined).text, of);
    if (shares->script_late >= NOTABLE_LATE_SHARE)
        add_finding(text,
                    "%s %sguessed: the thread was not held while its script frames were read, so "
                    "they may be of a later moment. Record %swith --sampler ptrace.",
                    percent(shares->script_late).text, of,
                    flags & RECORDED_BY_USER ? "as root, or " : "");
}

void explain_stacks(struct quality_text *text, const struct quality_shares *shares)
{
    explain_truncation(text, shares);
    explain_guesses(text, shares);
}
