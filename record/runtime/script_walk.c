#include "record/runtime/script_walk.h"

#include "format/base/clock.h"

/* A program may make new code for ever. */
#define MAX_MEMOS 65536

/*
 * Checking a memo reads several pages, too many for each frame of a deep stack. So outer frames
 * whose code has lasted are checked only now and then, until such code is once seen to be replaced.
 */
#define ALWAYS_CHECKED 4
#define LONGEST_TRUST (250 * MILLISECOND)

/* Stale code misleads a walk, so each attempt may show only the next such piece. */
#define MAX_ATTEMPTS 16

void script_walk_deinit(struct script_walk *walk)
{
    remote_deinit(&walk->remote);
    VEC_FREE(&walk->frames);
    VEC_FREE(&walk->bridges);
    VEC_FREE(&walk->anchors);
    VEC_FREE(&walk->marks);
    VEC_FREE(&walk->frame_addresses);
    idmap_deinit(&walk->kinds);
    buf_deinit(&walk->thread_name);
    buf_deinit(&walk->task_name);
    buf_deinit(&walk->labels);
    buf_deinit(&walk->name);
    buf_deinit(&walk->file);
    buf_deinit(&walk->table);
}

void script_process_destroy(struct script_process *process)
{
    if (!process)
        return;
    idmap_deinit(&process->memo_numbers);
    idmap_deinit(&process->lent_states);
    idmap_deinit(&process->named_states);
    idmap_deinit(&process->task_places);
    VEC_FREE(&process->memos);
    buf_deinit(&process->label_keys);
    code_cache_clear(&process->code);
    free(process);
}

static void forget_memos(struct script_process *process)
{
    idmap_clear(&process->memo_numbers);
    process->memos.count = 0;
    code_cache_clear(&process->code);
}

void script_walk_add_label_text(struct script_walk *walk, struct cursor text)
{
    if (text.left)
        buf_add(&walk->labels, text.at, strnlen((const char *)text.at, text.left));
    buf_add_byte(&walk->labels, 0);
}

void script_walk_reverse(struct script_walk *walk, size_t first)
{
    struct script_frame *frames = walk->frames.items;
    for (size_t low = first, high = walk->frames.count; low + 1 < high; low++, high--) {
        const struct script_frame inner = frames[low];
        frames[low] = frames[high - 1];
        frames[high - 1] = inner;
    }
}

bool script_walk_run(struct script_walk *walk, script_walker *walker)
{
    script_functions_enter(walk->functions, &walk->generation);
    if (walk->process->memo_generation != walk->generation->number)
        forget_memos(walk->process);
    walk->process->memo_generation = walk->generation->number;
    walk->process->walk_count++;
    walk->frames.count = walk->bridges.count = walk->thread_name.size = walk->task_name.size = 0;
    if (walk->kinds.count)
        idmap_clear(&walk->kinds);
    walk->is_cut = false;
    walk->note = NULL;
    remote_begin(&walk->remote, walk->event->tid, &walk->thread->plan);
    const bool made_sense = walker(walk);
    /* What the next sample will need of generated code shows only on its own stack. */
    if (!walk->process->generates_code)
        remote_end(&walk->remote, &walk->thread->plan);
    script_walk_reverse(walk, 0);
    return made_sense;
}

void script_walk_verified(struct script_walk *walk, void (*attempt)(struct script_walk *walk))
{
    for (int i = 0; i < MAX_ATTEMPTS; i++) {
        code_cache_begin(&walk->process->code, walk->event->time);
        attempt(walk);
        if (code_cache_verify(&walk->process->code, &walk->remote))
            return;
        walk->frames.count = walk->bridges.count = 0;
        walk->is_cut = false;
    }
}

bool script_walk_add(struct script_walk *walk, struct frame_slice frames, uint64_t anchor)
{
    if (walk->frames.count + frames.count > MAX_SCRIPT_FRAMES)
        return false;
    for (size_t i = 0; i < frames.count; i++)
        VEC_PUSH(&walk->frames,
                 {frames.items[i].function, frames.items[i].line, ANCHOR_FRAME, anchor});
    return true;
}

