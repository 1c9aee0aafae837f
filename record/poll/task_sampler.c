/*
 * Each look charges every suspended task with the time since the last. Looks come at random times,
 * so each place gets its fair share at any rate, and the rate can follow what a look costs.
 */
#include "record/poll/task_sampler.h"

#include "format/base/clock.h"
#include "format/base/pool.h"
#include "format/base/units.h"
#include "format/event/wait_keys.h"
#include "record/capture/capture.h"
#include "record/proc/procfs.h"
#include "record/runtime/task_reader.h"

#define SHORTEST_INTERVAL (20 * MILLISECOND)

/* Looking gets one part in so many of a CPU, beside an allowance for what is done only once. */
#define COST_FACTOR 33
#define ALLOWANCE (30 * MILLISECOND)

/* A lowered rate is told of whenever it has fallen by this factor. */
#define NOTABLE_SLOWING 4

/* Looks that fail leave their time to the next, up to so many intervals. */
#define MAX_MISSED_LOOKS 4

struct task_sampler {
    struct sampler base;
    const struct target *target;
    uint32_t source;
    pthread_t thread;
    bool started;

    /* The thread's own. */
    struct capture capture;
    struct task_reader reader;
    struct attribute_list attributes;
    struct idmap charged_until; /* by pid and runtime */
    struct idmap outer_tids;    /* by pid and inner tid */
    uint64_t last_look, usual_interval, told_interval, paid_until;
    size_t task_count; /* in the last look */
    bool told_of_limit;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct idmap pids;   /* by tid, of the live threads */
    u32_vec ended_pids;  /* or at least their leaders have */
    uint64_t look_began; /* 0 between looks */
    bool has_begun, wants_pause, is_paused, stopping;
};

static struct task_sampler *from_base(struct sampler *base)
{
    return CONTAINER_OF(base, struct task_sampler, base);
}

/* The main thread stands in for one that is not known. */
static uint32_t outer_tid(struct task_sampler *sampler, const struct event *moment, uint32_t inner)
{
    const uint64_t key = idmap_pair(moment->pid, inner);
    if (inner && !idmap_get(&sampler->outer_tids, key)) {
        const uint32_t tid = procfs_outer_tid(moment->pid, inner);
        idmap_put(&sampler->outer_tids, key, tid ? tid : moment->tid);
    }
    return inner ? (uint32_t)idmap_get(&sampler->outer_tids, key) : moment->tid;
}

static void add_text(struct attribute_list *list, const char *key, const char *text)
{
    if (*text)
        attribute_list_add(list, (struct attribute){ATTRIBUTE_TEXT, key, text, 0});
}

/* Goroutines are ready for any thread, but a script's tasks for one. */
static const struct attribute_set *attributes_of(struct task_sampler *sampler,
                                                 const struct task_group *group,
                                                 const struct event *event)
{
    struct attribute_list *list = &sampler->attributes;
    struct feed *feed = sampler->capture.feed;
    const struct suspended_task *task = &group->first;
    const bool waits_for_loop = task->is_ready && task->script.count;
    attribute_list_clear(list);
    attribute_list_add(
        list, (struct attribute){ATTRIBUTE_NUMBER, SUSPENDED_KEY, "", (int64_t)group->count});
    add_text(list, TASK_KEY, task->name);
    add_text(list, WAIT_KEY, waits_for_loop ? THING_EVENT_LOOP : task->thing);
    if (waits_for_loop && task->inner_tid)
        attribute_list_add(list,
                           (struct attribute){ATTRIBUTE_NUMBER, WAITED_THREAD_KEY, "", event->tid});
    label_limits_admit(runtimes_label_limits(feed->runtimes), task->labels, event->time,
                       &feed->sink, list);
    return attribute_list_set(list);
}

static void give_stack(struct sample_event *sample, const struct suspended_task *task)
{
    if (task->script.count) {
        sample->scripts[sample->script_count++] = task->script;
        sample->flags |= task->is_cut ? SAMPLE_SCRIPT_CUT : 0;
        return;
    }
    const struct arch *arch = arch_native();
    if (arch_has_link_register(arch))
        sample->registers[arch->return_column] = task->link;
    sample->registers[arch->pc] = task->pc;
    sample->registers[arch->sp] = task->stack.start;
    sample->registers[arch->fp] = task->fp;
    sample->flags |= SAMPLE_HAS_REGISTERS | (task->is_cut ? SAMPLE_CUT_BOUND : 0);
    sample->regions[sample->region_count++] = task->stack;
}

static void send_groups(struct task_sampler *sampler, const struct event *moment, uint64_t length)
{
    VEC_FOR (group, &sampler->reader.list.groups) {
        struct event event = *moment;
        event.tid = outer_tid(sampler, moment, group->first.inner_tid);
        event.sample = (struct sample_event){
            .weight = length * group->count,
            .flags = SAMPLE_SUSPENDED | (group->first.is_ready ? SAMPLE_RUNNABLE : SAMPLE_BLOCKED),
            .source = sampler->source,
            .attributes = attributes_of(sampler, group, &event)};
        give_stack(&event.sample, &group->first);
        if (capture_has_room(&sampler->capture))
            capture_push(&sampler->capture, &event, (struct event_notes){0});
    }
}

