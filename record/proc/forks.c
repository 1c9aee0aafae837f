#include "record/proc/forks.h"

#include "format/base/clock.h"
#include "record/proc/procfs.h"

#define LONGEST_WAIT (100 * MILLISECOND)
#define LOOK_INTERVAL (250 * MICROSECOND)

struct suspect {
    uint32_t tid;
    uint64_t user_time;
};

/* A fork runs in the kernel alone, and its sleeps show as D. */
static bool may_be_forking(struct thread_activity activity)
{
    return activity.state == 'R' || activity.state == 'D';
}

/* A fork takes long only to copy the address space, and that locks out readers of its memory. */
static void await_copying(uint32_t tid)
{
    AUTO_BUF struct buf command = {0};
    procfs_command(tid, &command);
}

void forks_await(const u32_vec *tids)
{
    AUTO_VEC VEC(struct suspect) suspects = {0};
    VEC_FOR (tid, tids) {
        const struct thread_activity activity = procfs_activity(*tid);
        if (may_be_forking(activity)) {
            VEC_PUSH(&suspects, {*tid, activity.user_time});
            await_copying(*tid);
        }
    }
    const struct timespec interval = clock_timespec(LOOK_INTERVAL);
    for (const uint64_t limit = clock_now() + LONGEST_WAIT;
         suspects.count && clock_now() < limit;) {
        const struct thread_activity activity = procfs_activity(VEC_LAST(&suspects).tid);
        if (may_be_forking(activity) && activity.user_time == VEC_LAST(&suspects).user_time)
            nanosleep(&interval, NULL);
        else
            suspects.count--;
    }
}
