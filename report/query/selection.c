#include "report/query/selection.h"

#include <fnmatch.h>

#include "format/event/event.h"
#include "format/profile/frame_name.h"
#include "format/profile/heap.h"
#include "format/profile/values.h"
#include "report/query/identity/other_names.h"
#include "report/query/mine/packages.h"
#include "report/query/owners/labels.h"
#include "report/query/waits/idling.h"
#include "report/query/waits/tasks.h"

enum match {
    MATCH_FOCUS = 1 << 0,
    MATCH_IGNORE = 1 << 1,
    MATCH_HIDE = 1 << 2,
    MATCH_VISIBLE = 1 << 3, /* of a stack: some frame is not hidden */
};

struct frame_patterns {
    struct pattern focus, ignore, hide;
};

void selection_deinit(struct selection *selection)
{
    VEC_FREE(&selection->pids);
    VEC_FREE(&selection->tids);
    VEC_FREE(&selection->thread_names);
    VEC_FREE(&selection->labels);
}

bool selection_has_time(const struct selection *selection)
{
    return selection->from || selection->to;
}

bool selection_filters(const struct selection *selection)
{
    return selection->pids.count || selection->tids.count || selection->thread_names.count ||
           selection->focus || selection->ignore || selection->labels.count;
}

bool selection_drops_samples(const struct selection *selection)
{
    return selection_filters(selection) || selection_has_time(selection);
}

uint64_t selection_wall_time(const struct selection *selection, const struct profile *profile)
{
    const uint64_t *figures = profile->quality.figures;
    const uint64_t all = excess(figures[QUALITY_WALL_TIME], figures[QUALITY_UNSELECTED_WALL_TIME]);
    if (!selection_has_time(selection))
        return all;
    /* Pauses, and gaps between files, put samples later than the wall time. */
    const uint64_t last = profile_last_time(profile);
    uint64_t end = MAX(figures[QUALITY_WALL_TIME], last);
    end = selection->to ? MIN(end, selection->to) : end;
    return MIN(excess(end, selection->from), all);
}

bool selection_takes_all(const struct selection *selection)
{
    return !selection_drops_samples(selection) && !selection->hide && !selection->no_inline &&
           !selection->is_mine && !selection->blames && !selection->keeps_critical_path &&
           selection->grouping == GROUP_NONE;
}

bool selection_asks_for_idle(const struct selection *selection)
{
    return selection->keeps_idle || selection->tids.count || selection->thread_names.count ||
           selection->focus || selection->labels.count;
}

static struct idmap set_of(const u32_vec *ids)
{
    struct idmap set = {0};
    VEC_FOR (id, ids)
        idmap_put(&set, *id, true);
    return set;
}

static void keep_threads_named(const struct profile *profile, const char *text, bool *kept)
{
    CLEANUP(pattern_deinit) struct pattern pattern;
    error_destroy(pattern_init(&pattern, text));
    for (size_t i = 0; i < profile->threads.count; i++) {
        const char *name = profile_text(profile, profile->threads.items[i].name);
        kept[i] |= strcmp(text, name) == 0 || fnmatch(text, name, 0) == 0 ||
                   pattern_matches(&pattern, name);
    }
}

static bool *choose_threads(const struct profile *profile, const struct selection *selection)
{
    bool *kept = NEW_ARRAY(bool, profile->threads.count);
    VEC_FOR (name, &selection->thread_names)
        keep_threads_named(profile, *name, kept);
    CLEANUP(idmap_deinit) struct idmap tids = set_of(&selection->tids);
    CLEANUP(idmap_deinit) struct idmap pids = set_of(&selection->pids);
    const bool any_thread = !selection->tids.count && !selection->thread_names.count;
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct profile_thread *thread = &profile->threads.items[i];
        kept[i] |= any_thread || idmap_get(&tids, thread->tid);
        kept[i] &= !selection->pids.count ||
                   idmap_get(&pids, profile->processes.items[thread->process].pid);
    }
    return kept;
}

static bool *choose_sets(const struct profile *profile, const text_vec *labels)
{
    bool *kept = NEW_ARRAY(bool, profile->attribute_sets.count + 1);
    for (uint32_t set = 0; set < profile->attribute_sets.count; set++)
        kept[set] = labels_choose(profile, set, labels);
    return kept;
}

static void mark_idling(struct selector *selector, const struct profile *profile,
                        const u32_vec *idle_tids)
{
    CLEANUP(idmap_deinit) struct idmap tids = set_of(idle_tids);
    selector->thread_idles = NEW_ARRAY(bool, profile->threads.count);
    for (size_t i = 0; i < profile->threads.count; i++)
        selector->thread_idles[i] = idmap_get(&tids, profile->threads.items[i].tid);
    if (idmap_get(&tids, IDLE_LOOPS))
        selector->loop_idles = find_idle_loop_stacks(profile);
    selector->set_is_for_work = NEW_ARRAY(bool, profile->attribute_sets.count + 1);
    for (uint32_t set = 0; set < profile->attribute_sets.count; set++)
        selector->set_is_for_work[set] = is_wait_for_work(profile, awaited_in_set(profile, set));
}

