/* The hardware's counting units, as /sys describes them. */
#pragma once

#include "record/events/event_spec.h"

/* False if there is no such PMU. */
bool pmu_type(const char *pmu, uint32_t *type);

/* Sets a field of its format. With no `value`, the term is a flag or one of its named events. */
MUST_CHECK struct error *pmu_apply_term(const char *pmu, const char *term, const uint64_t *value,
                                        struct event_code *code);

/* Puts `value` into the bits that a line such as "config:0-7,32-35" names. False if it cannot. */
bool pmu_place_field(const char *format, uint64_t value, struct event_code *code);

/* One kind of core of a CPU that has several. */
struct core_kind {
    uint32_t type;
    u32_vec cpus;
};
typedef VEC(struct core_kind) core_kind_vec;

/* Appends the PMUs that count only on some CPUs. */
void pmu_list_core_kinds(core_kind_vec *kinds);
void core_kinds_deinit(core_kind_vec *kinds);

/* Makes the code one for the CPU's kind of core. False if it is another kind's event. */
bool pmu_adapt_to_cpu(const core_kind_vec *kinds, unsigned cpu, struct event_code *code);
