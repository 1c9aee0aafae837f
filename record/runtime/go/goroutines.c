/*
 * Go keeps every goroutine in a slice, and the reasons for waiting in an array of strings. A
 * stripped program names neither, so both are found among its variables by what they point to.
 */
#include "record/runtime/go/goroutines.h"

#include "format/base/clock.h"
#include "format/base/text.h"
#include "record/runtime/go/pprof_labels.h"
#include "symbol/runtime/go.h"

#define MAX_VARIABLE_BYTES (16 * MIB)
#define MAX_CANDIDATES 20000
#define SEARCH_COST_FACTOR 100
#define MAX_STACK_BYTES (256 * KIB)
#define BATCH_SIZE 128

#define MAX_REASONS 64
#define MAX_REASON_LENGTH 47
#define FIRST_REASON "GC assist marking"

/* In words from the start of a goroutine's record. */
enum {
    STACK_END = 1,
    WORKER = 6,
    SAVED_SP = 7,
    SAVED_PC = 8,
    SELF = 9,
    FIRST_SAVED_LINK = 11, /* the link register and frame pointer lie in three words from here */
    EARLY_ID = 19,         /* Go 1.23 and 1.24 have it a word later */
    STATUS_BEFORE_ID = 1,
    REASON_AFTER_ID = 3,
    RECORD_WORDS = EARLY_ID + 1 + REASON_AFTER_ID + 1,
};

enum status {
    STATUS_RUNNABLE = 1,
    STATUS_WAITING = 4,
    STATUS_PREEMPTED = 9,
    STATUS_LEAKED = 10,
    STATUS_LIMIT = 16,
    STATUS_BEING_SCANNED = 0x1000,
};

struct go_process {
    struct script_process base;
    uint64_t slice; /* 0 until it is found, with the rest */
    size_t id_word;
    char reasons[MAX_REASONS][MAX_REASON_LENGTH + 1];
    uint64_t next_search;
    bool uses_labels;
};

struct record {
    uint64_t words[RECORD_WORDS];
};

struct script_process *goroutines_create(const struct runtime_image *binary __attribute__((unused)))
{
    return &NEW(struct go_process)->base;
}

static struct record read_record(struct remote *remote, uint64_t address)
{
    struct record record;
    remote_copy(remote, address, &record, sizeof record);
    return record;
}

static uint32_t status_of(const struct record *record, size_t id_word)
{
    return (uint32_t)record->words[id_word - STATUS_BEFORE_ID] & ~(uint32_t)STATUS_BEING_SCANNED;
}

/* Where the record has its ID, or 0 if it is no goroutine's. */
static size_t find_id_word(struct remote *remote, uint64_t address)
{
    const struct record record = read_record(remote, address);
    for (size_t word = EARLY_ID + 1; word >= EARLY_ID && record.words[SELF] == address; word--)
        if (record.words[word] - 1 < UINT32_MAX && status_of(&record, word) - 1 < STATUS_LIMIT)
            return word;
    return 0;
}

static void read_variables(struct script_walk *walk, enum go_fact section, u64_vec *words)
{
    const uint64_t *facts = walk->process->binary.facts;
    walk->table.size = 0;
    remote_append_large(&walk->remote, walk->process->bias + facts[section],
                        MIN(facts[section + 1], MAX_VARIABLE_BYTES), &walk->table);
    words->count = 0;
    VEC_EXTEND_TO(words, walk->table.size / 8);
    if (words->count)
        memcpy(words->items, walk->table.bytes, 8 * words->count);
}

static void find_slice(struct script_walk *walk, struct go_process *process)
{
    struct remote *remote = &walk->remote;
    AUTO_VEC u64_vec words = {0};
    read_variables(walk, GO_ZEROED_START, &words);
    for (size_t i = 0, tries = 0; i + 2 < words.count && tries < MAX_CANDIDATES; i++) {
        const uint64_t items = words.items[i], count = words.items[i + 1];
        if (!may_be_pointer(items) || items % 8 || !count || count > words.items[i + 2] ||
            words.items[i + 2] > UINT32_MAX)
            continue;
        tries++;
        remote_make_room(remote);
        process->id_word = find_id_word(remote, remote_word(remote, items));
        if (process->id_word) {
            process->slice =
                process->base.bias + process->base.binary.facts[GO_ZEROED_START] + 8 * i;
            return;
        }
    }
}

static void find_reasons(struct script_walk *walk, struct go_process *process)
{
    const size_t length = strlen(FIRST_REASON);
    AUTO_VEC u64_vec words = {0};
    read_variables(walk, GO_DATA_START, &words);
    size_t first = 0;
    for (char text[sizeof FIRST_REASON]; first + 1 < words.count; first++) {
        if (words.items[first + 1] != length)
            continue;
        remote_make_room(&walk->remote);
        remote_copy(&walk->remote, words.items[first], text, length);
        if (memcmp(text, FIRST_REASON, length) == 0)
            break;
    }
    for (size_t reason = 1; reason < MAX_REASONS && first + 1 < words.count; reason++, first += 2)
        if (words.items[first + 1] <= MAX_REASON_LENGTH)
            remote_copy(&walk->remote, words.items[first], process->reasons[reason],
                        words.items[first + 1]);
}

static bool know_places(struct script_walk *walk, struct go_process *process)
{
    if (process->slice || walk->event->time < process->next_search)
        return process->slice;
    const uint64_t cpu_before = clock_cpu();
    find_slice(walk, process);
    if (process->slice)
        find_reasons(walk, process);
    process->next_search = clock_after_rest(cpu_before, SEARCH_COST_FACTOR);
    remote_refresh(&walk->remote);
    return process->slice;
}

