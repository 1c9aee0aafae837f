#include "record/capture/process_watch.h"

#include "format/base/clock.h"
#include "record/proc/process_facts.h"

#define FIRST_INTERVAL (100 * MILLISECOND)
#define LONGEST_INTERVAL (8 * SECOND)
#define LONGEST_INTERVAL_FOR_WAITS (2 * SECOND)
#define READINGS_FOR_SAMPLES 200 /* a second, of all processes together */
#define READINGS_FOR_NAMES 1000
#define MAX_TRIES 20
#define FORGOTTEN_AFTER (20 * SECOND)

struct known_process {
    uint64_t began; /* its latest fork or exec */
    uint64_t last_seen, next_reading, interval;
    uint64_t first_stack;
    uint64_t command_line, cgroup; /* hashes of those that were sent */
    bool is_forked, was_sent, was_sampled;
};

void process_watch_init(struct process_watch *watch, struct feed *feed, bool reads_command_lines)
{
    *watch = (struct process_watch){.feed = feed,
                                    .reads_command_lines = reads_command_lines,
                                    .lock = PTHREAD_MUTEX_INITIALIZER};
}

void process_watch_deinit(struct process_watch *watch)
{
    IDMAP_FOR (entry, &watch->known)
        free(entry->pointer);
    idmap_deinit(&watch->known);
    idmap_deinit(&watch->unready);
    pthread_mutex_destroy(&watch->lock);
}

void process_watch_stop(struct process_watch *watch)
{
    __atomic_store_n(&watch->has_stopped, true, __ATOMIC_RELAXED);
}

static bool allows(struct allowance *allowance, uint64_t now, uint64_t rate)
{
    if (allowance->spent_until > now + SECOND)
        return false;
    allowance->spent_until = MAX(allowance->spent_until, now) + SECOND / rate;
    return true;
}

/* Returns false if it is too early: the kernel announces an exec before it sets the arguments. */
static bool read_process(struct process_watch *watch, uint32_t pid, uint32_t tid)
{
    const uint64_t since = clock_now();
    CLEANUP(process_facts_deinit) struct process_facts facts = {0};
    if (!pid || __atomic_load_n(&watch->has_stopped, __ATOMIC_RELAXED) ||
        !process_facts_read(&facts, pid, tid, watch->reads_command_lines))
        return true;
    const bool is_ready = facts.command_line.size || !watch->reads_command_lines ||
                          facts.origin.is_ending || facts.origin.is_kernels;
    const struct event event = {.kind = EVENT_PROCESS,
                                .pid = pid,
                                .tid = pid,
                                .time = clock_now(),
                                .process = {.parent_pid = facts.origin.parent_pid,
                                            .age = facts.origin.least_age,
                                            .command_line = buf_text(&facts.command_line),
                                            .cgroup = buf_text(&facts.cgroup),
                                            .read_since = since,
                                            .first_stack = facts.origin.first_stack}};
    event_queue_push(&watch->feed->queue, &event, NULL);
    return is_ready;
}

static void read_new_program(struct process_watch *watch, uint32_t pid, uintptr_t tries)
{
    if (read_process(watch, pid, pid) || tries == 1)
        return;
    pthread_mutex_lock(&watch->lock);
    idmap_put(&watch->unready, pid, tries - 1);
    pthread_mutex_unlock(&watch->lock);
}

/* Whoever finds a process gives its name next, which is no news. */
static bool is_worth_reading(struct process_watch *watch, const struct event *event)
{
    pthread_mutex_lock(&watch->lock);
    const bool is_worth =
        event->kind == EVENT_THREAD || (event->pid != watch->just_found &&
                                        allows(&watch->for_names, event->time, READINGS_FOR_NAMES));
    watch->just_found = event->kind == EVENT_THREAD ? event->pid : 0;
    pthread_mutex_unlock(&watch->lock);
    return is_worth;
}

void process_watch_notice(struct process_watch *watch, const struct event *event)
{
    /* A forked child is as its parent, and mostly about to exec. */
    const bool is_found = event->kind == EVENT_THREAD && !event->parent.pid;
    if (event->kind == EVENT_EXEC)
        read_new_program(watch, event->pid, MAX_TRIES);
    else if ((is_found || event->kind == EVENT_NAME) && event->tid == event->pid &&
             is_worth_reading(watch, event))
        read_process(watch, event->pid, event->pid);
}

