#include "record/perf/perf_sampler.h"

#include <errno.h>
#include <inttypes.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "record/perf/cpu_list.h"
#include "record/perf/perf_state.h"

#define LARGEST_WINDOW 65528
#define SMALLEST_WINDOW (8 * KIB)
#define FRAME_POINTER_WINDOW (2 * KIB)

#define ALL_MIRRORS_BYTES (1024 * MIB)

/* A ring should ride out a reader that is kept from its CPU for this long. */
#define RING_ENDURANCE (25 * MILLISECOND)
#define LONGEST_BATCH (12 * MILLISECOND)

/* A ring need hold no more than this long's samples, and no fewer than so many. */
#define AMPLE_ENDURANCE (200 * MILLISECOND)
#define AMPLE_SAMPLES 8

/* Below this rate on a CPU, waking for every sample costs less than deciding when to. */
#define LEAST_QUIET_FREQUENCY 200

/* A record may be published a little after the time that it bears. */
#define PUBLISHING_DELAY (2 * MILLISECOND)

/* Reading a counter's times gets at most this fraction of the recorder's. */
#define READING_COST_FACTOR 100

static struct perf_sampler *from_base(struct sampler *base)
{
    return CONTAINER_OF(base, struct perf_sampler, base);
}

static void attend(struct sampler *base)
{
    sideband_drain(from_base(base));
}

static void adopt(struct sampler *base, const u32_vec *pids, uint64_t drained_until)
{
    covering_adopt(from_base(base), pids, MAX(drained_until, base->start_time));
}

