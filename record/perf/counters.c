#include "record/perf/counters.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "format/base/file.h"

static void add_sums(struct counter_sums *to, struct counter_sums sums)
{
    to->cpu_time += sums.cpu_time;
    to->lost += sums.lost;
}

static struct counter_sums read_event(int fd)
{
    struct {
        uint64_t value, time_running, lost;
    } counts = {0};
    return read(fd, &counts, sizeof counts) > 0
               ? (struct counter_sums){counts.time_running, counts.lost}
               : (struct counter_sums){0};
}

static void close_all(fd_vec *fds)
{
    VEC_FOR (fd, fds)
        fd_close(fd);
    VEC_FREE(fds);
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

static void close_ended(fd_vec *fds, struct counter_sums *sums)
{
    size_t kept = 0;
    VEC_FOR (fd, fds) {
        struct pollfd watched = {.fd = *fd};
        if (poll(&watched, 1, 0) > 0 && watched.revents & POLLHUP) {
            add_sums(sums, read_event(*fd));
            fd_close(fd);
        } else {
            fds->items[kept++] = *fd;
        }
    }
    fds->count = kept;
}

void perf_counters_close_ended(struct perf_counters *counters)
{
    close_ended(&counters->samples, &counters->of_closed.samples);
    close_ended(&counters->sideband, &counters->of_closed.sideband);
    close_ended(&counters->stopwatches, &counters->of_closed.stopwatches);
}

void perf_counters_enable(const fd_vec *fds, bool enabled)
{
    /* A thread being born copies its parent's state before it can be told, so all hear twice. */
    for (int round = 0; round < 2; round++)
        VEC_FOR (fd, fds)
            ioctl(*fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* The stopwatches start last and stop first, or the difference would seem to have been missed. */
void perf_counters_set_paused(const struct perf_counters *counters, bool paused)
{
    if (paused)
        perf_counters_enable(&counters->stopwatches, false);
    perf_counters_enable(&counters->quiet_samples, false);
    perf_counters_enable(&counters->samples, !paused);
    if (!paused)
        perf_counters_enable(&counters->stopwatches, true);
}

void perf_counters_swap(const fd_vec *stopping, const fd_vec *starting)
{
    for (size_t i = 0; i < stopping->count; i++) {
        ioctl(stopping->items[i], PERF_EVENT_IOC_DISABLE, 0);
        ioctl(starting->items[i], PERF_EVENT_IOC_ENABLE, 0);
    }
}

struct counter_sums perf_counters_read(const fd_vec *fds)
{
    struct counter_sums sums = {0};
    VEC_FOR (fd, fds)
        add_sums(&sums, read_event(*fd));
    return sums;
}

/* The stopwatches come first: the time between the reads then cannot seem to have been missed. */
void perf_counters_add_totals(const struct perf_counters *counters, struct counter_totals *totals)
{
    add_sums(&totals->stopwatches, perf_counters_read(&counters->stopwatches));
    add_sums(&totals->samples, perf_counters_read(&counters->samples));
    add_sums(&totals->samples, perf_counters_read(&counters->quiet_samples));
    add_sums(&totals->sideband, perf_counters_read(&counters->sideband));
    add_sums(&totals->stopwatches, counters->of_closed.stopwatches);
    add_sums(&totals->samples, counters->of_closed.samples);
    add_sums(&totals->sideband, counters->of_closed.sideband);
}
