#include "heap/sampling.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "heap/channel.h"

#define FINEST_INTERVAL (UINT64_C(16) << 10)
#define USUAL_INTERVAL (UINT64_C(512) << 10)
#define COARSEST_INTERVAL (UINT64_C(8) << 20)

/* The interval follows the pace of each batch, so that samples cost about a hundredth of the time.
 */
#define BATCH_SIZE 64
#define TIME_PER_COPY_NS 500000
#define TIME_PER_WAIT_NS 1500000

/* It doubles only after so many samples, so that a short program gets enough at any pace. */
#define COPIES_PER_DOUBLING 512
#define WAITS_PER_DOUBLING 128
#define FLOOD_FACTOR 8 /* from the usual interval on */

/* It also grows with the number of samples, and of live ones, so that neither gets out of hand. */
#define SAMPLES_PER_STEP 8192
#define LIVE_PER_STEP 2048
#define LIVE_PER_DOUBLING 16384
#define MANY_LIVE (HEAP_MAX_BLOCKS / 4)

#define NEVER (UINT64_MAX / 2)

/* The kernel zeroes it in a child, which so begins with no blocks and no channel. */
struct process {
    enum {
        NOT_OPENED,
        OPENING,
        OPENED,
    } stage;
    struct heap_channel *channel; /* NULL if there is no recorder */
    uint64_t admitted;            /* blocks, ever */
    uint64_t interval, sample_count, batch_began;
    uint64_t changed_at; /* the count when the interval last did */
    struct block_table blocks;
};

PER_THREAD uint64_t bytes_to_sample;

static PER_THREAD struct {
    const struct heap_channel *channel; /* that the rest is for */
    uint64_t stretch, rest_of_stretch;  /* the one with the next sample, and what follows that */
    uint64_t sure_size;
    uint64_t random;
    uint32_t tid;
    bool is_busy;
} thread;

static struct process *process;
static char setting[HEAP_NAME_SIZE + HEAP_TOKEN_SIZE];
static uint64_t fixed_interval;
static bool runs_scripts;

