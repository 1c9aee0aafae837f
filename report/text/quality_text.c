#include "report/text/quality_text.h"

#include "format/base/clock.h"
#include "format/base/text.h"
#include "format/base/units.h"
#include "format/event/event.h"
#include "format/profile/frame_name.h"
#include "format/profile/values.h"
#include "report/text/value_text.h"

/* Smaller shares are shown, but not explained. */
#define NOTABLE_SHARE 0.01
#define NOTABLE_UNSAMPLED_SHARE 0.05
#define NOTABLE_LATE_SHARE 0.03
#define MAX_MODULES_NAMED 3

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

static double fraction(uint64_t part, uint64_t whole)
{
    return whole ? (double)MIN(part, whole) / (double)whole : 0;
}

static double share_of_samples(const struct profile *profile, uint64_t samples)
{
    return fraction(samples, profile->quality.figures[QUALITY_PERIODS]);
}

struct quality_shares quality_shares_of(const struct profile *profile)
{
    const uint64_t *figures = profile->quality.figures;
    const uint64_t lost = figures[QUALITY_LOST_SAMPLES] + figures[QUALITY_DAMAGED_SAMPLES];
    struct quality_shares shares = {
        .lost = fraction(lost, lost + figures[QUALITY_PERIODS]),
        .truncated = share_of_samples(profile, quality_truncated(&profile->quality)),
        .unnamed = share_of_samples(profile, figures[QUALITY_UNNAMED]),
        .guessed = share_of_samples(profile, figures[QUALITY_GUESSED] + figures[QUALITY_JOINED] +
                                                 figures[QUALITY_SCRIPT_LATE]),
    };
    if (profile_times_cpu(profile)) {
        const uint64_t explained =
            figures[QUALITY_SAMPLED_CPU_TIME] + lost * (uint64_t)profile->period;
        shares.not_sampled =
            fraction(excess(figures[QUALITY_CPU_TIME], explained), figures[QUALITY_CPU_TIME]);
    }
    return shares;
}

static struct short_text percent(double share)
{
    return format_share(share, 1);
}

static char *printable(const char *raw)
{
    struct buf text = {0};
    text_add_printable(&text, raw);
    return buf_take_text(&text);
}

PRINTF_LIKE(2) static void add_finding(struct quality_text *text, const char *format, ...)
{
    AUTO_FREE char *raw = FORMAT_ARGUMENTS(format);
    VEC_PUSH(&text->findings, printable(raw));
}

uint64_t lowered_rate(uint64_t frequency, uint64_t polls, uint64_t wall_time)
{
    const double planned = (double)frequency * (double)wall_time / SECOND;
    const bool lowered = polls && planned >= 50 && (double)polls < 0.8 * planned;
    return lowered ? MAX((uint64_t)((double)polls * SECOND / (double)wall_time), UINT64_C(1)) : 0;
}

static void explain_pace(struct quality_text *text, const struct profile *profile)
{
    const uint64_t *figures = profile->quality.figures;
    const uint64_t wall_time = figures[QUALITY_WALL_TIME], cpu_time = figures[QUALITY_CPU_TIME];
    const uint64_t rate =
        lowered_rate(profile->origin.frequency, figures[QUALITY_POLLS], wall_time);
    if (rate)
        add_finding(text,
                    "sprof could not keep up, and lowered the rate to %s Hz. Samples are weighted, "
                    "so shares stay true.",
                    format_count(rate).text);
    if (!profile_has_waits(profile) && !(profile->origin.flags & RECORDED_ELSEWHERE) &&
        wall_time > 100 * MILLISECOND && cpu_time < wall_time / 2 && !figures[QUALITY_UNFINISHED])
        add_finding(text,
                    "The target was off the CPU for at least %s of the time: record with --wall to "
                    "see where it waited.",
                    percent(1 - fraction(cpu_time, wall_time)).text);
}

