/* Seeded histories of threads go through the mirror, the writer and the reader. */
#include <sys/mman.h>
#include <unistd.h>

#include "format/arch/x86_64.h"
#include "format/base/file.h"
#include "format/event/reader.h"
#include "format/event/writer.h"
#include "record/stack/stack_mirror.h"
#include "tests/unit/unit.h"

#define CODE UINT64_C(0x555500000000)

enum {
    THREADS = 3,
    STACK_WORDS = 600,
    SAMPLES = 400,
    SENDERS = 2,
};

/* Produces the same samples each time from the same seed. */
struct history {
    struct code_filter filter;
    uint64_t seed;
    uint64_t code_size;
    uint64_t time;
    uint64_t stacks[THREADS][STACK_WORDS];
    uint64_t chain[4];
};

static bool is_code(struct code_filter *filter, uint64_t address)
{
    return address - CODE < CONTAINER_OF(filter, struct history, filter)->code_size;
}

static struct history *history_create(uint64_t seed)
{
    struct history *history = NEW(struct history);
    history->filter.is_code = is_code;
    history->seed = seed;
    history->code_size = 0x8000;
    return history;
}

static uint64_t random_word(uint64_t *seed, uint64_t stack_base)
{
    const uint64_t choices[] = {0, random_next(seed), random_below(seed, 5000),
                                CODE + random_below(seed, 64) * 0x400,
                                stack_base + random_below(seed, UINT64_C(16) * STACK_WORDS)};
    return choices[random_below(seed, ARRAY_SIZE(choices))];
}

static struct event next_sample(struct history *history)
{
    uint64_t *seed = &history->seed;
    const size_t thread = random_below(seed, THREADS);
    const uint64_t base = UINT64_C(0x7ffc00000000) + (thread << 24);
    if (random_below(seed, 40) == 0) { /* a library comes or goes */
        history->code_size = random_below(seed, 0x10000);
        history->filter.generation++;
    }
    for (uint64_t changes = random_below(seed, 60); changes > 0; changes--) {
        const uint64_t word = random_word(seed, base);
        history->stacks[thread][random_below(seed, STACK_WORDS)] = word;
    }
    history->time += random_below(seed, 40000000);
    struct event event = {
        .kind = EVENT_SAMPLE, .pid = 100, .tid = 99 + (uint32_t)thread, .time = history->time};
    struct sample_event *sample = &event.sample;
    sample->weight = random_below(seed, 2000000);
    sample->flags = SAMPLE_HAS_REGISTERS | (random_below(seed, 2) ? SAMPLE_JOINED : 0);
    for (size_t i = 0; i < arch_x86_64.register_count; i++)
        sample->registers[i] = random_word(seed, base);
    for (size_t i = 0; i < ARRAY_SIZE(history->chain); i++)
        history->chain[i] = ~random_below(seed, 50);
    sample->kernel_chain = (struct address_chain){random_below(seed, 5), history->chain};

    const size_t first = random_below(seed, STACK_WORDS / 2);
    const size_t end = random_below(seed, 10) ? STACK_WORDS : first + random_below(seed, 100);
    sample->registers[X86_RSP] = base + 8 * first;
    sample->regions[sample->region_count++] =
        (struct stack_region){base + 8 * first, end - first, history->stacks[thread] + first};
    if (end < STACK_WORDS && random_below(seed, 2))
        sample->regions[sample->region_count++] =
            (struct stack_region){base + UINT64_C(8) * 500, 100, history->stacks[thread] + 500};
    return event;
}

