#include "record/perf/perf_sampler.h"

#include <errno.h>
#include <inttypes.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "format/base/units.h"
#include "record/perf/cpu_counters.h"
#include "record/perf/cpu_list.h"
#include "record/perf/perf_state.h"
#include "record/perf/triggers/calls.h"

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

/* What a ring is made ready for, for each event that has a period and no rate. */
#define BURST_FREQUENCY 10000

#define NOTABLE_MISSED_SHARE 0.01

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
    struct idmap *of_thread = idmap_get_pointer(&sampler->counting_ids, queued->event.tid);
    if (!of_thread)
        idmap_put_pointer(&sampler->counting_ids, queued->event.tid, of_thread = NEW(struct idmap));
    const uint64_t parts[] = {(uintptr_t)queued->notes.trigger, queued->notes.stream};
    const uint64_t key = hash_bytes(parts, sizeof parts), counting_id = idmap_get(of_thread, key);
    if (!counting_id)
        idmap_put(of_thread, key, queued->notes.counter_id);
    return counting_id && counting_id != queued->notes.counter_id;
}

static void destroy_ids(struct idmap *of_thread)
{
    if (of_thread)
        idmap_deinit(of_thread);
    free(of_thread);
}

static bool settle(struct sampler *base, struct queued_event *queued)
{
    struct perf_sampler *sampler = from_base(base);
    struct event *event = &queued->event;
    if (event->kind == EVENT_EXIT) {
        destroy_ids(idmap_get_pointer(&sampler->counting_ids, event->tid));
        idmap_remove(&sampler->counting_ids, event->tid);
    }
    if (event->kind == EVENT_EXIT && event->tid == event->pid)
        idmap_remove(&sampler->known, event->pid);
    /* A CPU's timer runs on, whichever thread it finds. */
    if (event->kind != EVENT_SAMPLE && !sampler->context.target->is_cpu_wide)
        newborns_see(&sampler->newborns, event);
    if (queued->notes.sampler != base)
        return true;
    if (!is_followed(sampler, event->pid) || is_duplicate(sampler, queued)) {
        sampler->tallies.by_source[event->sample.source].duplicate += event->sample.weight;
        return false;
    }
    if (event->sample.source == 0)
        newborns_see(&sampler->newborns, event);
    tallies_add_sample(&sampler->tallies, &sampler->triggers, &event->sample);
    /* Only now are all CPUs' switches known, and with them whether the thread stood still. */
    late_read_judge(event, &queued->notes, &sampler->switches);
    return true;
}

static bool read_switches(struct sampler *base, switch_record_vec *records)
{
    struct perf_sampler *sampler = from_base(base);
    VEC_FOR (cpu, &sampler->cpus)
        if (sampler->triggers.has_switches && cpu->reader)
            cpu_reader_peek(cpu->reader, records);
    return sampler->triggers.has_switches;
}

static void read_totals(struct perf_sampler *sampler)
{
    const uint64_t cpu_before = clock_cpu();
    struct counter_totals totals = {0};
    GROUPS_FOR (group, sampler)
        perf_counters_add_totals(&group->counters, &totals);
    tallies_take_reading(&sampler->tallies, &sampler->triggers, &totals);
    sampler->next_reading = clock_after_rest(cpu_before, READING_COST_FACTOR);
}

static bool has_counters(const struct perf_sampler *sampler)
{
    const struct source_list *sources = &sampler->triggers.sources;
    return sources->count > 1 || sources->items[0].kind != SOURCE_CLOCK;
}

static uint64_t progress(struct sampler *base, uint64_t drained_until)
{
    struct perf_sampler *sampler = from_base(base);
    const size_t spent = VEC_COUNT_UP_TO(&sampler->switches, time, drained_until);
    VEC_SPLICE(&sampler->switches, 0, spent, 0);
    const uint64_t now = clock_now();
    if (sampler->triggers.may_miss_time && has_counters(sampler) && now >= sampler->next_reading)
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
    const struct tallies *tallies = &sampler->tallies;
    read_totals(sampler);
    uint64_t lost = 0;
    bool ring_was_full = false;
    GROUPS_FOR (group, sampler) {
        lost += __atomic_load_n(&group->commons.lost, __ATOMIC_RELAXED);
        ring_was_full |= __atomic_load_n(&group->commons.ring_was_full, __ATOMIC_RELAXED);
        totals->values[TOTAL_THROTTLES] +=
            __atomic_load_n(&group->commons.throttles, __ATOMIC_RELAXED);
    }
    totals->values[TOTAL_CPU_TIME] = tallies_cpu_time(tallies, &sampler->triggers);
    totals->values[TOTAL_UNCOUNTED_TIME] = tallies->of_base.missed;
    const struct source *first = &sampler->triggers.sources.items[0];
    const uint64_t period = first->kind == SOURCE_CLOCK ? first->period : 0;
    totals->values[TOTAL_FIRST_PERIODS] = sampler->newborns.count * period;
    totals->values[TOTAL_SAMPLED_FIRST_PERIODS] = sampler->newborns.sampled_count * period;
    totals->values[TOTAL_LOST_SAMPLES] =
        tallies_lost(tallies, &sampler->triggers, lost, ring_was_full);
    totals->values[TOTAL_LOST_RECORDS] = MAX(tallies->counted.sideband.lost, sampler->lost_records);
}

