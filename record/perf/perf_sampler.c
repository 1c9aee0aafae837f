#include "record/perf/perf_sampler.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/epoll.h>

#include "format/base/clock.h"
#include "format/base/file.h"
#include "record/capture/snapshot.h"
#include "record/perf/counters.h"
#include "record/perf/cpu_reader.h"
#include "record/perf/wall.h"

#define LARGEST_WINDOW 65528
#define SMALLEST_WINDOW (8 * KIB)
#define FRAME_POINTER_WINDOW (2 * KIB)

#define ALL_MIRRORS_BYTES (1024 * MIB)

/* A ring should ride out a reader that is kept from its CPU for this long. */
#define RING_ENDURANCE (25 * MILLISECOND)
#define LONGEST_BATCH (12 * MILLISECOND)

/* A new thread is held at first, until its stacks have shown that there is no need. */
#define INITIAL_HOLD (20 * MILLISECOND)

/* A record may be published a little after the time that it bears. */
#define PUBLISHING_DELAY (2 * MILLISECOND)

struct perf_sampler {
    struct sampler base;
    struct sampler_context context;
    struct perf_attributes attributes;
    perf_cpu_vec cpus;
    struct perf_counters counters;
    struct event_queue queue;
    struct reader_commons commons;
    struct mirror_receiver mirror;
    struct perf_wall *wall; /* NULL unless waiting is sampled */
    switch_in_vec switches;
    struct idmap sources; /* by thread and CPU: the one event whose samples count */
    uint64_t sampled_weight, duplicate_weight, lost_records;
    bool stopped;
};

static struct perf_sampler *from_base(struct sampler *base)
{
    return CONTAINER_OF(base, struct perf_sampler, base);
}

/* Kernels before 5.13 cannot inherit into threads alone. */
static bool is_followed(const struct perf_sampler *sampler, uint32_t pid)
{
    return sampler->context.options->inherit || target_has_process(sampler->context.target, pid);
}

static void drain_sideband(struct perf_sampler *sampler, struct ring *ring)
{
    const struct perf_layout layout = perf_layout_of(&sampler->attributes.sideband, arch_native());
    uint64_t position = ring_tail(ring), first_birth = UINT64_MAX;
    for (const uint64_t head = ring_head(ring); position < head; ring_release(ring, position)) {
        struct ring_record record;
        if (!ring_record_parse(&layout, ring_next(ring, &position), &record))
            continue;
        sampler->lost_records += record.lost;
        if (record.kind != PERF_EVENT || !is_followed(sampler, record.event.pid))
            continue;
        if (sampler->commons.completes_stacks &&
            (record.event.kind == EVENT_THREAD || record.event.kind == EVENT_EXEC))
            VEC_FOR (cpu, &sampler->cpus)
                cpu_reader_hold(cpu->reader, record.event.time + INITIAL_HOLD);
        if (record.event.kind == EVENT_THREAD)
            first_birth = MIN(first_birth, record.event.time);
        if (record.event.kind == EVENT_MAP)
            binaries_identify(sampler->context.binaries, &record.event);
        if (sampler->wall)
            perf_wall_notice(sampler->wall, &record.event);
        event_queue_push(&sampler->queue, &record.event, NULL);
    }
    if (first_birth != UINT64_MAX)
        wakeup_mode_note_births(&sampler->commons.wakeup_mode, first_birth);
}

static void attend(struct sampler *base)
{
    struct perf_sampler *sampler = from_base(base);
    struct epoll_event ready[16];
    epoll_wait(base->urgent_fd, ready, ARRAY_SIZE(ready), 0);
    VEC_FOR (cpu, &sampler->cpus)
        drain_sideband(sampler, &cpu->sideband);
}

static bool ran_during_read(const struct perf_sampler *sampler, const struct queued_event *queued)
{
    const switch_in_vec *switches = &sampler->switches;
    for (size_t i = VEC_COUNT_UP_TO(switches, time, queued->event.time);
         i < switches->count && switches->items[i].time <= queued->notes.read_time; i++)
        if (switches->items[i].tid == queued->event.tid)
            return true;
    return false;
}

