/*
 * Named stacks with their costs: what every view and exporter reads. Tables refer to each other
 * by index, and index 0 of each is a placeholder that means "none". Strings are numbers in
 * `strings`. A stack's parent has a lower index than the stack.
 */
#pragma once

#include <stdbool.h>

#include "format/base/strtab.h"
#include "format/event/attribute.h"
#include "format/event/file_identity.h"
#include "format/profile/linkage.h"
#include "format/profile/quality.h"

#define TRUNCATED_FRAME "[truncated]"
#define UNKNOWN_FRAME "[unknown]"
#define KERNEL_MODULE "[kernel]"
#define NOT_SAMPLED_NAME "[not sampled]"
#define BLOCKED_FRAME "[blocked]"
#define RUNNABLE_FRAME "[runnable]"

struct profile_module {
    uint32_t path;
    uint32_t build_id;
    uint32_t advice;          /* why names or frames are missing, and what to do */
    uint64_t load_address;    /* the runtime address of file offset 0, in some process */
    uint64_t unnamed_samples; /* with their innermost frame here */
    uint64_t truncated_samples;
    uint64_t file_size, file_mtime, archive_offset;
    struct digests digests;
};

enum function_kind {
    FUNCTION_NATIVE,
    FUNCTION_UNNAMED,
    FUNCTION_KERNEL,
    FUNCTION_JIT,
    FUNCTION_MARKER, /* not code: [truncated], a thread's name */
    FUNCTION_SCRIPT,
    FUNCTION_KIND_COUNT,
};

/* What a native function is to a script. One of another binary than the interpreter's has none. */
enum function_role {
    ROLE_NONE,
    ROLE_PLUMBING,
    ROLE_WORK,       /* a built-in function, or collecting garbage */
    ROLE_HELPER,     /* of whichever called it */
    ROLE_NATIVE_GAP, /* a marker for missing frames of one kind only */
    ROLE_SCRIPT_GAP,
    ROLE_COUNT,
};

/* What tells a native function from others of its name. Unlike its lines, it is always loaded. */
struct declaration {
    enum linkage linkage;
    uint32_t file, line, column;
    uint32_t variant; /* the compiler's own mark, such as "#1" for a closure */
};

/* How a function reads beside others of its name. All zero if it has none. */
struct function_title {
    uint32_t name;        /* in place of its own: "put(int)" */
    uint32_t place;       /* for parentheses after that: "billing/views.py", "main.cpp:8" */
    bool module_suffices; /* the place is not needed where the module is shown */
};

struct profile_function {
    uint32_t name;        /* as shown, but for the suffix of its kind */
    uint32_t system_name; /* as in the binary */
    uint32_t file;
    uint32_t start_line;
    uint32_t module;
    enum function_kind kind;
    enum function_role role;
    struct declaration declaration;
    struct function_title title; /* derived from the whole table, so in no key and no file */
};

struct profile_frame {
    uint32_t function;
    uint32_t line;
};

/* One address. Its frames are the physical function, then each call inlined into that. */
struct profile_location {
    uint64_t file_offset; /* for a caller, inside the call instruction */
    uint32_t module;
    uint32_t first_frame;
    uint32_t frame_count;
};

struct profile_stack {
    uint32_t parent;
    uint32_t location;
};

/* One program run by one process: an exec begins another. All that is unknown is 0. */
struct profile_process {
    uint32_t pid;
    uint32_t name;
    uint32_t parent_pid;
    uint32_t command_line; /* or the last title that it set. It may hold secrets. */
    uint32_t cgroup;       /* a path; a move to another begins another entry too */
    bool has_ended;
    /* By the clock of the origin's `unix_time`. */
    uint64_t birth; /* of the process */
    uint64_t start; /* of this program */
    uint64_t end;   /* unless it has ended, when it was last known to be there */
};

struct profile_thread {
    uint32_t process;
    uint32_t tid;
    uint32_t name;
};

struct profile_sample {
    uint64_t time; /* since the start, in whole microseconds; 0 unless the profile is timed */
    uint32_t thread;
    uint32_t stack;
};

/* A sample as it is kept. Times are kept apart, since millions of sums need none. */
struct sample_place {
    uint32_t thread;
    uint32_t stack;
};

/* Memory that is in use from its sample's time on. A sample that has none has zeros. */
struct profile_block {
    uint64_t end; /* when it was freed, or its process or the profile ended */
    int64_t bytes, count;
    int64_t grain; /* the variance of `bytes` is at most its product with this */
};

