#include "format/profile/timeline.h"

static int compare_samples(const void *a, const void *b, void *context)
{
    const struct profile *const *profile = context;
    const uint32_t i = *(const uint32_t *)a, j = *(const uint32_t *)b;
    const struct profile_sample left = profile_sample_at(*profile, i),
                                right = profile_sample_at(*profile, j);
    if (left.thread != right.thread)
        return COMPARE(left.thread, right.thread);
    return left.time != right.time ? COMPARE(left.time, right.time) : COMPARE(i, j);
}

void timeline_order(const struct profile *profile, u32_vec *order)
{
    for (uint32_t i = 0; i < profile->samples.count; i++)
        if (profile_values(profile, i)[profile->default_value] > 0)
            VEC_PUSH(order, i);
    VEC_SORT(order, compare_samples, (void *)&profile);
}

size_t timeline_thread_end(const struct profile *profile, const u32_vec *order, size_t first)
{
    const struct sample_place *samples = profile->samples.items;
    size_t end = first;
    while (end < order->count &&
           samples[order->items[end]].thread == samples[order->items[first]].thread)
        end++;
    return end;
}