static void frame_patterns_deinit(struct frame_patterns *patterns)
{
    pattern_deinit(&patterns->focus);
    pattern_deinit(&patterns->ignore);
    pattern_deinit(&patterns->hide);
}

static uint8_t match_text(const struct frame_patterns *patterns, const char *text)
{
    if (!*text)
        return 0;
    return (pattern_matches(&patterns->focus, text) ? MATCH_FOCUS : 0) |
           (pattern_matches(&patterns->ignore, text) ? MATCH_IGNORE : 0) |
           (pattern_matches(&patterns->hide, text) ? MATCH_HIDE : 0);
}

/* Files and modules repeat, so each string is tried once. `known` marks that with MATCH_VISIBLE. */
static uint8_t match_string(const struct profile *profile, const struct frame_patterns *patterns,
                            uint8_t *known, uint32_t string)
{
    if (!known[string])
        known[string] = MATCH_VISIBLE | match_text(patterns, profile_text(profile, string));
    return known[string] & ~MATCH_VISIBLE;
}

static uint8_t match_function(const struct profile *profile, const struct frame_patterns *patterns,
                              uint8_t *known, const struct profile_function *function)
{
    uint8_t match =
        match_string(profile, patterns, known, function->name) |
        match_string(profile, patterns, known, function->file) |
        match_string(profile, patterns, known, profile->modules.items[function->module].path);
    match |= (other_names_match(&patterns->focus, profile, function) ? MATCH_FOCUS : 0) |
             (other_names_match(&patterns->ignore, profile, function) ? MATCH_IGNORE : 0) |
             (other_names_match(&patterns->hide, profile, function) ? MATCH_HIDE : 0);
    if (function->kind == FUNCTION_KERNEL || function->kind == FUNCTION_SCRIPT) {
        AUTO_BUF struct buf name = {0};
        add_function_name(&name, profile, function);
        match |= match_text(patterns, buf_text(&name));
    }
    return match;
}

bool some_frame_matches(const struct profile *profile, const char *pattern)
{
    CLEANUP(frame_patterns_deinit) struct frame_patterns patterns = {0};
    error_destroy(pattern_init(&patterns.focus, pattern));
    AUTO_FREE uint8_t *known = NEW_ARRAY(uint8_t, strtab_count(&profile->strings));
    for (size_t i = 1; i < profile->functions.count; i++)
        if (match_function(profile, &patterns, known, &profile->functions.items[i]))
            return true;
    return false;
}

static uint8_t *match_functions(const struct profile *profile,
                                const struct frame_patterns *patterns)
{
    uint8_t *matches = NEW_ARRAY(uint8_t, profile->functions.count);
    AUTO_FREE uint8_t *known = NEW_ARRAY(uint8_t, strtab_count(&profile->strings));
    for (size_t i = 1; i < profile->functions.count; i++)
        matches[i] = match_function(profile, patterns, known, &profile->functions.items[i]);
    return matches;
}

static void hide_others_code(const struct profile *profile, uint8_t *functions)
{
    AUTO_PACKAGES struct packages packages;
    packages_init(&packages, profile);
    for (size_t i = 1; i < profile->functions.count; i++)
        if (packages.name[i] ? !packages.is_own[i]
                             : profile_is_wait_marker(profile, &profile->functions.items[i]))
            functions[i] |= MATCH_HIDE;
}

static uint8_t *match_locations(struct selector *selector, const struct profile *profile,
                                const uint8_t *functions, bool no_inline)
{
    uint8_t *matches = NEW_ARRAY(uint8_t, profile->locations.count);
    for (size_t i = 1; i < profile->locations.count; i++) {
        const struct profile_location *location = &profile->locations.items[i];
        for (uint32_t j = 0; j < location->frame_count; j++) {
            const uint32_t frame = location->first_frame + j;
            const uint8_t match =
                no_inline && j > 0 ? MATCH_HIDE : functions[profile->frames.items[frame].function];
            selector->frame_hidden[frame] = match & MATCH_HIDE;
            matches[i] |= match | (match & MATCH_HIDE ? 0 : MATCH_VISIBLE);
        }
    }
    return matches;
}