/* The numbers are part of the packed format. */
enum value_role {
    VALUE_OTHER,
    VALUE_PERIODS, /* how many periods of the first event, or of waiting, it stands for */
    VALUE_CPU,
    VALUE_EVENT, /* of any other source than the CPU's clock and waiting */
    VALUE_WAIT,
    VALUE_WALL, /* CPU time and waiting */
    /* Those of the heap. A profile has all of them or none, unless it is on its way out. */
    VALUE_ALLOCATIONS,
    VALUE_ALLOCATED,
    VALUE_LIVE_BLOCKS,
    VALUE_LIVE,
    VALUE_PEAK,
    VALUE_MAPPED,
    VALUE_ROLE_COUNT,
};

struct value_type {
    uint32_t name, unit; /* as in pprof: "cpu", "nanoseconds" */
    enum value_role role;
    bool is_level;      /* a reading at one moment, such as bytes in use; if not, a sum over time */
    int64_t period;     /* 0 if it goes by the profile's, or has a frequency */
    uint64_t frequency; /* of an event that is not the first */
};

struct profile_attribute {
    enum attribute_type type;
    uint32_t key;
    uint32_t text; /* the value, or a number's unit */
    int64_t number;
};

struct profile_attribute_set {
    uint32_t first, count;
};

#define MIXED_CPUS "mixed" /* the CPU of a profile that was merged from those of several */

/* What was recorded, and how. */
struct profile_origin {
    uint32_t command, sampler, event_name, cpu, kernel_release, sprof_version;
    uint32_t title; /* to show in place of the command, or 0; derived, so in no file */
    uint32_t flags; /* enum recording_flag */
    uint32_t format_version;
    uint64_t frequency;
    uint64_t unix_time;
};

struct profile {
    struct strtab strings;
    VEC(struct profile_module) modules;
    VEC(struct profile_function) functions;
    VEC(struct profile_frame) frames;
    VEC(struct profile_location) locations;
    VEC(struct profile_stack) stacks;
    VEC(struct profile_process) processes;
    VEC(struct profile_thread) threads;
    VEC(struct profile_attribute) attributes;
    VEC(struct profile_attribute_set) attribute_sets;

    /*
     * Samples have no placeholder. Unless `timed`, those of one thread, stack and set of attributes
     * are summed.
     */
    bool timed;
    bool times_waits;    /* it is to become timed, if its values turn out to have waiting */
    bool merges_threads; /* sums are by stack alone, with the first thread and no attributes */
    VEC(struct sample_place) samples;
    u32_vec sample_attributes;        /* a set for each sample, up to the last that has any */
    u64_vec sample_times;             /* likewise a time */
    VEC(uint16_t) sample_cpus;        /* likewise `on_cpu`, as in an event; only if it is timed */
    VEC(struct profile_block) blocks; /* likewise; a profile of the heap is always timed */
    VEC(int64_t) values;              /* `value_count` for each sample */
    size_t value_count;
    struct value_type value_types[MAX_VALUE_TYPES];
    size_t default_value;
    struct value_type period_type;
    int64_t period;
    struct idmap level_times; /* of merged profiles: by pid, the Unix time of its levels */

    struct profile_origin origin;
    struct quality quality;
    u32_vec notes; /* what the recorder had to say */
    const text_vec
        *own_code; /* folders and patterns that the user calls theirs, or NULL; in no file */

    struct strtab module_keys, function_keys, location_keys;
    /* By key. What was read from a packed file has none. */
    u32_vec keyed_modules, keyed_functions, keyed_locations;
    u32_vec first_children, first_samples; /* by stack */
    struct idmap stack_ids, sample_ids, process_ids;
    u32_vec earlier_processes; /* by process: the one before it with the same key */
    struct idmap context_ids, attributed_sample_ids; /* a context is a thread with attributes */
    struct strtab thread_keys, attribute_set_keys;
    u32_vec keyed_threads;
};

void profile_init(struct profile *profile, bool timed);
void profile_init_like(struct profile *profile, const struct profile *model); /* summing alike */
void profile_deinit(struct profile *profile);
struct profile *profile_create(bool timed);
void profile_destroy(struct profile *profile);
#define AUTO_PROFILE CLEANUP(profile_deinit)

static inline const char *profile_text(const struct profile *profile, uint32_t string)
{
    return strtab_text(&profile->strings, string);
}

static inline uint32_t profile_string(struct profile *profile, const char *text)
{
    return strtab_intern(&profile->strings, text);
}

