#include "report/resolver.h"

#include "format/base/clock.h"
#include "report/naming.h"
#include "report/threads.h"
#include "symbol/address_spaces.h"

struct resolver {
    struct event_sink sink;
    struct profile *profile;
    const struct arch *arch;
    struct address_spaces spaces;
    struct sites sites;
    struct live_threads threads;
    struct symtab kernel_symbols;
    struct walk walk;
    u32_vec locations; /* of the sample in hand, from the root down */
    uint64_t start_time, latest_time;
    uint64_t total_weight;
    bool ended;
};

static void set_value_types(struct profile *profile, const struct start_event *start)
{
    const bool timed = start->flags & RECORDED_TIME_WEIGHTS;
    profile_add_value_type(profile, "samples", "count");
    profile_add_value_type(profile, timed ? "cpu" : start->event_name,
                           timed ? "nanoseconds" : "count");
    profile->default_value = 1;
    profile->period_type = profile->value_types[1];
    profile->period = (int64_t)start->period;
}

static void begin(struct resolver *resolver, uint64_t time, const struct start_event *start)
{
    struct profile *profile = resolver->profile;
    if (profile->value_count)
        return;
    resolver->start_time = time;
    set_value_types(profile, start);
    profile->origin = (struct profile_origin){
        .command = profile_string(profile, start->command),
        .sampler = profile_string(profile, start->sampler),
        .event_name = profile_string(profile, start->event_name),
        .cpu = profile_string(profile, resolver->arch->name),
        .kernel_release = profile_string(profile, start->kernel_release),
        .sprof_version = profile_string(profile, start->sprof_version),
        .flags = start->flags,
        .frequency = start->frequency,
        .unix_time = start->unix_time,
    };
}

/* The chunk that said what was recorded may be the damaged one. */
static void begin_unannounced(struct resolver *resolver, uint64_t time)
{
    begin(resolver, time,
          &(struct start_event){.sampler = "unknown", .event_name = "an unknown event"});
}

static enum quality_figure cause_of_cut(const struct sample_event *sample)
{
    if (sample->flags & SAMPLE_CUT_DENIED)
        return QUALITY_TRUNCATED_DENIED;
    if (sample->flags & SAMPLE_CUT_MOVED)
        return QUALITY_TRUNCATED_MOVED;
    return sample->flags & SAMPLE_CUT_BOUND ? QUALITY_TRUNCATED_BOUND : QUALITY_TRUNCATED_BAD_FRAME;
}

static enum quality_figure cause_of_truncation(const struct resolver *resolver,
                                               const struct sample_event *sample)
{
    const struct walk *walk = &resolver->walk;
    if (sample->flags & SAMPLE_32_BIT)
        return QUALITY_TRUNCATED_32_BIT;
    if (!walk->frames.count || !sample->region_count)
        return QUALITY_TRUNCATED_NO_STACK;
    if (resolver->profile->origin.flags & RECORDED_FRAME_POINTERS)
        return QUALITY_TRUNCATED_FRAME_POINTER;
    const struct module_sites *home = site_of(VEC_LAST(&walk->frames).site)->home;
    if (!home->has_binary && home->module->kind != MODULE_ANONYMOUS)
        return QUALITY_TRUNCATED_NO_BINARY;
    /* In a stack that was cut, a frame pointer to beyond the cut is gone too. */
    return walk->stop == STOP_NO_RULE && !(sample->flags & (SAMPLE_CUT_DENIED | SAMPLE_CUT_MOVED))
               ? QUALITY_TRUNCATED_NO_RULE
               : cause_of_cut(sample);
}

/* The C library's start-up code keeps no frame pointers, so a chain that gets there is whole. */
static bool reached_root(const struct resolver *resolver)
{
    const struct walk *walk = &resolver->walk;
    const size_t count = walk->frames.count;
    if (walk->stop != STOP_NO_FRAME_POINTER)
        return walk->stop == STOP_ROOT;
    return site_is_entry(site_of(walk->frames.items[count - 1].site)) ||
           (count > 1 && site_is_entry(site_of(walk->frames.items[count - 2].site)));
}