/* So each total is the kernel's count, whatever was lost or left over of a period. */
static void send_unsampled(struct perf_sampler *sampler, uint32_t source)
{
    const struct event event = {
        .kind = EVENT_SAMPLE,
        .time = clock_now(),
        .pid = NAMELESS_ID,
        .tid = NAMELESS_ID,
        .sample = {.weight = tallies_unsampled(&sampler->tallies, &sampler->triggers, source),
                   .flags = SAMPLE_UNSAMPLED,
                   .source = source}};
    if (!event.sample.weight)
        return;
    announce_nameless_thread(sampler->context.feed);
    event_queue_push(&sampler->context.feed->queue, &event, NULL);
}

/* The header says it of the first event. */
static void note_scaling(struct perf_sampler *sampler, uint32_t source)
{
    const struct coverage *coverage = &sampler->tallies.by_source[source].coverage;
    const double whole = (double)(coverage->running + coverage->missed);
    if (source && trigger_set_scales(&sampler->triggers, source) &&
        (double)coverage->missed > NOTABLE_MISSED_SHARE * whole)
        feed_note(sampler->context.feed, clock_now(),
                  "%s was counted for only %s of the CPU time, as when events share the hardware%s",
                  sampler->triggers.sources.items[source].name,
                  format_share((double)coverage->running, whole).text,
                  coverage->running ? "; its counts are estimates, scaled up" : "");
}

static void note_surplus(struct perf_sampler *sampler, uint32_t source)
{
    const uint64_t surplus = tallies_oversampled(&sampler->tallies, &sampler->triggers, source);
    if (surplus)
        feed_note(sampler->context.feed, clock_now(),
                  "the total of %s is %s too high, as this kernel adds samples at each thread's "
                  "first event; -c 1 is exact",
                  sampler->triggers.sources.items[source].name, format_count(surplus).text);
}

static void conclude(struct sampler *base)
{
    struct perf_sampler *sampler = from_base(base);
    if (!has_counters(sampler))
        return;
    read_totals(sampler);
    for (uint32_t source = 0; source < sampler->triggers.sources.count; source++) {
        if (!sampler->has_windows) /* the last would get the rest of all */
            send_unsampled(sampler, source);
        note_scaling(sampler, source);
        note_surplus(sampler, source);
    }
    call_watch_conclude(&sampler->calls);
}