static void write_history(uint64_t seed, struct buf *file)
{
    AUTO_FREE struct history *history = history_create(seed);
    AUTO_CLOSE int fd = memfd_create("recording", 0);
    CLEANUP(writer_deinit) struct writer writer;
    writer_init(&writer, fd, &arch_x86_64);
    CLEANUP(chunker_deinit) struct chunker chunker;
    chunker_init(&chunker, &arch_x86_64, &writer.sink);
    struct mirror_sender senders[SENDERS] = {0};
    CLEANUP(mirror_receiver_deinit) struct mirror_receiver receiver = {0};
    for (int i = 0; i < SAMPLES; i++) {
        struct event event = next_sample(history);
        const size_t stream = random_below(&seed, 8) == 0;
        const struct stack_patch patch = event.sample.region_count == 1
                                             ? mirror_send(&senders[stream], &event)
                                             : (struct stack_patch){0};
        mirror_receive(&receiver, stream, &patch, &event);
        assert_succeeds(chunker_add(&chunker, &event, &history->filter));
        if (i % 100 == 99)
            assert_succeeds(chunker_flush(&chunker));
    }
    for (size_t i = 0; i < SENDERS; i++)
        mirror_sender_deinit(&senders[i]);
    lseek(fd, 0, SEEK_SET);
    assert_int_equal(fd_read_all(fd, MIB, file), 0);
}

struct checker {
    struct event_sink sink;
    struct history *history;
    size_t samples, missing, gaps;
};

/* The promise of the format, stated apart from the encoder. */
static uint64_t as_stored(struct history *history, const struct sample_event *sample, size_t region,
                          uint64_t slot, uint64_t word)
{
    bool kept = is_code(&history->filter, word);
    for (size_t i = 0; i < sample->region_count; i++)
        kept |= word >= (i == region ? slot : sample->regions[i].start) &&
                word <= stack_region_end(&sample->regions[i]);
    return kept ? word : 0;
}

static void check_sample(struct history *history, const struct sample_event *got,
                         const struct sample_event *put)
{
    assert_int_equal(got->weight, put->weight);
    assert_int_equal(got->flags, put->flags);
    assert_int_equal(got->kernel_chain.count, put->kernel_chain.count);
    assert_memory_equal(got->kernel_chain.addresses, put->kernel_chain.addresses,
                        8 * put->kernel_chain.count);
    for (size_t i = 0; i < arch_x86_64.register_count; i++)
        assert_int_equal(
            got->registers[i],
            i == X86_RIP ? put->registers[i]
                         : as_stored(history, put, 0, put->registers[X86_RSP], put->registers[i]));
    assert_int_equal(got->region_count, put->region_count);
    for (size_t r = 0; r < put->region_count; r++) {
        const struct stack_region *region = &put->regions[r];
        assert_int_equal(got->regions[r].start, region->start);
        assert_int_equal(got->regions[r].word_count, region->word_count);
        for (size_t i = 0; i < region->word_count; i++)
            assert_int_equal(got->regions[r].words[i],
                             as_stored(history, put, r, region->start + 8 * i, region->words[i]));
    }
}

static struct error *check_event(struct event_sink *sink, const struct event *event)
{
    struct checker *checker = CONTAINER_OF(sink, struct checker, sink);
    if (event->kind == EVENT_GAP) {
        checker->gaps++;
        checker->missing += event->gap.samples;
        for (uint64_t i = 0; i < event->gap.samples; i++)
            next_sample(checker->history);
        return NULL;
    }
    const struct event expected = next_sample(checker->history);
    assert_int_equal(event->time, expected.time);
    assert_int_equal(event->pid, expected.pid);
    assert_int_equal(event->tid, expected.tid);
    check_sample(checker->history, &event->sample, &expected.sample);
    checker->samples++;
    return NULL;
}

static struct checker read_history(uint64_t seed, const struct buf *file)
{
    AUTO_FREE struct history *history = history_create(seed);
    struct checker checker = {.sink.accept = check_event, .history = history};
    CLEANUP(input_close) struct input input = {.fd = memfd_create("recording", 0)};
    assert_int_equal(fd_write_all(input.fd, file->bytes, file->size), 0);
    lseek(input.fd, 0, SEEK_SET);
    struct container_header header;
    assert_succeeds(container_read_header(&input, &header));
    assert_succeeds(recording_read(&input, &header, true, &checker.sink));
    return checker;
}

