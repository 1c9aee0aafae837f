#include "record/session.h"

#include <errno.h>
#include <poll.h>
#include <sys/utsname.h>

#include "config.h"
#include "format/base/clock.h"
#include "format/base/file.h"
#include "record/perf/attributes.h"
#include "record/perf/perf_sampler.h"
#include "record/ptrace/ptrace_sampler.h"
#include "record/runtime/runtimes.h"
#include "record/stream/enricher.h"
#include "record/target/control.h"
#include "record/target/jit_flags.h"
#include "record/target/signal_witness.h"
#include "record/target/signals.h"

#define STEP_TIME (50 * MILLISECOND)
#define STEP_TIME_AT_MARK (4 * MILLISECOND)
#define LONGEST_REST (5 * MILLISECOND)
#define TOTALS_INTERVAL (500 * MILLISECOND)
#define LONGEST_WAIT_FOR_NAMES (30 * SECOND)

struct session {
    const struct session_options *options;
    struct command command;
    struct target target;
    struct binaries *binaries;
    struct runtimes *runtimes;
    struct enricher enricher;
    struct sampler *sampler;
    int signal_fd, witness_fd;
    struct control control;
    struct jit_launch jit_launch;
    text_vec notices;
    struct strtab notice_texts;
    bool paused;
    uint64_t paused_since, paused_time;
    uint64_t resume_time; /* when the delay ends; UINT64_MAX if there is none to wait for */
    struct buf description;
    bool start_sent, was_interrupted;
    uint64_t next_totals;
    uint64_t mark, rest_until;
    uint64_t end_time;
    uint64_t lost_records;
};

struct source_list session_sources_wanted(const struct session_options *options)
{
    struct source_list sources = {0};
    source_list_add(&sources,
                    perf_source_named(options->sampling.event_name, options->sampling.frequency));
    if (options->sampling.wall)
        source_list_add(&sources, source_of_waits(&sources.items[0]));
    return sources;
}

struct session *session_create(const struct session_options *options, struct event_sink *sink)
{
    struct session *session = NEW(struct session);
    session->options = options;
    session->signal_fd = session->witness_fd = -1;
    session->control.fd = -1;
    session->mark = UINT64_MAX;
    session->binaries = binaries_create();
    if (options->sampling.scripts && !options->sampling.frame_pointers)
        session->runtimes = runtimes_create(session->binaries);
    enricher_init(&session->enricher, session->binaries, sink);
    return session;
}

void session_destroy(struct session *session)
{
    if (session->sampler)
        session->sampler->ops->destroy(session->sampler);
    command_deinit(&session->command);
    enricher_deinit(&session->enricher);
    runtimes_destroy(session->runtimes);
    binaries_destroy(session->binaries);
    target_deinit(&session->target);
    control_close(&session->control);
    fd_close(&session->witness_fd);
    jit_launch_deinit(&session->jit_launch);
    VEC_FREE(&session->notices);
    strtab_deinit(&session->notice_texts);
    buf_deinit(&session->description);
    free(session);
}

/* Frees the text, which may be NULL. */
static void add_notice(struct session *session, char *text)
{
    if (text)
        VEC_PUSH(&session->notices, strtab_keep(&session->notice_texts, text));
    free(text);
}

static char *const *command_to_run(struct session *session)
{
    struct jit_launch *launch = &session->jit_launch;
    if (!session->options->no_jit_flags)
        jit_launch_init(launch, session->options->command);
    add_notice(session, TAKE(launch->notice));
    session->enricher.jit.removes_maps = launch->maps_are_ours;
    return launch->arguments.count ? launch->arguments.items : session->options->command;
}

static struct error *choose_target(struct session *session)
{
    const struct session_options *options = session->options;
    if (options->command) {
        for (char *const *word = options->command; *word; word++)
            buf_printf(&session->description, word == options->command ? "%s" : " %s", *word);
        TRY(command_prepare(&session->command, command_to_run(session), options->command_streams,
                            options->user));
        session->witness_fd = signal_witness_start();
        session->target.launched = true;
        return target_add(&session->target, (uint32_t)session->command.pid, false);
    }
    VEC_FOR (pid, &options->pids)
        TRY(target_add(&session->target, *pid, false));
    VEC_FOR (tid, &options->tids)
        TRY(target_add(&session->target, *tid, true));
    VEC_FOR (task, &session->target.tasks)
        if (target_task_is_first(&session->target, task))
            add_notice(session, jit_attach_advice(task->pid));
    target_describe(&session->target, &session->description);
    return NULL;
}

static struct error *create_sampler(struct session *session)
{
    const struct session_options *options = session->options;
    const struct sampler_context context = {&options->sampling, &session->target, session->binaries,
                                            session->runtimes};
    if (options->sampler == SAMPLER_PTRACE)
        return ptrace_sampler_create(&context, &session->sampler);
    struct error *denial = perf_sampler_create(&context, &session->sampler);
    if (!denial || denial->code != EACCES || options->sampler == SAMPLER_PERF ||
        !ptrace_can_sample(options->sampling.event_name))
        return denial;
    struct error *error = error_context(ptrace_sampler_create(&context, &session->sampler),
                                        "%s. Nor can sprof use ptrace", denial->message);
    add_notice(session, xasprintf("sampling by ptrace, because %s", denial->message));
    error_destroy(denial);
    return error;
}

