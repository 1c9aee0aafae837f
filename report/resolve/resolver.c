#include "report/resolve/resolver.h"

#include "format/base/clock.h"
#include "format/profile/attributes.h"
#include "format/profile/source_values.h"
#include "format/profile/values.h"
#include "report/resolve/heap/allocators.h"
#include "report/resolve/heap/blocks.h"
#include "report/resolve/naming.h"
#include "report/resolve/stack_builder.h"
#include "report/resolve/waits/things.h"
#include "symbol/find/file_trail.h"
#include "symbol/module/address_spaces.h"

/* What a live resolver has cached is dropped when this much of it may be for code that is gone. */
#define SPARE_BINARIES 32
#define SPARE_ENTRIES 50000
#define ENTRIES_PER_SPACE 16

struct resolver {
    struct event_sink sink;
    struct event_sink preview_sink;
    bool previewed;
    struct profile *profile;
    const struct arch *arch;
    struct address_spaces spaces;
    struct jit_table jit;
    struct sites sites;
    struct live_threads threads;
    struct symtab kernel_symbols;
    struct idmap known_kernel_symbols; /* by their start: a hash of the rest */
    struct stack_builder builder;
    struct source_values sources;
    struct idmap attribute_sets; /* the profile's, by hash */
    struct wait_things things;
    struct open_blocks blocks;
    uint64_t start_time, latest_time;
    struct totals totals, earlier_totals; /* so far, and when the profile began */
    size_t size_after_renewal;
    uint64_t sampled_weight; /* of the first source's samples that have a stack */
    bool ended;
};

static void begin(struct resolver *resolver, uint64_t time, const struct start_event *start)
{
    struct profile *profile = resolver->profile;
    if (profile->value_count)
        return;
    if (start->arch)
        resolver->arch = resolver->sites.arch = resolver->spaces.modules.search.arch = start->arch;
    resolver->start_time = time;
    live_processes_set_clock(&resolver->threads.processes, profile, start->unix_time - time);
    resolver->sources = profile_add_sources(profile, start->sources);
    profile_settle_timing(profile);
    profile->origin = (struct profile_origin){
        .command = profile_string(profile, start->command),
        .sampler = profile_string(profile, start->sampler),
        .event_name = profile_string(profile, start->sources->items[0].name),
        .cpu = profile_string(profile, resolver->arch->name),
        .kernel_release = profile_string(profile, start->kernel_release),
        .sprof_version = profile_string(profile, start->sprof_version),
        .flags = start->flags,
        .frequency = start->sources->items[0].frequency,
        .unix_time = start->unix_time,
    };
}

/* The chunk that said what was recorded may be the damaged one. */
static void begin_unannounced(struct resolver *resolver, uint64_t time)
{
    static const struct source_list guess = {
        1, {{.kind = SOURCE_COUNTER, .name = "an unknown event", .unit = UNIT_OF_EVENTS}}};
    if (resolver->profile->value_count)
        return;
    begin(resolver, time, &(struct start_event){.sampler = "unknown", .sources = &guess});
    /* Any waits come second. They count as samples, but have no value of their own. */
    resolver->sources.by_source[1] = (struct source_columns){
        .is_known = true, .is_waits = true, .own = NO_VALUE, .wall = NO_VALUE};
}

static struct resolved_stack repeated_stack(const struct live_thread *thread, uint32_t flags)
{
    if (flags & (SAMPLE_BLOCKED | SAMPLE_WOKEN))
        return thread->last_wait;
    if (flags & SAMPLE_PREEMPTED && thread->last_run.stack)
        return thread->last_run;
    return thread->waited_last ? thread->last_wait : thread->last_run;
}

/* Only a sample of the thread's time can lend its stack to those that repeat it. */
static struct resolved_stack find_stack(struct resolver *resolver, struct live_thread *thread,
                                        const struct event *event, bool is_memory)
{
    const uint32_t flags = event->sample.flags;
    if (flags & (SAMPLE_REPEATS | SAMPLE_UNSAMPLED)) {
        struct resolved_stack earlier = repeated_stack(thread, flags);
        earlier.stack = earlier.user_stack;
        if (flags & SAMPLE_UNSAMPLED || !earlier.stack)
            return (struct resolved_stack){
                .stack = profile_stack(resolver->profile, 0,
                                       profile_marker(resolver->profile, NOT_SAMPLED_NAME))};
        return earlier;
    }
    resolver->sites.space = address_space_of(&resolver->spaces, event->pid);
    resolver->sites.pid = event->pid;
    resolver->sites.time = event->time;
    if (flags & SAMPLE_SUSPENDED || is_memory)
        return stack_builder_build(&resolver->builder, thread, &event->sample);
    thread->waited_last = flags & SAMPLE_BLOCKED;
    struct resolved_stack *last = thread->waited_last ? &thread->last_wait : &thread->last_run;
    *last = stack_builder_build(&resolver->builder, thread, &event->sample);
    if (flags & SAMPLE_BLOCKED && event->sample.attributes)
        thread->futex_kind = (uint8_t)wait_things_kind(&resolver->things, &resolver->builder.walk);
    return *last;
}

