#include "report/text/quality_text.h"

#include "format/base/clock.h"
#include "format/base/text.h"
#include "format/base/units.h"
#include "format/event/event.h"
#include "format/profile/events.h"
#include "format/profile/frame_name.h"
#include "report/query/owners/titles.h"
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
                    "sprof could not keep up, and lowered the rate to %s Hz. Samples are weighted "
                    "to make up for that.",
                    format_count(rate).text);
}

static void explain_pause(struct quality_text *text, const uint64_t *figures)
{
    if (figures[QUALITY_PAUSED_TIME])
        add_finding(text, "Sampling was paused for %s, which these figures leave out.",
                    format_duration(figures[QUALITY_PAUSED_TIME]).text);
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

static void explain_heap(struct quality_text *text, const struct quality_shares *shares)
{
    const uint64_t *figures = shares->profile->quality.figures;
    if (shares->not_sampled >= NOTABLE_SHARE)
        add_finding(
            text,
            "%s of the bytes have no stack, as the recorder did not keep up or was stopped. "
            "Some of those are missing from what is live: raise --heap-interval.",
            percent(shares->not_sampled).text);
    if (figures[QUALITY_DAMAGED_BYTES])
        add_finding(text, "Frees may be missing too, so what is live may be too high.");
}

/* The times come first, since a narrow terminal cuts the end off. */
static char *overview_of(const struct quality_shares *shares)
{
    const struct profile *profile = shares->profile;
    const struct profile_origin *origin = &profile->origin;
    AUTO_BUF struct buf line = {0};
    if (!(origin->flags & RECORDED_ELSEWHERE) || profile_times_cpu(profile))
        buf_printf(&line, "%s of CPU time in ", format_duration(shares->cpu_time).text);
    buf_printf(&line, "%s of wall time; ", format_duration(shares->wall_time).text);
    const struct event_pace pace = profile_pace_of(profile, shares->value);
    const bool is_wall =
        profile_has_waits(profile) && !profile_is_further_event(profile, shares->value);
    buf_printf(&line, "%s samples of ", format_count(shares->samples).text);
    if (profile_value_is_of_heap(profile, shares->value))
        buf_printf(&line, "the heap, shown as %s",
                   profile_text(profile, profile->value_types[shares->value].name));
    else
        buf_printf(&line, "%s%s", is_wall ? "wall time" : pace.name,
                   format_pace(profile, shares->value).text);
    buf_printf(&line, " (%s)", profile_text(profile, origin->sampler));
    return printable(buf_text(&line));
}

static void list_events(struct quality_text *text, const struct quality_shares *shares)
{
    const struct profile *profile = shares->profile;
    if (!profile_has_several_events(profile))
        return;
    AUTO_BUF struct buf list = {0};
    for (size_t value = 0; value < profile->value_count; value++)
        if (profile_value_is_event(profile, value))
            buf_printf(&list, "%s%s %s", list.size ? ", " : "",
                       profile_text(profile, profile->value_types[value].name),
                       format_value(profile, value, shares->event_totals[value]).text);
    const struct short_text ipc =
        format_ipc(profile, profile_ipc_values(profile), shares->event_totals);
    if (ipc.text[0])
        buf_printf(&list, "; %s instructions per cycle", ipc.text);
    add_finding(text, "Events: %s.", buf_text(&list));
    if (shares->lost > 0)
        add_finding(text, "Lost samples are counted for all events together.");
}

static void describe_foreign(struct quality_text *text, const struct quality_shares *shares)
{
    const struct profile *profile = shares->profile;
    const size_t value = shares->value;
    const uint64_t wall_time = shares->wall_time;
    AUTO_FREE char *overview =
        xasprintf("%s: %s (%s)%s%s", profile_text(profile, profile->value_types[value].name),
                  format_value(profile, value, shares->total).text,
                  profile_text(profile, profile->origin.sampler), wall_time ? " in " : "",
                  wall_time ? format_duration(wall_time).text : "");
    *text = (struct quality_text){
        .title = xstrdup(""),
        .overview = printable(overview),
        .shares =
            xasprintf("%s marked as truncated; the format does not say what was lost or guessed",
                      percent(shares->truncated).text)};
}

/* Names those of the header's figures that are not of what is shown. A zero holds for any part. */
static void mark_whole_figures(struct quality_text *text, const struct quality_shares *shares)
{
    const struct {
        bool is_whole;
        const char *name;
    } figures[] = {
        {shares->cpu_time_is_whole && !(shares->profile->origin.flags & RECORDED_ELSEWHERE),
         "CPU time"},
        {shares->samples_are_whole, "samples"},
        {shares->is_part && shares->lost > 0, "lost"},
        {shares->guessed_is_whole && shares->guessed > 0, "guessed"},
        {shares->is_part && shares->not_sampled > 0, "not sampled"},
    };
    AUTO_BUF struct buf names = {0};
    for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
        if (figures[i].is_whole)
            buf_printf(&names, names.size ? ", %s" : "%s", figures[i].name);
    if (names.size)
        add_finding(text, "Counted for the whole recording, not just for what is shown: %s.",
                    buf_text(&names));
}

static void describe_recording(struct quality_text *text, const struct quality_shares *shares)
{
    const struct profile *profile = shares->profile;
    AUTO_FREE char *title = profile_title(profile);
    *text = (struct quality_text){
        .title = printable(title),
        .overview = overview_of(shares),
        .shares = xasprintf("%s lost, %s truncated, %s guessed, %s unnamed, %s not sampled",
                            percent(shares->lost).text, percent(shares->truncated).text,
                            percent(shares->guessed).text, percent(shares->unnamed).text,
                            percent(shares->not_sampled).text),
    };
    list_events(text, shares);
    explain_file(text, profile->quality.figures);
    explain_pause(text, profile->quality.figures);
    if (profile_value_is_of_heap(profile, shares->value)) {
        explain_heap(text, shares);
    } else {
        explain_pace(text, profile);
        explain_time_off_cpu(text, shares);
        explain_idle_loops(text, shares);
        explain_losses(text, shares);
    }
    explain_stacks(text, shares);
    explain_modules(text, shares);
    mark_whole_figures(text, shares);
}

void quality_text_init(struct quality_text *text, const struct profile *profile)
{
    AUTO_QUALITY_SHARES struct quality_shares shares;
    quality_shares_init(&shares, all_of(profile));
    quality_text_describe(text, &shares);
}

void quality_text_describe(struct quality_text *text, const struct quality_shares *shares)
{
    const struct profile *profile = shares->profile;
    (profile_knows_quality(profile) ? describe_recording : describe_foreign)(text, shares);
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
