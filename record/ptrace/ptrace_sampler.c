#include "record/ptrace/ptrace_sampler.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "record/ptrace/followed_tasks.h"
#include "record/ptrace/ptrace_stops.h"
#include "record/ptrace/stop_weight.h"
#include "record/target/denial.h"

/* A thread that is on a CPU stops sooner than this. One that is not is left to stop when it can. */
#define PROMPT_STOP (50 * MICROSECOND)

/* On pausing or ending, how long to wait for threads that have been asked to stop. */
#define LAST_STOP (250 * MILLISECOND)

struct ptrace_sampler {
    struct sampler base;
    struct sampler_context context;
    struct poller poller;
    struct followed_tasks followed;
    struct ptrace_stops stops;
    bool tracer_noted, cut_noted;
    uint64_t reaped_before;              /* by whatever ran before it became sprof */
    uint64_t spared_time, doubtful_time; /* atomic */
    bool ever_paused;
};

static struct ptrace_sampler *from_base(struct sampler *base)
{
    return CONTAINER_OF(base, struct ptrace_sampler, base);
}

static struct ptrace_sampler *from_poller(struct poller *poller)
{
    return CONTAINER_OF(poller, struct ptrace_sampler, poller);
}

bool ptrace_can_sample(const struct event_list *events)
{
    const struct event_spec *first = &events->specs.items[0];
    return events->specs.count == 1 && first->kind == SPEC_CLOCK && !first->omits_user;
}

static struct map_check map_check_for(struct ptrace_sampler *sampler,
                                      const struct watched_thread *thread, uint64_t pc,
                                      uint64_t time)
{
    return (struct map_check){.feed = sampler->context.feed,
                              .pid = thread->pid,
                              .tid = thread->tid,
                              .time = time,
                              .pc = pc};
}

static void prepare_for_stack(struct poller *poller, struct watched_thread *thread, uint64_t pc,
                              uint64_t now)
{
    struct ptrace_sampler *sampler = from_poller(poller);
    const struct map_check check = map_check_for(sampler, thread, pc, now);
    map_watch_check(followed_maps(&sampler->followed, thread), &check);
    if (thread_name_is_due(++followed_thread_of(thread)->sample_count))
        followed_check_name(&sampler->followed, thread, now);
}

static void check_callers(struct wait_recorder *recorder, const struct watched_thread *thread,
                          const struct event *sample)
{
    struct ptrace_sampler *sampler = CONTAINER_OF(recorder, struct ptrace_sampler, poller.waits);
    const struct map_check check =
        map_check_for(sampler, thread, sample->sample.registers[arch_native()->pc], sample->time);
    map_watch_check_callers(followed_maps(&sampler->followed, thread), &check, &sample->sample);
}

/*
 * A thread that shares the poller's CPU is always in the queue at a look. It was running until then
 * if it was preempted, and has queued for no longer than the poller has wanted the CPU.
 */
static struct stop_facts facts_of_stop(struct followed_thread *thread,
                                       const struct stopped_thread *stopped, uint64_t now)
{
    struct watched_thread *watched = &thread->watched;
    const struct thread_clocks *clocks = &watched->last.clocks;
    struct stop_facts facts = {
        .was_on_cpu = clocks->slices == thread->asked.clocks.slices,
        .is_in_syscall = stopped->syscall >= 0,
        .since_look = thread->since_look,
        .since_blocked = now - watched->last_blocked,
        .since_sample = excess(clocks->cpu, MAX(thread->cpu_at_sample, watched->charged_cpu)),
        .since_user_sample = excess(clocks->cpu, thread->cpu_at_user_sample),
        .uncharged = (int64_t)(clocks->cpu - watched->charged_cpu)};
    thread->stops_promptly = facts.was_on_cpu;
    if (facts.was_on_cpu)
        return facts;
    struct departures departures;
    facts.was_woken = probe_departures(&watched->probe, &departures) && !departures.any_preempted;
    const bool made_way = !facts.was_woken && excess(clocks->queued, thread->asked.clocks.queued) <=
                                                  now - thread->poller_came_at;
    facts.was_on_cpu = made_way && !thread->asked.delay;
    facts.delay = made_way ? thread->asked.delay : 0;
    if (facts.was_woken)
        watched->last_blocked = now;
    return facts;
}

static void add_doubt(struct ptrace_sampler *sampler, uint64_t cpu_time)
{
    __atomic_add_fetch(&sampler->doubtful_time, cpu_time, __ATOMIC_RELAXED);
}