static void begin(struct sampler *base)
{
    struct perf_sampler *sampler = from_base(base);
    call_watch_begin(&sampler->calls);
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

static void set_mark(struct sampler *base, uint64_t time __attribute__((unused)))
{
    from_base(base)->has_windows = true;
}

static void stop(struct sampler *base)
{
    struct perf_sampler *sampler = from_base(base);
    slow_start_finish(&sampler->calls.slow_start, true);
    sampler->has_stopped = true;
    GROUPS_FOR (group, sampler)
        wakeup_mode_set_paused(&group->commons.wakeup_mode, true);
    GROUPS_FOR (group, sampler)
        perf_counters_enable(&group->counters.sideband, 0, false);
    VEC_FOR (cpu, &sampler->cpus)
        cpu_reader_stop(cpu->reader);
}

static void destroy(struct sampler *base)
{
    struct perf_sampler *sampler = from_base(base);
    call_watch_deinit(&sampler->calls);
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
    IDMAP_FOR (entry, &sampler->counting_ids)
        destroy_ids(entry->pointer);
    idmap_deinit(&sampler->counting_ids);
    trigger_set_deinit(&sampler->triggers);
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
    struct trigger_set *triggers = &sampler->triggers;
    uint64_t frequency = 0;
    for (size_t i = 0; i < triggers->sources.count; i++)
        frequency += triggers->sources.items[i].frequency ? triggers->sources.items[i].frequency
                                                          : BURST_FREQUENCY;
    const size_t affordable = ring_size / MAX(frequency * RING_ENDURANCE / SECOND, UINT64_C(4));
    const struct target *target = sampler->context.target;
    commons->is_cpu_wide = target->is_cpu_wide;
    commons->completes_stacks = !sampler->context.options->frame_pointers;
    commons->window = commons->completes_stacks
                          ? CLAMP(affordable, SMALLEST_WINDOW, LARGEST_WINDOW) & ~(size_t)7
                          : FRAME_POINTER_WINDOW;
    commons->batch_interval =
        MIN(ring_size / commons->window * SECOND / MAX(frequency, UINT64_C(1)) / 4, LONGEST_BATCH);
    /* Other events come in bursts, far above their average rate. */
    const bool always_wakes = has_counters(sampler) || frequency < LEAST_QUIET_FREQUENCY;
    commons->hold_until = always_wakes ? UINT64_MAX : 0;
    triggers->window = (uint32_t)commons->window;
    triggers->has_switches =
        (commons->completes_stacks || triggers->options->wall) && !target->is_cpu_wide;
    triggers->wakes = commons->completes_stacks || always_wakes;
    triggers->may_be_quiet = commons->completes_stacks && !always_wakes &&
                             (target->is_cpu_wide || !target_grows(target));
}

/* A command's events begin with its exec. Others are opened first, and enabled together. */
static void set_beginning(struct perf_sampler *sampler)
{
    struct trigger_set *triggers = &sampler->triggers;
    const bool is_launched = target_is_launched(sampler->context.target);
    triggers->sideband.disabled = triggers->sideband.enable_on_exec = is_launched;
    triggers->begins_on_exec = is_launched && !sampler->context.options->start_paused;
}

static void make_groups(struct perf_sampler *sampler)
{
    struct reader_commons commons = {
        .feed = sampler->context.feed,
        .sampler = &sampler->base,
        .triggers = &sampler->triggers,
        .base = sampler->triggers.general.items[0],
        .mirror_budget = MIN(ALL_MIRRORS_BYTES / sampler->cpus.count, MAX_MIRROR_BYTES)};
    size_window(sampler, &commons);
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
    const struct trigger_set *triggers = &sampler->triggers;
    const struct event_spec *specs = sampler->context.options->events.specs.items;
    const struct target *target = sampler->context.target;
    /* Other events come in bursts, and a newcomer has no counters until a step has found it. */
    sampler->base.bears_long_steps =
        !has_counters(sampler) && (target->is_cpu_wide || !target_grows(target));
    sampler->base.flags =
        (triggers->samples_kernel && !specs[0].omits_kernel ? RECORDED_KERNEL : 0) |
        (triggers->kernel_denied ? RECORDED_KERNEL_DENIED : 0) |
        (sampler->context.options->frame_pointers ? RECORDED_FRAME_POINTERS : 0);
    for (size_t i = 0; i < triggers->sources.count; i++) {
        const struct source *source = &triggers->sources.items[i];
        source_list_add(sampler->context.sources, *source);
        if (source->frequency != specs[i].frequency)
            feed_note(sampler->context.feed, 0,
                      "sampling at %" PRIu64
                      " Hz, the most that kernel.perf_event_max_sample_rate allows",
                      source->frequency);
    }
}

static size_t ample_ring_size(const struct perf_sampler *sampler)
{
    const uint64_t frequency = sampler->triggers.sources.items[0].frequency;
    return sampler->context.target->is_cpu_wide && !has_counters(sampler)
               ? LARGEST_WINDOW * MAX(frequency * AMPLE_ENDURANCE / SECOND, AMPLE_SAMPLES)
               : SIZE_MAX;
}

static struct error *start(struct perf_sampler *sampler)
{
    const struct target *target = sampler->context.target;
    TRY(trigger_set_init(&sampler->triggers, sampler->context.options));
    if (sampler->context.options->wall)
        TRY(trigger_set_add_waking(&sampler->triggers, target->is_cpu_wide));
    TRY(call_watch_init(&sampler->calls, sampler));
    AUTO_VEC u32_vec cpu_numbers = {0};
    sampler->triggers.may_miss_time |= cpu_list_find(target, &cpu_numbers) && !target_grows(target);
    TRY(perf_cpus_open(&sampler->cpus, &cpu_numbers, &target->scope->cpus,
                       ample_ring_size(sampler)));
    make_groups(sampler);
    set_beginning(sampler);
    TRY(start_readers(sampler));
    TRY(covering_begin(sampler));
    describe(sampler);
    if (target_is_launched(target))
        call_watch_hold(&sampler->calls, (uint32_t)target->command.pid);
    return NULL;
}

struct error *perf_sampler_create(const struct sampler_context *context, struct sampler **sampler)
{
    static const struct sampler_ops ops = {.begin = begin,
                                           .set_paused = set_paused,
                                           .set_mark = set_mark,
                                           .adopt = adopt,
                                           .attend = attend,
                                           .progress = progress,
                                           .settle = settle,
                                           .read_switches = read_switches,
                                           .count = count,
                                           .stop = stop,
                                           .conclude = conclude,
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
