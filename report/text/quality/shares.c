#include "report/text/quality/shares.h"

#include "format/profile/events.h"
#include "report/text/quality/stack_traits.h"

struct module_weights {
    uint64_t unnamed, truncated;
};

static int64_t amount_of(struct shown shown, size_t sample, size_t value)
{
    return shown.selector ? selector_value(shown.selector, shown.profile, sample, value)
                          : profile_values(shown.profile, sample)[value];
}

static int64_t total_of(struct shown shown, size_t value)
{
    int64_t total = 0;
    for (size_t i = 0; i < shown.profile->samples.count; i++)
        total = value_add(total, amount_of(shown, i, value));
    return total;
}

static uint64_t at_least_zero(int64_t amount)
{
    return (uint64_t)MAX(amount, 0);
}

/* Periods stand in for a value that covers every sample, as they do in the counted figures. */
static size_t value_to_weigh_by(struct shown shown)
{
    const struct profile *profile = shown.profile;
    const bool covers_all = profile_has_waits(profile)
                                ? profile->value_types[shown.value].role == VALUE_WALL
                                : profile->value_count == 2;
    return covers_all && profile_knows_quality(profile) ? profile_count_value(profile)
                                                        : shown.value;
}

static void mark_shown_modules(struct quality_shares *shares, bool *is_stack_shown)
{
    const struct profile *profile = shares->profile;
    for (size_t i = profile->stacks.count; i-- > 1;) {
        const struct profile_stack *stack = &profile->stacks.items[i];
        if (is_stack_shown[i]) {
            is_stack_shown[stack->parent] = true;
            shares->modules[profile->locations.items[stack->location].module].is_shown = true;
        }
    }
}

static void weigh_stacks(struct quality_shares *shares, struct shown shown)
{
    const struct profile *profile = shown.profile;
    CLEANUP(stack_traits_deinit) struct stack_traits traits;
    stack_traits_init(&traits, profile, shown.selector ? shown.selector->frame_hidden : NULL);
    AUTO_FREE struct module_weights *modules =
        NEW_ARRAY(struct module_weights, profile->modules.count);
    AUTO_FREE bool *is_stack_shown = NEW_ARRAY(bool, profile->stacks.count);
    const size_t value = value_to_weigh_by(shown);
    uint64_t total = 0, truncated = 0, unnamed = 0, under_jit = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        const uint32_t id = profile->samples.items[i].stack;
        const uint8_t stack = traits.of_stacks[id];
        const uint64_t weight = at_least_zero(amount_of(shown, i, value));
        is_stack_shown[id] |= weight > 0;
        total += weight;
        under_jit += stack & TRAIT_UNNAMED_JIT ? weight : 0;
        if (stack & TRAIT_TRUNCATED) {
            truncated += weight;
            modules[traits.cut_modules[id]].truncated += weight;
        }
        if (stack & TRAIT_UNNAMED) {
            unnamed += weight;
            modules[stack_traits_leaf_module(&traits, id)].unnamed += weight;
        }
    }
    shares->truncated = fraction(truncated, total);
    shares->unnamed = fraction(unnamed, total);
    shares->under_unnamed_jit = fraction(under_jit, total);
    for (size_t i = 0; i < profile->modules.count; i++)
        shares->modules[i] =
            (struct module_shares){.unnamed = fraction(modules[i].unnamed, total),
                                   .truncated = fraction(modules[i].truncated, total)};
    mark_shown_modules(shares, is_stack_shown);
}

/* The figures of the event that the value comes from. NULL unless there are several. */
static const uint64_t *own_figures(const struct quality_shares *shares)
{
    const struct profile *profile = shares->profile;
    if (!profile_has_several_events(profile))
        return NULL;
    return profile->quality
        .events[profile_value_is_event(profile, shares->value) ? shares->value
                                                               : profile_sampled_value(profile)];
}

static uint64_t of_further_events(const struct profile *profile, enum event_figure figure)
{
    uint64_t sum = 0;
    for (size_t value = 0; value < profile->value_count; value++)
        sum +=
            profile_is_further_event(profile, value) ? profile->quality.events[value][figure] : 0;
    return sum;
}