/* The program may change its environment later, and fork after that. */
static void create_process(void)
{
    const char *text = getenv(HEAP_VARIABLE);
    if (!text || strlen(text) < sizeof setting)
        return;
    memcpy(setting, text, sizeof setting);
    for (text += sizeof setting; *text >= '0' && *text <= '9'; text++)
        fixed_interval = 10 * fixed_interval + (uint64_t)(*text - '0');
    const long address = SYSTEM_CALL(mmap, 0, sizeof *process, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (address < 0 || SYSTEM_CALL(madvise, address, sizeof *process, MADV_WIPEONFORK) < 0)
        return;
    SYSTEM_CALL(madvise, address, sizeof *process, MADV_NOHUGEPAGE);
    STORE(process, (struct process *)address);
}

/* False while it is not known whether there will be a channel. */
static bool is_settled(void)
{
    static int stage;
    if (environ && REPLACE(stage, NOT_OPENED, OPENING)) {
        create_process();
        STORE(stage, OPENED);
    }
    if (LOAD(stage) != OPENED || !process)
        return LOAD(stage) == OPENED;
    if (LOAD(process->stage) == NOT_OPENED && REPLACE(process->stage, NOT_OPENED, OPENING)) {
        process->interval = fixed_interval ? fixed_interval : FINEST_INTERVAL;
        process->batch_began = time_now();
        STORE(process->channel, channel_open(setting));
        STORE(process->stage, OPENED);
    }
    return LOAD(process->stage) == OPENED;
}

static struct heap_channel *open_channel(void)
{
    struct heap_channel *channel = LOAD(process) ? LOAD(process->channel) : NULL;
    return channel && !LOAD(channel->is_closed) ? channel : NULL;
}

static uint64_t random_below(uint64_t limit)
{
    uint64_t mixed = thread.random += 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111ebU;
    return (uint64_t)((unsigned __int128)(mixed ^ mixed >> 31) * limit >> 64);
}

/* Returns how far the next sample is from the last. */
static uint64_t draw(void)
{
    const uint64_t stretch = LOAD(process->interval), place = 1 + random_below(stretch);
    const uint64_t distance = thread.rest_of_stretch + place;
    thread.sure_size = thread.stretch + stretch;
    thread.stretch = stretch;
    thread.rest_of_stretch = stretch - place;
    return distance;
}

/* NULL if the thread is not to sample now. After a fork, it must not draw what its parent does. */
static struct heap_channel *prepare_thread(void)
{
    if (thread.is_busy || !is_settled())
        return NULL;
    struct heap_channel *channel = open_channel();
    if (!channel) {
        bytes_to_sample = NEVER;
    } else if (thread.channel != channel || !bytes_to_sample) {
        thread = (__typeof__(thread)){.channel = channel, .tid = (uint32_t)SYSTEM_CALL(gettid, 0)};
        thread.random = time_now() ^ (uint64_t)thread.tid << 40;
        bytes_to_sample = draw();
    }
    return channel;
}

static bool must_wait(const struct heap_channel *channel)
{
    return runs_scripts || LOAD(channel->wants_waiting);
}

static uint64_t least_interval(uint64_t samples, uint64_t live)
{
    if (live > MANY_LIVE)
        return USUAL_INTERVAL << (live - MANY_LIVE) / LIVE_PER_DOUBLING % 16;
    const uint64_t by_samples = samples / SAMPLES_PER_STEP, by_live = live / LIVE_PER_STEP;
    const uint64_t least = FINEST_INTERVAL * (1 + (by_samples > by_live ? by_samples : by_live));
    return least < USUAL_INTERVAL ? least : USUAL_INTERVAL;
}

static bool may_double(uint64_t interval, uint64_t samples_with_it, bool waits)
{
    const uint64_t least = waits ? WAITS_PER_DOUBLING : COPIES_PER_DOUBLING;
    return interval < COARSEST_INTERVAL &&
           samples_with_it >= (interval < USUAL_INTERVAL ? least : FLOOD_FACTOR * least);
}

static void pace(const struct heap_channel *channel)
{
    const uint64_t samples = INCREASE(process->sample_count, 1);
    if (samples % BATCH_SIZE || fixed_interval)
        return;
    const bool waits = must_wait(channel);
    const uint64_t now = time_now(), taken = now - LOAD(process->batch_began);
    const uint64_t due = (uint64_t)BATCH_SIZE * (waits ? TIME_PER_WAIT_NS : TIME_PER_COPY_NS);
    const uint64_t old = LOAD(process->interval), freed = LOAD(channel->frees_head);
    const uint64_t least = least_interval(samples, LOAD(process->admitted) - freed);
    uint64_t interval = old;
    if (taken < due && may_double(old, samples - LOAD(process->changed_at), waits))
        interval *= 2;
    else if (taken > 3 * due)
        interval /= taken > 12 * due ? 4 : 2;
    interval = interval > least ? interval : least;
    if (interval != old)
        STORE(process->changed_at, samples);
    STORE(process->interval, interval);
    STORE(process->batch_began, now);
}

static bool send(struct heap_channel *channel, struct heap_record record)
{
    record.tid = thread.tid;
    thread.is_busy = true;
    const bool was_sent = channel_send(channel, record, must_wait(channel));
    thread.is_busy = false;
    pace(channel);
    return was_sent;
}

/* Its number, or 0 if its free might find no room. */
static uint32_t admit(const struct heap_channel *channel)
{
    uint64_t admitted;
    do {
        const uint64_t tail = LOAD(channel->frees_tail);
        admitted = LOAD(process->admitted);
        if (admitted - tail >= HEAP_MAX_BLOCKS)
            return 0;
    } while (!REPLACE(process->admitted, admitted, admitted + 1));
    return (uint32_t)(admitted % UINT32_MAX) + 1;
}

static void sample_block(struct heap_channel *channel, const void *block, size_t size,
                         uint64_t weight)
{
    note_free(block); /* of one that went back to its allocator by some other way */
    const uint32_t number = admit(channel);
    const bool is_kept = number && block_table_put(&process->blocks, block, number);
    if (is_kept &&
        send(channel, (struct heap_record){.size = size, .weight = weight, .block = number}))
        return;
    INCREASE(channel->dropped_bytes, weight);
    if (is_kept)
        block_table_take(&process->blocks, block);
    if (number)
        channel_send_free(channel, number);
}

void *note_block(void *block, size_t size)
{
    struct heap_channel *channel = block ? prepare_thread() : NULL;
    if (!channel || passes_unsampled(size))
        return block;
    uint64_t weight = size;
    if (size < thread.sure_size) {
        uint64_t distance = bytes_to_sample;
        for (weight = 0; distance <= size; distance += draw())
            weight += thread.stretch;
        bytes_to_sample = distance - size;
    }
    if (!LOAD(channel->is_paused))
        sample_block(channel, block, size, weight);
    return block;
}

uint32_t begin_move(const void *block)
{
    return may_be_sampled(block) && open_channel() ? block_table_take(&process->blocks, block) : 0;
}

void end_move(const void *block, uint32_t number, bool was_freed)
{
    if (number && (was_freed || !block_table_put(&process->blocks, block, number)))
        channel_send_free(process->channel, number);
}

void note_free(const void *block)
{
    end_move(block, begin_move(block), true);
}

void note_mapping(size_t size)
{
    struct heap_channel *channel = prepare_thread();
    const uint64_t interval = channel ? LOAD(process->interval) : 0;
    if (channel && !LOAD(channel->is_paused) && random_below(interval) < size)
        send(channel, (struct heap_record){.kind = HEAP_MAPPING,
                                           .size = size,
                                           .weight = size > interval ? size : interval});
}

/* At once, since a child may go on to forbid itself the system calls that this takes. */
static void begin_child(void)
{
    prepare_thread();
}

/* glibc has pthread_atfork only in a static part, which would tie the library to it. */
void sampling_begin(bool has_scripts)
{
    typedef int fork_hook_adder(void (*before)(void), void (*in_parent)(void),
                                void (*in_child)(void), void *library);
    runs_scripts = has_scripts;
    fork_hook_adder *add = (fork_hook_adder *)dlsym(RTLD_DEFAULT, "__register_atfork");
    add = add ? add : (fork_hook_adder *)dlsym(RTLD_DEFAULT, "pthread_atfork");
    if (prepare_thread() && add)
        add(NULL, NULL, begin_child, NULL);
}

/* It lets the recorder see how large the process has been. */
__attribute__((destructor)) static void bid_farewell(void)
{
    struct heap_channel *channel = open_channel();
    if (channel && LOAD(process->sample_count) && prepare_thread())
        channel_send(channel, (struct heap_record){.kind = HEAP_FAREWELL, .tid = thread.tid}, true);
}