static void explain_file(struct quality_text *text, const uint64_t *figures)
{
    if (figures[QUALITY_CUT_BYTES])
        add_finding(text,
                    "The file is cut short: its last %s cannot be read. All before that is shown.",
                    format_size(figures[QUALITY_CUT_BYTES]).text);
    else if (figures[QUALITY_UNFINISHED])
        add_finding(
            text, "The file is cut short: the recorder was killed or is still running. All that it "
                  "had written is shown.");
    if (figures[QUALITY_DAMAGED_BYTES])
        add_finding(text,
                    "The file is damaged: %s with %s samples cannot be read. The rest is shown.",
                    format_size(figures[QUALITY_DAMAGED_BYTES]).text,
                    format_count(figures[QUALITY_DAMAGED_SAMPLES]).text);
}

static void explain_losses(struct quality_text *text, const struct profile *profile,
                           const struct quality_shares *shares)
{
    const uint64_t *figures = profile->quality.figures;
    if (figures[QUALITY_LOST_SAMPLES] && shares->lost >= NOTABLE_SHARE)
        add_finding(text,
                    "%s samples were lost because the recorder did not keep up: lower -F, or raise "
                    "'ulimit -l'.",
                    format_count(figures[QUALITY_LOST_SAMPLES]).text);
    if (figures[QUALITY_LOST_RECORDS])
        add_finding(text,
                    "%s records of mappings and threads were lost, so some frames may be missing "
                    "or misnamed.",
                    format_count(figures[QUALITY_LOST_RECORDS]).text);
    if (figures[QUALITY_THROTTLES])
        add_finding(text, "The kernel throttled sampling %s times: lower -F.",
                    format_count(figures[QUALITY_THROTTLES]).text);
    if (shares->not_sampled < NOTABLE_UNSAMPLED_SHARE || figures[QUALITY_THROTTLES])
        return;
    const char *cause = "threads that run for less than one period escape, so raise -F; or the "
                        "timer fires late, as in a busy virtual machine";
    if (profile->origin.flags & RECORDED_KERNEL_DENIED)
        cause =
            "time in the kernel, which needs sudo to sample, or threads shorter than one period";
    else if (!(profile->origin.flags & (RECORDED_KERNEL | RECORDED_SYSCALLS)))
        cause =
            "time in the kernel, which --no-kernel leaves out, or threads shorter than one period";
    add_finding(text, "%s of CPU time was not sampled: %s.", percent(shares->not_sampled).text,
                cause);
}

static void explain_truncation(struct quality_text *text, const struct profile *profile)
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

static void explain_modules(struct quality_text *text, const struct profile *profile)
{
    struct ranked {
        uint64_t rank;
        uint32_t module;
    };
    AUTO_VEC VEC(struct ranked) troubled = {0};
    for (uint32_t i = 1; i < profile->modules.count; i++) {
        const struct profile_module *module = &profile->modules.items[i];
        if (module->advice || share_of_samples(profile, module->unnamed_samples) >= NOTABLE_SHARE)
            VEC_PUSH(&troubled, {~(module->unnamed_samples + module->truncated_samples), i});
    }
    VEC_SORT_BY(&troubled, rank);
    for (size_t i = 0; i < MIN(troubled.count, (size_t)MAX_MODULES_NAMED); i++) {
        const struct profile_module *module = &profile->modules.items[troubled.items[i].module];
        const char *name = module_name(profile, troubled.items[i].module);
        const char *advice = module->advice ? profile_text(profile, module->advice)
                             : strcmp(name, KERNEL_MODULE) == 0
                                 ? "the kernel hides its symbols; record with sudo"
                                 : "it has no symbols there";
        if (module->unnamed_samples)
            add_finding(text, "%s unnamed in %s: %s.",
                        percent(share_of_samples(profile, module->unnamed_samples)).text, name,
                        advice);
        else
            add_finding(text, "%s: %s.", name, advice);
    }
    if (troubled.count > MAX_MODULES_NAMED)
        add_finding(text, "%zu more modules lack names or frames: 'sprof info' lists them.",
                    troubled.count - MAX_MODULES_NAMED);
}

