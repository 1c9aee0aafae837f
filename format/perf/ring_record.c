#include "format/perf/ring_record.h"

#include "format/base/text.h"

/* Older headers lack these. */
#define MISC_HAS_BUILD_ID (1 << 14)
#define BRANCH_INDEX (1 << 17)
#define BRANCH_COUNTERS (1 << 19)

struct perf_layout perf_layout_of(const struct perf_event_attr *attributes, const struct arch *arch)
{
    return (struct perf_layout){
        .arch = arch,
        .sample_type = attributes->sample_type,
        .read_format = attributes->read_format,
        .user_registers = attributes->sample_regs_user,
        .has_trailer = attributes->sample_id_all,
        .has_branch_index = attributes->branch_sample_type & BRANCH_INDEX,
        .has_branch_counters = attributes->branch_sample_type & BRANCH_COUNTERS,
    };
}

bool mapped_path_is_file(const char *path)
{
    return path[0] == '/' && !text_starts_with(path, "//") &&
           !text_starts_with(path, "/dev/zero") && !text_starts_with(path, "/SYSV") &&
           !text_starts_with(path, "/anon_hugepage");
}

/* The size of those of the fields that are there, each of which is a word. */
static size_t size_of(uint64_t present, uint64_t fields)
{
    return 8 * (size_t)__builtin_popcountll(present & fields);
}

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
static void read_chains(struct cursor *in, struct ring_record *record)
{
    struct sample_event *sample = &record->event.sample;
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
        record->user_pc = *sample->user_chain.addresses++;
    }
}

static void read_registers(struct cursor *in, const struct perf_layout *layout,
                           struct sample_event *sample)
{
    const uint64_t abi = cursor_u64(in);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    sample->flags |= SAMPLE_HAS_REGISTERS | (abi == PERF_SAMPLE_REGS_ABI_32 ? SAMPLE_32_BIT : 0);
    for (uint64_t left = layout->user_registers; left; left &= left - 1) {
        const uint64_t value = cursor_u64(in);
        const int number = __builtin_ctzll(left);
        if (layout->arch->perf_registers >> number & 1)
            sample->registers[layout->arch->dwarf_by_perf_register[number]] = value;
    }
}

static void read_stack(struct cursor *in, const struct arch *arch, struct sample_event *sample)
{
    const uint64_t room = cursor_u64(in);
    const uint64_t *words = take_words(in, room / 8);
    const uint64_t copied = room ? cursor_u64(in) : 0;
    const uint64_t sp = sample->registers[arch->sp];
    if (!(sample->flags & SAMPLE_HAS_REGISTERS) || sample->flags & SAMPLE_32_BIT || sp % 8 ||
        sp > UINT64_MAX - MAX_REGION_BYTES)
        return;
    sample->region_count = 1;
    sample->regions[0] = (struct stack_region){sp, MIN(copied, room) / 8, words};
}

#define READ_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

static size_t member_size(uint64_t format)
{
    return 8 + size_of(format, ~(uint64_t)(READ_TIMES | PERF_FORMAT_GROUP));
}

static void read_counts(struct cursor *in, uint64_t format, struct ring_record *record)
{
    const uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(in) : 1;
    cursor_take(in, size_of(format, READ_TIMES));
    record->group_counts = cursor_part(in, MIN(count, UINT32_MAX) * member_size(format));
}

bool perf_group_next(const struct perf_layout *layout, struct cursor *counts, uint64_t *id,
                     uint64_t *count)
{
    if (!counts->left)
        return false;
    struct cursor member = cursor_part(counts, member_size(layout->read_format));
    *count = cursor_u64(&member);
    *id = cursor_u64(&member);
    return true;
}

static void skip_branches(struct cursor *in, const struct perf_layout *layout)
{
    const uint64_t count = cursor_u64(in);
    cursor_take(in, layout->has_branch_index ? 8 : 0);
    cursor_take(in, MIN(count, UINT32_MAX) * (layout->has_branch_counters ? 32 : 24));
}

