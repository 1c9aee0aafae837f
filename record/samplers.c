#include "record/samplers.h"

#include <errno.h>
#include <unistd.h>

#include "format/event/labels.h"
#include "record/heap/heap_sampler.h"
#include "record/perf/perf_sampler.h"
#include "record/poll/task_sampler.h"
#include "record/poll/wait_sampler.h"
#include "record/ptrace/ptrace_sampler.h"

struct source_list sources_wanted(const struct sampler_options *options)
{
    struct source_list sources = {0};
    VEC_FOR (spec, &options->events.specs)
        source_list_add(&sources, spec_source(spec));
    if (options->wall)
        source_list_add(&sources, source_of_waits(&sources.items[0]));
    if (options->tasks)
        source_list_add(&sources, source_of_tasks(&sources.items[0]));
    if (options->heap == HEAP_BY_LIBRARY)
        source_list_add_heap(&sources);
    return sources;
}

static struct error *tell_all(struct event_sink *sink, const struct event *event)
{
    struct samplers *samplers = CONTAINER_OF(sink, struct samplers, listener);
    process_watch_notice(&samplers->processes, event);
    for (size_t i = 0; i < __atomic_load_n(&samplers->count, __ATOMIC_ACQUIRE); i++)
        if (samplers->all[i]->ops->notice)
            samplers->all[i]->ops->notice(samplers->all[i], event);
    return NULL;
}

void samplers_init(struct samplers *samplers, const struct sampler_options *options,
                   struct binaries *binaries)
{
    *samplers = (struct samplers){.options = options, .listener.accept = tell_all};
    feed_init(&samplers->feed, binaries, options->scripts && !options->frame_pointers,
              &samplers->listener);
    samplers->feed.extras = (struct script_extras){options->tasks, options->variables};
    process_watch_init(&samplers->processes, &samplers->feed, !options->no_command_lines);
}

void samplers_deinit(struct samplers *samplers)
{
    samplers_stop(samplers);
    for (size_t i = 0; i < samplers->count; i++)
        samplers->all[i]->ops->destroy(samplers->all[i]);
    mirror_receiver_deinit(&samplers->mirror);
    attribute_list_deinit(&samplers->unlabelled);
    gate_deinit(&samplers->gate);
    cpu_times_deinit(&samplers->cpu_times);
    feed_deinit(&samplers->feed);
    process_watch_deinit(&samplers->processes);
}

typedef struct error *sampler_creator(const struct sampler_context *context,
                                      struct sampler **sampler);

static struct error *add(struct samplers *samplers, sampler_creator *create,
                         const struct target *target)
{
    const struct sampler_context context = {.options = samplers->options,
                                            .target = target,
                                            .feed = &samplers->feed,
                                            .sources = &samplers->sources,
                                            .first = samplers->all[0]};
    struct sampler *sampler;
    TRY(create(&context, &sampler));
    if (!samplers->count) {
        samplers->name = sampler->name;
        samplers->start_time = sampler->start_time;
        samplers->flags |= geteuid() == 0 ? RECORDED_BY_ROOT : RECORDED_BY_USER;
        samplers->flags |= target->scope->kind == SCOPE_SYSTEM ? RECORDED_SYSTEM : 0;
        samplers->target = target;
        samplers->queue_watch.sees_births = target_is_launched(target);
        samplers->first_pid = target->processes.count ? target->processes.items[0].pid : 0;
    }
    samplers->flags |= sampler->flags;
    samplers->all[samplers->count] = sampler;
    __atomic_add_fetch(&samplers->count, 1, __ATOMIC_RELEASE);
    return NULL;
}

/* The ptrace sampler charges waits itself, since it polls the threads anyway. */
static struct error *open_for_threads(struct samplers *samplers, enum sampler_choice choice,
                                      const struct target *target, struct strtab *notices)
{
    if (choice == SAMPLER_PTRACE)
        return add(samplers, ptrace_sampler_create, target);
    struct error *denial = add(samplers, perf_sampler_create, target);
    if (!denial)
        return samplers->options->wall ? add(samplers, wait_sampler_create, target) : NULL;
    if (denial->code != EACCES || choice == SAMPLER_PERF || target->is_cpu_wide ||
        target->scope->cpus.count || samplers->options->wakers == WAKERS_WANTED ||
        !ptrace_can_sample(&samplers->options->events))
        return denial;
    struct error *error = error_context(add(samplers, ptrace_sampler_create, target),
                                        "%s. Nor can sprof use ptrace", denial->message);
    AUTO_FREE char *notice = xasprintf("sampling by ptrace, because %s", denial->message);
    strtab_intern(notices, notice);
    error_destroy(denial);
    return error;
}

struct error *samplers_open(struct samplers *samplers, enum sampler_choice choice,
                            const struct target *target, struct strtab *notices)
{
    TRY(open_for_threads(samplers, choice, target, notices));
    if (samplers->options->tasks)
        TRY(add(samplers, task_sampler_create, target));
    if (samplers->options->heap == HEAP_BY_FAULTS)
        feed_note(&samplers->feed, samplers->start_time,
                  "a running process's allocations cannot be seen without injecting code, so this "
                  "shows its page faults: what makes its resident size grow, a page or more each");
    return samplers->options->heap == HEAP_BY_LIBRARY ? add(samplers, heap_sampler_create, target)
                                                      : NULL;
}

static void read_cpu_times(struct samplers *samplers)
{
    if (samplers->flags & RECORDED_SYSTEM)
        cpu_times_read(&samplers->cpu_times, &samplers->target->scope->cpus);
}