/* The times come first, since a narrow terminal cuts the end off. */
static char *overview_of(const struct profile *profile)
{
    const uint64_t *figures = profile->quality.figures;
    const struct profile_origin *origin = &profile->origin;
    AUTO_BUF struct buf line = {0};
    if (!(origin->flags & RECORDED_ELSEWHERE) || profile_times_cpu(profile))
        buf_printf(&line, "%s of CPU time in ", format_duration(figures[QUALITY_CPU_TIME]).text);
    buf_printf(&line, "%s of wall time; ", format_duration(figures[QUALITY_WALL_TIME]).text);
    buf_printf(&line, "%s samples of %s", format_count(figures[QUALITY_SAMPLES]).text,
               profile_has_waits(profile) ? "wall time"
                                          : profile_text(profile, origin->event_name));
    if (origin->frequency)
        buf_printf(&line, " at %s Hz", format_count(origin->frequency).text);
    buf_printf(&line, " (%s)", profile_text(profile, origin->sampler));
    return printable(buf_text(&line));
}

static double share_marked_truncated(const struct profile *profile)
{
    AUTO_FREE bool *is_marked = NEW_ARRAY(bool, profile->stacks.count);
    for (size_t i = 1; i < profile->stacks.count; i++) {
        const struct profile_stack *stack = &profile->stacks.items[i];
        const uint32_t function =
            profile_frames(profile, &profile->locations.items[stack->location])->function;
        is_marked[i] = is_marked[stack->parent] ||
                       strcmp(profile_text(profile, profile->functions.items[function].name),
                              TRUNCATED_FRAME) == 0;
    }
    int64_t marked = 0;
    for (size_t i = 0; i < profile->samples.count; i++)
        if (is_marked[profile->samples.items[i].stack])
            marked = value_add(marked, profile_values(profile, i)[profile->default_value]);
    return fraction((uint64_t)MAX(marked, 0),
                    (uint64_t)profile_total(profile, profile->default_value));
}

static void describe_foreign(struct quality_text *text, const struct profile *profile)
{
    const size_t value = profile->default_value;
    const uint64_t wall_time = profile->quality.figures[QUALITY_WALL_TIME];
    AUTO_FREE char *overview =
        xasprintf("%s: %s (%s)%s%s", profile_text(profile, profile->value_types[value].name),
                  format_value(profile, value, profile_total(profile, value)).text,
                  profile_text(profile, profile->origin.sampler), wall_time ? " in " : "",
                  wall_time ? format_duration(wall_time).text : "");
    *text = (struct quality_text){
        .title = xstrdup(""),
        .overview = printable(overview),
        .shares =
            xasprintf("%s marked as truncated; the format does not say what was lost or guessed",
                      percent(share_marked_truncated(profile)).text)};
}

static void describe_recording(struct quality_text *text, const struct profile *profile)
{
    const struct quality_shares shares = quality_shares_of(profile);
    *text = (struct quality_text){
        .title = printable(profile_text(profile, profile->origin.command)),
        .overview = overview_of(profile),
        .shares = xasprintf("%s lost, %s truncated, %s guessed, %s unnamed, %s not sampled",
                            percent(shares.lost).text, percent(shares.truncated).text,
                            percent(shares.guessed).text, percent(shares.unnamed).text,
                            percent(shares.not_sampled).text),
    };
    explain_file(text, profile->quality.figures);
    explain_pace(text, profile);
    explain_losses(text, profile, &shares);
    explain_truncation(text, profile);
    explain_modules(text, profile);
}

void quality_text_init(struct quality_text *text, const struct profile *profile)
{
    (profile_knows_quality(profile) ? describe_recording : describe_foreign)(text, profile);
    VEC_FOR (note, &profile->notes)
        add_finding(text, "Note: %s%s", profile_text(profile, *note),
                    text_ends_with(profile_text(profile, *note), ".") ? "" : ".");
}

void quality_text_deinit(struct quality_text *text)
{
    free(text->title);
    free(text->overview);
    free(text->shares);
    VEC_FOR (finding, &text->findings)
        free(*finding);
    VEC_FREE(&text->findings);
}

void quality_text_lines(const struct quality_text *text, text_vec *lines)
{
    if (text->title[0])
        VEC_PUSH(lines, text->title);
    VEC_PUSH(lines, text->overview);
    VEC_PUSH(lines, text->shares);
    VEC_FOR (finding, &text->findings)
        VEC_PUSH(lines, *finding);
}
