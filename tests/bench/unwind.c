/*
 * bench-unwind RECORDING: walks each sample twice with sprof and twice with libdw, and prints the
 * nanoseconds that a frame took on the second walk of each.
 */
#include <elfutils/libdwfl.h>
#include <stdio.h>

#include "format/base/clock.h"
#include "format/event/reader.h"
#include "report/resolve/sites.h"
#include "unwind/frame_state.h"

struct timing {
    uint64_t time, frames;
};

struct bench {
    struct event_sink sink;
    struct address_spaces spaces;
    struct sites sites;
    struct walk walk;
    Dwfl *dwfl;
    uint64_t dwfl_generation;
    const struct sample_event *sample;
    struct timing ours, theirs;
};

static pid_t no_next_thread(Dwfl *dwfl, void *bench, void **thread)
{
    (void)dwfl, (void)bench, (void)thread;
    return 0;
}

static bool get_thread(Dwfl *dwfl, pid_t tid, void *bench, void **thread)
{
    (void)dwfl, (void)tid;
    *thread = bench;
    return true;
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *bench)
{
    (void)dwfl;
    const struct sample_event *sample = ((const struct bench *)bench)->sample;
    const struct frame_state state = {.regions = sample->regions,
                                      .region_count = sample->region_count};
    return stack_read(&state, address, word);
}

static bool set_registers(Dwfl_Thread *thread, void *bench)
{
    return dwfl_thread_state_registers(thread, 0, (unsigned)arch_native()->register_count,
                                       ((const struct bench *)bench)->sample->registers);
}

static int count_frame(Dwfl_Frame *frame, void *count)
{
    (void)frame;
    return ++*(uint64_t *)count < 100000 ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static void describe_to_libdw(struct bench *bench, const struct address_space *space)
{
    static const Dwfl_Callbacks files = {.find_debuginfo = dwfl_build_id_find_debuginfo};
    static const Dwfl_Thread_Callbacks threads = {.next_thread = no_next_thread,
                                                  .get_thread = get_thread,
                                                  .memory_read = read_word,
                                                  .set_initial_registers = set_registers};
    dwfl_end(bench->dwfl);
    bench->dwfl = dwfl_begin(&files);
    bench->dwfl_generation = space->generation;
    VEC_FOR (run, &space->maps.runs)
        VEC_FOR (mapping, &run->mappings) {
            const struct elf_file *file = module_binary(mapping->module);
            uint64_t elf_address;
            if (file && elf_file_address_of(file, mapping->file_offset, &elf_address))
                dwfl_report_elf(bench->dwfl, file->path, file->path, -1,
                                mapping->start - elf_address, true);
        }
    dwfl_report_end(bench->dwfl, NULL, NULL);
    dwfl_attach_state(bench->dwfl, NULL, 1, &threads, bench);
}

static struct error *accept(struct event_sink *sink, const struct event *event)
{
    struct bench *bench = CONTAINER_OF(sink, struct bench, sink);
    address_spaces_apply(&bench->spaces, event);
    if (event->kind != EVENT_SAMPLE || !(event->sample.flags & SAMPLE_HAS_REGISTERS))
        return NULL;
    bench->sample = &event->sample;
    bench->sites.space = address_space_of(&bench->spaces, event->pid);
    if (bench->sites.space->generation != bench->dwfl_generation)
        describe_to_libdw(bench, bench->sites.space);

    walk_stack(arch_native(), bench->sample, &bench->sites.code_map, &bench->walk);
    uint64_t began = clock_now(), untimed = 0, frames = 0;
    walk_stack(arch_native(), bench->sample, &bench->sites.code_map, &bench->walk);
    bench->ours.time += clock_now() - began;
    bench->ours.frames += bench->walk.frames.count;

    dwfl_getthread_frames(bench->dwfl, 1, count_frame, &untimed);
    began = clock_now();
    dwfl_getthread_frames(bench->dwfl, 1, count_frame, &frames);
    bench->theirs.time += clock_now() - began;
    bench->theirs.frames += frames;
    return NULL;
}

int main(int argc, char **argv)
{
    static struct bench bench = {.sink.accept = accept};
    struct input input;
    struct container_header header;
    if (argc != 2 || input_open(&input, argv[1]) || container_read_header(&input, &header))
        return 2;
    sites_init(&bench.sites, profile_create(false), &(struct jit_table){0}, header.arch, false);
    /* libdw must have got about as far, or its time would be for other work. */
    if (recording_read(&input, &header, true, &bench.sink) ||
        bench.theirs.frames < bench.ours.frames * 9 / 10)
        return 1;
    printf("%.1f %.1f\n", (double)bench.ours.time / (double)bench.ours.frames,
           (double)bench.theirs.time / (double)bench.theirs.frames);
    sites_deinit(&bench.sites);
    return 0;
}