static struct error *start(struct session *session)
{
    const struct session_options *options = session->options;
    if (options->control_path)
        TRY(control_open(&session->control, options->control_path));
    TRY(choose_target(session));
    raise_descriptor_limit();
    TRY(signals_open(&session->signal_fd));
    TRY(create_sampler(session));
    session->paused = options->sampling.start_paused;
    session->paused_since = session->sampler->start_time;
    session->resume_time =
        options->delay ? session->sampler->start_time + options->delay : UINT64_MAX;
    if (session->command.pid)
        TRY(command_release(&session->command));
    session->sampler->ops->begin(session->sampler);
    return NULL;
}

struct error *session_start(struct session *session)
{
    struct error *error = start(session);
    /* A file in /proc that cannot be opened looks like a process that has gone. */
    if (error && error->code != EMFILE && !has_spare_descriptors()) {
        error_destroy(error);
        error = error_plain(EMFILE);
    }
    return error && error->code == EMFILE
               ? error_context(error, "out of descriptors, so raise 'ulimit -n'")
               : error;
}

const text_vec *session_notices(const struct session *session)
{
    return &session->notices;
}

static uint64_t time_paused(const struct session *session, uint64_t now)
{
    return session->paused_time + (session->paused ? excess(now, session->paused_since) : 0);
}

static void set_paused(struct session *session, bool paused)
{
    if (paused == session->paused)
        return;
    const uint64_t now = clock_now();
    session->paused_time = time_paused(session, now);
    session->paused_since = now;
    session->paused = paused;
    session->sampler->ops->set_paused(session->sampler, paused);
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
    struct source_list sources = {0};
    source_list_add(&sources, session->sampler->source);
    if (session->options->sampling.wall)
        source_list_add(&sources, source_of_waits(&sources.items[0]));
    event.start.sources = &sources;
    event.start.command = buf_text(&session->description);
    event.start.kernel_release = system.release;
    event.start.sprof_version = PACKAGE_VERSION;
    session->start_sent = true;
    return event_send(&session->enricher.sink, &event);
}

static struct error *send_totals(struct session *session)
{
    const uint64_t began = clock_now();
    struct event event = {.kind = EVENT_TOTALS, .time = session->enricher.time};
    session->sampler->ops->count(session->sampler, &event.totals);
    event.totals.values[TOTAL_RECORDER_CPU_TIME] = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    event.totals.values[TOTAL_PAUSED_TIME] =
        time_paused(session, session->end_time ? session->end_time : event.time);
    /* With thousands of threads on many CPUs, counting is itself a cost to keep small. */
    session->next_totals = began + MAX(TOTALS_INTERVAL, 200 * (clock_now() - began));
    if (event.totals.values[TOTAL_LOST_RECORDS] > session->lost_records)
        TRY(enricher_rescan(&session->enricher));
    session->lost_records = event.totals.values[TOTAL_LOST_RECORDS];
    return event_send(&session->enricher.sink, &event);
}

/* With no `state`, it is the last time. */
static struct error *send_events(struct session *session, enum session_state *state)
{
    uint64_t until = session->mark;
    TRY(session->sampler->ops->drain(session->sampler, &until, &session->enricher.sink));
    const bool is_at_mark = state && until == session->mark;
    if (is_at_mark) {
        *state = SESSION_AT_MARK;
        session->enricher.time = MAX(session->enricher.time, session->mark);
        session->mark = UINT64_MAX;
    }
    TRY(enricher_catch_up(&session->enricher, !state || is_at_mark));
    return !state || is_at_mark || clock_now() >= session->next_totals ? send_totals(session)
                                                                       : NULL;
}

bool session_command_runs(struct session *session)
{
    return session->command.pid && session->command.channel < 0 &&
           !command_has_ended(&session->command);
}

/* Stopping with a thread held would freeze that thread too. */
static void suspend(struct session *session)
{
    const bool was_paused = session->paused;
    if (!session->end_time)
        set_paused(session, true);
    if (session->options->around_suspension)
        session->options->around_suspension(true);
    signals_suspend();
    if (session->options->around_suspension)
        session->options->around_suspension(false);
    if (!session->end_time)
        set_paused(session, was_paused);
}

static enum session_state take_signals(struct session *session)
{
    const pid_t command = session->command.ended ? 0 : session->command.pid;
    const struct signal_news news = signals_read(session->signal_fd, command, session->witness_fd);
    if (news.toggle && !session->end_time)
        set_paused(session, !session->paused);
    if (news.suspend)
        suspend(session);
    session->was_interrupted |= news.stop;
    return news.stop ? SESSION_INTERRUPTED : SESSION_RUNNING;
}