/* A thread that was born while attaching may have inherited a counter, and been given another. */
static bool is_duplicate(struct perf_sampler *sampler, const struct queued_event *queued)
{
    if (!sampler->groups->counters.may_overlap)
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
    if (event->kind == EVENT_EXIT && event->tid == event->pid)
        idmap_remove(&sampler->known, event->pid);
    /* A CPU's timer runs on, whichever thread it finds. */
    if (event->kind != EVENT_SAMPLE && !sampler->context.target->is_cpu_wide)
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

static struct counter_totals read_totals(struct perf_sampler *sampler)
{
    const uint64_t began = clock_now();
    struct counter_totals totals = {0};
    GROUPS_FOR (group, sampler)
        perf_counters_add_totals(&group->counters, &totals);
    coverage_update(&sampler->coverage, totals.stopwatches.cpu_time, totals.samples.cpu_time);
    sampler->next_reading = clock_after_rest(began, READING_COST_FACTOR);
    return totals;
}

static uint64_t progress(struct sampler *base, uint64_t drained_until)
{
    struct perf_sampler *sampler = from_base(base);
    const size_t spent = VEC_COUNT_UP_TO(&sampler->switches, time, drained_until);
    VEC_SPLICE(&sampler->switches, 0, spent, 0);
    const uint64_t now = clock_now();
    if (sampler->attributes.may_miss_time && sampler->attributes.source.kind != SOURCE_CLOCK &&
        now >= sampler->next_reading)
        read_totals(sampler);
    covering_keep_up(sampler);
    uint64_t horizon = now;
    VEC_FOR (cpu, &sampler->cpus) {
        const uint64_t reached = cpu_reader_progress(cpu->reader, now, &sampler->switches);
        horizon = MIN(horizon, reached);
    }
    sideband_drain(sampler);
    VEC_SORT_BY(&sampler->switches, time);
    return excess(horizon, PUBLISHING_DELAY);
}

static void count(struct sampler *base, struct totals *totals)
{
    struct perf_sampler *sampler = from_base(base);
    const struct counter_totals counted = read_totals(sampler);
    uint64_t cpu_time = counted.samples.cpu_time, lost = 0;
    bool ring_was_full = false;
    GROUPS_FOR (group, sampler) {
        lost += __atomic_load_n(&group->commons.lost, __ATOMIC_RELAXED);
        ring_was_full |= __atomic_load_n(&group->commons.ring_was_full, __ATOMIC_RELAXED);
        totals->values[TOTAL_THROTTLES] +=
            __atomic_load_n(&group->commons.throttles, __ATOMIC_RELAXED);
    }
    /*
     * A ring tells of losses only with its next record, so the events' own count is later. But some
     * kernels add the periods that a late timer skipped, which count as not sampled.
     */
    if (ring_was_full)
        lost = MAX(lost, counted.samples.lost);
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
    totals->values[TOTAL_LOST_RECORDS] = MAX(counted.sideband.lost, sampler->lost_records);
}

static void begin(struct sampler *base)
{
    struct perf_sampler *sampler = from_base(base);
    if (sampler->groups->commons.completes_stacks)
        cpu_reader_hold(sampler->cpus.items[0].reader, hold_after_birth(clock_now()));
}

static void set_paused(struct sampler *base, bool paused)
{
    struct perf_sampler *sampler = from_base(base);
    sampler->is_paused = sampler->newborns.is_paused = paused;
    GROUPS_FOR (group, sampler)
        wakeup_mode_set_paused(&group->commons.wakeup_mode, paused);
}

static void stop(struct sampler *base)
{
    struct perf_sampler *sampler = from_base(base);
    sampler->has_stopped = true;
    GROUPS_FOR (group, sampler)
        wakeup_mode_set_paused(&group->commons.wakeup_mode, true);
    GROUPS_FOR (group, sampler)
        perf_counters_enable(&group->counters.sideband, false);
    VEC_FOR (cpu, &sampler->cpus)
        cpu_reader_stop(cpu->reader);
}

static void destroy(struct sampler *base)
{
    struct perf_sampler *sampler = from_base(base);
    VEC_FOR (cpu, &sampler->cpus)
        cpu_reader_destroy(cpu->reader);
    GROUPS_FOR (group, sampler) {
        wakeup_mode_deinit(&group->commons.wakeup_mode);
        perf_counters_close(&group->counters);
    }
    free(sampler->groups);
    fd_close(&sampler->cgroup_fd);
    idmap_deinit(&sampler->known);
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
static void size_window(struct perf_sampler *sampler, struct reader_commons *commons)
{
    const size_t ring_size = sampler->cpus.items[0].samples.size;
    const uint64_t frequency = sampler->attributes.source.frequency;
    const size_t affordable = ring_size / MAX(frequency * RING_ENDURANCE / SECOND, UINT64_C(4));
    const struct target *target = sampler->context.target;
    commons->is_cpu_wide = target->is_cpu_wide;
    commons->completes_stacks = !sampler->context.options->frame_pointers;
    commons->window = commons->completes_stacks
                          ? CLAMP(affordable, SMALLEST_WINDOW, LARGEST_WINDOW) & ~(size_t)7
                          : FRAME_POINTER_WINDOW;
    commons->batch_interval =
        MIN(ring_size / commons->window * SECOND / frequency / 4, LONGEST_BATCH);
    /* Other events come in bursts, far above their average rate. */
    const bool always_wakes =
        sampler->attributes.source.kind != SOURCE_CLOCK || frequency < LEAST_QUIET_FREQUENCY;
    commons->hold_until = always_wakes ? UINT64_MAX : 0;
    sampler->attributes.samples.sample_stack_user = (uint32_t)commons->window;
    sampler->attributes.samples.context_switch = commons->completes_stacks && !target->is_cpu_wide;
    sampler->attributes.samples.wakeup_events = commons->completes_stacks || commons->hold_until;
    sampler->attributes.may_be_quiet = commons->completes_stacks && !always_wakes &&
                                       (target->is_cpu_wide || !target_grows(target));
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

static void make_groups(struct perf_sampler *sampler)
{
    struct reader_commons commons = {
        .feed = sampler->context.feed,
        .sampler = &sampler->base,
        .source = (uint32_t)sampler->context.sources->count,
        .mirror_budget = MIN(ALL_MIRRORS_BYTES / sampler->cpus.count, MAX_MIRROR_BYTES)};
    size_window(sampler, &commons);
    commons.layout = perf_layout_of(&sampler->attributes.samples, arch_native());
    sampler->group_count = sampler->context.target->is_cpu_wide ? sampler->cpus.count : 1;
    sampler->groups = NEW_ARRAY(struct hold_group, sampler->group_count);
    GROUPS_FOR (group, sampler) {
        group->commons = commons;
        wakeup_mode_init(&group->commons.wakeup_mode);
    }
}

static struct error *start_readers(struct perf_sampler *sampler)
{
    VEC_FOR (cpu, &sampler->cpus) {
        struct hold_group *group =
            &sampler->groups[(size_t)(cpu - sampler->cpus.items) % sampler->group_count];
        int code = feed_watch(sampler->context.feed, cpu->sideband.fd);
        if (!code)
            code = cpu_reader_start(&group->commons, &cpu->samples, cpu->number, &cpu->reader);
        if (code)
            return error_os(code, "cannot start a reader for CPU %u", cpu->number);
    }
    return NULL;
}

static void describe(struct perf_sampler *sampler)
{
    const struct perf_attributes *attributes = &sampler->attributes;
    const struct target *target = sampler->context.target;
    source_list_add(sampler->context.sources, attributes->source);
    /* Other events come in bursts, and a newcomer has no counters until a step has found it. */
    sampler->base.bears_long_steps =
        attributes->source.kind == SOURCE_CLOCK && (target->is_cpu_wide || !target_grows(target));
    sampler->base.flags = (attributes->samples.exclude_kernel ? 0 : RECORDED_KERNEL) |
                          (attributes->kernel_denied ? RECORDED_KERNEL_DENIED : 0) |
                          (sampler->context.options->frame_pointers ? RECORDED_FRAME_POINTERS : 0);
    if (attributes->source.frequency != sampler->context.options->frequency)
        feed_note(sampler->context.feed, 0,
                  "sampling at %" PRIu64
                  " Hz, the most that kernel.perf_event_max_sample_rate allows",
                  attributes->source.frequency);
}

static size_t ample_ring_size(const struct source *source)
{
    return source->kind == SOURCE_CLOCK
               ? LARGEST_WINDOW * MAX(source->frequency * AMPLE_ENDURANCE / SECOND, AMPLE_SAMPLES)
               : SIZE_MAX;
}

static struct error *start(struct perf_sampler *sampler)
{
    const struct target *target = sampler->context.target;
    TRY(perf_attributes_choose(sampler->context.options, &sampler->attributes));
    AUTO_VEC u32_vec cpu_numbers = {0};
    sampler->attributes.may_miss_time |=
        cpu_list_find(target, &cpu_numbers) && !target_grows(target);
    TRY(perf_cpus_open(&sampler->cpus, &cpu_numbers, &target->scope->cpus,
                       target->is_cpu_wide ? ample_ring_size(&sampler->attributes.source)
                                           : SIZE_MAX));
    make_groups(sampler);
    set_beginning(sampler);
    TRY(start_readers(sampler));
    TRY(covering_begin(sampler));
    describe(sampler);
    return NULL;
}

struct error *perf_sampler_create(const struct sampler_context *context, struct sampler **sampler)
{
    static const struct sampler_ops ops = {.begin = begin,
                                           .set_paused = set_paused,
                                           .adopt = adopt,
                                           .attend = attend,
                                           .progress = progress,
                                           .settle = settle,
                                           .count = count,
                                           .stop = stop,
                                           .destroy = destroy};
    struct perf_sampler *created = NEW(struct perf_sampler);
    created->base = (struct sampler){.ops = &ops, .name = "perf"};
    created->context = *context;
    created->is_paused = created->newborns.is_paused = context->options->start_paused;
    created->cgroup_fd = -1;
    struct error *error = start(created);
    if (error)
        destroy(&created->base);
    else
        *sampler = &created->base;
    return error;
}