static void look_at(struct task_sampler *sampler, const struct event *moment, enum runtime_id id)
{
    const uint64_t key = idmap_pair(moment->pid, id), gap = moment->time - sampler->last_look;
    const uint64_t known = idmap_get(&sampler->charged_until, key);
    const uint64_t since = known ? known : sampler->last_look;
    idmap_put(&sampler->charged_until, key, since);
    if (!task_reader_look(&sampler->reader, moment, id))
        return;
    if (sampler->reader.note)
        feed_note(sampler->capture.feed, moment->time, "%s", sampler->reader.note);
    idmap_put(&sampler->charged_until, key, moment->time);
    send_groups(sampler, moment, MIN(moment->time - since, MAX_MISSED_LOOKS * gap));
    sampler->task_count += sampler->reader.list.task_count;
    if (sampler->reader.list.is_partial && !sampler->told_of_limit)
        feed_note(sampler->capture.feed, moment->time,
                  "process %u had more tasks than sprof lists, so some of their waiting is missing",
                  moment->pid);
    sampler->told_of_limit |= sampler->reader.list.is_partial;
}

static void forget(struct task_sampler *sampler, uint32_t pid)
{
    task_reader_forget(&sampler->reader, pid);
    for (uint32_t id = 0; id < RUNTIME_COUNT; id++)
        idmap_remove(&sampler->charged_until, idmap_pair(pid, id));
    idmap_deinit(&sampler->outer_tids);
}

/* Called with the lock held. Gives each process a live thread: its leader, if that is one. */
static struct idmap list_processes(struct task_sampler *sampler)
{
    VEC_FOR (pid, &sampler->ended_pids)
        forget(sampler, *pid);
    sampler->ended_pids.count = 0;
    struct idmap tids = {0};
    IDMAP_FOR (entry, &sampler->pids)
        if (entry->key == entry->number || !idmap_get(&tids, entry->number))
            idmap_put(&tids, entry->number, entry->key);
    return tids;
}

/* Called with the lock held, which it lets go of meanwhile. */
static void look_at_all(struct task_sampler *sampler)
{
    CLEANUP(idmap_deinit) struct idmap tids = list_processes(sampler);
    const uint64_t now = MAX(clock_now(), sampler->last_look + 1);
    sampler->look_began = now;
    pthread_mutex_unlock(&sampler->lock);
    sampler->task_count = 0;
    IDMAP_FOR (entry, &tids) {
        const struct event moment = {.kind = EVENT_SAMPLE,
                                     .pid = (uint32_t)entry->key,
                                     .tid = (uint32_t)entry->number,
                                     .time = now};
        const unsigned runtimes = task_reader_runtimes(&sampler->reader, moment.pid);
        for (enum runtime_id id = 0; id < RUNTIME_COUNT; id++)
            if (runtimes >> id & 1)
                look_at(sampler, &moment, id);
    }
    sampler->last_look = now;
    pthread_mutex_lock(&sampler->lock);
    sampler->look_began = 0;
}

static uint64_t interval_after(struct task_sampler *sampler, uint64_t cost)
{
    sampler->paid_until = MAX(sampler->paid_until, sampler->last_look) + COST_FACTOR * cost;
    const uint64_t owed = excess(sampler->paid_until, sampler->last_look + COST_FACTOR * ALLOWANCE);
    const uint64_t lasting = MIN(owed, COST_FACTOR * cost);
    if (lasting >= NOTABLE_SLOWING * sampler->told_interval && sampler->task_count) {
        sampler->told_interval = lasting;
        feed_note(sampler->capture.feed, clock_now(),
                  "with %s tasks, sprof looked at them only every %s, to keep its cost low",
                  format_count(sampler->task_count).text, format_duration(lasting).text);
    }
    const uint64_t mean = MAX(sampler->usual_interval, owed);
    return mean / 2 + hash_bytes(&sampler->last_look, sizeof sampler->last_look) % (mean | 1);
}

static void *run(void *argument)
{
    struct task_sampler *sampler = argument;
    pthread_setname_np(pthread_self(), "sprof-tasks");
    pthread_mutex_lock(&sampler->lock);
    for (uint64_t due = 0;;) {
        const bool is_last = sampler->stopping;
        const bool pauses = sampler->wants_pause || !sampler->has_begun || is_last;
        if (sampler->is_paused && !pauses) {
            idmap_deinit(&sampler->charged_until);
            sampler->last_look = clock_now();
            due = sampler->last_look + sampler->usual_interval;
        } else if (!sampler->is_paused && (pauses || clock_now() >= due)) {
            const uint64_t began = clock_cpu();
            look_at_all(sampler);
            const uint64_t cost = clock_cpu() - began;
            due = pauses ? 0 : sampler->last_look + interval_after(sampler, cost);
        } else if (!is_last) {
            condition_wait_until(&sampler->changed, &sampler->lock,
                                 pauses ? clock_now() + SECOND : due);
            continue;
        }
        sampler->is_paused = pauses;
        if (is_last)
            break;
    }
    pthread_mutex_unlock(&sampler->lock);
    return NULL;
}