static struct error *take_commands(struct session *session, enum session_state *state)
{
    enum control_command command;
    for (const char *line; (line = control_next(&session->control, &command));) {
        if (command == CONTROL_PAUSE || command == CONTROL_RESUME) {
            set_paused(session, command == CONTROL_PAUSE);
        } else if (command == CONTROL_STOP) {
            *state = SESSION_TIME_UP;
        } else {
            AUTO_FREE char *text =
                xasprintf("'%.40s' was written to %s, which takes pause, resume and stop", line,
                          session->control.path);
            TRY(event_send(&session->enricher.sink,
                           &(struct event){.kind = EVENT_NOTE, .text = text}));
        }
    }
    return NULL;
}

static struct error *wait_until(struct session *session, uint64_t deadline,
                                enum session_state *state)
{
    enum {
        SIGNALS,
        SAMPLER,
        CONTROL,
        COMMAND,
    };
    struct pollfd watched[] = {
        [SIGNALS] = {.fd = session->signal_fd, .events = POLLIN},
        [SAMPLER] = {.fd = session->sampler->urgent_fd, .events = POLLIN},
        [CONTROL] = {.fd = session->control.fd, .events = POLLIN},
        [COMMAND] = {.fd = session->command.pid ? session->command.exit_fd : -1, .events = POLLIN},
    };
    /* A process starts with a burst of records, and waking for each costs more than they do. */
    const uint64_t rest = MIN(SECOND / session->options->sampling.frequency / 2, LONGEST_REST);
    do {
        const uint64_t now = clock_now();
        const bool rests = now < session->rest_until;
        watched[SAMPLER].fd = rests ? -1 : session->sampler->urgent_fd;
        const struct timespec timeout =
            clock_timespec(excess(rests ? MIN(session->rest_until, deadline) : deadline, now));
        if (ppoll(watched, ARRAY_SIZE(watched), &timeout, NULL) <= 0)
            continue;
        if (watched[SIGNALS].revents)
            *state = take_signals(session);
        if (watched[CONTROL].revents)
            TRY(take_commands(session, state));
        if (watched[SAMPLER].revents) {
            session->sampler->ops->attend(session->sampler);
            session->rest_until = clock_now() + rest;
        }
    } while (*state == SESSION_RUNNING && !watched[COMMAND].revents && clock_now() < deadline);
    return NULL;
}

struct error *session_step(struct session *session, enum session_state *state)
{
    const struct session_options *options = session->options;
    const uint64_t end = options->duration
                             ? session->sampler->start_time + options->delay + options->duration
                             : UINT64_MAX;
    const uint64_t now = clock_now();
    const uint64_t step_end =
        now + STEP_TIME_AT_MARK + MIN(excess(session->mark, now), STEP_TIME - STEP_TIME_AT_MARK);
    *state = SESSION_RUNNING;
    if (!session->start_sent)
        TRY(send_start(session));
    TRY(wait_until(session, MIN(MIN(step_end, end), session->resume_time), state));
    if (clock_now() >= session->resume_time) {
        session->resume_time = UINT64_MAX;
        set_paused(session, false);
    }
    if (session->target.launched ? !session_command_runs(session)
                                 : !target_is_alive(&session->target))
        *state = SESSION_TARGET_ENDED;
    else if (*state == SESSION_RUNNING && clock_now() >= end)
        *state = SESSION_TIME_UP;
    return *state == SESSION_RUNNING ? send_events(session, state) : NULL;
}

void session_set_mark(struct session *session, uint64_t time)
{
    session->mark = time;
}

uint64_t session_start_time(const struct session *session)
{
    return session->sampler->start_time;
}

static void wait_for_command(struct session *session, uint64_t deadline)
{
    while (session_command_runs(session) && clock_now() < deadline) {
        struct pollfd watched[] = {{.fd = session->signal_fd, .events = POLLIN},
                                   {.fd = session->command.exit_fd, .events = POLLIN}};
        poll(watched, ARRAY_SIZE(watched), STEP_TIME / MILLISECOND);
        take_signals(session);
    }
}

struct error *session_stop(struct session *session, bool send_rest)
{
    session->end_time = clock_now();
    session->sampler->ops->stop(session->sampler);
    if (!send_rest)
        return NULL;
    session->mark = UINT64_MAX;
    if (session->was_interrupted && session->jit_launch.lists_at_exit)
        wait_for_command(session, session->end_time + LONGEST_WAIT_FOR_NAMES);
    TRY(send_events(session, NULL));
    return event_send(&session->enricher.sink,
                      &(struct event){.kind = EVENT_END, .time = session->end_time});
}

struct address_spaces *session_spaces(struct session *session)
{
    return &session->enricher.spaces;
}

struct binaries *session_binaries(struct session *session)
{
    return session->binaries;
}

int session_command_status(struct session *session)
{
    wait_for_command(session, UINT64_MAX);
    return session->command.status;
}
