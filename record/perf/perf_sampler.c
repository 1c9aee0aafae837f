#include "record/perf/perf_sampler.h"

#include <errno.h>
#include <inttypes.h>

#include "format/base/clock.h"
#include "record/capture/snapshot.h"
#include "record/perf/counters.h"
#include "record/perf/coverage.h"
#include "record/perf/cpu_list.h"
#include "record/perf/cpu_reader.h"
#include "record/perf/newborns.h"

#define LARGEST_WINDOW 65528
#define SMALLEST_WINDOW (8 * KIB)
#define FRAME_POINTER_WINDOW (2 * KIB)

#define ALL_MIRRORS_BYTES (1024 * MIB)

/* A ring should ride out a reader that is kept from its CPU for this long. */
#define RING_ENDURANCE (25 * MILLISECOND)
#define LONGEST_BATCH (12 * MILLISECOND)

/* A record may be published a little after the time that it bears. */
#define PUBLISHING_DELAY (2 * MILLISECOND)

/* Reading a counter's times gets at most this fraction of the recorder's. */
#define READING_COST_FACTOR 100

struct perf_sampler {
    struct sampler base;
    struct sampler_context context;
    struct perf_attributes attributes;
    perf_cpu_vec cpus;
    struct perf_counters counters;
    struct reader_commons commons;
    switch_in_vec switches;
    struct idmap counting_ids; /* by thread and stream: the one counter whose samples count */
    struct newborns newborns;
    struct coverage coverage;
    uint64_t next_reading;
    uint64_t sampled_weight, duplicate_weight, lost_records;
};

static struct perf_sampler *from_base(struct sampler *base)
{
    return CONTAINER_OF(base, struct perf_sampler, base);
}

/* Kernels before 5.13 cannot inherit into threads alone. */
static bool is_followed(const struct perf_sampler *sampler, uint32_t pid)
{
    return target_inherits(sampler->context.target) ||
           target_has_process(sampler->context.target, pid);
}

static void drain_sideband(struct perf_sampler *sampler, struct ring *ring)
{
    const struct perf_layout layout = perf_layout_of(&sampler->attributes.sideband, arch_native());
    uint64_t position = ring_tail(ring), first_birth = UINT64_MAX;
    for (const uint64_t head = ring_head(ring); position < head; ring_release(ring, position)) {
        struct ring_record record;
        if (!ring_read(ring, &layout, &position, &record))
            continue;
        sampler->lost_records += record.lost;
        if (record.kind != PERF_EVENT || !is_followed(sampler, record.event.pid))
            continue;
        if (sampler->commons.completes_stacks &&
            (record.event.kind == EVENT_THREAD || record.event.kind == EVENT_EXEC))
            VEC_FOR (cpu, &sampler->cpus)
                cpu_reader_hold(cpu->reader, hold_after_birth(record.event.time));
        if (record.event.kind == EVENT_THREAD)
            first_birth = MIN(first_birth, record.event.time);
        if (record.event.kind == EVENT_MAP)
            binaries_identify(sampler->context.feed->binaries, &record.event);
        feed_add(sampler->context.feed, &record.event);
    }
    if (first_birth != UINT64_MAX)
        wakeup_mode_note_births(&sampler->commons.wakeup_mode, first_birth);
}

static void attend(struct sampler *base)
{
    struct perf_sampler *sampler = from_base(base);
    VEC_FOR (cpu, &sampler->cpus)
        drain_sideband(sampler, &cpu->sideband);
}

/* A thread that was born while attaching may have inherited a counter, and been given another. */
static bool is_duplicate(struct perf_sampler *sampler, const struct queued_event *queued)
{
    if (!sampler->counters.may_overlap)
        return false;
    const uint64_t key = idmap_pair(queued->event.tid, (uint32_t)queued->notes.stream);
    const uint64_t counting_id = idmap_get(&sampler->counting_ids, key);
    if (!counting_id)
        idmap_put(&sampler->counting_ids, key, queued->notes.counter_id);
    return counting_id && counting_id != queued->notes.counter_id;
}