/* Where samples vary in weight, what is left of a period counts towards the thread's next. */
static uint64_t count_periods(uint64_t period, uint64_t weight, uint64_t *spare_weight)
{
    if (!period)
        return 1;
    const uint64_t sum = *spare_weight + weight;
    *spare_weight = sum % period;
    return sum / period;
}

static uint32_t attribute_set_for(struct resolver *resolver, const struct attribute_set *set)
{
    if (!set || !set->count)
        return 0;
    uint32_t id = (uint32_t)idmap_get(&resolver->attribute_sets, set->hash);
    if (!id) {
        id = profile_take_attributes(resolver->profile, set);
        idmap_put(&resolver->attribute_sets, set->hash, id);
    }
    return id;
}

static bool is_blocked_thread(const struct sample_event *sample)
{
    return (sample->flags & (SAMPLE_BLOCKED | SAMPLE_SUSPENDED)) == SAMPLE_BLOCKED;
}

static uint32_t attributes_of(struct resolver *resolver, const struct live_thread *thread,
                              const struct event *event)
{
    if (!is_blocked_thread(&event->sample) || !event->sample.attributes)
        return attribute_set_for(resolver, event->sample.attributes);
    resolver->sites.space = address_space_of(&resolver->spaces, event->pid);
    return wait_things_set(&resolver->things, &resolver->sites, event, thread->futex_kind);
}

static void count_quality(struct profile *profile, const struct resolved_stack *stack,
                          uint64_t periods, bool is_wait)
{
    uint64_t *figures = profile->quality.figures;
    figures[QUALITY_PERIODS] += periods;
    figures[QUALITY_WAIT_PERIODS] += is_wait ? periods : 0;
    if (stack->is_script_late) {
        figures[QUALITY_SCRIPT_LATE] += periods;
        figures[QUALITY_WAITS_SCRIPT_LATE] += is_wait ? periods : 0;
    } else if (stack->is_guessed) {
        figures[QUALITY_GUESSED] += periods;
        figures[QUALITY_WAITS_GUESSED] += is_wait ? periods : 0;
    } else if (stack->is_joined) {
        figures[QUALITY_JOINED] += periods;
        figures[QUALITY_WAITS_JOINED] += is_wait ? periods : 0;
    }
    if (stack->is_truncated)
        figures[stack->cause] += periods;
    if (stack->troubled_module)
        profile->modules.items[stack->troubled_module].truncated_samples += periods;
    if (stack->leaf)
        stack->leaf->leaf_samples += periods;
    else if (stack->is_truncated && !stack->ends_in_name)
        figures[QUALITY_UNNAMED] += periods;
}

static void count_event(uint64_t *figures, const struct resolved_stack *stack, uint64_t periods,
                        uint64_t weight)
{
    figures[PER_EVENT_SAMPLES]++;
    figures[PER_EVENT_PERIODS] += periods;
    figures[PER_EVENT_SAMPLED] += weight;
    if (stack->is_script_late)
        figures[PER_EVENT_SCRIPT_LATE] += periods;
    else if (stack->is_guessed)
        figures[PER_EVENT_GUESSED] += periods;
    else if (stack->is_joined)
        figures[PER_EVENT_JOINED] += periods;
}

static void add_memory_sample(struct resolver *resolver, struct profile_sample sample,
                              const struct resolved_stack *stack, const struct event *event)
{
    struct profile *profile = resolver->profile;
    const size_t own = resolver->sources.by_source[event->sample.source].own;
    const uint32_t attributes = attribute_set_for(resolver, event->sample.attributes);
    const uint64_t weight = MIN(event->sample.weight, (uint64_t)INT64_MAX);
    if (profile->value_types[own].role == VALUE_ALLOCATED) {
        open_blocks_allocate(&resolver->blocks, profile, sample, attributes, event);
    } else {
        int64_t values[MAX_VALUE_TYPES] = {0};
        values[own] = (int64_t)weight;
        profile_add_attributed_sample(profile, sample, attributes, values);
    }
    if (event->sample.flags & SAMPLE_UNSAMPLED)
        profile->quality.events[own][PER_EVENT_UNSAMPLED] += weight;
    else
        count_event(profile->quality.events[own], stack, 1, weight);
}

