/* The readers of Java, JavaScript, PHP and tasks, over a snapshot of a real thread. */
#include "format/base/clock.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/snapshot.h"

#define MAX_LIBRARIES 64
#define MAX_STACK_WORDS 8192

struct span {
    uint64_t address;
    struct cursor bytes;
};

static VEC(struct span) spans;

/* A page can be read if any span lies in it. The rest of it is zeros. */
static bool fetch_piece(const struct iovec *local, uint64_t start)
{
    const uint64_t end = start + local->iov_len;
    bool is_mapped = false;
    memset(local->iov_base, 0, local->iov_len);
    VEC_FOR (span, &spans) {
        const uint64_t span_end = span->address + span->bytes.left,
                       from = MAX(start, span->address), to = MIN(end, span_end);
        is_mapped |= from < to || span->address >> 12 == start >> 12;
        if (from < to)
            memcpy((uint8_t *)local->iov_base + (from - start),
                   span->bytes.at + (from - span->address), to - from);
    }
    return is_mapped;
}

static size_t fetch(uint32_t tid __attribute__((unused)), const struct iovec *local,
                    const struct iovec *remote, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count && fetch_piece(&local[i], (uintptr_t)remote[i].iov_base); i++)
        total += local[i].iov_len;
    return total;
}

static void check_results(const struct script_walk *walk)
{
    const struct stack_region *stack = &walk->event->sample.regions[0];
    VEC_FOR (frame, &walk->frames)
        touch_text(frame->function->name);
    VEC_FOR (bridge, &walk->bridges)
        if (bridge->start < stack->start || bridge->record > stack_region_end(stack) ||
            bridge->start % 8)
            abort();
}

static void walk_snapshot(const struct runtime_ops *ops, struct cursor input)
{
    CLEANUP(snapshot_walk_deinit) struct snapshot_walk state = {.walk.remote.fetch = fetch};
    struct snapshot_header header;
    cursor_copy(&input, &header, sizeof header);
    for (uint64_t i = 0; i < header.library_count % MAX_LIBRARIES; i++) {
        struct snapshot_library library;
        cursor_copy(&input, &library, sizeof library);
        VEC_PUSH(&state.libraries, {library.start, library.end, library.is_runtime % 2});
    }
    /* As capture_begin_stack demands. */
    header.registers[arch_native()->sp] &= UINT64_MAX >> 8 & -UINT64_C(8);
    header.stack_words %= MAX_STACK_WORDS;
    AUTO_FREE uint64_t *stack = NEW_ARRAY(uint64_t, header.stack_words + 1);
    cursor_copy(&input, stack, 8 * header.stack_words);
    while (input.left) {
        const uint64_t address = cursor_u64(&input);
        VEC_PUSH(&spans, {address, cursor_part(&input, cursor_u64(&input))});
    }
    if (snapshot_walk_init(&state, ops, &header, stack)) {
        for (int round = 0; ops->walk && round < 2; round++, state.event.time += MILLISECOND) {
            script_walk_run(&state.walk, ops->walk);
            check_results(&state.walk);
        }
        snapshot_list_tasks(&state, ops);
        VEC_FOR (group, &state.tasks.groups)
            touch_text(group->first.thing);
    }
    VEC_FREE(&spans);
}

void fuzz_hotspot(struct cursor input)
{
    walk_snapshot(&hotspot_ops, input);
}

void fuzz_v8(struct cursor input)
{
    walk_snapshot(&v8_ops, input);
}

void fuzz_php(struct cursor input)
{
    walk_snapshot(&php_ops, input);
}

void fuzz_python_tasks(struct cursor input)
{
    walk_snapshot(&python_ops, input);
}

void fuzz_goroutines(struct cursor input)
{
    walk_snapshot(&go_ops, input);
}