/* Only now are all CPUs' switches known, and with them whether the thread really stood still. */
static void judge_late_read(const struct perf_sampler *sampler, struct queued_event *queued)
{
    const struct event_notes *notes = &queued->notes;
    if (!notes->read_time || (notes->displaced && !ran_during_read(sampler, queued)))
        return;
    if (queued->event.sample.script_count)
        queued->event.sample.flags |= SAMPLE_SCRIPT_LATE;
    if (!notes->late_read.happened)
        return;
    if (notes->late_read.overlap_agrees)
        queued->event.sample.flags |= SAMPLE_JOINED;
    else
        late_read_discard(&notes->late_read, &queued->event.sample);
}

static bool is_duplicate(struct perf_sampler *sampler, const struct queued_event *queued)
{
    if (!sampler->counters.may_overlap)
        return false;
    const uint64_t key = idmap_pair(queued->event.tid, (uint32_t)queued->notes.stream);
    const uint64_t source = idmap_get(&sampler->sources, key);
    if (!source)
        idmap_put(&sampler->sources, key, queued->notes.source);
    return source && source != queued->notes.source;
}

/* Returns whether the event is to be passed on. */
static bool settle(struct perf_sampler *sampler, struct queued_event *queued)
{
    const struct event *event = &queued->event;
    if (event->kind == EVENT_EXIT)
        VEC_FOR (cpu, &sampler->cpus)
            idmap_remove(&sampler->sources,
                         idmap_pair(event->tid, (uint32_t)cpu_stream(cpu->number)));
    if (event->kind != EVENT_SAMPLE)
        return !sampler->wall || perf_wall_settle(sampler->wall, &queued->event);
    mirror_receive(&sampler->mirror, queued->notes.stream, &queued->notes.patch, &queued->event);
    if (queued->notes.stream == POLLER_STREAM)
        return perf_wall_settle(sampler->wall, &queued->event);
    if (!is_followed(sampler, event->pid) || is_duplicate(sampler, queued)) {
        mirror_skip(&sampler->mirror, event->tid);
        sampler->duplicate_weight += event->sample.weight;
        return false;
    }
    sampler->sampled_weight += event->sample.weight;
    judge_late_read(sampler, queued);
    return !sampler->wall || perf_wall_settle(sampler->wall, &queued->event);
}

static struct error *drain(struct sampler *base, uint64_t *until, struct event_sink *sink)
{
    struct perf_sampler *sampler = from_base(base);
    const uint64_t now = clock_now();
    uint64_t horizon = sampler->wall ? poller_progress(perf_wall_poller(sampler->wall)) : now;
    VEC_FOR (cpu, &sampler->cpus) {
        const uint64_t progress = cpu_reader_progress(cpu->reader, now, &sampler->switches);
        horizon = MIN(horizon, progress);
        drain_sideband(sampler, &cpu->sideband);
    }
    horizon = sampler->stopped ? UINT64_MAX : excess(horizon, PUBLISHING_DELAY);
    *until = MIN(*until, horizon);
    VEC_SORT_BY(&sampler->switches, time);
    event_queue_sort(&sampler->queue);
    for (struct queued_event *queued; (queued = event_queue_pop(&sampler->queue, *until, horizon));)
        if (settle(sampler, queued))
            TRY(event_send(sink, &queued->event));
    *until = event_queue_oldest(&sampler->queue, *until);
    const size_t spent = VEC_COUNT_UP_TO(&sampler->switches, time, *until);
    VEC_SPLICE(&sampler->switches, 0, spent, 0);
    return NULL;
}

