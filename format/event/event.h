/*
 * What samplers produce, files store and the resolver consumes. Events come in time order, and
 * everything that one points to is borrowed for the call. The numbers here are part of the file
 * format (docs/file-format.md).
 */
#pragma once

#include "format/arch/arch.h"
#include "format/base/error.h"
#include "format/event/attribute.h"
#include "format/event/file_identity.h"
#include "format/event/script.h"
#include "format/event/source.h"

enum event_kind {
    EVENT_GAP = 0, /* made by the reader, never stored */
    EVENT_START = 1,
    EVENT_END = 2,
    EVENT_THREAD = 3, /* a thread begins, or was there on attaching */
    EVENT_EXIT = 4,
    EVENT_NAME = 5,
    EVENT_EXEC = 6,
    EVENT_MAP = 7,
    EVENT_SAMPLE = 8,
    EVENT_TOTALS = 9,
    EVENT_VDSO = 10,
    EVENT_KERNEL_SYMBOL = 11,
    EVENT_NOTE = 12,
    EVENT_JIT_SYMBOL = 13,
    EVENT_PROCESS = 14,
    EVENT_FREE = 15, /* of a block that was sampled */
};

enum recording_flag {
    RECORDED_KERNEL = 1 << 0,
    RECORDED_KERNEL_DENIED = 1 << 1,
    RECORDED_FRAME_POINTERS = 1 << 2,
    RECORDED_ATTACHED = 1 << 3,
    /* These two are only in files, where they stand for the usual sources. */
    RECORDED_TIME_WEIGHTS = 1 << 4,
    RECORDED_WALL = 1 << 5,
    RECORDED_SYSCALLS = 1 << 6,  /* time in the kernel is charged to the calling stack */
    RECORDED_ELSEWHERE = 1 << 7, /* by another tool: the sampler is the name of its format */
    RECORDED_WITHOUT_TIMES = 1 << 8,
    /* A file that has neither does not say who made it. */
    RECORDED_BY_ROOT = 1 << 9,
    RECORDED_BY_USER = 1 << 10,
    RECORDED_SYSTEM = 1 << 11, /* whatever ran, of all that the user may see */
    RECORDED_TASKS = 1 << 12,  /* suspended tasks were sampled too */
};

struct start_event {
    const struct arch *arch;
    uint64_t unix_time;
    const struct source_list *sources; /* at least one */
    uint32_t flags;
    const char *command;
    const char *sampler;
    const char *kernel_release;
    const char *sprof_version;
};

/* An executable mapping. It replaces whatever lay at its addresses. */
struct map_event {
    uint64_t start, end; /* runtime addresses */
    uint64_t file_offset;
    const char *path; /* "[vdso]", or empty for anonymous memory */
    struct file_identity identity;
    /* For the recorder; not stored. */
    uint64_t inode;
    uint64_t generation;    /* tells apart files that had the inode in turn; 0 if unknown */
    uint32_t relative;      /* a process that may have the same root, and outlive this one; or 0 */
    bool may_be_moved_code; /* it shows no whole binary, so it may hold a copy of one's code */
};

#define MAX_STACK_REGIONS 3
#define MAX_REGION_BYTES (64 * MIB)
#define MAX_CHAIN_LENGTH 8192

/* Stack memory. After a trip through a file, only code and stack pointers are not zero. */
struct stack_region {
    uint64_t start; /* a runtime address, a multiple of 8 */
    size_t word_count;
    const uint64_t *words;
};

static inline uint64_t stack_region_end(const struct stack_region *region)
{
    return region->start + 8 * region->word_count;
}

/* A quick test that most of a program's data fails. */
static inline bool may_be_pointer(uint64_t word)
{
    return word - 4096 < (UINT64_C(1) << 56) - 4096;
}

/* Which words of the first region may be other pointers than in the thread's previous sample. */
struct stack_changes {
    bool known;         /* if not, any may */
    size_t fresh_count; /* all of the first so many */
    size_t count;
    const uint32_t *indexes; /* ascending, and past the fresh ones */
};

/* Runtime addresses, innermost first. */
struct address_chain {
    size_t count;
    const uint64_t *addresses;
};