void process_watch_retry(struct process_watch *watch)
{
    pthread_mutex_lock(&watch->lock);
    CLEANUP(idmap_deinit) struct idmap unready = watch->unready;
    watch->unready = (struct idmap){0};
    pthread_mutex_unlock(&watch->lock);
    IDMAP_FOR (entry, &unready)
        read_new_program(watch, (uint32_t)entry->key, entry->number);
}

/* Exits are not heeded: they may be lost, and a reading may come after one. */
static void sweep(struct process_watch *watch, uint64_t now)
{
    CLEANUP(idmap_deinit) struct idmap old = watch->known;
    watch->known = (struct idmap){0};
    IDMAP_FOR (entry, &old) {
        const struct known_process *known = entry->pointer;
        if (known->last_seen + FORGOTTEN_AFTER > now)
            idmap_put_pointer(&watch->known, entry->key, known);
        else
            free(entry->pointer);
    }
    watch->next_sweep = now + FORGOTTEN_AFTER;
}

static struct known_process *process_of(struct process_watch *watch, const struct event *event)
{
    if (event->time >= watch->next_sweep)
        sweep(watch, event->time);
    struct known_process *known = idmap_get_pointer(&watch->known, event->pid);
    if (!known) {
        known = NEW(struct known_process);
        known->interval = LONGEST_INTERVAL;
        idmap_put_pointer(&watch->known, event->pid, known);
    }
    known->last_seen = event->time;
    return known;
}

static void begin(struct process_watch *watch, const struct event *event)
{
    const struct known_process *parent =
        event->kind == EVENT_THREAD ? idmap_get_pointer(&watch->known, event->parent.pid) : NULL;
    const struct known_process fresh = {.began = event->time,
                                        .last_seen = event->time,
                                        .interval = FIRST_INTERVAL,
                                        .first_stack = parent ? parent->first_stack : 0,
                                        .is_forked =
                                            event->kind == EVENT_THREAD && event->parent.pid};
    *process_of(watch, event) = fresh;
}

static void see_sample(struct process_watch *watch, const struct event *event)
{
    struct known_process *known = process_of(watch, event);
    known->was_sampled = true;
    if (event->time < known->next_reading ||
        (event->sample.flags & SAMPLE_WAITS && known->interval > LONGEST_INTERVAL_FOR_WAITS) ||
        !allows(&watch->for_samples, event->time, READINGS_FOR_SAMPLES))
        return;
    known->next_reading = event->time + known->interval;
    known->interval = MIN(2 * known->interval, LONGEST_INTERVAL);
    read_process(watch, event->pid, event->tid);
}

static void keep_if_changed(const char **text, uint64_t *last_hash)
{
    const uint64_t hash = hash_text(*text);
    if (hash == *last_hash)
        *text = "";
    else if (**text)
        *last_hash = hash;
}

static bool take_reading(struct process_watch *watch, struct event *event)
{
    struct known_process *known = process_of(watch, event);
    struct process_event *found = &event->process;
    /* A sampler that polls learns of an exec only at the next sample. */
    const bool is_of_next_program = known->was_sampled && known->first_stack &&
                                    found->first_stack && found->first_stack != known->first_stack;
    if (known->began > found->read_since || is_of_next_program)
        return false;
    known->first_stack = found->first_stack ? found->first_stack : known->first_stack;
    /* A forked child sets its title first thing, so its first sample is worth another reading. */
    if (!known->next_reading && !known->is_forked &&
        (found->command_line[0] || !watch->reads_command_lines))
        known->next_reading = event->time + FIRST_INTERVAL;
    keep_if_changed(&found->command_line, &known->command_line);
    keep_if_changed(&found->cgroup, &known->cgroup);
    const bool is_first = !known->was_sent;
    known->was_sent = true;
    found->age = is_first ? found->age : 0;
    return is_first || found->command_line[0] || found->cgroup[0];
}

bool process_watch_settle(struct process_watch *watch, struct event *event)
{
    if (event->kind == EVENT_SAMPLE)
        see_sample(watch, event);
    else if (event->kind == EVENT_EXEC || (event->kind == EVENT_THREAD && event->tid == event->pid))
        begin(watch, event);
    return event->kind != EVENT_PROCESS || take_reading(watch, event);
}
