#include "record/perf/triggers/tallies.h"

/* A remainder below one part in so many is left out. */
#define NEGLIGIBLE 200

static const struct counter_sums *of_base(const struct tallies *tallies,
                                          const struct trigger_set *triggers)
{
    return &tallies->counted.by_source[triggers->general.items[0]->source];
}

void tallies_take_reading(struct tallies *tallies, const struct trigger_set *triggers,
                          const struct counter_totals *counted)
{
    tallies->counted = *counted;
    const uint64_t enabled = counted->stopwatches.cpu_time;
    const uint64_t base_time = of_base(tallies, triggers)->cpu_time;
    coverage_update(&tallies->of_base, enabled, base_time);
    /* Only hardware takes turns. The rest miss no more than CPUs that have no ring. */
    const struct event_spec *specs = triggers->options->events.specs.items;
    for (size_t i = 0; i < triggers->sources.count; i++)
        coverage_update(&tallies->by_source[i].coverage, enabled,
                        specs[i].kind == SPEC_HARDWARE   ? counted->by_source[i].cpu_time
                        : specs[0].kind == SPEC_HARDWARE ? enabled
                                                         : base_time);
}

void tallies_add_sample(struct tallies *tallies, const struct trigger_set *triggers,
                        struct sample_event *sample)
{
    struct source_tally *tally = &tallies->by_source[sample->source];
    /* A clock's gap can be shown as time that was not sampled. A count's can only be estimated. */
    if (trigger_set_scales(triggers, sample->source))
        sample->weight = coverage_scale(&tally->coverage, sample->weight);
    tally->sampled += sample->weight;
    tally->sample_count++;
}

static bool base_is_clock(const struct trigger_set *triggers)
{
    return triggers->sources.items[0].kind == SOURCE_CLOCK;
}

uint64_t tallies_cpu_time(const struct tallies *tallies, const struct trigger_set *triggers)
{
    return excess(of_base(tallies, triggers)->cpu_time,
                  base_is_clock(triggers) ? tallies->by_source[0].duplicate : 0) +
           tallies->of_base.missed;
}

/*
 * The kernel's counts include switch records, and on some kernels the periods that a late timer
 * skipped. So where a source has a period, no more are lost than would fill its gap.
 */
uint64_t tallies_lost(const struct tallies *tallies, const struct trigger_set *triggers,
                      uint64_t told, bool ring_was_full)
{
    uint64_t by_events = 0, most = 0;
    for (size_t i = 0; i < triggers->sources.count; i++) {
        const struct source *source = &triggers->sources.items[i];
        const struct counter_sums *counted = &tallies->counted.by_source[i];
        const struct source_tally *tally = &tallies->by_source[i];
        const uint64_t whole = source->kind == SOURCE_CLOCK ? counted->cpu_time : counted->count;
        by_events += counted->lost;
        most += excess(whole, tally->duplicate + tally->sampled) / MAX(source->period, UINT64_C(1));
    }
    return MIN(ring_was_full ? MAX(told, by_events) : told, most);
}

static uint64_t true_count(const struct tallies *tallies, uint32_t source)
{
    return excess(tallies->counted.by_source[source].count, tallies->by_source[source].duplicate);
}

uint64_t tallies_unsampled(const struct tallies *tallies, const struct trigger_set *triggers,
                           uint32_t source)
{
    const struct source_tally *tally = &tallies->by_source[source];
    const uint64_t count = true_count(tallies, source);
    const uint64_t rest = excess(count, tally->sampled);
    const bool is_exact = triggers->sources.items[source].period == 1;
    return triggers->sources.items[source].kind == SOURCE_COUNTER && !tally->coverage.made_up &&
                   (is_exact || rest > count / NEGLIGIBLE)
               ? rest
               : 0;
}

uint64_t tallies_oversampled(const struct tallies *tallies, const struct trigger_set *triggers,
                             uint32_t source)
{
    const struct source_tally *tally = &tallies->by_source[source];
    const uint64_t count = true_count(tallies, source);
    const uint64_t surplus = excess(tally->sampled, count);
    return spec_is_traced(&triggers->options->events.specs.items[source]) &&
                   triggers->sources.items[source].period > 1 && !tally->coverage.made_up &&
                   surplus > count / NEGLIGIBLE
               ? surplus
               : 0;
}