static void read_kernel_time(struct followed_thread *thread)
{
    const uint64_t total = procfs_kernel_time(thread->watched.tid);
    if (!thread->cpu_at_kernel_time)
        thread->first_kernel_time = total;
    thread->cpu_at_kernel_time = MAX(thread->watched.last.clocks.cpu, 1);
    thread->in_kernel.counted = excess(total, thread->first_kernel_time);
}

static struct stop_weight charge_stop(struct ptrace_sampler *sampler,
                                      struct followed_thread *thread, struct stop_facts facts)
{
    const bool is_stale =
        thread->watched.last.clocks.cpu >= thread->cpu_at_kernel_time + KERNEL_TIME_LIFE;
    if (stop_may_be_favoured(&facts, sampler->poller.period) || (facts.is_in_syscall && is_stale))
        read_kernel_time(thread);
    facts.in_kernel = thread->in_kernel;
    const struct stop_weight verdict = weigh_stop(&facts, sampler->poller.period);
    thread->watched.charged_cpu += verdict.weight;
    if (facts.is_in_syscall && thread->cpu_at_kernel_time && !verdict.exceeds_kernel_time)
        thread->in_kernel.charged += verdict.weight;
    if (verdict.counts)
        thread->cpu_at_sample = thread->watched.last.clocks.cpu;
    if (verdict.counts && !facts.is_in_syscall)
        thread->cpu_at_user_sample = thread->cpu_at_sample;
    add_doubt(sampler, verdict.doubtful);
    return verdict;
}

static void copy_registers(struct sample_event *sample, const struct stopped_thread *from)
{
    memcpy(sample->registers, from->registers, sizeof sample->registers);
    if (from->is_32_bit) {
        sample->flags |= SAMPLE_32_BIT;
    } else if (from->syscall >= 0) {
        sample->flags |= SAMPLE_IN_SYSCALL;
        sample->syscall = (uint32_t)from->syscall;
    }
}

static void see_wait(struct poller *poller, struct watched_thread *thread,
                     const struct blocked_at *at)
{
    /* A thread that kept the CPU from sprof until it blocked has run unseen. */
    const uint64_t sampled_up_to =
        MAX(followed_thread_of(thread)->cpu_at_sample, thread->charged_cpu);
    add_doubt(from_poller(poller),
              MIN(poller->delay, excess(thread->last.clocks.cpu, sampled_up_to)));
    if (!from_poller(poller)->context.options->cuts_transfers)
        transfer_guard_see_wait(&followed_thread_of(thread)->transfers, thread->tid, at->syscall,
                                at->arguments, thread->last.clocks.cpu);
}

static void watch_for_cut(struct ptrace_sampler *sampler, struct watched_thread *thread,
                          const struct stopped_thread *stopped)
{
    if (sampler->context.options->cuts_transfers ||
        !transfer_guard_see_stop(&followed_thread_of(thread)->transfers, thread->tid, stopped,
                                 thread->last.clocks.cpu) ||
        sampler->cut_noted)
        return;
    sampler->cut_noted = true;
    feed_note(sampler->context.feed, clock_now(),
              "a sample made a long read or write of thread %u return a short count", thread->tid);
}

/* The CPU time that it uses meanwhile is not sampled, rather than left to a later sample. */
static bool is_spared(struct ptrace_sampler *sampler, struct watched_thread *thread)
{
    uint64_t *until = &followed_thread_of(thread)->transfers.spared_until;
    if (!*until)
        return false;
    const uint64_t charged = thread->charged_cpu;
    if (thread->last.clocks.cpu >= *until)
        *until = 0;
    (*until ? poller_tally_cpu_time : poller_send_cpu_time)(&sampler->poller, thread);
    __atomic_add_fetch(&sampler->spared_time, thread->charged_cpu - charged, __ATOMIC_RELAXED);
    return *until;
}

/* Under --wall, a stop that is no sample of CPU time still shows where the thread has queued. */
static bool take_sample(struct ptrace_sampler *sampler, struct watched_thread *thread,
                        const struct stopped_thread *stopped, struct event *event)
{
    const struct sampler_options *options = sampler->context.options;
    struct followed_thread *followed = followed_thread_of(thread);
    struct poller *poller = &sampler->poller;
    if (!poller_read_clocks(poller, thread))
        return false;
    thread->slices_at_rest = thread->last.clocks.slices;
    if (stopped->syscall != SYS_restart_syscall)
        thread->interrupted_syscall = stopped->syscall;
    watch_for_cut(sampler, thread, stopped);

    const struct stop_facts facts = facts_of_stop(followed, stopped, event->time);
    const struct stop_weight verdict = charge_stop(sampler, followed, facts);
    ledger_add_stop(&thread->waits, &followed->asked, thread->last.clocks.slices, facts.was_woken);
    *event = sample_of(thread, event->time, poller->clock_source, verdict.weight, 0);
    if (!verdict.counts || (facts.is_in_syscall && !stopped->is_32_bit && !options->kernel)) {
        if (!options->wall)
            return false;
        event->sample.flags = SAMPLE_UNSAMPLED;
        if (verdict.weight && capture_has_room(&poller->capture))
            capture_push(&poller->capture, event, (struct event_notes){0});
        *event = sample_of(thread, event->time, poller->waits.source, 0, SAMPLE_RUNNABLE);
    }
    copy_registers(&event->sample, stopped);
    prepare_for_stack(&sampler->poller, thread, stopped->registers[arch_native()->pc], event->time);
    capture_begin_stack(&event->sample);
    capture_complete(&sampler->poller.capture, event);
    check_callers(&poller->waits, thread, event);
    return true;
}