static bool settle(struct sampler *base, struct queued_event *queued)
{
    struct perf_sampler *sampler = from_base(base);
    struct event *event = &queued->event;
    if (event->kind == EVENT_EXIT)
        VEC_FOR (cpu, &sampler->cpus)
            idmap_remove(&sampler->counting_ids,
                         idmap_pair(event->tid, (uint32_t)cpu_reader_stream(cpu->reader)));
    if (event->kind != EVENT_SAMPLE)
        newborns_see(&sampler->newborns, event);
    if (queued->notes.sampler != base)
        return true;
    if (!is_followed(sampler, event->pid) || is_duplicate(sampler, queued)) {
        sampler->duplicate_weight += event->sample.weight;
        return false;
    }
    newborns_see(&sampler->newborns, event);
    /* A clock's gap can be shown as time that was not sampled. A count's can only be estimated. */
    if (sampler->attributes.source.kind != SOURCE_CLOCK)
        event->sample.weight = coverage_scale(&sampler->coverage, event->sample.weight);
    sampler->sampled_weight += event->sample.weight;
    /* Only now are all CPUs' switches known, and with them whether the thread stood still. */
    late_read_judge(event, &queued->notes, &sampler->switches);
    return true;
}

/* Of both sets of events. */
static struct counter_sums read_samples(struct perf_sampler *sampler)
{
    const uint64_t began = clock_now();
    const uint64_t enabled = perf_counters_read(&sampler->counters.stopwatches).cpu_time;
    const struct counter_sums prompt = perf_counters_read(&sampler->counters.samples);
    const struct counter_sums quiet = perf_counters_read(&sampler->counters.quiet_samples);
    coverage_update(&sampler->coverage, enabled, prompt.cpu_time + quiet.cpu_time);
    sampler->next_reading = clock_after_rest(began, READING_COST_FACTOR);
    return (struct counter_sums){prompt.cpu_time + quiet.cpu_time, prompt.lost + quiet.lost};
}

static uint64_t progress(struct sampler *base, uint64_t drained_until)
{
    struct perf_sampler *sampler = from_base(base);
    const size_t spent = VEC_COUNT_UP_TO(&sampler->switches, time, drained_until);
    VEC_SPLICE(&sampler->switches, 0, spent, 0);
    const uint64_t now = clock_now();
    if (sampler->attributes.may_miss_time && sampler->attributes.source.kind != SOURCE_CLOCK &&
        now >= sampler->next_reading)
        read_samples(sampler);
    uint64_t horizon = now;
    VEC_FOR (cpu, &sampler->cpus) {
        const uint64_t reached = cpu_reader_progress(cpu->reader, now, &sampler->switches);
        horizon = MIN(horizon, reached);
        drain_sideband(sampler, &cpu->sideband);
    }
    VEC_SORT_BY(&sampler->switches, time);
    return excess(horizon, PUBLISHING_DELAY);
}

static void count(struct sampler *base, struct totals *totals)
{
    struct perf_sampler *sampler = from_base(base);
    const struct counter_sums samples = read_samples(sampler);
    const struct counter_sums sideband = perf_counters_read(&sampler->counters.sideband);
    uint64_t cpu_time = samples.cpu_time;
    /*
     * A ring tells of losses only with its next record, so the events' own count is later. But some
     * kernels add the periods that a late timer skipped, which count as not sampled.
     */
    uint64_t lost = __atomic_load_n(&sampler->commons.lost, __ATOMIC_RELAXED);
    if (__atomic_load_n(&sampler->commons.ring_was_full, __ATOMIC_RELAXED))
        lost = MAX(lost, samples.lost);
    if (sampler->attributes.source.kind == SOURCE_CLOCK) {
        cpu_time = excess(cpu_time, sampler->duplicate_weight);
        /* The kernel's count includes switch records, which stand for no time. */
        lost = MIN(lost,
                   excess(cpu_time, sampler->sampled_weight) / sampler->attributes.source.period);
    }
    totals->values[TOTAL_CPU_TIME] = cpu_time + sampler->coverage.missed;
    totals->values[TOTAL_UNCOUNTED_TIME] = sampler->coverage.missed;
    const uint64_t period = sampler->attributes.source.period; /* 0 unless it is a clock */
    totals->values[TOTAL_FIRST_PERIODS] = sampler->newborns.count * period;
    totals->values[TOTAL_SAMPLED_FIRST_PERIODS] = sampler->newborns.sampled_count * period;
    totals->values[TOTAL_LOST_SAMPLES] = lost;
    totals->values[TOTAL_LOST_RECORDS] = MAX(sideband.lost, sampler->lost_records);
    totals->values[TOTAL_THROTTLES] =
        __atomic_load_n(&sampler->commons.throttles, __ATOMIC_RELAXED);
}

