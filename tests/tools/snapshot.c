/*
 * snapshot PID TID: stops a thread, and prints it as a seed for the fuzzer. For Python and Go, the
 * seed has the tasks too.
 */
#include "tests/fuzz/snapshot.h"

#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "record/host/host.h"
#include "record/proc/memory.h"
#include "record/proc/memory_map.h"

#define STACK_WORDS 4096
#define MAX_LARGE_SPAN (256 * KIB)

static struct buf spans;

static void add_span(uint64_t address, const uint8_t *bytes, size_t size)
{
    buf_add(&spans, &(struct snapshot_span){address, size}, sizeof(struct snapshot_span));
    buf_add(&spans, bytes, size);
}

static void add_used_spans(const struct remote *remote)
{
    for (size_t i = 0; i < remote->page_count; i++) {
        const struct remote_page *page = &remote->pages.items[i];
        if (page->used_end)
            add_span(page->loaded.page + page->used_begin, page->bytes + page->used_begin,
                     page->used_end - page->used_begin);
    }
}

/* The linker puts these two between the readers and their memory. */
__typeof__(remote_refresh) real_refresh __asm__("__real_remote_refresh"), noting_refresh
    __asm__("__wrap_remote_refresh");
__typeof__(remote_append_large) real_append_large __asm__("__real_remote_append_large"),
    noting_append_large __asm__("__wrap_remote_append_large");

void noting_refresh(struct remote *remote)
{
    add_used_spans(remote);
    real_refresh(remote);
}

void noting_append_large(struct remote *remote, uint64_t address, size_t size, struct buf *out)
{
    static const uint8_t zeros[512];
    const size_t first = out->size;
    real_append_large(remote, address, size, out);
    for (size_t at = first; at < out->size && size < MAX_LARGE_SPAN; at += sizeof zeros) {
        const size_t piece = MIN(sizeof zeros, out->size - at);
        if (memcmp(out->bytes + at, zeros, piece) != 0)
            add_span(address + (at - first), out->bytes + at, piece);
    }
}

static const struct runtime_ops *describe(const struct memory_area *area,
                                          struct snapshot_header *header)
{
    static const struct runtime_ops *const all[RUNTIME_COUNT] = {[RUNTIME_HOTSPOT] = &hotspot_ops,
                                                                 [RUNTIME_V8] = &v8_ops,
                                                                 [RUNTIME_PHP] = &php_ops,
                                                                 [RUNTIME_PYTHON] = &python_ops,
                                                                 [RUNTIME_GO] = &go_ops};
    struct elf_file *file = NULL;
    error_destroy(elf_file_open(area->name, &file));
    struct runtime_image images[RUNTIME_COUNT];
    const struct runtime_ops *ops =
        file && runtimes_in(file, images) ? all[images->runtime->id] : NULL;
    if (ops) {
        *header = (struct snapshot_header){.major = images->major,
                                           .minor = images->minor,
                                           .state = images->state,
                                           .eval_loop = images->eval_loop};
        memcpy(header->facts, images->facts, sizeof header->facts);
        header->bias = file->header.e_type == ET_DYN ? area->start : 0;
        VEC_FOR (segment, &file->segments) {
            if (!elf_segment_is_code(segment))
                continue;
            header->code_start =
                header->code_start ? header->code_start : header->bias + segment->p_vaddr;
            header->code_end = header->bias + segment->p_vaddr + segment->p_memsz;
        }
    }
    elf_file_destroy(file);
    return ops;
}

static const struct runtime_ops *survey(uint32_t tid, struct snapshot_header *header,
                                        library_vec *libraries)
{
    CLEANUP(memory_map_deinit) struct memory_map map = {0};
    memory_map_read(tid, &map);
    const struct runtime_ops *ops = NULL;
    uint64_t inode = 0;
    VEC_FOR (area, &map.areas)
        if (!ops && area->inode && !area->file_offset && (ops = describe(area, header)))
            inode = area->inode;
    VEC_FOR (area, &map.areas)
        if (area->executable && area->inode && ops && ops->needs_libraries)
            VEC_PUSH(libraries, {area->start, area->end, area->inode == inode});
    header->library_count = libraries->count;
    return ops;
}

int main(int count, char **words)
{
    const uint32_t tid = count == 3 ? (uint32_t)strtoul(words[2], NULL, 10) : 0;
    CLEANUP(snapshot_walk_deinit)
    struct snapshot_walk state = {
        .event = {.pid = tid ? (uint32_t)strtoul(words[1], NULL, 10) : 0, .tid = tid}};
    struct snapshot_header header = {0};
    struct stopped_thread thread;
    const struct runtime_ops *ops = survey(tid, &header, &state.libraries);
    if (!ops || ptrace(PTRACE_SEIZE, tid, 0, 0) || ptrace(PTRACE_INTERRUPT, tid, 0, 0) ||
        waitpid((pid_t)tid, NULL, __WALL) < 0 || !host_read_stopped_thread(tid, &thread))
        return 1;
    static uint64_t stack[STACK_WORDS];
    memcpy(header.registers, thread.registers, sizeof header.registers);
    header.tid = tid;
    header.stack_words =
        memory_read(tid, header.registers[arch_native()->sp], stack, sizeof stack) / 8;
    if (!snapshot_walk_init(&state, ops, &header, stack))
        return 1;
    if (ops->walk)
        script_walk_run(&state.walk, ops->walk);
    const size_t frame_count = state.walk.frames.count;
    add_used_spans(&state.walk.remote);
    snapshot_list_tasks(&state, ops);
    add_used_spans(&state.walk.remote);
    fwrite(&header, sizeof header, 1, stdout);
    VEC_FOR (library, &state.libraries)
        fwrite(&(struct snapshot_library){library->start, library->end, library->is_runtime},
               sizeof(struct snapshot_library), 1, stdout);
    fwrite(stack, 8, header.stack_words, stdout);
    fwrite(spans.bytes, 1, spans.size, stdout);
    buf_deinit(&spans);
    return frame_count || state.tasks.task_count ? 0 : 2;
}