static void sum_events(struct quality_shares *shares, struct shown shown)
{
    const struct profile *profile = shown.profile;
    for (size_t value = 0; value < profile->value_count && own_figures(shares); value++) {
        if (!profile_value_is_event(profile, value))
            continue;
        const uint64_t *figures = profile->quality.events[value];
        shares->event_totals[value] = total_of(shown, value);
        shares->is_part |= at_least_zero(shares->event_totals[value]) <
                           figures[PER_EVENT_SAMPLED] + figures[PER_EVENT_UNSAMPLED];
    }
}

/* Samples are summed as they are read, so only those of one period each can be told apart. */
static void count_samples(struct quality_shares *shares, uint64_t shown_periods)
{
    const struct profile *profile = shares->profile;
    const uint64_t *figures = profile->quality.figures;
    if (profile_is_further_event(profile, shares->value)) {
        const uint64_t *own = own_figures(shares);
        shares->samples = own[PER_EVENT_SAMPLES];
        shares->samples_are_whole = shares->is_part;
        return;
    }
    const uint64_t samples = excess(figures[QUALITY_SAMPLES],
                                    of_further_events(profile, PER_EVENT_SAMPLES)),
                   periods = excess(figures[QUALITY_PERIODS],
                                    of_further_events(profile, PER_EVENT_PERIODS));
    shares->samples_are_whole = shares->is_part && samples != periods;
    shares->samples = shares->is_part && !shares->samples_are_whole ? shown_periods : samples;
}

static void measure_extent(struct quality_shares *shares, struct shown shown)
{
    const struct profile *profile = shown.profile;
    const uint64_t *figures = profile->quality.figures;
    const struct selection *selection = shown.selection ? shown.selection : &(struct selection){0};
    const uint64_t periods = at_least_zero(total_of(shown, profile_count_value(profile)));
    const uint64_t dropped_waits = profile_has_waits(profile) ? 0 : figures[QUALITY_WAIT_PERIODS];
    shares->wall_time = selection_wall_time(selection, profile);
    const bool is_stretch = shares->wall_time < figures[QUALITY_WALL_TIME];
    shares->is_part =
        is_stretch ||
        periods < excess(figures[QUALITY_PERIODS],
                         dropped_waits + of_further_events(profile, PER_EVENT_PERIODS));
    sum_events(shares, shown);
    shares->is_filtered = shares->is_part &&
                          (!is_stretch || figures[QUALITY_FILTERS] || selection_filters(selection));
    shares->cpu_time_is_whole = shares->is_part && !profile_times_cpu(profile);
    shares->cpu_time = shares->is_part && !shares->cpu_time_is_whole
                           ? at_least_zero(total_of(shown, profile_sampled_value(profile)))
                           : figures[QUALITY_CPU_TIME];
    count_samples(shares, periods);
}

/* How many of a figure's periods the value covers, as far as the file tells. */
static uint64_t covered(const struct quality_shares *shares, enum quality_figure all,
                        enum quality_figure waits, enum event_figure of_event)
{
    const uint64_t *figures = shares->profile->quality.figures, *own = own_figures(shares);
    if (own)
        return (shares->counts_running ? own[of_event] : 0) +
               (shares->counts_waiting ? figures[waits] : 0);
    if (!figures[QUALITY_WAIT_PERIODS] || (shares->counts_running && shares->counts_waiting))
        return figures[all];
    return shares->counts_waiting ? figures[waits] : excess(figures[all], figures[waits]);
}