static void set_flag(struct task_sampler *sampler, bool *flag, bool value)
{
    pthread_mutex_lock(&sampler->lock);
    *flag = value;
    pthread_cond_signal(&sampler->changed);
    pthread_mutex_unlock(&sampler->lock);
}

static void begin(struct sampler *base)
{
    struct task_sampler *sampler = from_base(base);
    AUTO_VEC target_thread_vec threads = {0};
    target_list_threads(sampler->target, &threads);
    pthread_mutex_lock(&sampler->lock);
    VEC_FOR (thread, &threads)
        if (thread->is_sampled)
            idmap_put(&sampler->pids, thread->tid, thread->pid);
    sampler->has_begun = true;
    /* So that even the shortest session has one look. */
    sampler->is_paused = sampler->wants_pause;
    sampler->last_look = clock_now();
    pthread_cond_signal(&sampler->changed);
    pthread_mutex_unlock(&sampler->lock);
}

static void notice(struct sampler *base, const struct event *event)
{
    struct task_sampler *sampler = from_base(base);
    if ((event->kind != EVENT_THREAD && event->kind != EVENT_EXEC && event->kind != EVENT_EXIT) ||
        !event->pid)
        return;
    pthread_mutex_lock(&sampler->lock);
    if (event->kind == EVENT_EXIT)
        idmap_remove(&sampler->pids, event->tid);
    else
        idmap_put(&sampler->pids, event->tid, event->pid);
    if (event->kind == EVENT_EXIT && event->tid == event->pid && !sampler->is_paused)
        VEC_PUSH(&sampler->ended_pids, event->pid);
    pthread_mutex_unlock(&sampler->lock);
}

static void set_paused(struct sampler *base, bool paused)
{
    set_flag(from_base(base), &from_base(base)->wants_pause, paused);
}

static uint64_t progress(struct sampler *base, uint64_t drained_until __attribute__((unused)))
{
    struct task_sampler *sampler = from_base(base);
    pthread_mutex_lock(&sampler->lock);
    const uint64_t time = (sampler->look_began ? sampler->look_began : clock_now()) - 1;
    pthread_mutex_unlock(&sampler->lock);
    return time;
}

static void stop(struct sampler *base)
{
    struct task_sampler *sampler = from_base(base);
    if (!sampler->started)
        return;
    set_flag(sampler, &sampler->stopping, true);
    pthread_join(sampler->thread, NULL);
    sampler->started = false;
}

static void destroy(struct sampler *base)
{
    struct task_sampler *sampler = from_base(base);
    stop(base);
    capture_deinit(&sampler->capture);
    task_reader_deinit(&sampler->reader);
    attribute_list_deinit(&sampler->attributes);
    idmap_deinit(&sampler->charged_until);
    idmap_deinit(&sampler->outer_tids);
    idmap_deinit(&sampler->pids);
    VEC_FREE(&sampler->ended_pids);
    pthread_cond_destroy(&sampler->changed);
    pthread_mutex_destroy(&sampler->lock);
    free(sampler);
}

struct error *task_sampler_create(const struct sampler_context *context, struct sampler **sampler)
{
    static const struct sampler_ops ops = {.begin = begin,
                                           .set_paused = set_paused,
                                           .notice = notice,
                                           .progress = progress,
                                           .stop = stop,
                                           .destroy = destroy};
    const struct feed *feed = context->feed;
    const uint64_t interval = MAX(SHORTEST_INTERVAL, SECOND / context->options->frequency);
    struct task_sampler *created = NEW(struct task_sampler);
    *created =
        (struct task_sampler){.base = {.ops = &ops, .name = "tasks", .flags = RECORDED_TASKS},
                              .target = context->target,
                              .reader = {.runtimes = feed->runtimes,
                                         .reads_scripts = feed->reads_scripts,
                                         .extras = feed->extras},
                              .usual_interval = interval,
                              .told_interval = interval,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .wants_pause = context->options->start_paused,
                              .is_paused = true};
    condition_init(&created->changed);
    capture_init(&created->capture, context->feed, &created->base);
    const int code = thread_start(&created->thread, run, created);
    created->started = code == 0;
    if (code) {
        destroy(&created->base);
        return error_os(code, "cannot start a thread");
    }
    created->source = source_list_add(context->sources, source_of_tasks(context->sources->items));
    *sampler = &created->base;
    return NULL;
}
