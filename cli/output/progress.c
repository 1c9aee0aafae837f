#include "cli/output/progress.h"

#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

#include "format/base/clock.h"
#include "format/base/pool.h"

#define QUIET_START (400 * MILLISECOND)
#define REFRESH_INTERVAL (100 * MILLISECOND)
#define LINE_WIDTH 70

struct progress_line {
    const struct load_progress *progress;
    pthread_t thread;
    sem_t done;
};

static bool is_done_within(struct progress_line *line, uint64_t time)
{
    const struct timespec deadline = clock_timespec(clock_read(CLOCK_REALTIME) + time);
    return sem_timedwait(&line->done, &deadline) == 0;
}

static void *show(void *argument)
{
    struct progress_line *line = argument;
    if (is_done_within(line, QUIET_START))
        return NULL;
    do {
        AUTO_FREE char *text = load_progress_text(line->progress);
        fprintf(stderr, "\rsprof: %-*.*s", LINE_WIDTH, LINE_WIDTH, text);
    } while (!is_done_within(line, REFRESH_INTERVAL));
    fprintf(stderr, "\r%*s\r", LINE_WIDTH + (int)strlen("sprof: "), "");
    return NULL;
}

struct progress_line *progress_line_start(const struct load_progress *progress)
{
    if (!isatty(STDERR_FILENO))
        return NULL;
    AUTO_FREE struct progress_line *line = NEW(struct progress_line);
    line->progress = progress;
    sem_init(&line->done, 0, 0);
    return thread_start(&line->thread, show, line) ? NULL : TAKE(line);
}

void progress_line_stop(struct progress_line *line)
{
    if (!line)
        return;
    sem_post(&line->done);
    pthread_join(line->thread, NULL);
    sem_destroy(&line->done);
    free(line);
}