/* Chosen threads have a peak of their own. Chosen stacks have their part of it. */
static void place_levels(struct selector *selector, const struct profile *profile,
                         const struct selection *selection)
{
    selector->moves_levels =
        profile->blocks.count && (selection_has_time(selection) || selection->pids.count ||
                                  selection->tids.count || selection->thread_names.count);
    if (!selector->moves_levels)
        return;
    selector->time_of_peak =
        profile_time_of_peak(profile, selector->thread_kept, selector->from, selector->to);
    VEC_FOR (block, &profile->blocks)
        selector->time_of_end = block->end > selector->to ? selector->to : selector->time_of_end;
}

struct error *selector_init(struct selector *selector, const struct profile *profile,
                            const struct selection *selection)
{
    CLEANUP(frame_patterns_deinit) struct frame_patterns patterns = {0};
    if (selection_has_time(selection) && profile->origin.flags & RECORDED_WITHOUT_TIMES)
        return error_new("--time needs the times of samples, which this profile does not have");
    VEC_FOR (choice, &selection->labels)
        TRY(label_choice_check(*choice));
    TRY(pattern_init(&patterns.focus, selection->focus));
    TRY(pattern_init(&patterns.ignore, selection->ignore));
    TRY(pattern_init(&patterns.hide, selection->hide));
    *selector = (struct selector){
        .thread_kept = choose_threads(profile, selection),
        .stack_kept = NEW_ARRAY(bool, profile->stacks.count),
        .frame_hidden = NEW_ARRAY(bool, profile->frames.count),
        .set_kept = selection->labels.count ? choose_sets(profile, &selection->labels) : NULL,
        .from = selection->from,
        .to = selection->to ? selection->to : UINT64_MAX,
        .clips_waits = selection_has_time(selection) && profile_has_waits(profile),
    };
    if (selection->idle_tids && selection->idle_tids->count && !selection_asks_for_idle(selection))
        mark_idling(selector, profile, selection->idle_tids);
    place_levels(selector, profile, selection);
    AUTO_FREE uint8_t *functions = match_functions(profile, &patterns);
    if (selection->is_mine)
        hide_others_code(profile, functions);
    AUTO_FREE uint8_t *locations =
        match_locations(selector, profile, functions, selection->no_inline);
    AUTO_FREE uint8_t *stacks = NEW_ARRAY(uint8_t, profile->stacks.count);
    const uint8_t required =
        (selection->is_mine ? 0 : MATCH_VISIBLE) | (selection->focus ? MATCH_FOCUS : 0);
    for (size_t i = 1; i < profile->stacks.count; i++) {
        const struct profile_stack *stack = &profile->stacks.items[i];
        stacks[i] = stacks[stack->parent] | locations[stack->location];
        selector->stack_kept[i] = (stacks[i] & (required | MATCH_IGNORE)) == required;
    }
    return NULL;
}

int64_t selector_clip_wait(const struct selector *selector, const struct profile *profile,
                           size_t sample, size_t value)
{
    const int64_t *values = profile_values(profile, sample);
    const uint64_t tasks = profile_suspended_tasks(profile, profile_attributes_of(profile, sample));
    const uint64_t end = profile_time_of(profile, sample),
                   length = (uint64_t)profile_wait_of(profile, sample) / MAX(tasks, UINT64_C(1));
    const uint64_t inside =
        excess(MIN(end, selector->to), MAX(excess(end, length), selector->from));
    return length ? (int64_t)((__int128)values[value] * inside / length) : values[value];
}

int64_t selector_level(const struct selector *selector, const struct profile *profile,
                       size_t sample, size_t value)
{
    const struct profile_block block = profile_block_of(profile, sample);
    const enum value_role role = profile->value_types[value].role;
    if (role == VALUE_PEAK)
        return profile_is_live_at(profile, sample, selector->time_of_peak) ? block.bytes : 0;
    if (!selector->time_of_end)
        return block.end > selector->from ? profile_values(profile, sample)[value] : 0;
    return !profile_is_live_at(profile, sample, selector->time_of_end - 1) ? 0
           : role == VALUE_LIVE                                            ? block.bytes
                                                                           : block.count;
}

struct profile_block selector_block(const struct selector *selector, const struct profile *profile,
                                    size_t sample)
{
    const struct profile_sample place = profile_sample_at(profile, sample);
    struct profile_block block = profile_block_of(profile, sample);
    block.end = MIN(block.end, selector->to);
    return MAX(place.time, selector->from) < block.end && selector_keeps(selector, profile, sample)
               ? block
               : (struct profile_block){0};
}

void selector_deinit(struct selector *selector)
{
    free(selector->thread_kept);
    free(selector->stack_kept);
    free(selector->frame_hidden);
    free(selector->set_kept);
    free(selector->thread_idles);
    free(selector->set_is_for_work);
    free(selector->loop_idles);
    *selector = (struct selector){0};
}