static void add_sample(struct resolver *resolver, const struct event *event)
{
    struct profile *profile = resolver->profile;
    const uint32_t flags = event->sample.flags;
    begin_unannounced(resolver, event->time);
    const uint32_t index = event->sample.source;
    if (index >= MAX_SOURCES || !resolver->sources.by_source[index].is_known) {
        if (index >= resolver->sources.count)
            profile_add_note(
                profile,
                "the samples of a source that is not declared, or is one too many, were left out");
        return;
    }
    const struct source_columns *source = &resolver->sources.by_source[index];
    struct live_thread *thread = live_thread_of(&resolver->threads, profile, event);
    const struct resolved_stack found = find_stack(resolver, thread, event, source->is_memory);
    const uint64_t time = excess(event->time, resolver->start_time);
    struct profile_sample sample = {time - time % MICROSECOND, thread->id, found.stack};
    if (source->is_memory) {
        add_memory_sample(resolver, sample, &found, event);
        return;
    }
    if (flags & SAMPLE_WAITS)
        sample.stack = profile_stack(
            profile, found.stack,
            profile_marker(profile, flags & SAMPLE_BLOCKED ? BLOCKED_FRAME : RUNNABLE_FRAME));

    const int64_t weight = (int64_t)MIN(event->sample.weight, (uint64_t)INT64_MAX);
    /* What a counter counted beyond its samples is no sample of its own. */
    const bool is_rest = flags & SAMPLE_UNSAMPLED && (source->is_counter || source->is_further);
    const uint64_t periods =
        is_rest ? 0 : count_periods(source->period, (uint64_t)weight, &thread->spare_weight[index]);
    int64_t values[MAX_VALUE_TYPES];
    memset(values, 0, profile->value_count * sizeof *values);
    values[resolver->sources.periods] = source->is_further ? 0 : (int64_t)(periods & INT64_MAX);
    if (source->own != NO_VALUE)
        values[source->own] = weight;
    if (source->wall != NO_VALUE)
        values[source->wall] = weight;
    profile_add_attributed_sample(profile, sample, attributes_of(resolver, thread, event), values);
    profile_set_cpu(profile, event->sample.on_cpu);
    if (is_blocked_thread(&event->sample) && profile->timed)
        wait_parts_add(&thread->wait_parts, profile, event);
    if (is_rest) {
        profile->quality.events[source->own][PER_EVENT_UNSAMPLED] += (uint64_t)weight;
        return;
    }
    count_quality(profile, &found, periods, source->is_waits);
    if (!source->is_waits)
        count_event(profile->quality.events[source->own], &found, periods, (uint64_t)weight);
    profile->quality.figures[QUALITY_SAMPLES]++;
    if (source->own == profile_sampled_value(profile) && !source->is_waits &&
        !(flags & SAMPLE_UNSAMPLED))
        resolver->sampled_weight += (uint64_t)weight;
}

static uint64_t total_in_profile(const struct resolver *resolver, enum total total)
{
    return excess(resolver->totals.values[total], resolver->earlier_totals.values[total]);
}

static void take_totals(struct resolver *resolver)
{
    static const struct {
        enum quality_figure figure;
        enum total total;
    } pairs[] = {
        {QUALITY_CPU_TIME, TOTAL_CPU_TIME},
        {QUALITY_QUEUED_TIME, TOTAL_QUEUED_TIME},
        {QUALITY_QUEUED_CPU_TIME, TOTAL_QUEUED_CPU_TIME},
        {QUALITY_LOST_SAMPLES, TOTAL_LOST_SAMPLES},
        {QUALITY_LOST_RECORDS, TOTAL_LOST_RECORDS},
        {QUALITY_THROTTLES, TOTAL_THROTTLES},
        {QUALITY_RECORDER_CPU_TIME, TOTAL_RECORDER_CPU_TIME},
        {QUALITY_PAUSED_TIME, TOTAL_PAUSED_TIME},
        {QUALITY_POLLS, TOTAL_POLLS},
        {QUALITY_UNCOUNTED_TIME, TOTAL_UNCOUNTED_TIME},
        {QUALITY_FIRST_PERIODS, TOTAL_FIRST_PERIODS},
        {QUALITY_SAMPLED_FIRST_PERIODS, TOTAL_SAMPLED_FIRST_PERIODS},
        {QUALITY_SPARED_TIME, TOTAL_SPARED_TIME},
        {QUALITY_DOUBTFUL_CPU_TIME, TOTAL_DOUBTFUL_CPU_TIME},
        {QUALITY_DOUBTFUL_WAIT_TIME, TOTAL_DOUBTFUL_WAIT_TIME},
        {QUALITY_IDLE_TIME, TOTAL_IDLE_TIME},
        {QUALITY_ONLINE_TIME, TOTAL_ONLINE_TIME},
    };
    for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
        resolver->profile->quality.figures[pairs[i].figure] =
            total_in_profile(resolver, pairs[i].total);
    resolver->profile->quality.figures[QUALITY_MOST_RESIDENT] =
        resolver->totals.values[TOTAL_MOST_RESIDENT];
}

