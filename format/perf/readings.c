#include "format/perf/readings.h"

void counter_readings_deinit(struct counter_readings *readings)
{
    VEC_FREE(&readings->all);
    idmap_deinit(&readings->id_numbers);
    idmap_deinit(&readings->numbers);
}

static uint32_t number_for(struct idmap *numbers, uint64_t key)
{
    if (!idmap_get(numbers, key))
        idmap_put(numbers, key, numbers->count + 1);
    return (uint32_t)idmap_get(numbers, key);
}

uint64_t counter_readings_add(struct counter_readings *readings, const struct perf_stream *stream,
                              uint32_t tid, const struct perf_count *count)
{
    /* Each thread that inherits an event has a counter of its own, under the same ID. */
    const bool is_per_thread = stream->attributes.inherit;
    const uint32_t number =
        number_for(&readings->numbers, idmap_pair(number_for(&readings->id_numbers, count->id),
                                                  is_per_thread ? tid : 0));
    if (number > readings->all.count)
        VEC_PUSH(&readings->all, {.tid = tid});
    struct counter_reading *reading = &readings->all.items[number - 1];
    readings->are_of_cpus |= reading->tid != tid;
    const uint64_t before = reading->last.count;
    if (count->count < before && !is_per_thread)
        return 0;
    reading->last = *count;
    /* A count that falls is of a new thread with an old one's ID. */
    return count->count < before ? count->count : count->count - before;
}

/*
 * A thread has a counter for each CPU, which is enabled wherever the thread runs, and running only
 * on that CPU. So the running times of a thread's counters add up, and their enabled times do not.
 */
double counter_readings_running_share(const struct counter_readings *readings)
{
    CLEANUP(idmap_deinit) struct idmap enabled_by_thread = {0};
    double enabled = 0, running = 0;
    VEC_FOR (reading, &readings->all) {
        const uint64_t known =
            readings->are_of_cpus ? 0 : idmap_get(&enabled_by_thread, reading->tid);
        running += (double)reading->last.time_running;
        if (reading->last.time_enabled > known) {
            enabled += (double)(reading->last.time_enabled - known);
            idmap_put(&enabled_by_thread, reading->tid, reading->last.time_enabled);
        }
    }
    return enabled > 0 ? running / enabled : 0;
}