static void serve(struct ptrace_sampler *sampler, const struct ptrace_stop *request)
{
    struct event event = {.time = clock_now()};
    struct stopped_thread stopped;
    struct watched_thread *thread = idmap_get_pointer(&sampler->poller.by_tid, request->tid);
    const bool sampled = ptrace_stop_read_registers(request, &stopped) && thread &&
                         !sampler->poller.is_paused &&
                         take_sample(sampler, thread, &stopped, &event);
    const uint64_t released = clock_now(); /* the thread may displace us as it resumes */
    ptrace_stops_release(&sampler->stops, request);
    if (thread) {
        thread->is_asked_to_stop = false;
        ledger_add_hold(&thread->waits, released - event.time);
    }
    if (!sampled)
        return;
    if (capture_has_room(&sampler->poller.capture))
        capture_push(&sampler->poller.capture, &event, (struct event_notes){0});
    const struct map_check check =
        map_check_for(sampler, thread, stopped.registers[arch_native()->pc], event.time);
    map_watch_recheck(followed_maps(&sampler->followed, thread), &check);
}

static void serve_stopped(struct ptrace_sampler *sampler)
{
    for (struct ptrace_stop request; ptrace_stops_take_stopped(&sampler->stops, &request);)
        serve(sampler, &request);
}

static void note_other_tracer(struct ptrace_sampler *sampler, uint32_t tid)
{
    struct thread_status status;
    if (sampler->tracer_noted || !procfs_status(tid, &status) || !status.tracer_pid ||
        status.tracer_pid == (uint32_t)gettid())
        return;
    sampler->tracer_noted = true;
    feed_note(sampler->context.feed, clock_now(),
              "thread %u was not sampled while process %u was tracing it", tid, status.tracer_pid);
}

static void interrupt(struct poller *poller, struct watched_thread *thread)
{
    /* A thread that has not run since it was last stopped or blocked has nothing new to show. */
    struct ptrace_sampler *sampler = from_poller(poller);
    if (thread->last.clocks.slices == thread->slices_at_rest ||
        ptrace_stops_is_pending(&sampler->stops, thread->tid) || is_spared(sampler, thread))
        return;
    struct followed_thread *followed = followed_thread_of(thread);
    followed->asked = thread->last;
    followed->since_look = thread->gap;
    followed->poller_came_at = poller->wanted_cpu_at;
    const struct ptrace_stop request = {
        .pid = thread->pid, .tid = thread->tid, .requested = clock_now()};
    const int code = ptrace_stops_request(&sampler->stops, request);
    thread->is_asked_to_stop = code == 0;
    if (code == EPERM)
        note_other_tracer(sampler, thread->tid);
    /*
     * Sleeping would cost more than the stop does. But a thread that shares our CPU, or waits for
     * another, is not running anyway, and cannot stop before we sleep.
     */
    const uint64_t deadline = request.requested + (followed->stops_promptly ? PROMPT_STOP : 0);
    while (ptrace_stops_is_pending(&sampler->stops, thread->tid) && clock_now() < deadline)
        serve_stopped(sampler);
}

static void attend_to_stops(struct poller *poller, bool finally)
{
    struct ptrace_sampler *sampler = from_poller(poller);
    serve_stopped(sampler);
    if (!finally)
        return;
    /* A parent in vfork or a thread in a slow read may take longer, and is freed as we end. */
    for (const uint64_t deadline = clock_now() + LAST_STOP;
         sampler->stops.pending.count && clock_now() < deadline;) {
        poller_sleep(poller, clock_now() + MILLISECOND);
        serve_stopped(sampler);
    }
    followed_find_orphans(&sampler->followed);
    followed_read_clocks(&sampler->followed);
}

static void update_followed(struct poller *poller, uint64_t now)
{
    followed_update(&from_poller(poller)->followed, now);
}

