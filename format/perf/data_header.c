#include "format/perf/data_header.h"

#include <inttypes.h>
#include <unistd.h>

#define MAX_SECTION_SIZE (256 * MIB)
#define MAX_STREAMS 4096

enum {
    PIPE_HEADER_SIZE = 16,
    FILE_HEADER_SIZE = 104,

    RECORD_ATTRIBUTES = 64,
    RECORD_BUILD_ID = 67,
    RECORD_FEATURE = 80,

    FEATURE_BUILD_IDS = 2,
    FEATURE_KERNEL_RELEASE = 4,
    FEATURE_MACHINE = 6,
    FEATURE_COMMAND = 11,
    FEATURE_EVENT_NAMES = 12,
};

struct section {
    uint64_t offset, size;
};

void perf_header_deinit(struct perf_header *header)
{
    VEC_FREE(&header->streams);
    VEC_FREE(&header->build_ids);
    idmap_deinit(&header->stream_numbers);
    strtab_deinit(&header->paths);
    strtab_deinit(&header->texts);
}

bool perf_data_may_begin(struct cursor start)
{
    const bool is_text = start.left > 9 && !memchr(start.at, 0, start.left);
    return start.left >= 8 && !is_text &&
           (memcmp(start.at, "PERFILE2", 8) == 0 || memcmp(start.at, "2ELIFREP", 8) == 0);
}

static const char *usual_name(struct perf_header *header, const struct perf_event_attr *attributes)
{
    static const char *const software[] = {
        "cpu-clock",    "task-clock",   "page-faults",      "context-switches", "cpu-migrations",
        "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy"};
    static const char *const hardware[] = {"cycles",       "instructions", "cache-references",
                                           "cache-misses", "branches",     "branch-misses"};
    if (attributes->type == PERF_TYPE_SOFTWARE && attributes->config < ARRAY_SIZE(software))
        return software[attributes->config];
    /* On a hybrid CPU, the upper half tells the kind of core. */
    const uint32_t event = (uint32_t)attributes->config,
                   core = (uint32_t)(attributes->config >> 32);
    if (attributes->type == PERF_TYPE_HARDWARE && event < ARRAY_SIZE(hardware)) {
        AUTO_FREE char *name = core ? xasprintf("cpu_%u/%s/", core, hardware[event]) : NULL;
        return name ? strtab_keep(&header->texts, name) : hardware[event];
    }
    AUTO_FREE char *name =
        xasprintf("event-%u-%" PRIx64, attributes->type, (uint64_t)attributes->config);
    return strtab_keep(&header->texts, name);
}

/* Attributes have grown with the kernel, and give their own size. */
static struct perf_event_attr take_attributes(struct cursor *in)
{
    struct cursor size_field = cursor_at(*in, offsetof(struct perf_event_attr, size));
    const uint32_t size = cursor_u32(&size_field);
    struct cursor bytes = cursor_part(in, MAX(size, (uint32_t)PERF_ATTR_SIZE_VER0));
    struct perf_event_attr attributes = {0};
    cursor_copy(&bytes, &attributes, MIN(bytes.left, sizeof attributes));
    return attributes;
}

/* An unknown CPU is refused later, by name. A file that perf did not finish names none. */
static const struct arch *layout_arch(const struct perf_header *header, uint64_t user_registers)
{
    const struct arch *arch = header->machine ? arch_by_uname(header->machine) : NULL;
    return arch ? arch : arch_by_perf_registers(user_registers);
}

/* The file names its CPU only after its events. */
static void take_machine(struct perf_header *header, const char *machine)
{
    header->machine = machine;
    VEC_FOR (stream, &header->streams)
        stream->layout.arch = layout_arch(header, stream->attributes.sample_regs_user);
}

static void add_stream(struct perf_header *header, const struct perf_event_attr *attributes,
                       struct cursor ids)
{
    if (header->streams.count == MAX_STREAMS)
        return;
    VEC_PUSH(&header->streams,
             {*attributes,
              perf_layout_of(attributes, layout_arch(header, attributes->sample_regs_user)),
              usual_name(header, attributes)});
    while (ids.left >= 8)
        idmap_put(&header->stream_numbers, cursor_u64(&ids), header->streams.count);
}

static void take_build_id(struct perf_header *header, uint16_t misc, struct cursor body)
{
    enum {
        HAS_SIZE = 1 << 15,
        LONGEST = 20,
    };
    cursor_u32(&body); /* the machine */
    const uint8_t *id = cursor_take(&body, LONGEST + 4);
    const char *path = cursor_string(&body);
    if (body.failed)
        return;
    size_t size = misc & HAS_SIZE ? MIN(id[LONGEST], LONGEST) : LONGEST;
    while (!(misc & HAS_SIZE) && size > 4 && memcmp(id + size - 4, "\0\0\0", 4) == 0)
        size -= 4;
    const uint32_t number = strtab_intern(&header->paths, path);
    VEC_EXTEND_TO(&header->build_ids, number + 1);
    header->build_ids.items[number] = build_id_from(id, size);
}

struct build_id perf_header_build_id(struct perf_header *header, const char *path)
{
    const uint32_t number = strtab_intern(&header->paths, path);
    return number < header->build_ids.count ? header->build_ids.items[number]
                                            : (struct build_id){0};
}

static const char *take_string(struct perf_header *header, struct cursor *in)
{
    struct cursor text = cursor_part(in, cursor_u32(in));
    return strtab_keep(&header->texts, cursor_string(&text));
}

static void take_command(struct perf_header *header, struct cursor in)
{
    AUTO_BUF struct buf command = {0};
    for (uint32_t words = cursor_u32(&in); words > 0 && !in.failed; words--)
        buf_printf(&command, command.size ? " %s" : "%s", take_string(header, &in));
    header->command = strtab_keep(&header->texts, buf_text(&command));
}

