#include "record/events/event_spec.h"

#include "format/base/clock.h"

struct source spec_source(const struct event_spec *spec)
{
    const bool is_clock = spec->kind == SPEC_CLOCK;
    return (struct source){.kind = is_clock ? SOURCE_CLOCK : SOURCE_COUNTER,
                           .name = spec->name,
                           .unit = is_clock ? UNIT_OF_TIME : UNIT_OF_EVENTS,
                           .frequency = spec->frequency,
                           .period = is_clock ? SECOND / spec->frequency : spec->period};
}
