#include "record/stream/enricher.h"

#include "format/base/clock.h"
#include "record/capture/snapshot.h"
#include "record/proc/memory.h"
#include "record/proc/memory_map.h"
#include "unwind/cpu.h"

/* Reading maps gets at most this fraction of the recorder's time. */
#define RESCAN_COST_FACTOR 100

static struct error *pass_on(struct event_sink *outlet, const struct event *event)
{
    struct enricher *enricher = CONTAINER_OF(outlet, struct enricher, outlet);
    address_spaces_apply(&enricher->spaces, event);
    if (event->kind == EVENT_MAP)
        jit_watch_notice(&enricher->jit, event);
    return event_send(enricher->consumer, event);
}

static struct error *send_vdso(struct enricher *enricher)
{
    const struct cursor image = own_vdso();
    const struct event event = {
        .kind = EVENT_VDSO, .time = enricher->time, .vdso = {image.at, image.left}};
    enricher->vdso_sent = true;
    return image.left ? event_send(enricher->consumer, &event) : NULL;
}

/* Sends the executable areas that overlap the addresses from `start` to `end`. */
static struct error *rescan(struct enricher *enricher, uint32_t pid, uint32_t tid, uint64_t start,
                            uint64_t end)
{
    CLEANUP(memory_map_deinit) struct memory_map map = {0};
    memory_map_read(tid, &map);
    const struct event common = {.pid = pid, .tid = tid, .time = enricher->time};
    VEC_FOR (area, &map.areas)
        if (area->executable && area->end > start && area->start < end)
            TRY(snapshot_area(enricher->binaries, common, &map, area, &enricher->outlet));
    return NULL;
}

/* The kernel says nothing when mremap moves code. */
static struct error *find_unannounced_code(struct enricher *enricher, const struct event *event)
{
    const uint64_t pc = event->sample.registers[arch_native()->pc];
    if (!(event->sample.flags & SAMPLE_HAS_REGISTERS) || event->sample.kernel_chain.count ||
        event->time < enricher->next_rescan ||
        maps_find(&address_space_of(&enricher->spaces, event->pid)->maps, pc))
        return NULL;
    const uint64_t began = clock_now();
    TRY(rescan(enricher, event->pid, event->tid, pc, pc + 1));
    enricher->next_rescan = event->time + RESCAN_COST_FACTOR * (clock_now() - began);
    return NULL;
}

/* JIT code is gone by the time of a report, so what its instructions show is noted now. */
static uint32_t inspect_jit_code(struct enricher *enricher, const struct event *event)
{
    const uint64_t pc = event->sample.registers[arch_native()->pc];
    const struct mapping *mapping =
        maps_find(&address_space_of(&enricher->spaces, event->pid)->maps, pc);
    if (!mapping || mapping->module->kind != MODULE_ANONYMOUS)
        return 0;
    uint8_t code[96];
    const size_t size = memory_read(event->tid, pc, code, MIN(sizeof code, mapping->end - pc));
    /* The last samples arrive after their process has ended. */
    struct jit_finding *finding = &enricher->jit_findings[pc % ARRAY_SIZE(enricher->jit_findings)];
    if (size)
        *finding = (struct jit_finding){
            pc, event->pid,
            unwind_cpu_for(arch_native())->unfinished_frame(cursor_over(code, size))};
    return finding->pc == pc && finding->pid == event->pid ? finding->flags : 0;
}

static struct error *accept(struct event_sink *sink, const struct event *event)
{
    struct enricher *enricher = CONTAINER_OF(sink, struct enricher, sink);
    struct event amended = *event;
    /* A CPU may stall between stamping a record and publishing it. */
    amended.time = enricher->time = MAX(event->time, enricher->time);
    if (event->kind == EVENT_MAP && !enricher->vdso_sent)
        TRY(send_vdso(enricher));
    if (event->kind == EVENT_MAP)
        return move_watch_pass(&enricher->moves, enricher->binaries,
                               &address_space_of(&enricher->spaces, event->pid)->maps, &amended,
                               &enricher->outlet);
    if (event->kind == EVENT_SAMPLE) {
        kernel_names_want(enricher->kernel_names, &event->sample.kernel_chain);
        TRY(find_unannounced_code(enricher, &amended));
        amended.sample.flags |= inspect_jit_code(enricher, event);
    }
    TRY(jit_watch_precede(&enricher->jit, &amended, enricher->consumer));
    TRY(pass_on(&enricher->outlet, &amended));
    return event->kind == EVENT_THREAD ? move_watch_inherit(&enricher->moves, enricher->binaries,
                                                            &amended, &enricher->outlet)
                                       : NULL;
}

void enricher_init(struct enricher *enricher, struct binaries *binaries,
                   struct event_sink *consumer)
{
    *enricher = (struct enricher){.sink.accept = accept,
                                  .outlet.accept = pass_on,
                                  .consumer = consumer,
                                  .binaries = binaries,
                                  .kernel_names = kernel_names_create()};
}

void enricher_deinit(struct enricher *enricher)
{
    kernel_names_destroy(enricher->kernel_names);
    move_watch_deinit(&enricher->moves);
    jit_watch_deinit(&enricher->jit);
    address_spaces_deinit(&enricher->spaces);
}

struct error *enricher_catch_up(struct enricher *enricher, bool finally)
{
    TRY(move_watch_recheck(&enricher->moves, enricher->binaries, enricher->time,
                           &enricher->outlet));
    TRY(jit_watch_catch_up(&enricher->jit, enricher->time, finally, enricher->consumer));
    return kernel_names_send(enricher->kernel_names, enricher->time, finally, enricher->consumer);
}

struct error *enricher_rescan(struct enricher *enricher)
{
    AUTO_VEC u32_vec pids = {0};
    IDMAP_FOR (entry, &enricher->spaces.by_pid)
        VEC_PUSH(&pids, (uint32_t)entry->key);
    VEC_FOR (pid, &pids)
        TRY(rescan(enricher, *pid, *pid, 0, UINT64_MAX));
    return NULL;
}
