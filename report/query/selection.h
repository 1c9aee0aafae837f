/* Which samples and frames of a profile to look at. */
#pragma once

#include "format/base/error.h"
#include "format/profile/attributes.h"
#include "format/profile/profile.h"
#include "format/profile/values.h"
#include "report/query/owners/grouping.h"

/* Among idle threads, it stands for every event loop while that has no task to run. */
#define IDLE_LOOPS UINT32_MAX

/* What the user asked for. A zeroed selection takes everything; its strings are borrowed. */
struct selection {
    u32_vec pids, tids;
    text_vec thread_names; /* regular expressions or shell patterns */
    text_vec labels;       /* choices, as in owners/labels.h */
    uint64_t from, to;     /* since the start; `to` is 0 for no limit. Needs a timed profile. */
    /* As in pprof: each is matched against a frame's names, source file and module. */
    const char *focus, *ignore, *hide;
    bool no_inline;
    bool is_mine; /* frames that are not the user's are hidden, and a stack may be left with none */
    /* These need a timed profile. For the second, the threads say where the path ends. */
    bool blames, keeps_critical_path;
    const u32_vec *idle_tids; /* their waits for work are left out, unless they are asked for */
    bool keeps_idle;
    enum grouping grouping; /* by CPU, it needs a timed profile too */
    const char *label;      /* the key, if it is by label */
    bool groups_by_name;    /* alone, without IDs */
};

void selection_deinit(struct selection *selection);
bool selection_has_time(const struct selection *selection);
bool selection_filters(const struct selection *selection); /* drops samples, not by their time */
bool selection_drops_samples(const struct selection *selection);
bool selection_takes_all(const struct selection *selection); /* but for idle threads */
bool selection_asks_for_idle(const struct selection *selection);

/* As `focus`, `ignore` and `hide` are matched. */
bool some_frame_matches(const struct profile *profile, const char *pattern);

/* The length of its stretch, as far as the profile covers that. */
uint64_t selection_wall_time(const struct selection *selection, const struct profile *profile);

/* A selection worked out for one profile. The arrays are by index in that. */
struct selector {
    bool *thread_kept;
    bool *stack_kept;
    bool *frame_hidden;
    bool *set_kept;                       /* NULL if all are */
    bool *thread_idles, *set_is_for_work; /* NULL if none does */
    bool *loop_idles;                     /* by stack; NULL unless tasks stand in for that time */
    uint64_t from, to;
    bool clips_waits;
    bool moves_levels;                  /* those of the heap are not as the profile has them */
    uint64_t time_of_peak, time_of_end; /* the second is 0 if it is the profile's own */
};

/* On failure there is nothing to free. */
MUST_CHECK struct error *selector_init(struct selector *selector, const struct profile *profile,
                                       const struct selection *selection);
void selector_deinit(struct selector *selector);

/* How much of a wait's value lies in the selected stretch of time. */
int64_t selector_clip_wait(const struct selector *selector, const struct profile *profile,
                           size_t sample, size_t value);

/* The same for a level of the heap, as of the stretch's peak or end. */
int64_t selector_level(const struct selector *selector, const struct profile *profile,
                       size_t sample, size_t value);

/* The part of a sample's block that is selected, or zeros. */
struct profile_block selector_block(const struct selector *selector, const struct profile *profile,
                                    size_t sample);

static inline bool selector_finds_idle(const struct selector *selector,
                                       const struct profile *profile, size_t index)
{
    const struct sample_place *sample = &profile->samples.items[index];
    return selector->thread_idles &&
           (selector->thread_idles[sample->thread] ||
            (selector->loop_idles && selector->loop_idles[sample->stack])) &&
           selector->set_is_for_work[profile_attributes_of(profile, index)];
}

/* Whatever its time. */
static inline bool selector_keeps(const struct selector *selector, const struct profile *profile,
                                  size_t index)
{
    const struct sample_place *sample = &profile->samples.items[index];
    return selector->thread_kept[sample->thread] && selector->stack_kept[sample->stack] &&
           (!selector->set_kept || selector->set_kept[profile_attributes_of(profile, index)]);
}

/* A sample's value, or as much of it as is selected. */
static inline int64_t selector_value(const struct selector *selector, const struct profile *profile,
                                     size_t index, size_t value)
{
    const struct profile_sample sample = profile_sample_at(profile, index);
    if (!selector_keeps(selector, profile, index) || selector_finds_idle(selector, profile, index))
        return 0;
    if (selector->moves_levels && profile->value_types[value].is_level)
        return selector_level(selector, profile, index, value);
    if (selector->clips_waits && profile_wait_of(profile, index))
        return selector_clip_wait(selector, profile, index, value);
    return sample.time >= selector->from && sample.time < selector->to
               ? profile_values(profile, index)[value]
               : 0;
}
