#include "record/session.h"

#include <poll.h>
#include <sys/utsname.h>

#include "config.h"
#include "format/base/clock.h"
#include "format/base/file.h"
#include "record/command.h"
#include "record/perf/perf_sampler.h"
#include "record/signals.h"
#include "record/tracker.h"

#define STEP_TIME (50 * MILLISECOND)
#define TOTALS_INTERVAL (500 * MILLISECOND)

struct session {
    const struct session_options *options;
    struct command command;
    struct target target;
    struct binaries *binaries;
    struct tracker tracker;
    struct sampler *sampler;
    int signal_fd;
    struct buf description;
    bool start_sent;
    uint64_t next_totals;
    uint64_t lost_records;
};

struct session *session_create(const struct session_options *options, struct event_sink *sink)
{
    struct session *session = NEW(struct session);
    session->options = options;
    session->signal_fd = -1;
    session->binaries = binaries_create();
    tracker_init(&session->tracker, session->binaries, sink);
    return session;
}

void session_destroy(struct session *session)
{
    if (session->sampler)
        session->sampler->ops->destroy(session->sampler);
    command_deinit(&session->command);
    tracker_deinit(&session->tracker);
    binaries_destroy(session->binaries);
    target_deinit(&session->target);
    fd_close(&session->signal_fd);
    buf_deinit(&session->description);
    free(session);
}

static struct error *choose_target(struct session *session)
{
    const struct session_options *options = session->options;
    if (options->command) {
        for (char *const *word = options->command; *word; word++)
            buf_printf(&session->description, word == options->command ? "%s" : " %s", *word);
        TRY(command_prepare(&session->command, options->command,
                            options->command_output_to_stderr));
        session->target.launched = true;
        return target_add(&session->target, (uint32_t)session->command.pid, false);
    }
    VEC_FOR (pid, &options->pids)
        TRY(target_add(&session->target, *pid, false));
    VEC_FOR (tid, &options->tids)
        TRY(target_add(&session->target, *tid, true));
    target_describe(&session->target, &session->description);
    return NULL;
}

struct error *session_start(struct session *session)
{
    TRY(choose_target(session));
    raise_descriptor_limit();
    TRY(signals_open(&session->signal_fd));
    const struct sampler_context context = {&session->options->sampling, &session->target,
                                            session->binaries};
    TRY(perf_sampler_create(&context, &session->sampler));
    return session->command.pid ? command_release(&session->command) : NULL;
}

static struct error *send_start(struct session *session)
{
    struct utsname system;
    uname(&system);
    struct event event = {.kind = EVENT_START,
                          .time = session->sampler->start_time,
                          .start = session->sampler->description};
    event.start.arch = arch_native();
    event.start.unix_time = clock_read(CLOCK_REALTIME) - (clock_now() - event.time);
    event.start.flags |= session->target.launched ? 0 : RECORDED_ATTACHED;
    event.start.command = buf_text(&session->description);
    event.start.kernel_release = system.release;
    event.start.sprof_version = PACKAGE_VERSION;
    session->start_sent = true;
    return event_send(&session->tracker.sink, &event);
}

static struct error *send_totals(struct session *session)
{
    const uint64_t began = clock_now();
    struct event event = {.kind = EVENT_TOTALS, .time = session->tracker.time};
    session->sampler->ops->count(session->sampler, &event.totals);
    event.totals.values[TOTAL_RECORDER_CPU_TIME] = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    /* With thousands of threads on many CPUs, counting is itself a cost to keep small. */
    session->next_totals = began + MAX(TOTALS_INTERVAL, 200 * (clock_now() - began));
    if (event.totals.values[TOTAL_LOST_RECORDS] > session->lost_records)
        TRY(tracker_rescan(&session->tracker));
    session->lost_records = event.totals.values[TOTAL_LOST_RECORDS];
    return event_send(&session->tracker.sink, &event);
}

static struct error *send_events(struct session *session, bool finally)
{
    if (!session->start_sent)
        TRY(send_start(session));
    TRY(session->sampler->ops->drain(session->sampler, &session->tracker.sink));
    TRY(tracker_catch_up(&session->tracker, finally));
    return finally || clock_now() >= session->next_totals ? send_totals(session) : NULL;
}

bool session_command_runs(struct session *session)
{
    return session->command.pid && session->command.channel < 0 &&
           !command_has_ended(&session->command);
}

static enum session_state take_signals(struct session *session)
{
    const pid_t command = session->command.ended ? 0 : session->command.pid;
    const struct signal_news news = signals_read(session->signal_fd, command);
    if (session->command.pid && !session_command_runs(session))
        return SESSION_TARGET_ENDED;
    return news.stop ? SESSION_INTERRUPTED : SESSION_RUNNING;
}

static enum session_state wait_until(struct session *session, uint64_t deadline)
{
    struct pollfd watched[] = {{.fd = session->signal_fd, .events = POLLIN},
                               {.fd = session->sampler->urgent_fd, .events = POLLIN}};
    enum session_state state = SESSION_RUNNING;
    do {
        const struct timespec timeout = clock_timespec(excess(deadline, clock_now()));
        if (ppoll(watched, ARRAY_SIZE(watched), &timeout, NULL) <= 0)
            continue;
        if (watched[1].revents)
            session->sampler->ops->attend(session->sampler);
        if (watched[0].revents)
            state = take_signals(session);
    } while (state == SESSION_RUNNING && clock_now() < deadline);
    return state;
}

struct error *session_step(struct session *session, enum session_state *state)
{
    const uint64_t duration = session->options->duration;
    const uint64_t end = duration ? session->sampler->start_time + duration : UINT64_MAX;
    const uint64_t step_end = clock_now() + STEP_TIME;
    *state = wait_until(session, MIN(step_end, end));
    if (*state == SESSION_RUNNING && clock_now() >= end)
        *state = SESSION_TIME_UP;
    if (*state == SESSION_RUNNING && !session->target.launched &&
        !target_is_alive(&session->target))
        *state = SESSION_TARGET_ENDED;
    return *state == SESSION_RUNNING ? send_events(session, false) : NULL;
}

struct error *session_stop(struct session *session, bool send_rest)
{
    const uint64_t end = clock_now();
    session->sampler->ops->stop(session->sampler);
    if (!send_rest)
        return NULL;
    TRY(send_events(session, true));
    return event_send(&session->tracker.sink, &(struct event){.kind = EVENT_END, .time = end});
}

struct address_spaces *session_spaces(struct session *session)
{
    return &session->tracker.spaces;
}

int session_command_status(struct session *session)
{
    while (session_command_runs(session)) {
        poll(&(struct pollfd){.fd = session->signal_fd, .events = POLLIN}, 1, -1);
        take_signals(session);
    }
    return session->command.status;
}