/* Where to look up entry `index` of a kernel chain: all but the first are return addresses. */
static inline uint64_t address_chain_lookup_address(const struct address_chain *chain, size_t index)
{
    return chain->addresses[index] - (index > 0);
}

enum sample_flag {
    SAMPLE_HAS_REGISTERS = 1 << 0,
    SAMPLE_32_BIT = 1 << 1,
    SAMPLE_JOINED = 1 << 2,     /* the outer part was read while the thread ran on */
    SAMPLE_CUT_MOVED = 1 << 3,  /* the outer part had changed before it could be read */
    SAMPLE_CUT_DENIED = 1 << 4, /* the outer part could not be read */
    SAMPLE_CUT_BOUND = 1 << 5,  /* the read stopped at its bound */
    SAMPLE_BLOCKED = 1 << 6,
    SAMPLE_RUNNABLE = 1 << 7, /* waiting for a CPU */
    /* It has the stack of the thread's last sample; if it is blocked, of the last blocked one. */
    SAMPLE_REPEATS = 1 << 8,
    SAMPLE_ONLY_PC_AND_SP = 1 << 9,
    SAMPLE_IN_SYSCALL = 1 << 10,
    SAMPLE_UNSAMPLED = 1 << 11, /* time that is known to have passed, but not where */
    /*
     * In JIT code that has yet to set its frame up, or has taken it down already. The frame pointer
     * is then the caller's, and the return address is where the call left it.
     */
    SAMPLE_RETURN_AS_CALLED = 1 << 12,
    SAMPLE_RETURN_ABOVE_SP = 1 << 13, /* or one word above the stack pointer */
    SAMPLE_HAS_SCRIPT = 1 << 14,      /* only in files: a script stack follows the native one */
    SAMPLE_SCRIPT_CUT = 1 << 15,      /* the outer script frames are missing */
    SAMPLE_SCRIPT_LATE = 1 << 16,     /* the script frames were read while the thread ran on */
    SAMPLE_CUT_COPY = 1 << 17,        /* it has only as much stack as another tool kept */
    SAMPLE_KERNEL_ONLY = 1 << 18,     /* the thread has no user space */
    SAMPLE_FOREIGN_STACK = 1 << 19,   /* it is on another stack than the thread's own: a fiber's */
    SAMPLE_OFF_TASK = 1 << 20,        /* its runtime has tasks, and it is on no task's stack */
    /* With SAMPLE_REPEATS: the stack is that of the last blocked sample, or of the last other. */
    SAMPLE_WOKEN = 1 << 21,
    SAMPLE_PREEMPTED = 1 << 22,
    /* It is of tasks that wait off the thread. Their stack is either native or a script's alone. */
    SAMPLE_SUSPENDED = 1 << 23,
    SAMPLE_LABELS_LATE = 1 << 24, /* only in the recorder: they were read while the thread ran on */
};

#define SAMPLE_WAITS (SAMPLE_BLOCKED | SAMPLE_RUNNABLE)

/* Where a runtime's task goes on, once the thread is back on its stack. Runtime addresses. */
struct resume_point {
    uint64_t sp, pc;
    uint64_t link; /* where the function at `pc` returns to, if that is not on the stack; or 0 */
};

/* What a sample of the heap was taken of. */
struct sampled_block {
    uint32_t number; /* within its program; 0 if its free will not be told */
    uint64_t size;   /* its own, where the weight is what it stands for; 0 if unknown */
};

struct sample_event {
    uint64_t weight; /* for a wait, its length up to the event's time */
    uint32_t flags;
    uint32_t source;  /* its index in the start's list; a reader must check it */
    uint32_t on_cpu;  /* one more than the number of the CPU that it ran on; 0 if unknown */
    uint32_t syscall; /* its number, with SAMPLE_IN_SYSCALL */
    uint64_t registers[MAX_REGISTERS]; /* of user space; 0 stands for "not a pointer" */
    size_t region_count;
    struct stack_region regions[MAX_STACK_REGIONS]; /* the first begins at the stack pointer */
    struct stack_changes changes;
    struct resume_point task; /* of the task that the thread has stepped off; zero if none */
    uint64_t leaf_cfa; /* where the innermost frame ends, if its rule needs more than is kept */
    struct address_chain kernel_chain;
    struct address_chain user_chain; /* return addresses that the kernel found by frame pointer */
    size_t script_count;
    struct script_stack scripts[MAX_SCRIPT_STACKS]; /* one for each runtime that has frames */
    struct bridge_list bridges;
    struct sampled_block block;
    const struct attribute_set *attributes; /* NULL if it has none */
};