TEST(a_recording_keeps_every_pointer_and_nothing_else)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        AUTO_BUF struct buf file = {0};
        write_history(seed, &file);
        const struct checker read = read_history(seed, &file);
        assert_int_equal(read.samples, SAMPLES);
        assert_int_equal(read.gaps, 0);
    }
}

TEST(damage_costs_one_chunk_and_is_reported)
{
    AUTO_BUF struct buf file = {0};
    write_history(1, &file);
    uint64_t seed = 5;
    for (int round = 0; round < 30; round++) {
        const size_t at = 24 + random_below(&seed, round % 2 ? 28 : file.size - 24);
        file.bytes[at] ^= 0x10;
        const struct checker read = read_history(1, &file);
        assert_int_equal(read.samples, SAMPLES - 100);
        assert_int_equal(read.gaps, 1);
        file.bytes[at] ^= 0x10;
    }
}

TEST(a_cut_recording_gives_its_whole_chunks)
{
    AUTO_BUF struct buf file = {0};
    write_history(2, &file);
    size_t previous = SAMPLES - 100;
    for (file.size--; file.size > 1000; file.size -= 997) {
        const struct checker read = read_history(2, &file);
        assert_true(read.samples % 100 == 0 &&
                    (read.samples == previous || read.samples == previous - 100));
        previous = read.samples;
    }
    assert_int_equal(previous, 0);
}

TEST(records_of_unknown_kinds_are_skipped)
{
    CLEANUP(event_codec_restart) struct event_codec encoder = {.samples.stacks.arch = &arch_x86_64};
    CLEANUP(event_codec_restart) struct event_codec decoder = encoder;
    AUTO_BUF struct buf out = {0};
    const struct event map = {.kind = EVENT_MAP,
                              .pid = 7,
                              .tid = 8,
                              .time = 90,
                              .map = {.start = 0x1000,
                                      .end = 0x3000,
                                      .file_offset = 0x2000,
                                      .path = "/a b",
                                      .identity = {{2, {1, 2}}, 3, 4, {{5, 0, 6, 7}}, 8, 9}}};
    event_encode(&encoder, &(struct event){.kind = EVENT_NOTE, .time = 50, .text = "later"}, NULL,
                 &out);
    out.bytes[0] = 200;
    event_encode(&encoder, &map, NULL, &out);
    struct cursor in = cursor_over(out.bytes, out.size);
    struct event event;
    assert_false(event_decode(&decoder, &in, &event));
    assert_true(event_decode(&decoder, &in, &event));
    assert_true(event.time == 90 && event.tid == 8 && event.map.end == 0x3000 &&
                event.map.file_offset == 0x2000);
    assert_true(build_id_equal(&event.map.identity.build_id, &map.map.identity.build_id));
    assert_true(file_identity_hash(&event.map.identity) == file_identity_hash(&map.map.identity));
    assert_string_equal(event.map.path, "/a b");
}

TEST(mangled_records_decode_within_bounds)
{
    AUTO_FREE struct history *history = history_create(6);
    CLEANUP(event_codec_restart) struct event_codec codec = {.samples.stacks.arch = &arch_x86_64};
    AUTO_BUF struct buf records = {0};
    for (int i = 0; i < 10; i++) {
        const struct event event = next_sample(history);
        event_encode(&codec, &event, &history->filter, &records);
    }
    for (uint64_t seed = 0, round = 0; round < 2000; round++) {
        AUTO_FREE uint8_t *mangled = xcopy(records.bytes, records.size);
        mangled[random_below(&seed, records.size)] ^= (uint8_t)(1 + random_below(&seed, 255));
        event_codec_restart(&codec);
        for (struct cursor in = cursor_over(mangled, records.size); in.left;) {
            struct event event;
            if (event_decode(&codec, &in, &event) && event.kind == EVENT_SAMPLE)
                assert_in_range(event.sample.region_count, 0, MAX_STACK_REGIONS);
        }
    }
}
