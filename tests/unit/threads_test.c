#include "report/resolve/threads.h"
#include "tests/unit/unit.h"

static const char *name_after(struct live_threads *threads, struct profile *profile,
                              const char *name)
{
    const struct event event = {.kind = EVENT_NAME, .pid = 1, .tid = 2, .text = name};
    live_threads_apply(threads, profile, &event);
    const uint32_t id = live_thread_of(threads, profile, &event)->id;
    return profile_text(profile, profile->threads.items[id].name);
}

TEST(a_cut_copy_of_a_threads_name_does_not_replace_it)
{
    AUTO_PROFILE struct profile profile;
    CLEANUP(live_threads_deinit) struct live_threads threads = {0};
    profile_init(&profile, false);
    name_after(&threads, &profile, "worker for slow requests");
    assert_string_equal(name_after(&threads, &profile, "worker for slow"),
                        "worker for slow requests");
    assert_string_equal(name_after(&threads, &profile, "worker"), "worker");
}
