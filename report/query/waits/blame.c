#include "format/event/wait_keys.h"
#include "format/profile/attributes.h"
#include "format/profile/values.h"
#include "report/query/waits/culprits.h"
#include "report/query/waits/tracing.h"

#define LONGEST_CHAIN 8

void new_samples_install(struct new_samples *samples, struct profile *profile)
{
    const size_t count = profile->value_count;
    AUTO_FREE int64_t *old = TAKE(profile->values.items);
    profile->values = (__typeof__(profile->values)){0};
    profile->samples.count = profile->sample_attributes.count = 0;
    profile->sample_times.count = profile->sample_cpus.count = 0;
    /* What rounding leaves over goes to the next, so that the totals hold. */
    double carried[MAX_VALUE_TYPES] = {0};
    VEC_FOR (each, &samples->items) {
        int64_t values[MAX_VALUE_TYPES];
        for (size_t i = 0; i < count; i++) {
            const double exact = each->share * (double)old[each->model * count + i];
            const double owed = exact != 0 ? exact + carried[i] : 0;
            values[i] = (int64_t)CLAMP(owed + 0.5, -0x1p62, 0x1p62);
            carried[i] = exact != 0 ? owed - (double)values[i] : carried[i];
        }
        profile_add_attributed_sample(profile, each->sample, each->attributes, values);
    }
    VEC_FREE(&samples->items);
}

struct blamer {
    struct profile *profile;
    struct timeline timeline;
    struct new_samples samples;
    struct idmap grafts;  /* by a root and a stack: that stack on top of the root */
    struct idmap markers; /* by string or thread */
    size_t waiter;        /* the sample in hand */
    const struct life *chain[LONGEST_CHAIN];
};

static uint32_t graft(struct blamer *blamer, uint32_t root, uint32_t stack)
{
    AUTO_VEC u32_vec pending = {0};
    for (; stack && root && !idmap_get(&blamer->grafts, idmap_pair(root, stack));
         stack = blamer->profile->stacks.items[stack].parent)
        VEC_PUSH(&pending, stack);
    uint32_t result = !root   ? stack
                      : stack ? (uint32_t)idmap_get(&blamer->grafts, idmap_pair(root, stack))
                              : root;
    while (pending.count) {
        stack = pending.items[--pending.count];
        result =
            profile_stack(blamer->profile, result, blamer->profile->stacks.items[stack].location);
        idmap_put(&blamer->grafts, idmap_pair(root, stack), result);
    }
    return result;
}

static uint32_t with_marker(struct blamer *blamer, uint32_t stack, const char *noun, uint32_t name)
{
    const uint64_t key = idmap_pair((uint8_t)noun[0], name);
    if (!idmap_get(&blamer->markers, key)) {
        AUTO_FREE char *text = xasprintf("[%s%s]", noun, profile_text(blamer->profile, name));
        idmap_put(&blamer->markers, key, profile_marker(blamer->profile, text));
    }
    return profile_stack(blamer->profile, stack, (uint32_t)idmap_get(&blamer->markers, key));
}

static uint32_t with_thread(struct blamer *blamer, uint32_t stack, uint32_t thread)
{
    return with_marker(blamer, stack, "thread ", blamer->profile->threads.items[thread].name);
}

static uint32_t with_kernel_stack(struct profile *profile, uint32_t stack, uint32_t names)
{
    AUTO_FREE char *text = xstrdup(profile_text(profile, names));
    for (char *space; (space = strrchr(text, ' ')); *space = '\0')
        stack = profile_stack(profile, stack, profile_kernel_frame(profile, space + 1));
    return *text ? profile_stack(profile, stack, profile_kernel_frame(profile, text)) : stack;
}

static void emit(struct blamer *blamer, uint32_t stack, double share)
{
    struct profile_sample sample = profile_sample_at(blamer->profile, blamer->waiter);
    sample.stack = stack;
    VEC_PUSH(
        &blamer->samples.items,
        {sample, profile_attributes_of(blamer->profile, blamer->waiter), blamer->waiter, share});
}

