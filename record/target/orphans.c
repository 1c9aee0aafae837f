#include "record/target/orphans.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/pool.h"
#include "record/proc/procfs.h"

/* It polls, since a blocking wait would be woken by each stop of the ptrace sampler. */
#define REAPING_INTERVAL (50 * MILLISECOND)

struct orphan_reaper {
    pid_t command;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_closing;
};

static void reap_ended(pid_t command)
{
    AUTO_VEC u32_vec children = {0};
    procfs_children((uint32_t)getpid(), &children);
    VEC_FOR (child, &children) {
        siginfo_t info = {0};
        /* Look before taking: a stop under ptrace shows up here too, and belongs to the sampler. */
        if ((pid_t)*child != command &&
            waitid(P_PID, *child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid &&
            info.si_code != CLD_TRAPPED)
            waitpid((pid_t)*child, NULL, WNOHANG);
    }
}

static void *reap_until_closed(void *argument)
{
    struct orphan_reaper *reaper = argument;
    pthread_mutex_lock(&reaper->lock);
    while (!reaper->is_closing) {
        condition_wait_until(&reaper->changed, &reaper->lock, clock_now() + REAPING_INTERVAL);
        reap_ended(reaper->command);
    }
    pthread_mutex_unlock(&reaper->lock);
    return NULL;
}

struct orphan_reaper *orphan_reaper_create(pid_t command)
{
    int adopts = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &adopts);
    if (!adopts && getpid() != 1)
        return NULL;
    struct orphan_reaper *reaper = NEW(struct orphan_reaper);
    reaper->command = command;
    pthread_mutex_init(&reaper->lock, NULL);
    condition_init(&reaper->changed);
    if (thread_start(&reaper->thread, reap_until_closed, reaper) == 0)
        return reaper;
    prctl(PR_SET_CHILD_SUBREAPER, 0); /* better to miss orphans than to keep them as zombies */
    free(reaper);
    return NULL;
}

void orphan_reaper_destroy(struct orphan_reaper *reaper)
{
    if (!reaper)
        return;
    pthread_mutex_lock(&reaper->lock);
    reaper->is_closing = true;
    pthread_cond_signal(&reaper->changed);
    pthread_mutex_unlock(&reaper->lock);
    pthread_join(reaper->thread, NULL);
    pthread_cond_destroy(&reaper->changed);
    pthread_mutex_destroy(&reaper->lock);
    free(reaper);
}