static void take_event_names(struct perf_header *header, struct cursor in)
{
    const uint32_t count = cursor_u32(&in), attributes_size = cursor_u32(&in);
    for (size_t i = 0; i < MIN(count, header->streams.count); i++) {
        cursor_take(&in, attributes_size);
        const uint64_t id_count = cursor_u32(&in);
        const char *name = take_string(header, &in);
        cursor_take(&in, 8 * id_count);
        if (*name && !in.failed)
            header->streams.items[i].name = name;
    }
}

static void take_feature(struct perf_header *header, uint64_t feature, struct cursor in)
{
    if (feature == FEATURE_KERNEL_RELEASE)
        header->kernel_release = take_string(header, &in);
    else if (feature == FEATURE_MACHINE)
        take_machine(header, take_string(header, &in));
    else if (feature == FEATURE_COMMAND)
        take_command(header, in);
    else if (feature == FEATURE_EVENT_NAMES)
        take_event_names(header, in);
    while (feature == FEATURE_BUILD_IDS && in.left) {
        struct perf_event_header entry;
        cursor_copy(&in, &entry, sizeof entry);
        take_build_id(header, entry.misc, cursor_part(&in, (size_t)entry.size - sizeof entry));
    }
}

void perf_header_take(struct perf_header *header, uint32_t type, uint16_t misc, struct cursor body)
{
    if (type == RECORD_ATTRIBUTES) {
        const struct perf_event_attr attributes = take_attributes(&body);
        if (!body.failed)
            add_stream(header, &attributes, body);
    } else if (type == RECORD_BUILD_ID) {
        take_build_id(header, misc, body);
    } else if (type == RECORD_FEATURE) {
        const uint64_t feature = cursor_u64(&body);
        take_feature(header, feature, body);
    }
}

/* The cursor is failed unless the file holds all of the section. */
static struct cursor read_section(const struct input *input, struct section section,
                                  struct buf *storage)
{
    const bool fits = section.size <= MAX_SECTION_SIZE && section.offset <= input->size &&
                      section.size <= input->size - section.offset;
    storage->size = 0;
    if (!fits || pread(input->fd, buf_room(storage, section.size), section.size,
                       (off_t)section.offset) != (ssize_t)section.size)
        return (struct cursor){.failed = true};
    return cursor_over(storage->bytes, section.size);
}

static void read_streams(struct perf_header *header, const struct input *input,
                         struct section section, uint64_t entry_size)
{
    AUTO_BUF struct buf entries = {0};
    AUTO_BUF struct buf ids = {0};
    uint64_t ids_size = 0;
    for (struct cursor rest = read_section(input, section, &entries);
         entry_size >= PERF_ATTR_SIZE_VER0 && rest.left >= entry_size && ids_size <= input->size;) {
        struct cursor entry = cursor_part(&rest, entry_size);
        struct cursor tail = cursor_at(entry, entry_size - sizeof section);
        const struct perf_event_attr attributes = take_attributes(&entry);
        cursor_copy(&tail, &section, sizeof section);
        ids_size += MIN(section.size, input->size);
        add_stream(header, &attributes, read_section(input, section, &ids));
    }
}

/* A table of sections follows the data, with an entry for each bit that is set. */
static void read_features(struct perf_header *header, const struct input *input, uint64_t offset,
                          uint64_t bits)
{
    AUTO_BUF struct buf storage = {0};
    for (struct section section; bits; bits &= bits - 1, offset += sizeof section) {
        struct cursor entry =
            read_section(input, (struct section){offset, sizeof section}, &storage);
        cursor_copy(&entry, &section, sizeof section);
        const uint64_t feature = (uint64_t)__builtin_ctzll(bits);
        if (feature <= FEATURE_EVENT_NAMES && !entry.failed)
            take_feature(header, feature, read_section(input, section, &storage));
    }
}

struct error *perf_header_read(struct perf_header *header, struct input *input)
{
    struct {
        char magic[8];
        uint64_t size, entry_size;
        struct section streams, data, unused;
        uint64_t features;
    } start;
    struct cursor bytes = input_peek(input, PIPE_HEADER_SIZE);
    cursor_copy(&bytes, &start, PIPE_HEADER_SIZE);
    if (start.magic[0] == '2')
        return error_new("this perf.data is from a big-endian machine, which sprof cannot read");
    header->is_pipe = start.size == PIPE_HEADER_SIZE;
    if (header->is_pipe) {
        input_skip(input, PIPE_HEADER_SIZE);
        return NULL;
    }
    TRY(input_spool(input));
    bytes = input_peek(input, FILE_HEADER_SIZE);
    cursor_copy(&bytes, &start, sizeof start);
    read_streams(header, input, start.streams, start.entry_size);
    if (!header->streams.count || start.data.offset > input->size)
        return error_new("this perf.data is cut short or damaged inside its header");
    header->data_size = start.data.size;
    if (start.data.size)
        read_features(header, input, start.data.offset + start.data.size, start.features);
    input_discard(input, start.data.offset);
    return NULL;
}

const struct perf_stream *perf_header_stream_with_id(const struct perf_header *header, uint64_t id)
{
    const size_t number = idmap_get(&header->stream_numbers, id);
    return number ? &header->streams.items[number - 1] : NULL;
}

const struct perf_stream *perf_header_stream_of(const struct perf_header *header,
                                                struct cursor record)
{
    const struct perf_stream *first = header->streams.count ? header->streams.items : NULL;
    if (header->streams.count <= 1)
        return first;
    /* perf makes sure that the ID is in the same place in the records of all. */
    const struct perf_stream *found =
        perf_header_stream_with_id(header, ring_record_id(&first->layout, record));
    return found ? found : first;
}