static void leave(struct poller *poller, struct watched_thread *thread, bool gone)
{
    poller_send_cpu_time(poller, thread);
    if (gone)
        followed_remove(&from_poller(poller)->followed, thread);
}

static void begin(struct sampler *base)
{
    poller_begin(&from_base(base)->poller);
}

static void set_paused(struct sampler *base, bool paused)
{
    from_base(base)->ever_paused = true;
    poller_set_paused(&from_base(base)->poller, paused);
}

static void set_mark(struct sampler *base, uint64_t time)
{
    poller_set_mark(&from_base(base)->poller, time);
}

static void adopt(struct sampler *base, const u32_vec *pids,
                  uint64_t drained_until __attribute__((unused)))
{
    followed_adopt(&from_base(base)->followed, pids);
}

static uint64_t progress(struct sampler *base, uint64_t drained_until __attribute__((unused)))
{
    ptrace_stops_reap_exited(&from_base(base)->stops);
    return poller_progress(&from_base(base)->poller);
}

/* What the command and all that it waited for have used, once it has ended. */
static uint64_t reaped_cpu_time(void)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return (uint64_t)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND +
           (uint64_t)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * MICROSECOND;
}

/*
 * There are three counts of CPU time: of threads, of processes, and of reaped children. Each misses
 * some of what ended between two looks, so the largest is the nearest.
 */
static void count(struct sampler *base, struct totals *totals)
{
    struct ptrace_sampler *sampler = from_base(base);
    poller_count(&sampler->poller, totals);
    totals->values[TOTAL_SPARED_TIME] = __atomic_load_n(&sampler->spared_time, __ATOMIC_RELAXED);
    totals->values[TOTAL_DOUBTFUL_CPU_TIME] =
        __atomic_load_n(&sampler->doubtful_time, __ATOMIC_RELAXED);
    uint64_t *cpu_time = &totals->values[TOTAL_CPU_TIME];
    const uint64_t of_processes = __atomic_load_n(&sampler->followed.cpu_time, __ATOMIC_RELAXED);
    const bool saw_it_all = target_is_launched(sampler->context.target) &&
                            target_inherits(sampler->context.target) && !sampler->ever_paused;
    const uint64_t reaped = saw_it_all ? excess(reaped_cpu_time(), sampler->reaped_before) : 0;
    *cpu_time = MAX(*cpu_time, MAX(of_processes, reaped));
}

static void stop(struct sampler *base)
{
    poller_stop(&from_base(base)->poller);
}

static void destroy(struct sampler *base)
{
    struct ptrace_sampler *sampler = from_base(base);
    poller_deinit(&sampler->poller);
    followed_deinit(&sampler->followed);
    ptrace_stops_deinit(&sampler->stops);
    free(sampler);
}

struct error *ptrace_sampler_create(const struct sampler_context *context, struct sampler **sampler)
{
    static const struct sampler_ops ops = {.begin = begin,
                                           .set_paused = set_paused,
                                           .set_mark = set_mark,
                                           .adopt = adopt,
                                           .progress = progress,
                                           .count = count,
                                           .stop = stop,
                                           .destroy = destroy};
    static const struct poller_hooks hooks = {.thread_size = sizeof(struct followed_thread),
                                              .prepare = update_followed,
                                              .running = interrupt,
                                              .stops_threads = true,
                                              .blocked = see_wait,
                                              .waiting = prepare_for_stack,
                                              .leaving = leave,
                                              .attend = attend_to_stops};
    const struct sampler_options *options = context->options;
    TRY(target_check_each(context->target, check_may_trace));

    struct ptrace_sampler *created = NEW(struct ptrace_sampler);
    created->base = (struct sampler){
        .ops = &ops,
        .name = "ptrace",
        .flags = options->kernel ? RECORDED_SYSCALLS : 0,
        .start_time = clock_now(),
    };
    created->context = *context;
    created->ever_paused = options->start_paused;
    created->reaped_before = reaped_cpu_time();
    ptrace_stops_init(&created->stops, (uint32_t)context->target->command.pid);
    followed_init(&created->followed, context, &created->poller);
    struct error *error = poller_init(&created->poller, &hooks, context, &created->base);
    if (error) {
        destroy(&created->base);
        return error;
    }
    const struct source clock = {.kind = SOURCE_CLOCK,
                                 .name = options->events.specs.items[0].name,
                                 .unit = UNIT_OF_TIME,
                                 .frequency = options->frequency,
                                 .period = created->poller.period};
    created->poller.clock_source = source_list_add(context->sources, clock);
    created->poller.waits.stack_was_read = check_callers;
    if (options->wall)
        poller_add_wait_source(&created->poller, context);
    *sampler = &created->base;
    return NULL;
}
