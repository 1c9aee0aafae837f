/* The events that the user has asked for, and how often each is to be sampled. */
#pragma once

#include "record/events/event_spec.h"

/* A -F or a -c. */
struct rate_choice {
    bool is_period;
    uint64_t value;
};

/* A zeroed list is empty. */
struct event_list {
    VEC(struct event_spec) specs;
    VEC(struct rate_choice) rates;
    bool uses_rate[2]; /* by `is_period`: whether one went to some event */
    struct strtab texts;
};

void event_list_deinit(struct event_list *list);

/* Takes one event, or several with commas between them. */
MUST_CHECK struct error *event_list_add(struct event_list *list, const char *text);

/* For the tracepoint that was added last. */
MUST_CHECK struct error *event_list_add_filter(struct event_list *list, const char *filter);

/*
 * Gives each event its rate, and puts a clock first. It adds cpu-clock if there is no event, or if
 * one `needs_clock`. A rate is for the events between it and the rate before it, or if all rates
 * come first, for those between it and the next. An event that none is for takes the nearest.
 */
MUST_CHECK struct error *event_list_finish(struct event_list *list, uint64_t default_frequency,
                                           bool needs_clock);