static bool is_in_chain(const struct blamer *blamer, size_t depth, const struct life *life)
{
    for (size_t i = 0; i <= depth; i++)
        if (blamer->chain[i] == life)
            return true;
    return false;
}

/* The part is of a span of the thread at `depth` in the chain, whose stack goes on top of `root`.
 */
static void follow(struct blamer *blamer, size_t depth, uint32_t root, struct overlap part,
                   double share)
{
    const struct profile *profile = blamer->profile;
    const uint32_t own = profile->samples.items[part.span->sample].stack;
    const struct awaited awaited = timeline_awaited(&blamer->timeline, part.span->sample);
    if (!awaited.thing) {
        emit(blamer, graft(blamer, root, own), share);
        return;
    }
    const struct profile_stack blocked = profile->stacks.items[own];
    const uint32_t in_kernel = with_kernel_stack(
        blamer->profile, graft(blamer, root, blocked.parent), awaited.kernel_stack);
    const uint32_t marked = with_marker(blamer, in_kernel, "", awaited.thing);
    /* A goroutine's stack ends in its reason already. */
    const uint32_t stack =
        profile->stacks.items[marked].location == profile->stacks.items[in_kernel].location
            ? in_kernel
            : marked;
    const struct life *other = timeline_waited_for(&blamer->timeline, part.life, part.span);
    /* Before a child's birth, the wait was for another. */
    const uint64_t start = other ? CLAMP(other->birth, part.start, part.end) : part.end;
    const double known = !other ? 0
                         : start == part.start
                             ? share
                             : share * (double)(part.end - start) / (double)(part.end - part.start);
    if (known < share)
        emit(blamer, profile_stack(blamer->profile, stack, blocked.location), share - known);
    if (!other || known <= 0)
        return;
    part.start = start;
    blamer->chain[depth] = part.life;
    const bool is_cycle = is_in_chain(blamer, depth, other);
    AUTO_VEC overlap_vec overlaps = {0};
    if (!is_cycle && depth + 1 < LONGEST_CHAIN)
        find_culprits(&blamer->timeline, part, &overlaps);
    uint64_t covered = 0;
    VEC_FOR (each, &overlaps)
        covered += each->end - each->start;
    const char *ending = is_cycle                    ? "[cycle]"
                         : depth + 1 < LONGEST_CHAIN ? NOT_SAMPLED_NAME
                                                     : "[chain cut]";
    if (!covered)
        emit(blamer,
             profile_stack(blamer->profile, with_thread(blamer, stack, other->thread),
                           profile_marker(blamer->profile, ending)),
             known);
    VEC_FOR (each, &overlaps)
        follow(blamer, depth + 1,
               with_thread(blamer, stack, profile->samples.items[each->span->sample].thread), *each,
               known * (double)(each->end - each->start) / (double)covered);
}

static bool has_values(const struct profile *profile, size_t sample)
{
    for (size_t i = 0; i < profile->value_count; i++)
        if (profile_values(profile, sample)[i])
            return true;
    return false;
}

void profile_blame(struct profile *profile)
{
    struct blamer blamer = {.profile = profile};
    timeline_init(&blamer.timeline, profile);
    AUTO_FREE const struct span **spans = NEW_ARRAY(const struct span *, profile->samples.count);
    VEC_FOR (life, &blamer.timeline.lives)
        VEC_FOR (span, &life->spans)
            spans[span->sample] = span;
    for (; blamer.waiter < profile->samples.count; blamer.waiter++) {
        const struct span *span = spans[blamer.waiter];
        const struct life *life = timeline_life_of(&blamer.timeline, blamer.waiter);
        if (span)
            follow(&blamer, 0, 0, (struct overlap){life, span, span->start, span->end}, 1);
        else if (has_values(profile, blamer.waiter))
            emit(&blamer, profile->samples.items[blamer.waiter].stack, 1);
    }
    timeline_deinit(&blamer.timeline);
    idmap_deinit(&blamer.grafts);
    idmap_deinit(&blamer.markers);
    new_samples_install(&blamer.samples, profile);
}