static void read_sample(struct cursor *in, const struct perf_layout *layout,
                        struct ring_record *record)
{
    struct sample_event *sample = &record->event.sample;
    record->event.kind = EVENT_SAMPLE;
    optional_u64(in, layout, PERF_SAMPLE_IDENTIFIER);
    record->pc = optional_u64(in, layout, PERF_SAMPLE_IP);
    read_thread_and_time(in, layout, &record->event);
    optional_u64(in, layout, PERF_SAMPLE_ADDR);
    record->id = optional_u64(in, layout, PERF_SAMPLE_ID);
    cursor_take(in, size_of(layout->sample_type, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
    sample->weight = optional_u64(in, layout, PERF_SAMPLE_PERIOD);
    if (layout->sample_type & PERF_SAMPLE_READ)
        read_counts(in, layout->read_format, record);
    if (layout->sample_type & PERF_SAMPLE_CALLCHAIN)
        read_chains(in, record);
    if (layout->sample_type & PERF_SAMPLE_RAW) /* it is padded to words, with its size */
        cursor_take(in, ((uint64_t)cursor_u32(in) + 3) / 8 * 8 + 4);
    if (layout->sample_type & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(in, layout);
    if (layout->sample_type & PERF_SAMPLE_REGS_USER)
        read_registers(in, layout, sample);
    if (layout->sample_type & PERF_SAMPLE_STACK_USER)
        read_stack(in, layout->arch, sample);
}

static void read_trailer(struct cursor body, const struct perf_layout *layout,
                         struct ring_record *record)
{
    const uint64_t fields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                            PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    struct cursor trailer = cursor_at(body, body.left - size_of(layout->sample_type, fields));
    read_thread_and_time(&trailer, layout, &record->event);
    record->id = optional_u64(&trailer, layout, PERF_SAMPLE_ID);
}

/* False unless it is of code. */
static bool read_mapping(struct cursor *in, struct perf_event_header header, struct event *event)
{
    struct map_event *map = &event->map;
    event->kind = EVENT_MAP;
    event->pid = cursor_u32(in);
    event->tid = cursor_u32(in);
    map->start = cursor_u64(in);
    map->end = map->start + cursor_u64(in);
    map->file_offset = cursor_u64(in);
    if (header.type == PERF_RECORD_MMAP) {
        map->path = cursor_string(in);
        return !(header.misc & PERF_RECORD_MISC_MMAP_DATA);
    }
    struct cursor file = cursor_part(in, 24);
    if (header.misc & MISC_HAS_BUILD_ID) {
        const size_t size = cursor_u32(&file) & 0xff;
        map->identity.build_id = build_id_from(file.at, size <= file.left ? size : 0);
    } else {
        cursor_u64(&file); /* the device, which stacked file systems report in their own ways */
        map->inode = cursor_u64(&file);
    }
    cursor_u64(in); /* protection and flags */
    map->path = cursor_string(in);
    return !(header.misc & PERF_RECORD_MISC_MMAP_DATA);
}

static void read_task(struct cursor *in, enum event_kind kind, struct event *event)
{
    event->kind = kind;
    event->pid = cursor_u32(in);
    event->parent.pid = cursor_u32(in);
    event->tid = cursor_u32(in);
    event->parent.tid = cursor_u32(in);
}

bool ring_record_parse(const struct perf_layout *layout, struct cursor bytes,
                       struct ring_record *record)
{
    struct perf_event_header header;
    cursor_copy(&bytes, &header, sizeof header);
    memset(record, 0, sizeof *record);
    record->kind = PERF_EVENT;
    struct event *event = &record->event;
    record->in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    if (header.type != PERF_RECORD_SAMPLE && layout->has_trailer)
        read_trailer(bytes, layout, record);
    switch (header.type) {
    case PERF_RECORD_SAMPLE:
        read_sample(&bytes, layout, record);
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        record->kind = read_mapping(&bytes, header, event) ? PERF_EVENT : PERF_OTHER;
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

uint64_t ring_record_id(const struct perf_layout *layout, struct cursor bytes)
{
    struct perf_event_header header;
    cursor_copy(&bytes, &header, sizeof header);
    const uint64_t type = layout->sample_type;
    const bool is_sample = header.type == PERF_RECORD_SAMPLE;
    if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) || (!is_sample && !layout->has_trailer))
        return 0;
    const uint64_t others =
        type & PERF_SAMPLE_IDENTIFIER ? 0
        : is_sample ? PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR
                    : PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    bytes = cursor_at(bytes,
                      is_sample ? size_of(type, others) : bytes.left - 8 - size_of(type, others));
    return cursor_u64(&bytes);
}