static inline const int64_t *profile_values(const struct profile *profile, size_t sample)
{
    return &profile->values.items[sample * profile->value_count];
}

static inline const struct profile_frame *profile_frames(const struct profile *profile,
                                                         const struct profile_location *location)
{
    return &profile->frames.items[location->first_frame];
}

/* Sums of foreign numbers stop at the limit rather than wrap. */
static inline int64_t value_add(int64_t a, int64_t b)
{
    int64_t sum;
    return !__builtin_add_overflow(a, b, &sum) ? sum : b > 0 ? INT64_MAX : -INT64_MAX;
}

static inline int64_t value_subtract(int64_t a, int64_t b)
{
    return value_add(a, -MAX(b, -INT64_MAX));
}

static inline int64_t value_multiply(int64_t value, int64_t positive_factor)
{
    return CLAMP(value, -INT64_MAX / positive_factor, INT64_MAX / positive_factor) *
           positive_factor;
}

/* These find the entry, or add it. */
uint32_t profile_module(struct profile *profile, const char *path, const char *build_id);
uint32_t profile_function(struct profile *profile, const struct profile_function *function);
uint32_t profile_location(struct profile *profile, uint32_t module, uint64_t file_offset,
                          const struct profile_frame *frames, size_t frame_count);
uint32_t profile_marker(struct profile *profile, const char *name);     /* a location */
uint32_t profile_gap(struct profile *profile, enum function_role role); /* [truncated], likewise */
uint32_t profile_kernel_frame(struct profile *profile, const char *name); /* with no address */
uint32_t profile_stack(struct profile *profile, uint32_t parent, uint32_t location);
uint32_t profile_thread(struct profile *profile, uint32_t process, uint32_t tid, uint32_t name);

/* Frees what finds stacks and samples again. Those added later are not merged with the earlier. */
void profile_drop_stack_index(struct profile *profile);

/* The same for the samples of all threads but those that are `live`, by their number. */
void profile_drop_sums_of_ended(struct profile *profile, const struct idmap *live);

/* A location to be named later. It needs at least one frame before anything reads the profile. */
uint32_t profile_add_location(struct profile *profile, uint32_t module, uint64_t file_offset);
void profile_set_frames(struct profile *profile, uint32_t location,
                        const struct profile_frame *frames, size_t frame_count);

/* Puts the frames in the order of their locations, as a trip through a packed file would. */
void profile_order_frames(struct profile *profile);

uint32_t profile_add_process(struct profile *profile, uint32_t pid, uint32_t name);
uint32_t profile_add_thread(struct profile *profile, uint32_t process, uint32_t tid, uint32_t name);
void profile_add_attributed_sample(struct profile *profile, struct profile_sample sample,
                                   uint32_t attribute_set, const int64_t *values);

static inline void profile_add_sample(struct profile *profile, struct profile_sample sample,
                                      const int64_t *values)
{
    profile_add_attributed_sample(profile, sample, 0, values);
}

static inline uint64_t profile_time_of(const struct profile *profile, size_t sample)
{
    return sample < profile->sample_times.count ? profile->sample_times.items[sample] : 0;
}

static inline struct profile_sample profile_sample_at(const struct profile *profile, size_t index)
{
    const struct sample_place place = profile->samples.items[index];
    return (struct profile_sample){profile_time_of(profile, index), place.thread, place.stack};
}

/* The time of the latest sample. */
uint64_t profile_last_time(const struct profile *profile);

/* Of the sample that was added last. */
static inline void profile_set_cpu(struct profile *profile, uint32_t on_cpu)
{
    if (!profile->timed || !on_cpu || on_cpu > UINT16_MAX)
        return;
    VEC_EXTEND_TO(&profile->sample_cpus, profile->samples.count);
    VEC_LAST(&profile->sample_cpus) = (uint16_t)on_cpu;
}

static inline uint32_t profile_cpu_of(const struct profile *profile, size_t sample)
{
    return sample < profile->sample_cpus.count ? profile->sample_cpus.items[sample] : 0;
}

void profile_add_note(struct profile *profile, const char *note);

bool profile_is_wait_marker(const struct profile *profile, const struct profile_function *function);

/* Whether what happened in the kernel was sampled, with its frames or without. */
bool profile_has_kernel_time(const struct profile *profile);

/* False for pprof and folded text, which do not say what was lost or guessed. */
bool profile_knows_quality(const struct profile *profile);