/* A perf.data's come once for each address in them. */
static void add_kernel_symbol(struct resolver *resolver, const struct symbol_event *symbol)
{
    struct symtab *table = &resolver->kernel_symbols;
    const uintptr_t contents = (hash_text(symbol->name) + symbol->size) | 1;
    if (idmap_get(&resolver->known_kernel_symbols, symbol->start) == contents)
        return;
    idmap_put(&resolver->known_kernel_symbols, symbol->start, contents);
    VEC_PUSH(&table->symbols,
             {.start = symbol->start,
              .end = symbol->start + symbol->size,
              .name = arena_copy(&table->names, symbol->name, strlen(symbol->name) + 1)});
}

static void follow_processes(struct resolver *resolver, const struct event *event)
{
    address_spaces_apply(&resolver->spaces, event);
    live_threads_apply(&resolver->threads, resolver->profile, event);
    const bool has_ended =
        event->kind == EVENT_EXIT && !idmap_get(&resolver->spaces.by_pid, event->pid);
    if (has_ended || event->kind == EVENT_EXEC)
        open_blocks_end_program(&resolver->blocks, resolver->profile, event->pid, has_ended,
                                excess(event->time, resolver->start_time));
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
        resolver->totals = event->totals;
        break;
    case EVENT_KERNEL_SYMBOL:
        add_kernel_symbol(resolver, &event->symbol);
        break;
    case EVENT_JIT_SYMBOL:
        if (!resolver->previewed)
            jit_table_add(&resolver->jit, event->pid, &event->symbol);
        break;
    case EVENT_NOTE:
        profile_add_note(resolver->profile, event->text);
        break;
    case EVENT_GAP:
        quality->figures[event->gap.at_end ? QUALITY_CUT_BYTES : QUALITY_DAMAGED_BYTES] +=
            event->gap.bytes;
        quality->figures[QUALITY_DAMAGED_SAMPLES] += event->gap.samples;
        live_threads_forget_stacks(&resolver->threads);
        break;
    case EVENT_FREE:
        open_blocks_free(&resolver->blocks, resolver->profile, event->pid, event->block_number,
                         excess(event->time, resolver->start_time));
        break;
    default:
        follow_processes(resolver, event);
    }
    return NULL;
}

static struct error *preview(struct event_sink *sink, const struct event *event)
{
    struct resolver *resolver = CONTAINER_OF(sink, struct resolver, preview_sink);
    resolver->previewed = true;
    if (event->kind == EVENT_JIT_SYMBOL)
        jit_table_add(&resolver->jit, event->pid, &event->symbol);
    return NULL;
}

struct resolver *resolver_create(struct profile *profile, const struct arch *arch,
                                 const struct resolver_options *options)
{
    struct resolver *resolver = NEW(struct resolver);
    resolver->sink.accept = accept;
    resolver->preview_sink.accept = preview;
    resolver->spaces.modules.search = options->search;
    resolver->spaces.modules.search.arch = arch;
    resolver->profile = profile;
    resolver->arch = arch;
    resolver->builder.sites = &resolver->sites;
    sites_init(&resolver->sites, profile, &resolver->jit, arch, options->with_lines);
    resolver->sites.has_scripts = options->is_live;
    return resolver;
}

void resolver_destroy(struct resolver *resolver)
{
    sites_deinit(&resolver->sites);
    jit_table_deinit(&resolver->jit);
    address_spaces_deinit(&resolver->spaces);
    live_threads_deinit(&resolver->threads);
    symtab_deinit(&resolver->kernel_symbols);
    idmap_deinit(&resolver->known_kernel_symbols);
    stack_builder_deinit(&resolver->builder);
    idmap_deinit(&resolver->attribute_sets);
    wait_things_deinit(&resolver->things);
    open_blocks_deinit(&resolver->blocks);
    free(resolver);
}

struct event_sink *resolver_sink(struct resolver *resolver)
{
    return &resolver->sink;
}