static void count(struct sampler *base, struct totals *totals)
{
    struct perf_sampler *sampler = from_base(base);
    const struct counter_sums samples = perf_counters_read(&sampler->counters.samples);
    const struct counter_sums sideband = perf_counters_read(&sampler->counters.sideband);
    const struct counter_sums quiet = perf_counters_read(&sampler->counters.quiet_samples);
    uint64_t cpu_time = samples.cpu_time + quiet.cpu_time;
    /*
     * A ring tells of losses only with its next record, so the events' own count is later. But some
     * kernels add the periods that a late timer skipped, which count as not sampled.
     */
    uint64_t lost = __atomic_load_n(&sampler->commons.lost, __ATOMIC_RELAXED);
    if (__atomic_load_n(&sampler->commons.ring_was_full, __ATOMIC_RELAXED))
        lost = MAX(lost, samples.lost + quiet.lost);
    if ((sampler->attributes.source.kind == SOURCE_CLOCK)) {
        cpu_time = excess(cpu_time, sampler->duplicate_weight);
        /* The kernel's count includes switch records, which stand for no time. */
        lost = MIN(lost,
                   excess(cpu_time, sampler->sampled_weight) / sampler->attributes.source.period);
    }
    totals->values[TOTAL_CPU_TIME] = cpu_time;
    totals->values[TOTAL_LOST_SAMPLES] = lost + event_queue_dropped(&sampler->queue);
    totals->values[TOTAL_LOST_RECORDS] = MAX(sideband.lost, sampler->lost_records);
    totals->values[TOTAL_THROTTLES] =
        __atomic_load_n(&sampler->commons.throttles, __ATOMIC_RELAXED);
}

static void begin(struct sampler *base)
{
    struct perf_sampler *sampler = from_base(base);
    if (sampler->commons.completes_stacks)
        cpu_reader_hold(sampler->cpus.items[0].reader, clock_now() + INITIAL_HOLD);
    if (sampler->wall)
        perf_wall_begin(sampler->wall);
}

static void set_paused(struct sampler *base, bool paused)
{
    struct perf_sampler *sampler = from_base(base);
    wakeup_mode_set_paused(&sampler->commons.wakeup_mode, paused);
    if (sampler->wall)
        poller_set_paused(perf_wall_poller(sampler->wall), paused);
}

static void stop(struct sampler *base)
{
    struct perf_sampler *sampler = from_base(base);
    wakeup_mode_set_paused(&sampler->commons.wakeup_mode, true);
    perf_counters_enable(&sampler->counters.sideband, false);
    VEC_FOR (cpu, &sampler->cpus)
        cpu_reader_stop(cpu->reader);
    if (sampler->wall)
        poller_stop(perf_wall_poller(sampler->wall));
    sampler->stopped = true;
}

static void destroy(struct sampler *base)
{
    struct perf_sampler *sampler = from_base(base);
    VEC_FOR (cpu, &sampler->cpus)
        cpu_reader_destroy(cpu->reader);
    perf_wall_destroy(sampler->wall);
    wakeup_mode_deinit(&sampler->commons.wakeup_mode);
    perf_counters_close(&sampler->counters);
    perf_cpus_close(&sampler->cpus);
    fd_close(&base->urgent_fd);
    event_queue_deinit(&sampler->queue);
    VEC_FREE(&sampler->switches);
    mirror_receiver_deinit(&sampler->mirror);
    idmap_deinit(&sampler->sources);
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
    commons->hold_until = !(sampler->attributes.source.kind == SOURCE_CLOCK) ? UINT64_MAX : 0;
    sampler->attributes.samples.sample_stack_user = (uint32_t)commons->window;
    sampler->attributes.samples.context_switch = commons->completes_stacks;
    sampler->attributes.samples.wakeup_events = commons->completes_stacks || commons->hold_until;
    sampler->attributes.may_be_quiet = commons->completes_stacks && !commons->hold_until;
}

static void set_inheritance(struct perf_event_attr *attributes,
                            const struct sampler_context *context)
{
    const bool whole_processes = !context->target->tasks.items[0].tid;
    attributes->inherit = context->options->inherit || whole_processes;
    attributes->disabled = attributes->enable_on_exec = context->target->launched;
    if (context->options->inherit || !attributes->inherit)
        return;
    struct perf_event_attr threads_only = perf_dummy_attributes();
    threads_only.inherit = threads_only.inherit_thread = true;
    AUTO_CLOSE int fd = perf_open(&threads_only, 0, -1);
    attributes->inherit_thread = fd >= 0;
}

