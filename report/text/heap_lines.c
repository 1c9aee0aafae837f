#include "report/text/heap_lines.h"

#include <math.h>

#include "format/profile/frame_name.h"
#include "format/profile/heap.h"
#include "report/text/quality/findings.h"
#include "report/text/value_text.h"
#include "symbol/runtime/own_code.h"

#define MAX_FUNCTIONS 3
#define LEAST_PART 20 /* a function is named if it has one part in so many */
#define ROUGH_ERROR 0.2

struct figure {
    int64_t total;
    VEC(struct part {
        uint64_t rank;
        uint32_t function;
        int64_t amount;
    }) parts; /* the largest first */
};

struct summer {
    const struct profile *profile;
    struct selector selector;
    struct idmap functions; /* by stack: one more than its own function */
};

/*
 * A thread draws once from each stretch of its bytes. So a figure is in doubt only where one
 * sample counts for it and the next does not. That cannot be seen of blocks from an earlier window,
 * or where samples have been dropped, and those are taken to have been drawn each by itself.
 */
static double variance_of(const struct summer *summer, size_t value)
{
    const struct profile *profile = summer->profile;
    const size_t allocated = profile_value_with_role(profile, VALUE_ALLOCATED);
    AUTO_FREE double *last_grains =
        NEW_ARRAY(double, profile->threads.count); /* 0 if not counted */
    double variance = 0;
    for (size_t i = 0; i < profile->blocks.count; i++) {
        const double amount = (double)MAX(selector_value(&summer->selector, profile, i, value), 0);
        const double grain = (double)profile->blocks.items[i].grain;
        double *last = &last_grains[profile->samples.items[i].thread];
        if (grain <= 0 || !profile_values(profile, i)[allocated] ||
            profile->quality.figures[QUALITY_FILTERS]) {
            variance += amount * grain;
            continue;
        }
        variance += (amount > 0) != (*last > 0) ? grain * grain / 2 : 0;
        *last = amount > 0 ? grain : 0;
    }
    for (size_t i = 0; i < profile->threads.count; i++)
        variance += last_grains[i] * last_grains[i] / 2;
    return variance;
}

static void sum_up(struct summer *summer, size_t value, struct figure *figure)
{
    const struct profile *profile = summer->profile;
    CLEANUP(idmap_deinit) struct idmap numbers = {0};
    for (size_t i = 0; i < profile->samples.count; i++) {
        const int64_t amount = selector_value(&summer->selector, profile, i, value);
        const uint32_t stack = profile->samples.items[i].stack;
        if (amount <= 0)
            continue;
        figure->total = value_add(figure->total, amount);
        if (!idmap_get(&summer->functions, stack))
            idmap_put(&summer->functions, stack, stack_own_function(profile, stack) + UINT64_C(1));
        const uint32_t function = (uint32_t)idmap_get(&summer->functions, stack) - 1;
        if (!idmap_get(&numbers, function)) {
            VEC_PUSH(&figure->parts, {.function = function});
            idmap_put(&numbers, function, figure->parts.count);
        }
        struct part *part = &figure->parts.items[idmap_get(&numbers, function) - 1];
        part->amount = value_add(part->amount, amount);
        part->rank = (uint64_t)(INT64_MAX - part->amount);
    }
    VEC_SORT_BY(&figure->parts, rank);
}

static void add_functions(struct buf *line, const struct profile *profile,
                          const struct figure *figure)
{
    for (size_t i = 0; i < MIN(figure->parts.count, (size_t)MAX_FUNCTIONS); i++) {
        const struct part *part = &figure->parts.items[i];
        if (i && part->amount < figure->total / LEAST_PART)
            break;
        buf_printf(line, "%s%.0f%% ", i ? ", " : ": ",
                   100 * (double)part->amount / (double)figure->total);
        add_function_name(line, profile, &profile->functions.items[part->function]);
    }
}

/* The error is two standard deviations. */
static void add_line(line_vec *lines, struct summer *summer, enum value_role role, const char *when)
{
    const struct profile *profile = summer->profile;
    const size_t value = profile_value_with_role(profile, role);
    struct figure figure = {0};
    if (value != NO_VALUE)
        sum_up(summer, value, &figure);
    if (value == NO_VALUE || (role == VALUE_MAPPED && !figure.total))
        return;
    AUTO_BUF struct buf line = {0};
    buf_printf(&line, "%-9s %8s", profile_text(profile, profile->value_types[value].name),
               format_value(profile, value, figure.total).text);
    const double error =
        figure.total ? 2 * sqrt(variance_of(summer, value)) / (double)figure.total : 0;
    if (figure.total && role != VALUE_MAPPED)
        buf_printf(&line, " \u00b1%.0f%%%s", ceil(100 * error),
                   error > ROUGH_ERROR ? " (few samples)" : "");
    buf_add_text(&line, when);
    add_functions(&line, profile, &figure);
    VEC_PUSH(lines, printable(buf_text(&line)));
    VEC_FREE(&figure.parts);
}

static int64_t selected_total(const struct summer *summer, enum value_role role)
{
    const size_t value = profile_value_with_role(summer->profile, role);
    int64_t total = 0;
    for (size_t i = 0; value != NO_VALUE && i < summer->profile->samples.count; i++)
        total =
            value_add(total, MAX(selector_value(&summer->selector, summer->profile, i, value), 0));
    return total;
}

void heap_lines_add(line_vec *lines, const struct profile *profile,
                    const struct selection *selection)
{
    struct summer summer = {.profile = profile};
    if (!profile_has_heap(profile))
        return;
    struct error *error = selector_init(&summer.selector, profile, selection);
    if (error) { /* whoever applies the selection says so */
        error_destroy(error);
        return;
    }
    const struct selector *selector = &summer.selector;
    const uint64_t peak = selector->moves_levels
                              ? selector->time_of_peak
                              : profile_time_of_peak(profile, NULL, 0, UINT64_MAX);
    AUTO_FREE char *at_peak = xasprintf(" at %s", format_duration(peak).text);
    AUTO_FREE char *at_end = xasprintf(
        " at %s", selector->time_of_end ? format_duration(selector->time_of_end).text : "the end");
    AUTO_FREE char *in_blocks = xasprintf(
        " in %s blocks", format_count((uint64_t)selected_total(&summer, VALUE_ALLOCATIONS)).text);
    add_line(lines, &summer, VALUE_PEAK, at_peak);
    add_line(lines, &summer, VALUE_LIVE, at_end);
    add_line(lines, &summer, VALUE_ALLOCATED, in_blocks);
    add_line(lines, &summer, VALUE_MAPPED, " by mmap, freed or not");
    const uint64_t resident = profile->quality.figures[QUALITY_MOST_RESIDENT];
    if (resident)
        VEC_PUSH(lines, xasprintf("%-9s %8s at most, in the largest process", "resident",
                                  format_size(resident).text));
    selector_deinit(&summer.selector);
    idmap_deinit(&summer.functions);
}
