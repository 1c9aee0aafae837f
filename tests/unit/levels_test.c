/* Merging values that are levels. */
#include "format/profile/processes.h"
#include "format/profile/values.h"
#include "report/query/merge.h"
#include "tests/unit/unit.h"

enum {
    ALLOCATED,
    IN_USE,
};

/* Merges in the heap of one process at some time, which has as much allocated as in use. */
static void add_reading(struct profile *merged, uint32_t pid, uint64_t time, int64_t bytes)
{
    AUTO_PROFILE struct profile heap;
    profile_init(&heap, false);
    profile_add_value_type(&heap, "alloc_space", "bytes", VALUE_OTHER);
    profile_add_value_type(&heap, "inuse_space", "bytes", VALUE_OTHER);
    profile_assume_usual_values(&heap);
    heap.origin.unix_time = time;
    const struct profile_sample sample = {
        .thread = profile_thread(
            &heap, profile_process(&heap, (struct profile_process){.pid = pid}), pid, 0),
        .stack = profile_stack(&heap, 0, profile_marker(&heap, "[heap]"))};
    profile_add_sample(&heap, sample, (const int64_t[]){bytes, bytes});
    assert_succeeds(profile_merge(merged, &heap, &(struct selection){0}));
}

TEST(a_processs_latest_level_stands_and_sums_add)
{
    AUTO_PROFILE struct profile merged;
    profile_init(&merged, false);
    add_reading(&merged, 5, 2000, 1);
    add_reading(&merged, 5, 3000, 2);
    add_reading(&merged, 5, 1000, 4);
    add_reading(&merged, 6, 1000, 8);
    assert_int_equal(profile_total(&merged, ALLOCATED), 15);
    assert_int_equal(profile_total(&merged, IN_USE), 2 + 8);
    assert_int_equal(merged.notes.count, 0);
}

TEST(levels_of_unknown_processes_add_and_say_so)
{
    AUTO_PROFILE struct profile merged;
    profile_init(&merged, false);
    add_reading(&merged, 0, 1000, 1);
    assert_int_equal(merged.notes.count, 0);
    add_reading(&merged, 0, 2000, 2);
    assert_int_equal(profile_total(&merged, IN_USE), 3);
    assert_int_equal(merged.notes.count, 1);
}