/* Go's own helpers, which every program has, and which its own dumps leave out too. */
static bool is_idle_helper(const char *reason)
{
    static const char *const reasons[] = {"GC sweep wait", "GC scavenge wait", "finalizer wait",
                                          "cleanup wait"};
    return text_ends_with(reason, "(idle)") || text_is_among(reason, reasons, ARRAY_SIZE(reasons));
}

/* `words` begins a word below the stack pointer, where a frame's record may. */
static uint64_t hash_calls(const struct suspended_task *task, const uint64_t *words)
{
    const uint64_t start = task->stack.start - 8;
    uint64_t hash = hash_mix(task->pc, task->link), least = 0;
    for (uint64_t fp = task->fp, index;
         (index = (fp - start) / 8) < task->stack.word_count && index >= least;
         fp = words[index], least = index + 1)
        hash = hash_mix(hash, words[index + 1]);
    return hash;
}

struct read_goroutine {
    uint64_t address;
    struct record record;
    struct suspended_task task;
    size_t offset; /* of its stack in the walk's table */
};

/* False if it is not suspended. */
static bool read_goroutine(struct script_walk *walk, const struct go_process *process,
                           struct read_goroutine *read)
{
    read->record = read_record(&walk->remote, read->address);
    const uint64_t *words = read->record.words, sp = words[SAVED_SP], end = words[STACK_END];
    const uint32_t status = status_of(&read->record, process->id_word);
    const bool is_ready = status == STATUS_RUNNABLE || status == STATUS_PREEMPTED;
    const uint8_t number = (uint8_t)words[process->id_word + REASON_AFTER_ID];
    const char *reason = number < MAX_REASONS && !is_ready ? process->reasons[number] : "";
    if (!(is_ready || status == STATUS_WAITING || status == STATUS_LEAKED) || words[WORKER] ||
        sp >= end || (sp | end) % 8 || !may_be_pointer(sp) || !may_be_pointer(end) ||
        is_idle_helper(reason))
        return false;
    const size_t size = MIN(end - sp, MAX_STACK_BYTES);
    read->task = (struct suspended_task){.is_ready = is_ready,
                                         .is_cut = size < end - sp,
                                         .name = "",
                                         .thing = reason,
                                         .pc = words[SAVED_PC],
                                         .stack = {.start = sp, .word_count = size / 8}};
    for (size_t i = FIRST_SAVED_LINK; i < FIRST_SAVED_LINK + 3; i++) {
        if (words[i] - (sp - 8) <= end - sp)
            read->task.fp = words[i];
        else if (words[i] > 1)
            read->task.link = words[i];
    }
    read->offset = walk->table.size;
    remote_append_large(&walk->remote, sp - 8, size + 8, &walk->table);
    return walk->table.size > read->offset;
}

static void want_records(struct remote *remote, const uint64_t *addresses, size_t count)
{
    remote_refresh(remote);
    for (size_t i = 0; i < count; i++)
        remote_want(remote, addresses[i], GO_LABELS_REACH);
}

/* A goroutine counts only if its record is the same after its stack has been read. */
static void list_batch(struct script_walk *walk, const struct go_process *process,
                       const uint64_t *addresses, size_t count)
{
    AUTO_VEC VEC(struct read_goroutine) batch = {0};
    walk->table.size = 0;
    want_records(&walk->remote, addresses, count);
    for (size_t i = 0; i < count; i++) {
        struct read_goroutine read = {.address = addresses[i]};
        if (read_goroutine(walk, process, &read))
            VEC_PUSH(&batch, read);
    }
    if (batch.count)
        want_records(&walk->remote, addresses, count);
    VEC_FOR (read, &batch) {
        const struct record again = read_record(&walk->remote, read->address);
        if (memcmp(again.words, read->record.words, (SELF + 1) * sizeof *again.words) != 0 ||
            again.words[process->id_word] != read->record.words[process->id_word])
            continue;
        const uint64_t *words = (const uint64_t *)(const void *)(walk->table.bytes + read->offset);
        read->task.stack.words = words + 1;
        read->task.calls = hash_calls(&read->task, words);
        walk->labels.size = 0;
        remote_make_room(&walk->remote);
        go_read_labels(walk, read->address);
        read->task.labels = cursor_over(walk->labels.bytes, walk->labels.size);
        task_list_add(walk->tasks, &read->task);
    }
}

bool goroutines_list(struct script_walk *walk)
{
    struct go_process *process = CONTAINER_OF(walk->process, struct go_process, base);
    struct remote *remote = &walk->remote;
    if (!know_places(walk, process))
        return false;
    const uint64_t count = remote_word(remote, process->slice + 8);
    walk->tasks->is_partial = count > MAX_TASKS;
    AUTO_BUF struct buf addresses = {0};
    remote_append_large(remote, remote_word(remote, process->slice),
                        8 * MIN(count, (uint64_t)MAX_TASKS), &addresses);
    if (!remote_take_success(remote))
        return false;
    const uint64_t *all = (const uint64_t *)(const void *)addresses.bytes;
    for (size_t done = 0; done < addresses.size / 8; done += BATCH_SIZE)
        list_batch(walk, process, all + done, MIN(addresses.size / 8 - done, (size_t)BATCH_SIZE));
    return true;
}

bool goroutines_read_labels(struct script_walk *walk)
{
    struct go_process *process = CONTAINER_OF(walk->process, struct go_process, base);
    if (walk->task_record) {
        /* The next sample is seldom of the same goroutine, so nothing is fetched ahead. */
        remote_begin(&walk->remote, walk->event->tid, &(remote_plan){0});
        go_read_labels(walk, walk->task_record);
    }
    process->uses_labels |= walk->labels.size != 0;
    return process->uses_labels;
}