static void take_counted_shares(struct quality_shares *shares)
{
    const struct profile *profile = shares->profile;
    const uint64_t *figures = profile->quality.figures;
    const uint64_t periods =
                       covered(shares, QUALITY_PERIODS, QUALITY_WAIT_PERIODS, PER_EVENT_PERIODS),
                   inferred =
                       covered(shares, QUALITY_GUESSED, QUALITY_WAITS_GUESSED, PER_EVENT_GUESSED),
                   joined = covered(shares, QUALITY_JOINED, QUALITY_WAITS_JOINED, PER_EVENT_JOINED),
                   late = covered(shares, QUALITY_SCRIPT_LATE, QUALITY_WAITS_SCRIPT_LATE,
                                  PER_EVENT_SCRIPT_LATE);
    shares->inferred = fraction(inferred, periods);
    shares->joined = fraction(joined, periods);
    shares->script_late = fraction(late, periods);
    shares->guessed = fraction(inferred + joined + late, periods);
    shares->guessed_is_whole =
        shares->is_part || (profile_has_waits(profile) && !figures[QUALITY_WAIT_PERIODS] &&
                            shares->counts_running != shares->counts_waiting);

    const uint64_t lost = figures[QUALITY_LOST_SAMPLES] + figures[QUALITY_DAMAGED_SAMPLES];
    const uint64_t *own = own_figures(shares);
    shares->lost = fraction(lost, lost + (own ? figures[QUALITY_PERIODS] : periods));
    if (shares->counts_events) {
        const uint64_t *counted = profile->quality.events[shares->value];
        shares->not_sampled = fraction(counted[PER_EVENT_UNSAMPLED],
                                       counted[PER_EVENT_SAMPLED] + counted[PER_EVENT_UNSAMPLED]);
    } else if (profile_times_cpu(profile) && shares->counts_running) {
        /* Nothing tells whose samples were lost, so each event is taken to have lost its share. */
        const double own_part =
            own ? fraction(own[PER_EVENT_SAMPLES],
                           own[PER_EVENT_SAMPLES] + of_further_events(profile, PER_EVENT_SAMPLES))
                : 1;
        const uint64_t own_lost = own_part < 1 ? (uint64_t)((double)lost * own_part) : lost;
        const uint64_t explained =
            figures[QUALITY_SAMPLED_CPU_TIME] + own_lost * (uint64_t)profile->period;
        shares->not_sampled =
            fraction(excess(figures[QUALITY_CPU_TIME], explained), figures[QUALITY_CPU_TIME]);
    }
}

/* What found no room, or no recorder to read its stack, is counted but not sampled. */
static void take_heap_shares(struct quality_shares *shares)
{
    const struct profile *profile = shares->profile;
    const size_t allocated = profile_value_with_role(profile, VALUE_ALLOCATED);
    const bool is_mapped = profile->value_types[shares->value].role == VALUE_MAPPED;
    const uint64_t *own =
        profile->quality.events[is_mapped || allocated == NO_VALUE ? shares->value : allocated];
    const uint64_t lost = profile->quality.figures[QUALITY_DAMAGED_SAMPLES];
    shares->samples = own[PER_EVENT_SAMPLES];
    shares->samples_are_whole = shares->guessed_is_whole = shares->is_part;
    shares->guessed = shares->inferred = fraction(own[PER_EVENT_GUESSED], own[PER_EVENT_SAMPLES]);
    shares->lost = fraction(lost, lost + own[PER_EVENT_SAMPLES]);
    shares->not_sampled =
        fraction(own[PER_EVENT_UNSAMPLED], own[PER_EVENT_SAMPLED] + own[PER_EVENT_UNSAMPLED]);
}

void quality_shares_init(struct quality_shares *shares, struct shown shown)
{
    const struct profile *profile = shown.profile;
    const enum value_role role = profile->value_types[shown.value].role;
    *shares = (struct quality_shares){
        .profile = profile,
        .value = shown.value,
        .total = total_of(shown, shown.value),
        .modules = NEW_ARRAY(struct module_shares, profile->modules.count),
        .counts_events = role == VALUE_EVENT,
        .counts_running = role != VALUE_WAIT,
        .counts_waiting = profile_value_has_waits(profile, shown.value) ||
                          (role == VALUE_PERIODS && profile_has_waits(profile)),
    };
    weigh_stacks(shares, shown);
    measure_extent(shares, shown);
    (profile_value_is_of_heap(profile, shown.value) ? take_heap_shares
                                                    : take_counted_shares)(shares);
}

void quality_shares_deinit(struct quality_shares *shares)
{
    free(shares->modules);
}