struct event_sink *resolver_preview_sink(struct resolver *resolver)
{
    return &resolver->preview_sink;
}

void resolver_finish(struct resolver *resolver)
{
    struct profile *profile = resolver->profile;
    uint64_t *figures = profile->quality.figures;
    begin_unannounced(resolver, resolver->latest_time);
    symtab_finish(&resolver->kernel_symbols);
    resolver->sites.has_scripts |= resolver->builder.scripts.functions.count > 0;
    IDMAP_FOR (source, &resolver->builder.scripts.scopes)
        file_trail_add(resolver->spaces.modules.search.trail,
                       profile_text(profile, (uint32_t)source->key));
    open_blocks_finish(&resolver->blocks, profile,
                       excess(resolver->latest_time, resolver->start_time));
    name_sites(&resolver->sites, &resolver->threads, &resolver->kernel_symbols);
    trim_allocators(profile);
    live_processes_finish(&resolver->threads.processes, profile, resolver->latest_time);
    wait_things_finish(&resolver->things, profile);
    take_totals(resolver);
    figures[QUALITY_WALL_TIME] =
        excess(resolver->latest_time,
               resolver->start_time + total_in_profile(resolver, TOTAL_PAUSED_TIME));
    figures[QUALITY_UNFINISHED] = !resolver->ended;
    if (profile_times_cpu(profile)) {
        figures[QUALITY_SAMPLED_CPU_TIME] = resolver->sampled_weight;
        figures[QUALITY_CPU_TIME] = MAX(figures[QUALITY_CPU_TIME], resolver->sampled_weight);
    }
    /* Where the kernel adapts the period to the event's rate, the mean stands for it. */
    const size_t first = profile_sampled_value(profile);
    const uint64_t samples =
        first == NO_VALUE ? 0 : profile->quality.events[first][PER_EVENT_SAMPLES];
    if (!profile->period && samples)
        profile->period = (int64_t)(resolver->sampled_weight / samples & INT64_MAX);
}

static size_t cached_size(const struct resolver *resolver)
{
    return resolver->sites.site_count + resolver->jit.symbols.count +
           ENTRIES_PER_SPACE * address_spaces_size(&resolver->spaces);
}

static bool needs_renewal(const struct resolver *resolver)
{
    AUTO_FREE bool *is_used = address_spaces_used_modules(&resolver->spaces);
    size_t unused_binaries = 0;
    VEC_FOR (module_sites, &resolver->sites.by_module)
        unused_binaries += *module_sites && (*module_sites)->has_binary &&
                           !is_used[(*module_sites)->module->index];
    return unused_binaries > SPARE_BINARIES ||
           cached_size(resolver) > 2 * resolver->size_after_renewal + SPARE_ENTRIES;
}

static void renew(struct resolver *resolver)
{
    struct sites *sites = &resolver->sites;
    const bool with_lines = sites->with_lines;
    sites_deinit(sites);
    address_spaces_sweep(&resolver->spaces);
    jit_table_prune(&resolver->jit, &resolver->spaces.by_pid);
    sites_init(sites, resolver->profile, &resolver->jit, resolver->arch, with_lines);
    sites->has_scripts = true;
    resolver->size_after_renewal = 0;
}

void resolver_cut(struct resolver *resolver, uint64_t time, struct profile *next)
{
    struct profile *done = resolver->profile;
    const int64_t period = done->period; /* finishing puts the mean in place of none */
    resolver->latest_time = time;
    resolver_finish(resolver);
    done->quality.figures[QUALITY_UNFINISHED] = 0;

    CLEANUP(stack_copier_deinit) struct stack_copier copier;
    stack_copier_init(&copier, next, done);
    copy_description(&copier);
    next->period = period;
    next->origin.unix_time += time - resolver->start_time;
    VEC_FOR (note, &done->notes)
        profile_add_note(next, profile_text(done, *note));
    live_threads_move(&resolver->threads, &copier);
    open_blocks_move(&resolver->blocks, &copier);
    stack_builder_deinit(&resolver->builder);
    resolver->builder = (struct stack_builder){.sites = &resolver->sites};
    resolver->profile = resolver->sites.profile = next;
    resolver->start_time = time;
    resolver->sampled_weight = 0;
    idmap_deinit(&resolver->attribute_sets);
    wait_things_deinit(&resolver->things);
    resolver->things = (struct wait_things){0};
    resolver->earlier_totals = resolver->totals;

    /* What is in use shows only after a profile's worth of samples. */
    if (!resolver->size_after_renewal)
        resolver->size_after_renewal = cached_size(resolver);
    if (needs_renewal(resolver))
        renew(resolver);
}
