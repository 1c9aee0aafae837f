#include "report/text/quality/comparability.h"

#include "format/event/event.h"
#include "report/text/quality/findings.h"

#define NOTABLE_DIFFERENCE 0.05

static const char *const side_names[] = {"the first", "the second"};

PRINTF_LIKE(2) static const char *add_caveat(struct comparability *result, const char *format, ...)
{
    char *caveat = FORMAT_ARGUMENTS(format);
    VEC_PUSH(&result->caveats, caveat);
    return caveat;
}

static bool differ(double a, double b, double by)
{
    return MAX(a, b) - MIN(a, b) >= by;
}

static bool knows_cpu_time(const struct quality_shares *side)
{
    return !side->is_part && !(side->profile->origin.flags & RECORDED_ELSEWHERE) &&
           side->profile->value_types[side->value].role == VALUE_CPU;
}

static void compare_kernels(struct comparability *result, const struct quality_shares *sides)
{
    const bool has_kernel[] = {profile_has_kernel_time(sides[0].profile),
                               profile_has_kernel_time(sides[1].profile)};
    const bool know_cpu_time = knows_cpu_time(&sides[0]) && knows_cpu_time(&sides[1]);
    if (has_kernel[0] == has_kernel[1]) {
        result->needs_cpu_time =
            know_cpu_time && (sides[0].profile->origin.flags | sides[1].profile->origin.flags) &
                                 RECORDED_KERNEL_DENIED;
        return;
    }
    if (!sides[0].counts_running)
        return;
    const size_t lacking = has_kernel[0];
    const char *caveat = add_caveat(
        result,
        "Only %s profile sampled the kernel, so its time there looks like a change; record "
        "both %s.",
        side_names[!lacking],
        sides[lacking].profile->origin.flags & RECORDED_KERNEL_DENIED
            ? "with the same privileges"
            : "with --no-kernel, or neither");
    /* Wall time holds what was not sampled, as a frame of its own. */
    if (sides[0].counts_waiting && !sides[0].is_part && !sides[1].is_part)
        return;
    result->has_even_samples = false;
    result->needs_cpu_time = know_cpu_time;
    result->obstacle = know_cpu_time ? result->obstacle : caveat;
}

static void compare_counts(struct comparability *result, const struct quality_shares *sides)
{
    const struct profile *before = sides[0].profile, *after = sides[1].profile;
    if (before->value_types[sides[0].value].role != VALUE_PERIODS)
        return;
    const bool same_rate = before->origin.frequency || after->origin.frequency
                               ? before->origin.frequency == after->origin.frequency
                               : before->period == after->period;
    if (!same_rate || profile_has_waits(before) != profile_has_waits(after) ||
        strcmp(profile_text(before, before->period_type.name),
               profile_text(after, after->period_type.name)) != 0)
        result->obstacle = add_caveat(
            result, "Their samples are of different rates or kinds, so the counts mean different "
                    "things; choose another --value.");
}

static void compare_extents(struct comparability *result, const struct quality_shares *sides)
{
    for (size_t side = 0; side < 2; side++) {
        const uint64_t *figures = sides[side].profile->quality.figures;
        if (figures[QUALITY_UNFINISHED] || figures[QUALITY_DAMAGED_BYTES] ||
            figures[QUALITY_CUT_BYTES])
            result->obstacle = add_caveat(
                result, "Part of %s file is missing, so its total is too low.", side_names[side]);
    }
    const uint64_t shorter = MIN(sides[0].wall_time, sides[1].wall_time),
                   longer = MAX(sides[0].wall_time, sides[1].wall_time);
    if (sides[0].profile->origin.flags & sides[1].profile->origin.flags & RECORDED_ATTACHED &&
        differ(fraction(shorter, longer), 1, 2 * NOTABLE_DIFFERENCE))
        add_caveat(result, "They were attached for %s and %s, which alone may change the totals.",
                   format_duration(sides[0].wall_time).text,
                   format_duration(sides[1].wall_time).text);
    const double missing[] = {sides[0].lost + sides[0].not_sampled,
                              sides[1].lost + sides[1].not_sampled};
    if (!result->caveats.count && differ(missing[0], missing[1], NOTABLE_DIFFERENCE))
        add_caveat(result, "More of %s profile was lost or not sampled, so its total is too low.",
                   side_names[missing[1] > missing[0]]);
}

static void compare_frames(struct comparability *result, const struct quality_shares *sides)
{
    if (differ(sides[0].truncated, sides[1].truncated, NOTABLE_DIFFERENCE))
        add_caveat(result, "More stacks of %s profile are truncated, so callers seem to change.",
                   side_names[sides[1].truncated > sides[0].truncated]);
    if (differ(sides[0].unnamed, sides[1].unnamed, 10 * NOTABLE_DIFFERENCE))
        add_caveat(result, "Far more of %s profile is unnamed, so functions may not be matched.",
                   side_names[sides[1].unnamed > sides[0].unnamed]);
}

static void compare_cpus(struct comparability *result, const struct quality_shares *sides)
{
    const struct profile *before = sides[0].profile, *after = sides[1].profile;
    const char *first = profile_text(before, before->origin.cpu),
               *second = profile_text(after, after->origin.cpu);
    if (strcmp(first, second) != 0 && arch_by_name(first) && arch_by_name(second))
        add_caveat(result,
                   "The first profile is from %s and the second from %s, so their machine code "
                   "differs too.",
                   first, second);
}

void comparability_init(struct comparability *result, const struct quality_shares sides[2])
{
    *result = (struct comparability){.has_even_samples = true};
    if (profile_knows_quality(sides[0].profile) && profile_knows_quality(sides[1].profile)) {
        if (!profile_value_is_of_heap(sides[0].profile, sides[0].value))
            compare_kernels(result, sides);
        compare_counts(result, sides);
        compare_extents(result, sides);
        compare_frames(result, sides);
        compare_cpus(result, sides);
    }
}

void comparability_deinit(struct comparability *result)
{
    VEC_FOR (caveat, &result->caveats)
        free(*caveat);
    VEC_FREE(&result->caveats);
}