static void mark_truncated(struct resolver *resolver, const struct sample_event *sample)
{
    struct profile *profile = resolver->profile;
    const enum quality_figure cause = cause_of_truncation(resolver, sample);
    profile->quality.figures[cause]++;
    if (cause == QUALITY_TRUNCATED_NO_RULE || cause == QUALITY_TRUNCATED_NO_BINARY)
        profile->modules.items[site_of(VEC_LAST(&resolver->walk.frames).site)->home->profile_module]
            .truncated_samples++;
    VEC_PUSH(&resolver->locations, profile_marker(profile, TRUNCATED_FRAME));
}

/* Returns the innermost site, if there is one. */
static struct site *add_user_frames(struct resolver *resolver, struct live_thread *thread,
                                    const struct event *event)
{
    const struct sample_event *sample = &event->sample;
    struct walk *walk = &resolver->walk;
    walk->frames.count = 0;
    walk->stop = STOP_NO_RULE;
    resolver->sites.maps = &address_space_of(&resolver->spaces, event->pid)->maps;
    if (sample->flags & SAMPLE_HAS_REGISTERS)
        walk_stack(resolver->arch, sample, &resolver->sites.code_map, walk);
    /* Between two programs, the kernel's frames are the whole stack. */
    if (!walk->frames.count && thread->in_exec && sample->kernel_chain.count)
        return NULL;
    thread->in_exec = false;

    uint64_t *figures = resolver->profile->quality.figures;
    if (!reached_root(resolver))
        mark_truncated(resolver, sample);
    figures[QUALITY_GUESSED] += walk->frames.count && walk->guessed;
    figures[QUALITY_JOINED] += (sample->flags & SAMPLE_JOINED) != 0;
    for (size_t i = walk->frames.count; i-- > 0;)
        VEC_PUSH(&resolver->locations,
                 site_location(&resolver->sites, site_of(walk->frames.items[i].site)));
    return walk->frames.count ? site_of(walk->frames.items[0].site) : NULL;
}

static void add_sample(struct resolver *resolver, const struct event *event)
{
    struct profile *profile = resolver->profile;
    const struct sample_event *sample = &event->sample;
    begin_unannounced(resolver, event->time);
    struct live_thread *thread = live_thread_of(&resolver->threads, profile, event);
    resolver->locations.count = 0;
    struct site *leaf = add_user_frames(resolver, thread, event);
    for (size_t i = sample->kernel_chain.count; i-- > 0;) {
        leaf = sites_kernel_site(&resolver->sites, address_chain_site(&sample->kernel_chain, i));
        VEC_PUSH(&resolver->locations, site_location(&resolver->sites, leaf));
    }
    if (leaf) {
        leaf->leaf_samples++;
    } else {
        profile->quality.figures[QUALITY_UNNAMED]++;
        VEC_PUSH(&resolver->locations, profile_marker(profile, "[unknown]"));
    }

    const struct profile_sample added = {
        .time = excess(event->time, resolver->start_time),
        .thread = thread->id,
        .stack = live_thread_stack(thread, profile, &resolver->locations),
    };
    const int64_t values[] = {1, (int64_t)MIN(sample->weight, (uint64_t)INT64_MAX)};
    profile_add_sample(profile, added, values);
    profile->quality.figures[QUALITY_SAMPLES]++;
    resolver->total_weight += sample->weight;
}