/* Counters that run from the start of the recording. */
enum total {
    TOTAL_CPU_TIME,
    TOTAL_LOST_SAMPLES,
    TOTAL_LOST_RECORDS, /* of mappings and threads */
    TOTAL_THROTTLES,
    TOTAL_RECORDER_CPU_TIME,
    TOTAL_PAUSED_TIME,
    TOTAL_POLLS,           /* rounds of looking at the threads, where sprof keeps the time itself */
    TOTAL_QUEUED_TIME,     /* that some of the threads spent waiting for a CPU */
    TOTAL_QUEUED_CPU_TIME, /* that those used meanwhile; 0 if none was watched */
    TOTAL_UNCOUNTED_TIME,  /* CPU time during which the sampled event did not run */
    TOTAL_FIRST_PERIODS,   /* a clock's period for each thread that was born */
    TOTAL_SAMPLED_FIRST_PERIODS, /* the same, for those of them that got a sample */
    TOTAL_SPARED_TIME,           /* CPU time of threads that ptrace left alone, in long transfers */
    TOTAL_DOUBTFUL_CPU_TIME,     /* charged to a stack that may not have been its own */
    TOTAL_DOUBTFUL_WAIT_TIME,
    TOTAL_IDLE_TIME,     /* of the CPUs, where the scope is the system */
    TOTAL_ONLINE_TIME,   /* of the same CPUs, idle or not */
    TOTAL_MOST_RESIDENT, /* the most bytes that one process has had resident; not a sum */
    TOTAL_COUNT,
};

struct totals {
    uint64_t values[TOTAL_COUNT];
};

#define MAX_JIT_SYMBOL_SIZE (256 * MIB)

struct symbol_event {
    uint64_t start, size;
    const char *name;
    uint64_t since; /* when a JIT put the code there, which may be long before the event */
};

/* What a process was found to be. Whatever is empty or 0 is unknown, or as it was. */
struct process_event {
    uint32_t parent_pid;
    uint64_t age;             /* at least so long before the event, it was forked */
    const char *command_line; /* with spaces between its words; or the title that it has set */
    const char *cgroup;       /* a path from the root of the hierarchy */
    /* For the recorder; not stored. */
    uint64_t read_since;  /* the reading lasted from then until the event's time */
    uint64_t first_stack; /* an address that differs from one exec to the next; 0 if unknown */
};

/* A stretch of the file that could not be read. */
struct gap_event {
    uint64_t bytes;
    uint64_t samples; /* 0 if nothing follows to tell */
    bool at_end;
};

struct event {
    enum event_kind kind;
    uint32_t pid, tid;
    uint64_t time; /* CLOCK_MONOTONIC */
    union {
        struct start_event start;
        struct {
            uint32_t pid, tid; /* 0 if unknown */
        } parent;              /* EVENT_THREAD */
        const char *text;      /* EVENT_NAME, EVENT_EXEC, EVENT_NOTE */
        struct map_event map;
        struct sample_event sample;
        struct totals totals;
        struct {
            const uint8_t *bytes;
            size_t size;
        } vdso;
        struct symbol_event symbol;
        struct process_event process;
        uint32_t block_number; /* EVENT_FREE */
        struct gap_event gap;
    };
};

/* Embed this in the consumer. An error stops the producer. */
struct event_sink {
    struct error *(*accept)(struct event_sink *sink, const struct event *event);
};

MUST_CHECK static inline struct error *event_send(struct event_sink *sink,
                                                  const struct event *event)
{
    return sink->accept(sink, event);
}

/* Sends a line for the user, which reports show in their header. */
MUST_CHECK struct error *event_send_note(struct event_sink *sink, uint64_t time, const char *format,
                                         ...) PRINTF_LIKE(3);
