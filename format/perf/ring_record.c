#include "format/perf/ring_record.h"

#include <sys/mman.h>

#include "format/base/text.h"

/* Older headers lack these. */
#define MISC_HAS_BUILD_ID (1 << 14)
#define BRANCH_INDEX (1 << 17)
#define BRANCH_COUNTERS (1 << 19)
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define RECORD_DEFERRED_CHAIN 22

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
        .asks_for_build_ids = perf_flag(attributes, PERF_WITH_BUILD_IDS),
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

/* A user chain begins with the program counter. */
static void split_off_user_pc(struct ring_record *record)
{
    struct address_chain *chain = &record->event.sample.user_chain;
    if (chain->count) {
        chain->count--;
        record->user_pc = *chain->addresses++;
    }
}

/* The chain is a series of parts, each opened by a marker of its context. */
static void read_chains(struct cursor *in, struct ring_record *record)
{
    struct sample_event *sample = &record->event.sample;
    const uint64_t count = cursor_u64(in);
    const uint64_t *entries = take_words(in, count);
    struct address_chain *part = NULL;
    for (size_t i = 0; entries && i < count; i++) {
        if (entries[i] == CONTEXT_USER_DEFERRED) {
            record->lacks_user_chain = true;
            record->cookie = i + 1 < count ? entries[i + 1] : 0;
            break;
        }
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
    split_off_user_pc(record);
}

static void read_deferred_chain(struct cursor *in, struct ring_record *record)
{
    record->kind = PERF_USER_CHAIN;
    record->event.kind = EVENT_SAMPLE;
    record->cookie = cursor_u64(in);
    const uint64_t count = cursor_u64(in);
    const uint64_t *entries = take_words(in, count);
    record->event.sample.user_chain = (struct address_chain){entries ? count : 0, entries};
    split_off_user_pc(record);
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
    record->counts =
        cursor_part(in, size_of(format, READ_TIMES) + MIN(count, UINT32_MAX) * member_size(format));
}

/* A group's times come before all of its members, and a lone event's after its count. */
bool perf_count_at(const struct perf_layout *layout, struct cursor counts, size_t index,
                   struct perf_count *count)
{
    const uint64_t format = layout->read_format;
    const bool is_group = format & PERF_FORMAT_GROUP;
    count->count = is_group ? 0 : cursor_u64(&counts);
    count->time_enabled = format & PERF_FORMAT_TOTAL_TIME_ENABLED ? cursor_u64(&counts) : 0;
    count->time_running = format & PERF_FORMAT_TOTAL_TIME_RUNNING ? cursor_u64(&counts) : 0;
    if (is_group) {
        cursor_take(&counts, index * member_size(format));
        count->count = cursor_u64(&counts);
    }
    count->id = format & PERF_FORMAT_ID ? cursor_u64(&counts) : 0;
    return !counts.failed && (is_group || index == 0);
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
    optional_u64(in, layout, PERF_SAMPLE_STREAM_ID);
    if (layout->sample_type & PERF_SAMPLE_CPU)
        sample->on_cpu = (uint32_t)cursor_u64(in) + 1;
    sample->weight = optional_u64(in, layout, PERF_SAMPLE_PERIOD);
    if (layout->sample_type & PERF_SAMPLE_READ)
        read_counts(in, layout->read_format, record);
    if (layout->sample_type & PERF_SAMPLE_CALLCHAIN)
        read_chains(in, record);
    if (layout->sample_type & PERF_SAMPLE_RAW) /* it is padded to words, with its size */
        record->raw = cursor_part(in, ((uint64_t)cursor_u32(in) + 3) / 8 * 8 + 4);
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

/*
 * Since Linux 5.12, one listener's wish for build IDs leaves their flag set for the next, who gets
 * a device and an inode all the same. But perf itself also adds IDs that no event asked for. The
 * size of an ID lies where a major number does, and no disk has 16 or 20; a minor has 20 bits.
 */
static bool holds_build_id(const struct perf_layout *layout, uint16_t misc, struct cursor file)
{
    const uint32_t size = cursor_u32(&file), minor = cursor_u32(&file);
    return misc & MISC_HAS_BUILD_ID &&
           (layout->asks_for_build_ids || size == 16 || size == 20 || minor >> 20);
}

/* False unless it is of code. */
static bool read_mapping(struct cursor *in, const struct perf_layout *layout,
                         struct perf_event_header header, struct ring_record *record)
{
    struct event *event = &record->event;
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
    if (holds_build_id(layout, header.misc, file)) {
        const size_t size = cursor_u32(&file) & 0xff;
        map->identity.build_id = build_id_from(file.at, size <= file.left ? size : 0);
    } else {
        cursor_u64(&file); /* the device, which stacked file systems report in their own ways */
        map->inode = cursor_u64(&file);
        map->generation = cursor_u64(&file);
    }
    cursor_u32(in); /* the protection */
    record->is_shared_mapping = cursor_u32(in) & MAP_SHARED;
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
        record->kind = read_mapping(&bytes, layout, header, record) ? PERF_EVENT : PERF_OTHER;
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
    case PERF_RECORD_READ:
        record->kind = PERF_COUNTS;
        event->pid = cursor_u32(&bytes);
        event->tid = cursor_u32(&bytes);
        read_counts(&bytes, layout->read_format, record);
        break;
    case RECORD_DEFERRED_CHAIN:
        read_deferred_chain(&bytes, record);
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