bool script_walk_add_marker(struct script_walk *walk, const struct language *language,
                            const char *name, uint64_t anchor)
{
    walk->name.size = walk->file.size = 0;
    buf_add_text(&walk->name, name);
    const struct script_frame frame = {.function = script_walk_function(walk, language, 0)};
    return script_walk_add(walk, (struct frame_slice){1, &frame}, anchor);
}

void script_walk_add_bridge(struct script_walk *walk, struct bridge bridge)
{
    if (!bridge.record || walk->bridges.count + 1 == MAX_BRIDGES) {
        bridge.record = stack_region_end(&walk->event->sample.regions[0]);
        walk->is_cut = true;
    }
    VEC_PUSH(&walk->bridges, bridge);
}

static uint64_t key_of(struct code_place place)
{
    return hash_mix(hash_mix(hash_mix(0, place.code), place.position), place.method);
}

static struct frame_memo *find_memo(struct script_process *process, struct code_place place)
{
    const size_t number = idmap_get(&process->memo_numbers, key_of(place));
    return number ? &process->memos.items[number - 1] : NULL;
}

const struct script_frame *script_walk_recall(struct script_walk *walk, struct code_place place)
{
    const struct frame_memo *memo = find_memo(walk->process, place);
    const bool may_trust = walk->frames.count >= ALWAYS_CHECKED && !walk->process->reuses_addresses;
    return memo && (memo->checked_in == walk->process->walk_count ||
                    (may_trust && walk->event->time < memo->trusted_until))
               ? &memo->frame
               : NULL;
}

const struct script_frame *script_walk_confirm(struct script_walk *walk, struct code_place place,
                                               uint64_t fingerprint)
{
    struct frame_memo *memo = find_memo(walk->process, place);
    if (!memo || memo->fingerprint != fingerprint)
        return NULL;
    const uint64_t now = walk->event->time, age = excess(now, memo->since);
    memo->checked_in = walk->process->walk_count;
    memo->trusted_until = age < LONGEST_TRUST ? 0 : now + MIN(age / 8, LONGEST_TRUST);
    return &memo->frame;
}

const struct script_frame *script_walk_remember(struct script_walk *walk, struct code_place place,
                                                uint64_t fingerprint, struct script_frame frame)
{
    struct script_process *process = walk->process;
    struct frame_memo *memo = find_memo(process, place);
    if (memo) {
        process->reuses_addresses |= memo->trusted_until != 0;
    } else {
        if (process->memos.count == MAX_MEMOS)
            forget_memos(process);
        VEC_PUSH(&process->memos, {0});
        idmap_put(&process->memo_numbers, key_of(place), process->memos.count);
        memo = &VEC_LAST(&process->memos);
    }
    *memo = (struct frame_memo){fingerprint, process->walk_count, walk->event->time, 0, frame};
    return &memo->frame;
}

const struct script_function *
script_walk_function(struct script_walk *walk, const struct language *language, uint32_t first_line)
{
    return script_functions_keep(walk->functions, walk->generation,
                                 (struct script_function){.language = language,
                                                          .first_line = first_line,
                                                          .name = buf_text(&walk->name),
                                                          .file = buf_text(&walk->file)});
}

bool script_walk_was_read(const struct script_walk *walk, uint64_t address)
{
    const struct sample_event *sample = &walk->event->sample;
    for (size_t i = 0; i < sample->region_count; i++)
        if (address - sample->regions[i].start < 8 * sample->regions[i].word_count)
            return true;
    return false;
}

bool script_walk_is_on_stack(const struct script_walk *walk, uint64_t address)
{
    const struct sample_event *sample = &walk->event->sample;
    if (script_walk_was_read(walk, address))
        return true;
    /* What could not be read of a stack is still part of it. */
    return sample->flags & (SAMPLE_CUT_MOVED | SAMPLE_CUT_BOUND) &&
           address - sample->registers[arch_native()->sp] < 8 * MIB;
}
