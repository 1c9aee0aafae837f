#include "format/profile/timeline.h"

static int compare_samples(const void *a, const void *b, void *context)
{
    const struct profile_sample *samples = context;
    const uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    if (samples[left].thread != samples[right].thread)
        return COMPARE(samples[left].thread, samples[right].thread);
    return samples[left].time != samples[right].time
               ? COMPARE(samples[left].time, samples[right].time)
               : COMPARE(left, right);
}

void timeline_order(const struct profile *profile, u32_vec *order)
{
    for (uint32_t i = 0; i < profile->samples.count; i++)
        if (profile_values(profile, i)[profile->default_value] > 0)
            VEC_PUSH(order, i);
    VEC_SORT(order, compare_samples, profile->samples.items);
}

size_t timeline_thread_end(const struct profile *profile, const u32_vec *order, size_t first)
{
    const struct profile_sample *samples = profile->samples.items;
    size_t end = first;
    while (end < order->count &&
           samples[order->items[end]].thread == samples[order->items[first]].thread)
        end++;
    return end;
}
