#include "format/perf_record.h"

#define MISC_HAS_BUILD_ID (1 << 14)

static uint64_t optional_u64(struct cursor *in, const struct perf_layout *layout, uint64_t field)
{
    return layout->sample_type & field ? cursor_u64(in) : 0;
}

static void read_thread_and_time(struct cursor *in, const struct perf_layout *layout,
                                 struct event *event)
{
    const uint64_t ids = optional_u64(in, layout, PERF_SAMPLE_TID);
    event->pid = (uint32_t)ids;
    event->tid = (uint32_t)(ids >> 32);
    event->time = optional_u64(in, layout, PERF_SAMPLE_TIME);
}

static const uint64_t *take_words(struct cursor *in, uint64_t count)
{
    return (const uint64_t *)cursor_take(in, count <= in->left ? 8 * count : UINT64_MAX);
}

/* The chain is a series of parts, each opened by a marker of its context. */
static void read_chains(struct cursor *in, struct sample_event *sample)
{
    const uint64_t count = cursor_u64(in);
    const uint64_t *entries = take_words(in, count);
    struct address_chain *part = NULL;
    for (size_t i = 0; entries && i < count; i++) {
        if (entries[i] >= (uint64_t)PERF_CONTEXT_MAX) {
            part = entries[i] == (uint64_t)PERF_CONTEXT_KERNEL ? &sample->kernel_chain
                   : entries[i] == (uint64_t)PERF_CONTEXT_USER ? &sample->user_chain
                                                               : NULL;
            if (part)
                *part = (struct address_chain){.addresses = &entries[i + 1]};
        } else if (part) {
            part->count++;
        }
    }
    if (sample->user_chain.count) { /* it begins with the program counter */
        sample->user_chain.count--;
        sample->user_chain.addresses++;
    }
}

static void read_registers(struct cursor *in, uint64_t mask, struct sample_event *sample)
{
    /* One more than the DWARF number, by the kernel's number. */
    static const uint8_t dwarf[64] = {
        1 + X86_RAX, 1 + X86_RBX, 1 + X86_RCX, 1 + X86_RDX,       1 + X86_RSI, 1 + X86_RDI,
        1 + X86_RBP, 1 + X86_RSP, 1 + X86_RIP, [16] = 1 + X86_R8, 1 + X86_R9,  1 + X86_R10,
        1 + X86_R11, 1 + X86_R12, 1 + X86_R13, 1 + X86_R14,       1 + X86_R15,
    };
    const uint64_t abi = cursor_u64(in);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    sample->flags |= SAMPLE_HAS_REGISTERS | (abi == PERF_SAMPLE_REGS_ABI_32 ? SAMPLE_32_BIT : 0);
    for (; mask; mask &= mask - 1) {
        const uint64_t value = cursor_u64(in);
        const uint8_t number = dwarf[__builtin_ctzll(mask)];
        if (number)
            sample->registers[number - 1] = value;
    }
}

static void read_stack(struct cursor *in, struct sample_event *sample)
{
    const uint64_t room = cursor_u64(in);
    const uint64_t *words = take_words(in, room / 8);
    const uint64_t copied = room ? cursor_u64(in) : 0;
    const uint64_t sp = sample->registers[X86_RSP];
    if (!(sample->flags & SAMPLE_HAS_REGISTERS) || sample->flags & SAMPLE_32_BIT || sp % 8 ||
        sp > UINT64_MAX - MAX_REGION_BYTES)
        return;
    sample->region_count = 1;
    sample->regions[0] = (struct stack_region){sp, MIN(copied, room) / 8, words};
}

static void read_sample(struct cursor *in, const struct perf_layout *layout,
                        struct perf_record *record)
{
    struct sample_event *sample = &record->event.sample;
    record->event.kind = EVENT_SAMPLE;
    read_thread_and_time(in, layout, &record->event);
    record->id = optional_u64(in, layout, PERF_SAMPLE_ID);
    sample->weight = optional_u64(in, layout, PERF_SAMPLE_PERIOD);
    if (layout->sample_type & PERF_SAMPLE_CALLCHAIN)
        read_chains(in, sample);
    if (layout->sample_type & PERF_SAMPLE_REGS_USER)
        read_registers(in, layout->user_registers, sample);
    if (layout->sample_type & PERF_SAMPLE_STACK_USER)
        read_stack(in, sample);
}

static void read_trailer(struct cursor body, const struct perf_layout *layout,
                         struct perf_record *record)
{
    const uint64_t fields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID;
    const size_t size = 8 * (size_t)__builtin_popcountll(layout->sample_type & fields);
    struct cursor trailer = cursor_at(body, body.left - size);
    read_thread_and_time(&trailer, layout, &record->event);
    record->id = optional_u64(&trailer, layout, PERF_SAMPLE_ID);
}

static void read_mapping(struct cursor *in, uint16_t misc, struct event *event)
{
    struct map_event *map = &event->map;
    event->kind = EVENT_MAP;
    event->pid = cursor_u32(in);
    event->tid = cursor_u32(in);
    map->start = cursor_u64(in);
    map->end = map->start + cursor_u64(in);
    map->file_offset = cursor_u64(in);
    struct cursor file = cursor_part(in, 24);
    if (misc & MISC_HAS_BUILD_ID) {
        const size_t size = cursor_u32(&file) & 0xff;
        map->identity.build_id = build_id_from(file.at, size <= file.left ? size : 0);
    } else {
        cursor_u64(&file); /* the device, which stacked file systems report in their own ways */
        map->inode = cursor_u64(&file);
    }
    cursor_u64(in); /* protection and flags */
    map->path = cursor_string(in);
}

static void read_task(struct cursor *in, enum event_kind kind, struct event *event)
{
    event->kind = kind;
    event->pid = cursor_u32(in);
    event->parent.pid = cursor_u32(in);
    event->tid = cursor_u32(in);
    event->parent.tid = cursor_u32(in);
}

bool perf_record_parse(const struct perf_layout *layout, struct cursor bytes,
                       struct perf_record *record)
{
    struct perf_event_header header;
    cursor_copy(&bytes, &header, sizeof header);
    memset(record, 0, sizeof *record);
    record->kind = PERF_EVENT;
    struct event *event = &record->event;
    if (header.type != PERF_RECORD_SAMPLE)
        read_trailer(bytes, layout, record);
    switch (header.type) {
    case PERF_RECORD_SAMPLE:
        read_sample(&bytes, layout, record);
        break;
    case PERF_RECORD_MMAP2:
        read_mapping(&bytes, header.misc, event);
        break;
    case PERF_RECORD_COMM:
        event->kind = header.misc & PERF_RECORD_MISC_COMM_EXEC ? EVENT_EXEC : EVENT_NAME;
        event->pid = cursor_u32(&bytes);
        event->tid = cursor_u32(&bytes);
        event->text = cursor_string(&bytes);
        break;
    case PERF_RECORD_FORK:
        read_task(&bytes, EVENT_THREAD, event);
        break;
    case PERF_RECORD_EXIT:
        read_task(&bytes, EVENT_EXIT, event);
        break;
    case PERF_RECORD_SWITCH:
        record->kind = header.misc & PERF_RECORD_MISC_SWITCH_OUT ? PERF_SWITCH_OUT : PERF_SWITCH_IN;
        break;
    case PERF_RECORD_LOST:
        record->kind = PERF_LOST;
        cursor_u64(&bytes);
        record->lost = cursor_u64(&bytes);
        break;
    case PERF_RECORD_THROTTLE:
        record->kind = PERF_THROTTLE;
        break;
    default:
        record->kind = PERF_OTHER;
    }
    return !bytes.failed;
}
