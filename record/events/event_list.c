#include "record/events/event_list.h"

#include <inttypes.h>

#include "format/base/clock.h"
#include "record/events/event_syntax.h"

/* One source is kept for waits. */
#define MAX_EVENTS (MAX_SOURCES - 1)

void event_list_deinit(struct event_list *list)
{
    VEC_FREE(&list->specs);
    VEC_FREE(&list->rates);
    strtab_deinit(&list->texts);
}

struct error *event_list_add(struct event_list *list, const char *text)
{
    for (const char *rest = text; rest;) {
        AUTO_FREE char *item = event_text_next(&rest);
        struct event_spec spec = {.position = list->rates.count};
        TRY(event_text_parse(item, &list->texts, &spec));
        VEC_PUSH(&list->specs, spec);
    }
    return NULL;
}

struct error *event_list_add_filter(struct event_list *list, const char *filter)
{
    struct event_spec *last = list->specs.count ? &VEC_LAST(&list->specs) : NULL;
    if (!last || last->kind != SPEC_TRACEPOINT)
        return error_new("it must follow the -e of a tracepoint");
    AUTO_FREE char *both = last->filter ? xasprintf("(%s) && (%s)", last->filter, filter) : NULL;
    last->filter = strtab_keep(&list->texts, both ? both : filter);
    return NULL;
}

/* Beside other events, a period is not meant for a clock, nor a frequency for a tracepoint. */
static bool suits(const struct event_list *list, const struct rate_choice *rate,
                  const struct event_spec *spec)
{
    bool suits_some = false, suits_this = false;
    VEC_FOR (each, &list->specs) {
        const bool fits = rate->is_period ? each->kind != SPEC_CLOCK : !spec_is_traced(each);
        suits_some |= fits;
        suits_this |= fits && each == spec;
    }
    return suits_this || !suits_some;
}

static bool begins_run(const struct event_list *list, size_t position)
{
    VEC_FOR (each, &list->specs)
        if (each->position == position)
            return true;
    return false;
}

static const struct rate_choice *rate_for(const struct event_list *list,
                                          const struct event_spec *spec)
{
    const struct rate_choice *rates = list->rates.items, *before = NULL, *after = NULL;
    for (size_t i = 0; i < spec->position; i++)
        before = suits(list, &rates[i], spec) ? &rates[i] : before;
    /* Of several in a row, the last counts. */
    for (size_t i = spec->position; i < list->rates.count && !(after && begins_run(list, i)); i++)
        after = suits(list, &rates[i], spec) ? &rates[i] : after;
    const bool rates_come_first =
        list->specs.items[0].position > 0 && VEC_LAST(&list->specs).position == list->rates.count;
    return !after || (rates_come_first && before) ? before : after;
}

static struct error *settle_rate(struct event_list *list, struct event_spec *spec,
                                 uint64_t default_frequency)
{
    const struct rate_choice *rate = rate_for(list, spec);
    if (!spec->frequency && !spec->period) {
        if (rate)
            list->uses_rate[rate->is_period] = true;
        const struct rate_choice usual = {spec_is_traced(spec),
                                          spec_is_traced(spec) ? 1 : default_frequency};
        rate = rate ? rate : &usual;
        *(rate->is_period ? &spec->period : &spec->frequency) = rate->value;
    }
    if (spec->kind != SPEC_CLOCK || !spec->period)
        return NULL;
    if (spec->period < SECOND / MAX_FREQUENCY || spec->period > SECOND)
        return error_new("the period of %s is in nanoseconds, from %" PRIu64 " to %" PRIu64,
                         spec->name, (uint64_t)(SECOND / MAX_FREQUENCY), (uint64_t)SECOND);
    spec->frequency = SECOND / spec->period;
    spec->period = 0;
    return NULL;
}

static struct error *drop_repeats(struct event_list *list)
{
    for (size_t i = list->specs.count; i-- > 0;)
        for (size_t earlier = 0; earlier < i; earlier++) {
            const struct event_spec *a = &list->specs.items[earlier], *b = &list->specs.items[i];
            if (strcmp(a->name, b->name) != 0)
                continue;
            if (a->filter != b->filter)
                return error_new("%s is given twice, with different filters", a->name);
            VEC_SPLICE(&list->specs, earlier, 1, 0);
            break;
        }
    return NULL;
}

static size_t first_clock(const struct event_list *list)
{
    size_t index = 0;
    while (index < list->specs.count && list->specs.items[index].kind != SPEC_CLOCK)
        index++;
    return index;
}

struct error *event_list_finish(struct event_list *list, uint64_t default_frequency,
                                bool needs_clock)
{
    TRY(drop_repeats(list));
    if (first_clock(list) == list->specs.count && (needs_clock || !list->specs.count))
        TRY(event_list_add(list, "cpu-clock"));
    if (list->specs.count > MAX_EVENTS)
        return error_new("a recording has at most %d events; a wildcard counts as one", MAX_EVENTS);
    VEC_FOR (spec, &list->specs)
        TRY(settle_rate(list, spec, default_frequency));
    const size_t clock = first_clock(list);
    if (clock < list->specs.count) {
        const struct event_spec moved = list->specs.items[clock];
        memmove(list->specs.items + 1, list->specs.items, clock * sizeof moved);
        list->specs.items[0] = moved;
    }
    return NULL;
}
