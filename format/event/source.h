/* One producer of samples. A recording declares its sources, and each sample names one. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define MAX_SOURCES 28
#define UNIT_OF_TIME "nanoseconds"
#define UNIT_OF_EVENTS "count"
#define UNIT_OF_SIZE "bytes"

/* The numbers are part of the file format. */
enum source_kind {
    SOURCE_COUNTER,  /* weights are counts of events */
    SOURCE_CLOCK,    /* weights are time on a CPU */
    SOURCE_WAITS,    /* weights are time off it, up to the sample's time */
    SOURCE_HEAP,     /* weights are bytes that were allocated */
    SOURCE_MAPPINGS, /* weights are bytes of anonymous memory that were mapped */
    SOURCE_UNKNOWN,  /* any of a later release */
};

struct source {
    enum source_kind kind;
    const char *name, *unit;
    uint64_t frequency; /* 0 if it goes by a period alone */
    uint64_t period;    /* the usual weight of a sample, or 0 if it adapts */
};

/* The first is the one that the recording is said to be of. */
struct source_list {
    size_t count;
    struct source items[MAX_SOURCES];
};

/* Returns its index. There must be room. */
static inline uint8_t source_list_add(struct source_list *list, struct source source)
{
    list->items[list->count] = source;
    return (uint8_t)list->count++;
}

/* The waiting that goes with a clock. */
static inline struct source source_of_waits(const struct source *clock)
{
    return (struct source){.kind = SOURCE_WAITS,
                           .name = "wait",
                           .unit = UNIT_OF_TIME,
                           .frequency = clock->frequency,
                           .period = clock->period};
}

static inline struct source source_of_tasks(const struct source *clock)
{
    struct source source = source_of_waits(clock);
    source.name = "tasks";
    return source;
}

/* Adds both of the heap's, and returns the index of the first. */
static inline uint8_t source_list_add_heap(struct source_list *list)
{
    source_list_add(list,
                    (struct source){.kind = SOURCE_HEAP, .name = "heap", .unit = UNIT_OF_SIZE});
    return source_list_add(
               list,
               (struct source){.kind = SOURCE_MAPPINGS, .name = "mapped", .unit = UNIT_OF_SIZE}) -
           1;
}