static void pause_cpu_times(struct samplers *samplers, bool paused)
{
    read_cpu_times(samplers);
    samplers->cpu_times.is_paused = paused;
}

void samplers_begin(struct samplers *samplers)
{
    pause_cpu_times(samplers, samplers->options->start_paused);
    for (size_t i = 0; i < samplers->count; i++)
        samplers->all[i]->ops->begin(samplers->all[i]);
}

void samplers_set_paused(struct samplers *samplers, bool paused)
{
    pause_cpu_times(samplers, paused);
    for (size_t i = 0; i < samplers->count; i++)
        samplers->all[i]->ops->set_paused(samplers->all[i], paused);
}

void samplers_set_mark(struct samplers *samplers, uint64_t time)
{
    for (size_t i = 0; i < samplers->count; i++)
        if (samplers->all[i]->ops->set_mark)
            samplers->all[i]->ops->set_mark(samplers->all[i], time);
}

void samplers_adopt(struct samplers *samplers, const u32_vec *pids)
{
    for (size_t i = 0; i < samplers->count; i++)
        if (samplers->all[i]->ops->adopt)
            samplers->all[i]->ops->adopt(samplers->all[i], pids, samplers->drained_until);
}

void samplers_attend(struct samplers *samplers)
{
    feed_acknowledge(&samplers->feed);
    for (size_t i = 0; i < samplers->count; i++)
        if (samplers->all[i]->ops->attend)
            samplers->all[i]->ops->attend(samplers->all[i]);
    process_watch_retry(&samplers->processes);
}

void samplers_count(struct samplers *samplers, struct totals *totals)
{
    for (size_t i = 0; i < samplers->count; i++)
        if (samplers->all[i]->ops->count)
            samplers->all[i]->ops->count(samplers->all[i], totals);
    totals->values[TOTAL_LOST_SAMPLES] += event_queue_dropped(&samplers->feed.queue);
    read_cpu_times(samplers);
    totals->values[TOTAL_IDLE_TIME] = samplers->cpu_times.idle;
    totals->values[TOTAL_ONLINE_TIME] = samplers->cpu_times.online;
    if (samplers->flags & RECORDED_SYSTEM && samplers->target->is_cpu_wide)
        totals->values[TOTAL_CPU_TIME] = cpu_times_least_busy(&samplers->cpu_times);
    struct queue_watch *watch = &samplers->queue_watch;
    watch->next_tid = samplers->first_pid;
    queue_watch_look(watch);
    totals->values[TOTAL_QUEUED_TIME] = watch->queued_time;
    totals->values[TOTAL_QUEUED_CPU_TIME] = watch->cpu_time;
}

void samplers_stop(struct samplers *samplers)
{
    if (samplers->stopped)
        return;
    process_watch_stop(&samplers->processes);
    for (size_t i = 0; i < samplers->count; i++)
        samplers->all[i]->ops->stop(samplers->all[i]);
    pause_cpu_times(samplers, true);
    samplers->stopped = true;
}

void samplers_conclude(struct samplers *samplers)
{
    for (size_t i = 0; i < samplers->count; i++)
        if (samplers->all[i]->ops->conclude)
            samplers->all[i]->ops->conclude(samplers->all[i]);
}

static bool all_settle(struct samplers *samplers, struct queued_event *queued)
{
    for (size_t i = 0; i < samplers->count; i++)
        if (samplers->all[i]->ops->settle &&
            !samplers->all[i]->ops->settle(samplers->all[i], queued))
            return false;
    return true;
}

/* Returns whether the event is to be passed on. */
static bool settle(struct samplers *samplers, struct queued_event *queued)
{
    const struct event_notes *notes = &queued->notes;
    struct event *event = &queued->event;
    const bool is_sample = event->kind == EVENT_SAMPLE;
    if (is_sample) {
        mirror_receive(&samplers->mirror, notes->stream, &notes->patch, event);
        samplers->queue_watch.next_tid = event->tid;
    }
    if (!all_settle(samplers, queued) || (is_sample && !gate_passes(&samplers->gate, event))) {
        if (notes->patch.is_used)
            mirror_skip(&samplers->mirror, event->tid);
        return false;
    }
    if (is_sample && event->sample.flags & SAMPLE_LABELS_LATE) {
        mark_labels_late(&samplers->unlabelled, event->sample.attributes);
        event->sample.attributes = attribute_list_set(&samplers->unlabelled);
        event->sample.flags &= ~(uint32_t)SAMPLE_LABELS_LATE;
    }
    return process_watch_settle(&samplers->processes, event);
}

struct error *samplers_drain(struct samplers *samplers, uint64_t *until, struct event_sink *sink)
{
    struct event_queue *queue = &samplers->feed.queue;
    uint64_t horizon = UINT64_MAX;
    for (size_t i = 0; i < samplers->count; i++) {
        const uint64_t progress =
            samplers->all[i]->ops->progress(samplers->all[i], samplers->drained_until);
        if (!samplers->stopped)
            horizon = MIN(horizon, progress);
    }
    *until = MIN(*until, horizon);
    process_watch_retry(&samplers->processes);
    event_queue_sort(queue);
    for (struct queued_event *queued; (queued = event_queue_pop(queue, *until, horizon));)
        if (settle(samplers, queued))
            TRY(event_send(sink, &queued->event));
    samplers->drained_until = *until = event_queue_oldest(queue, *until);
    queue_watch_look_if_due(&samplers->queue_watch);
    return NULL;
}
