#include "report/text/quality_text.h"

#include "format/base/clock.h"
#include "format/base/text.h"
#include "format/base/units.h"
#include "format/event/event.h"
#include "format/profile/frame_name.h"
#include "format/profile/values.h"
#include "report/text/quality/findings.h"
#include "report/text/value_text.h"

uint64_t lowered_rate(uint64_t frequency, uint64_t polls, uint64_t wall_time)
{
    const double planned = (double)frequency * (double)wall_time / SECOND;
    const bool lowered = polls && planned >= 50 && (double)polls < 0.8 * planned;
    return lowered ? MAX((uint64_t)((double)polls * SECOND / (double)wall_time), UINT64_C(1)) : 0;
}

static void explain_pace(struct quality_text *text, const struct profile *profile)
{
    const uint64_t *figures = profile->quality.figures;
    const uint64_t wall_time = figures[QUALITY_WALL_TIME];
    const uint64_t rate =
        lowered_rate(profile->origin.frequency, figures[QUALITY_POLLS], wall_time);
    if (rate)
        add_finding(text,
                    "sprof could not keep up, and lowered the rate to %s Hz. Samples are weighted, "
                    "so shares stay true.",
                    format_count(rate).text);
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
    explain_time_off_cpu(text, profile);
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