static struct error *start_readers(struct perf_sampler *sampler)
{
    sampler->commons.queue = &sampler->queue;
    sampler->commons.mirror_budget = MIN(ALL_MIRRORS_BYTES / sampler->cpus.count, MAX_MIRROR_BYTES);
    sampler->commons.layout = perf_layout_of(&sampler->attributes.samples, arch_native());
    sampler->base.urgent_fd = epoll_create1(EPOLL_CLOEXEC);
    VEC_FOR (cpu, &sampler->cpus) {
        struct epoll_event readable = {.events = EPOLLIN};
        const bool watched =
            sampler->base.urgent_fd >= 0 &&
            epoll_ctl(sampler->base.urgent_fd, EPOLL_CTL_ADD, cpu->sideband.fd, &readable) == 0;
        const int code =
            watched ? cpu_reader_start(&sampler->commons, &cpu->samples, cpu->number, &cpu->reader)
                    : errno;
        if (code)
            return error_os(code, "cannot start a reader for CPU %u", cpu->number);
    }
    return NULL;
}

static void describe(struct perf_sampler *sampler)
{
    const struct perf_attributes *attributes = &sampler->attributes;
    sampler->base.source = attributes->source;
    sampler->base.description = (struct start_event){
        .sampler = "perf",
        .flags = (attributes->samples.exclude_kernel ? 0 : RECORDED_KERNEL) |
                 (attributes->kernel_denied ? RECORDED_KERNEL_DENIED : 0) |
                 (sampler->context.options->frame_pointers ? RECORDED_FRAME_POINTERS : 0),
    };
    if (attributes->source.frequency == sampler->context.options->frequency)
        return;
    AUTO_FREE char *text = xasprintf("sampling at %" PRIu64
                                     " Hz, the most that kernel.perf_event_max_sample_rate allows",
                                     attributes->source.frequency);
    event_queue_push(&sampler->queue, &(struct event){.kind = EVENT_NOTE, .text = text}, NULL);
}

static struct error *start(struct perf_sampler *sampler)
{
    const struct target *target = sampler->context.target;
    TRY(perf_attributes_choose(sampler->context.options, &sampler->attributes));
    TRY(perf_cpus_open(&sampler->cpus));
    size_window(sampler);
    set_inheritance(&sampler->attributes.samples, &sampler->context);
    set_inheritance(&sampler->attributes.sideband, &sampler->context);
    sampler->attributes.samples.disabled = true;
    sampler->attributes.samples.enable_on_exec &= !sampler->context.options->start_paused;
    describe(sampler);
    TRY(start_readers(sampler));

    /* The snapshot is read last but dated first, so that the records since then correct it. */
    const uint64_t before = clock_now();
    TRY(perf_counters_open(&sampler->counters, &sampler->attributes, target, &sampler->cpus));
    VEC_FOR (task, &target->tasks)
        if (!target->launched && target_task_is_first(target, task))
            snapshot_process(&sampler->queue, sampler->context.binaries, task->pid, before);
    if (sampler->context.options->wall)
        TRY(perf_wall_create(&sampler->context, &sampler->queue, &sampler->wall));
    sampler->base.start_time = clock_now();
    if (!target->launched && !sampler->context.options->start_paused)
        perf_counters_enable(&sampler->counters.samples, true);
    wakeup_mode_begin(&sampler->commons.wakeup_mode, &sampler->counters,
                      sampler->context.options->start_paused);
    return NULL;
}

struct error *perf_sampler_create(const struct sampler_context *context, struct sampler **sampler)
{
    static const struct sampler_ops ops = {begin, set_paused, attend, drain, count, stop, destroy};
    struct perf_sampler *created = NEW(struct perf_sampler);
    created->base = (struct sampler){.ops = &ops, .urgent_fd = -1};
    created->context = *context;
    wakeup_mode_init(&created->commons.wakeup_mode);
    event_queue_init(&created->queue, context->runtimes);
    struct error *error = start(created);
    if (error)
        destroy(&created->base);
    else
        *sampler = &created->base;
    return error;
}