static void take_totals(struct quality *quality, const struct totals *totals)
{
    quality->figures[QUALITY_CPU_TIME] = totals->values[TOTAL_CPU_TIME];
    quality->figures[QUALITY_LOST_SAMPLES] = totals->values[TOTAL_LOST_SAMPLES];
    quality->figures[QUALITY_LOST_RECORDS] = totals->values[TOTAL_LOST_RECORDS];
    quality->figures[QUALITY_THROTTLES] = totals->values[TOTAL_THROTTLES];
    quality->figures[QUALITY_RECORDER_CPU_TIME] = totals->values[TOTAL_RECORDER_CPU_TIME];
}

static void add_kernel_symbol(struct symtab *table, const struct symbol_event *symbol)
{
    VEC_PUSH(&table->symbols,
             {.start = symbol->start,
              .end = symbol->start + symbol->size,
              .name = arena_copy(&table->names, symbol->name, strlen(symbol->name) + 1)});
}

static struct error *accept(struct event_sink *sink, const struct event *event)
{
    struct resolver *resolver = CONTAINER_OF(sink, struct resolver, sink);
    struct quality *quality = &resolver->profile->quality;
    resolver->latest_time = MAX(resolver->latest_time, event->time);
    switch (event->kind) {
    case EVENT_SAMPLE:
        add_sample(resolver, event);
        break;
    case EVENT_START:
        begin(resolver, event->time, &event->start);
        break;
    case EVENT_END:
        resolver->ended = true;
        break;
    case EVENT_TOTALS:
        take_totals(quality, &event->totals);
        break;
    case EVENT_KERNEL_SYMBOL:
        add_kernel_symbol(&resolver->kernel_symbols, &event->symbol);
        break;
    case EVENT_NOTE:
        profile_add_note(resolver->profile, event->text);
        break;
    case EVENT_GAP:
        quality->figures[event->gap.at_end ? QUALITY_CUT_BYTES : QUALITY_DAMAGED_BYTES] +=
            event->gap.bytes;
        quality->figures[QUALITY_DAMAGED_SAMPLES] += event->gap.samples;
        break;
    default:
        address_spaces_apply(&resolver->spaces, event);
        live_threads_apply(&resolver->threads, resolver->profile, event);
    }
    return NULL;
}

struct resolver *resolver_create(struct profile *profile, const struct arch *arch,
                                 const struct resolver_options *options)
{
    struct resolver *resolver = NEW(struct resolver);
    resolver->sink.accept = accept;
    resolver->profile = profile;
    resolver->arch = arch;
    sites_init(&resolver->sites, profile, arch, options->with_lines);
    return resolver;
}

void resolver_destroy(struct resolver *resolver)
{
    sites_deinit(&resolver->sites);
    address_spaces_deinit(&resolver->spaces);
    live_threads_deinit(&resolver->threads);
    symtab_deinit(&resolver->kernel_symbols);
    VEC_FREE(&resolver->walk.frames);
    VEC_FREE(&resolver->locations);
    free(resolver);
}

struct event_sink *resolver_sink(struct resolver *resolver)
{
    return &resolver->sink;
}

void resolver_finish(struct resolver *resolver)
{
    struct profile *profile = resolver->profile;
    uint64_t *figures = profile->quality.figures;
    begin_unannounced(resolver, resolver->latest_time);
    symtab_finish(&resolver->kernel_symbols);
    name_sites(&resolver->sites, &resolver->kernel_symbols);
    figures[QUALITY_WALL_TIME] = excess(resolver->latest_time, resolver->start_time);
    figures[QUALITY_UNFINISHED] = !resolver->ended;
    if (profile->origin.flags & RECORDED_TIME_WEIGHTS) {
        figures[QUALITY_SAMPLED_CPU_TIME] = resolver->total_weight;
        figures[QUALITY_CPU_TIME] = MAX(figures[QUALITY_CPU_TIME], resolver->total_weight);
    }
    /* Where the kernel adapts the period to the event's rate, the mean stands for it. */
    if (!profile->period && figures[QUALITY_SAMPLES])
        profile->period = (int64_t)(resolver->total_weight / figures[QUALITY_SAMPLES] & INT64_MAX);
}