static void begin(struct sampler *base)
{
    struct perf_sampler *sampler = from_base(base);
    if (sampler->commons.completes_stacks)
        cpu_reader_hold(sampler->cpus.items[0].reader, hold_after_birth(clock_now()));
}

static void set_paused(struct sampler *base, bool paused)
{
    struct perf_sampler *sampler = from_base(base);
    sampler->newborns.is_paused = paused;
    wakeup_mode_set_paused(&sampler->commons.wakeup_mode, paused);
}

static void stop(struct sampler *base)
{
    struct perf_sampler *sampler = from_base(base);
    wakeup_mode_set_paused(&sampler->commons.wakeup_mode, true);
    perf_counters_enable(&sampler->counters.sideband, false);
    VEC_FOR (cpu, &sampler->cpus)
        cpu_reader_stop(cpu->reader);
}

static void destroy(struct sampler *base)
{
    struct perf_sampler *sampler = from_base(base);
    VEC_FOR (cpu, &sampler->cpus)
        cpu_reader_destroy(cpu->reader);
    wakeup_mode_deinit(&sampler->commons.wakeup_mode);
    perf_counters_close(&sampler->counters);
    perf_cpus_close(&sampler->cpus);
    VEC_FREE(&sampler->switches);
    idmap_deinit(&sampler->counting_ids);
    newborns_deinit(&sampler->newborns);
    free(sampler);
}

/*
 * The kernel copies only the stack that is in use, so a large window costs shallow stacks nothing,
 * and spares most others the hold. But each sample takes the whole window in the ring.
 */
static void size_window(struct perf_sampler *sampler)
{
    const size_t ring_size = sampler->cpus.items[0].samples.size;
    const uint64_t frequency = sampler->attributes.source.frequency;
    const size_t affordable = ring_size / MAX(frequency * RING_ENDURANCE / SECOND, UINT64_C(4));
    struct reader_commons *commons = &sampler->commons;
    commons->completes_stacks = !sampler->context.options->frame_pointers;
    commons->window = commons->completes_stacks
                          ? CLAMP(affordable, SMALLEST_WINDOW, LARGEST_WINDOW) & ~(size_t)7
                          : FRAME_POINTER_WINDOW;
    commons->batch_interval =
        MIN(ring_size / commons->window * SECOND / frequency / 4, LONGEST_BATCH);
    /* Other events come in bursts, far above their average rate. */
    commons->hold_until = sampler->attributes.source.kind == SOURCE_CLOCK ? 0 : UINT64_MAX;
    sampler->attributes.samples.sample_stack_user = (uint32_t)commons->window;
    sampler->attributes.samples.context_switch = commons->completes_stacks;
    sampler->attributes.samples.wakeup_events = commons->completes_stacks || commons->hold_until;
    sampler->attributes.may_be_quiet = commons->completes_stacks && !commons->hold_until;
}

