#include "record/perf/counters.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "format/base/file.h"

int counter_add(counter_vec *counters, struct perf_event_attr attributes,
                const struct counter_place *place, const struct ring *ring)
{
    attributes.inherit = place->inherits;
    perf_set_flag(&attributes, PERF_INHERIT_THREAD, place->inherits && place->only_into_threads);
    const int fd =
        place->tid ? perf_open(&attributes, place->tid, place->cpu ? (int)place->cpu->number : -1)
                   : perf_open_on_cpu(&attributes, place->cgroup_fd, place->cpu->number);
    if (fd < 0)
        return errno;
    VEC_PUSH(counters, {.fd = fd});
    return ring && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ? errno : 0;
}

static int add_sampling(counter_vec *counters, struct perf_event_attr attributes,
                        const struct trigger *trigger, const struct counter_place *place)
{
    /* Hardware counts little in an idle CPU, and may refuse to leave it out. */
    attributes.exclude_idle = !place->tid && trigger->spec && trigger->spec->kind == SPEC_CLOCK;
    const size_t index = counters->count;
    const int code = counter_add(counters, attributes, place, &place->cpu->samples);
    if (counters->count > index)
        counters->items[index].trigger = trigger;
    return code;
}

int perf_counters_add_trigger(struct perf_counters *counters, struct trigger_set *triggers,
                              const struct trigger *trigger, const struct counter_place *place)
{
    struct perf_event_attr attributes;
    if (!trigger_attributes(triggers, trigger, place->cpu->number, &attributes))
        return 0;
    const int code = add_sampling(&counters->samples, attributes, trigger, place);
    return code ? code
                : trigger_adopt_event(triggers, trigger, VEC_LAST(&counters->samples).fd,
                                      !place->tid);
}

int perf_counters_add_quiet(struct perf_counters *counters, const struct trigger_set *triggers,
                            const struct counter_place *place)
{
    const struct trigger *base = triggers->general.items[0];
    struct perf_event_attr attributes;
    trigger_attributes(triggers, base, place->cpu->number, &attributes);
    attributes.wakeup_events = attributes.enable_on_exec = 0;
    return add_sampling(&counters->quiet_samples, attributes, base, place);
}

/* Without a ring, an event does not tell when it has ended. */
int perf_counters_add_stopwatch(struct perf_counters *counters, const struct trigger_set *triggers,
                                const struct counter_place *place)
{
    struct perf_event_attr stopwatch = perf_stopwatch_attributes();
    stopwatch.disabled = true;
    stopwatch.enable_on_exec = triggers->begins_on_exec;
    return counter_add(&counters->stopwatches, stopwatch, place,
                       place->cpu ? &place->cpu->samples : NULL);
}

static void add_sums(struct counter_sums *to, struct counter_sums sums)
{
    to->count += sums.count;
    to->cpu_time += sums.cpu_time;
    to->lost += sums.lost;
}

static struct counter_sums read_counter(const struct counter *counter)
{
    struct counter_sums sums = {0};
    return read(counter->fd, &sums, sizeof sums) > 0 ? sums : (struct counter_sums){0};
}

struct counter_sums perf_counters_read(const counter_vec *counters)
{
    struct counter_sums sums = {0};
    VEC_FOR (counter, counters)
        add_sums(&sums, read_counter(counter));
    return sums;
}

/* The stopwatches come first: the time between the reads then cannot seem to have been missed. */
void perf_counters_add_totals(const struct perf_counters *counters, struct counter_totals *totals)
{
    add_sums(&totals->stopwatches, perf_counters_read(&counters->stopwatches));
    VEC_FOR (counter, &counters->samples)
        add_sums(&totals->by_source[counter->trigger->source], read_counter(counter));
    VEC_FOR (counter, &counters->quiet_samples)
        add_sums(&totals->by_source[counter->trigger->source], read_counter(counter));
    add_sums(&totals->sideband, perf_counters_read(&counters->sideband));
    add_sums(&totals->stopwatches, counters->of_closed.stopwatches);
    add_sums(&totals->sideband, counters->of_closed.sideband);
    for (size_t i = 0; i < ARRAY_SIZE(totals->by_source); i++)
        add_sums(&totals->by_source[i], counters->of_closed.by_source[i]);
}

static void close_all(counter_vec *counters)
{
    VEC_FOR (counter, counters)
        fd_close(&counter->fd);
    VEC_FREE(counters);
}

void perf_counters_close_quiet(struct perf_counters *counters)
{
    close_all(&counters->quiet_samples);
}

void perf_counters_close(struct perf_counters *counters)
{
    struct counter_totals totals = {0};
    perf_counters_add_totals(counters, &totals);
    close_all(&counters->quiet_samples);
    close_all(&counters->samples);
    close_all(&counters->sideband);
    close_all(&counters->stopwatches);
    close_all(&counters->pulse);
    *counters = (struct perf_counters){.of_closed = totals};
}

static bool has_ended(const struct counter *counter)
{
    struct pollfd watched = {.fd = counter->fd};
    return poll(&watched, 1, 0) > 0 && watched.revents & POLLHUP;
}

/* Those of the trigger, or with NULL those that have ended. `sums` is by source for samples. */
static void close_some(counter_vec *counters, const struct trigger *trigger,
                       struct counter_sums *sums)
{
    size_t kept = 0;
    VEC_FOR (counter, counters) {
        if (trigger ? counter->trigger == trigger : has_ended(counter)) {
            add_sums(&sums[counter->trigger ? counter->trigger->source : 0], read_counter(counter));
            fd_close(&counter->fd);
        } else {
            counters->items[kept++] = *counter;
        }
    }
    counters->count = kept;
}

void perf_counters_close_trigger(struct perf_counters *counters, const struct trigger *trigger)
{
    close_some(&counters->samples, trigger, counters->of_closed.by_source);
}

void perf_counters_close_ended(struct perf_counters *counters)
{
    close_some(&counters->samples, NULL, counters->of_closed.by_source);
    close_some(&counters->sideband, NULL, &counters->of_closed.sideband);
    close_some(&counters->stopwatches, NULL, &counters->of_closed.stopwatches);
}

void perf_counters_enable(const counter_vec *counters, size_t first, bool enabled)
{
    /* A thread being born copies its parent's state before it can be told, so all hear twice. */
    for (int round = 0; round < 2; round++)
        for (size_t i = first; i < counters->count; i++)
            ioctl(counters->items[i].fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
                  0);
}

/* The stopwatches start last and stop first, or the difference would seem to have been missed. */
void perf_counters_set_paused(const struct perf_counters *counters, bool paused)
{
    if (paused)
        perf_counters_enable(&counters->stopwatches, 0, false);
    perf_counters_enable(&counters->quiet_samples, 0, false);
    perf_counters_enable(&counters->samples, 0, !paused);
    if (!paused)
        perf_counters_enable(&counters->stopwatches, 0, true);
}

void perf_counters_swap(const counter_vec *stopping, const counter_vec *starting)
{
    for (size_t i = 0; i < stopping->count; i++) {
        ioctl(stopping->items[i].fd, PERF_EVENT_IOC_DISABLE, 0);
        ioctl(starting->items[i].fd, PERF_EVENT_IOC_ENABLE, 0);
    }
}
