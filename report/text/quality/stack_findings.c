/* Stacks that are truncated or guessed. */
#include "format/profile/values.h"
#include "report/text/quality/findings.h"

#define NOTABLE_LATE_SHARE 0.03

static const struct {
    const char *name, *explanation;
} truncations[] = {
    [QUALITY_TRUNCATED_MOVED] =
        {"moved", "a deep stack changed before its outer part could be read; it helps to "
                  "record on a quieter machine, or as root"},
    [QUALITY_TRUNCATED_DENIED] =
        {"denied", "reading a deep stack's outer part needs ptrace permission; launch the "
                   "program from sprof, or run sprof with sudo"},
    [QUALITY_TRUNCATED_BOUND] =
        {"bound", "the stack is deeper than sprof reads: 64 MiB, or 256 KiB for a fiber's "
                  "stack without a guard page"},
    [QUALITY_TRUNCATED_NO_STACK] =
        {"no_stack", "the thread had no stack to read, as while it starts or exits, or "
                     "ran code that is in no known mapping"},
    [QUALITY_TRUNCATED_NO_BINARY] = {"no_binary",
                                     "a binary that unwinding needs is missing or has changed"},
    [QUALITY_TRUNCATED_NO_RULE] = {"no_unwind_data",
                                   "some code has no unwind data; if it is C or C++, build it with "
                                   "-fasynchronous-unwind-tables or -fno-omit-frame-pointer"},
    [QUALITY_TRUNCATED_BAD_FRAME] = {"bad_frame",
                                     "the unwind data did not match the stack, as happens in "
                                     "hand-written assembly and while stacks are being switched"},
    [QUALITY_TRUNCATED_FRAME_POINTER] =
        {"frame_pointer", "the chain of frame pointers ends early or passes the "
                          "kernel's limit; record with sprof, and without --unwind fp"},
    [QUALITY_TRUNCATED_32_BIT] = {"32_bit", "sprof does not unwind or name 32-bit programs"},
    [QUALITY_TRUNCATED_COPY] = {"copy", "perf kept too little of the stack, or none; record with "
                                        "sprof, or with --call-graph dwarf,65528"},
    [QUALITY_TRUNCATED_SCRIPT] = {"script",
                                  "a script's stack was deeper than 16,384 frames, changed while "
                                  "it was read, or was in a throw() on Python 3.9"},
};

const char *truncation_name(enum quality_figure cause)
{
    return truncations[cause].name;
}

void explain_truncation(struct quality_text *text, const struct profile *profile)
{
    const uint64_t *figures = profile->quality.figures;
    for (int cause = FIRST_TRUNCATION; cause <= LAST_TRUNCATION; cause++) {
        const double share = share_of_samples(profile, figures[cause]);
        if (share >= NOTABLE_SHARE / 2)
            add_finding(text, "%s truncated: %s.", percent(share).text,
                        truncations[cause].explanation);
    }
    if (share_of_samples(profile, figures[QUALITY_GUESSED]) >= NOTABLE_SHARE)
        add_finding(text,
                    "%s guessed: they pass through code without unwind data%s, where callers were "
                    "inferred.",
                    percent(share_of_samples(profile, figures[QUALITY_GUESSED])).text,
                    profile_has_waits(profile) ? " or wait under alloca" : "");
    if (share_of_samples(profile, figures[QUALITY_JOINED]) >= NOTABLE_SHARE)
        add_finding(text,
                    "%s guessed: a deep stack's outer part was read late, and joined where the "
                    "parts agreed.",
                    percent(share_of_samples(profile, figures[QUALITY_JOINED])).text);
    if (share_of_samples(profile, figures[QUALITY_SCRIPT_LATE]) >= NOTABLE_LATE_SHARE)
        add_finding(text,
                    "%s guessed: the thread was not held while its script frames were read, so "
                    "they may be of a later moment. Record as root, or with --sampler ptrace.",
                    percent(share_of_samples(profile, figures[QUALITY_SCRIPT_LATE])).text);
}