/* A command's events begin with its exec. Others are opened first, and enabled together. */
static void set_beginning(struct perf_sampler *sampler)
{
    struct perf_attributes *attributes = &sampler->attributes;
    const bool is_launched = target_is_launched(sampler->context.target);
    attributes->sideband.disabled = attributes->sideband.enable_on_exec = is_launched;
    attributes->samples.disabled = true;
    attributes->samples.enable_on_exec = is_launched && !sampler->context.options->start_paused;
}

static struct error *start_readers(struct perf_sampler *sampler)
{
    sampler->commons.feed = sampler->context.feed;
    sampler->commons.sampler = &sampler->base;
    sampler->commons.source = (uint32_t)sampler->context.sources->count;
    sampler->commons.mirror_budget = MIN(ALL_MIRRORS_BYTES / sampler->cpus.count, MAX_MIRROR_BYTES);
    sampler->commons.layout = perf_layout_of(&sampler->attributes.samples, arch_native());
    VEC_FOR (cpu, &sampler->cpus) {
        int code = feed_watch(sampler->context.feed, cpu->sideband.fd);
        if (!code)
            code = cpu_reader_start(&sampler->commons, &cpu->samples, cpu->number, &cpu->reader);
        if (code)
            return error_os(code, "cannot start a reader for CPU %u", cpu->number);
    }
    return NULL;
}

static void describe(struct perf_sampler *sampler)
{
    const struct perf_attributes *attributes = &sampler->attributes;
    source_list_add(sampler->context.sources, attributes->source);
    sampler->base.flags = (attributes->samples.exclude_kernel ? 0 : RECORDED_KERNEL) |
                          (attributes->kernel_denied ? RECORDED_KERNEL_DENIED : 0) |
                          (sampler->context.options->frame_pointers ? RECORDED_FRAME_POINTERS : 0);
    if (attributes->source.frequency != sampler->context.options->frequency)
        feed_note(sampler->context.feed, 0,
                  "sampling at %" PRIu64
                  " Hz, the most that kernel.perf_event_max_sample_rate allows",
                  attributes->source.frequency);
}

static struct error *start(struct perf_sampler *sampler)
{
    const struct target *target = sampler->context.target;
    TRY(perf_attributes_choose(sampler->context.options, &sampler->attributes));
    AUTO_VEC u32_vec cpu_numbers = {0};
    sampler->attributes.may_miss_time |= cpu_list_find(target, &cpu_numbers);
    TRY(perf_cpus_open(&sampler->cpus, &cpu_numbers));
    size_window(sampler);
    set_beginning(sampler);
    TRY(start_readers(sampler));

    /* The snapshot is read last but dated first, so that the records since then correct it. */
    const uint64_t before = clock_now();
    TRY(perf_counters_open(&sampler->counters, &sampler->attributes, target, &sampler->cpus));
    describe(sampler);
    if (!target_is_launched(target))
        VEC_FOR (process, &target->processes)
            snapshot_process(sampler->context.feed, process->pid, before);
    sampler->base.start_time = clock_now();
    if (!target_is_launched(target) && !sampler->context.options->start_paused)
        perf_counters_set_paused(&sampler->counters, false);
    wakeup_mode_begin(&sampler->commons.wakeup_mode, &sampler->counters,
                      sampler->context.options->start_paused);
    return NULL;
}

struct error *perf_sampler_create(const struct sampler_context *context, struct sampler **sampler)
{
    static const struct sampler_ops ops = {.begin = begin,
                                           .set_paused = set_paused,
                                           .attend = attend,
                                           .progress = progress,
                                           .settle = settle,
                                           .count = count,
                                           .stop = stop,
                                           .destroy = destroy};
    struct perf_sampler *created = NEW(struct perf_sampler);
    created->base = (struct sampler){.ops = &ops, .name = "perf"};
    created->context = *context;
    created->newborns.is_paused = context->options->start_paused;
    wakeup_mode_init(&created->commons.wakeup_mode);
    struct error *error = start(created);
    if (error)
        destroy(&created->base);
    else
        *sampler = &created->base;
    return error;
}
