#include "record/session.h"

#include <errno.h>
#include <poll.h>
#include <sys/utsname.h>

#include "config.h"
#include "format/base/clock.h"
#include "format/base/file.h"
#include "record/host/host.h"
#include "record/perf/cpu_counters.h"
#include "record/runtime/launchers.h"
#include "record/steering.h"
#include "record/stream/enricher.h"
#include "record/target/description.h"
#include "record/target/signals.h"

#define STEP_TIME (50 * MILLISECOND)
#define LONGEST_STEP (250 * MILLISECOND)
#define PERIODS_IN_LONG_STEP 5
#define STEP_TIME_AT_MARK (4 * MILLISECOND)
#define LONGEST_REST (5 * MILLISECOND)
#define STEPS_BETWEEN_TOTALS 10
#define LONGEST_WAIT_FOR_NAMES (30 * SECOND)

/* With thousands of threads on many CPUs, counting is dear. It gets this part of the time, or less.
 */
#define TOTALS_COST_FACTOR 200

/* What is known of files is swept when it has doubled, and grown by this many entries. */
#define SPARE_FILE_ENTRIES 2048

struct session {
    const struct session_options *options;
    struct target target;
    struct binaries *binaries;
    struct samplers samplers;
    struct steering steering;
    struct enricher enricher;
    text_vec notices;
    struct strtab notice_texts;
    bool start_sent;
    uint64_t step_time, next_totals;
    uint64_t mark, rest_until;
    uint64_t end_time;
    uint64_t lost_records;
    size_t file_entries_after_sweep;
};

struct session *session_create(const struct session_options *options, struct event_sink *sink)
{
    struct session *session = NEW(struct session);
    session->options = options;
    session->mark = UINT64_MAX;
    session->step_time = STEP_TIME;
    session->binaries = binaries_create();
    target_init(&session->target, &options->scope);
    samplers_init(&session->samplers, &options->sampling, session->binaries);
    steering_init(&session->steering, &session->target, &session->samplers);
    session->steering.around_suspension = options->around_suspension;
    enricher_init(&session->enricher, session->binaries, sink);
    return session;
}

void session_destroy(struct session *session)
{
    samplers_deinit(&session->samplers);
    target_deinit(&session->target);
    enricher_deinit(&session->enricher);
    binaries_destroy(session->binaries);
    steering_deinit(&session->steering);
    VEC_FREE(&session->notices);
    strtab_deinit(&session->notice_texts);
    free(session);
}

static void listen_for_pauses(struct session *session)
{
    const struct scope *scope = &session->options->scope;
    if (scope->kind == SCOPE_COMMAND)
        region_port_listen(&session->steering.regions, (uint32_t)session->target.command.pid);
    VEC_FOR (pid, &scope->pids)
        region_port_listen(&session->steering.regions, *pid);
}

static struct error *start(struct session *session)
{
    const struct session_options *options = session->options;
    struct utsname system;
    if (!host_can_record && uname(&system) == 0)
        return error_new("this build cannot record on %s; it reads files recorded elsewhere",
                         system.machine);
    if (options->control_path)
        TRY(control_open(&session->steering.control, options->control_path));
    if (options->sampling.scripts && !options->sampling.frame_pointers)
        session->target.needs_perf_map = launches_unknown_runtime;
    TRY(target_open(&session->target, options->sampler == SAMPLER_PTRACE ? NULL : may_watch_cpus,
                    &session->notice_texts));
    describe_target(&session->target, &session->notice_texts);
    session->enricher.jit.removes_maps = session->target.jit_launch.maps_are_ours;
    raise_descriptor_limit();
    TRY(signals_open(&session->steering.signal_fd));
    TRY(samplers_open(&session->samplers, options->sampler, &session->target,
                      &session->notice_texts));
    steering_begin(&session->steering, options->sampling.start_paused, options->delay);
    if (!options->ignores_pauses)
        listen_for_pauses(session);
    TRY(target_release(&session->target));
    samplers_begin(&session->samplers);
    if (options->has_caller)
        session->steering.caller = (struct control){.fd = CALLER_FD, .path = "sprof's socket"};
    for (uint32_t i = 1; i < strtab_count(&session->notice_texts); i++)
        VEC_PUSH(&session->notices, strtab_text(&session->notice_texts, i));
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

static struct error *send_start(struct session *session)
{
    const struct samplers *samplers = &session->samplers;
    struct utsname system;
    uname(&system);
    const struct event event = {
        .kind = EVENT_START,
        .time = samplers->start_time,
        .start = {.arch = arch_native(),
                  .unix_time = clock_read(CLOCK_REALTIME) - (clock_now() - samplers->start_time),
                  .sources = &samplers->sources,
                  .flags = samplers->flags |
                           (target_is_launched(&session->target) ? 0 : RECORDED_ATTACHED),
                  .command = buf_text(&session->target.description),
                  .sampler = samplers->name,
                  .kernel_release = system.release,
                  .sprof_version = PACKAGE_VERSION},
    };
    session->start_sent = true;
    if (session->options->has_caller)
        send(CALLER_FD, (char[]){0, CALLER_SAMPLING}, 2, MSG_NOSIGNAL);
    return event_send(&session->enricher.sink, &event);
}

static struct error *send_totals(struct session *session)
{
    const uint64_t began = clock_now(), cpu_before = clock_cpu();
    struct event event = {.kind = EVENT_TOTALS, .time = session->enricher.time};
    const uint64_t until = session->end_time ? session->end_time : event.time;
    samplers_count(&session->samplers, &event.totals);
    event.totals.values[TOTAL_RECORDER_CPU_TIME] = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    event.totals.values[TOTAL_PAUSED_TIME] = steering_time_paused(&session->steering, until);
    gate_correct_totals(&session->samplers.gate, until, &event.totals);
    const uint64_t affordable =
        clock_after_rest(cpu_before, TOTALS_COST_FACTOR * session->step_time / STEP_TIME);
    session->next_totals = MAX(began + STEPS_BETWEEN_TOTALS * session->step_time, affordable);
    if (event.totals.values[TOTAL_LOST_RECORDS] > session->lost_records)
        TRY(enricher_rescan(&session->enricher));
    session->lost_records = event.totals.values[TOTAL_LOST_RECORDS];
    return event_send(&session->enricher.sink, &event);
}

/* With no `state`, it is the last time. */
static struct error *send_events(struct session *session, enum session_state *state)
{
    uint64_t until = session->mark;
    steering_take_marks(&session->steering);
    TRY(samplers_drain(&session->samplers, &until, &session->enricher.sink));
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
    return command_is_running(&session->target.command);
}

static enum session_state wait_until(struct session *session, uint64_t deadline)
{
    enum {
        SIGNALS,
        SAMPLERS,
        CONTROL,
        CALLER,
        COMMAND,
        REGIONS,
    };
    struct steering *steering = &session->steering;
    const struct command *command = &session->target.command;
    struct pollfd watched[REGIONS + MAX_REGION_LISTENERS] = {
        [CALLER] = {.events = POLLIN},
        [SIGNALS] = {.fd = session->steering.signal_fd, .events = POLLIN},
        [SAMPLERS] = {.events = POLLIN},
        [CONTROL] = {.fd = session->steering.control.fd, .events = POLLIN},
        [COMMAND] = {.fd = command->pid ? command->exit_fd : -1, .events = POLLIN},
    };
    for (size_t i = 0; i < steering->regions.count; i++)
        watched[REGIONS + i] =
            (struct pollfd){.fd = steering->regions.listeners[i], .events = POLLIN};
    /* A process starts with a burst of records, and waking for each costs more than they do. */
    const uint64_t rest = MIN(SECOND / session->options->sampling.frequency / 2, LONGEST_REST);
    enum session_state state = SESSION_RUNNING;
    do {
        const uint64_t now = clock_now();
        const bool rests = now < session->rest_until;
        watched[SAMPLERS].fd = rests ? -1 : session->samplers.feed.urgent_fd;
        watched[CALLER].fd = steering->caller.fd;
        const struct timespec timeout =
            clock_timespec(excess(rests ? MIN(session->rest_until, deadline) : deadline, now));
        if (ppoll(watched, REGIONS + steering->regions.count, &timeout, NULL) <= 0)
            continue;
        if (watched[SIGNALS].revents && steering_take_signals(&session->steering))
            state = SESSION_INTERRUPTED;
        if ((watched[CONTROL].revents && steering_take_commands(steering, &steering->control)) ||
            (watched[CALLER].revents && steering_take_commands(steering, &steering->caller)))
            state = SESSION_TIME_UP;
        if (watched[CALLER].revents & POLLHUP) /* it has called exec, perhaps */
            steering->caller.fd = -1;
        for (size_t i = 0; i < steering->regions.count; i++)
            if (watched[REGIONS + i].revents)
                steering_greet_program(steering, i);
        if (watched[SAMPLERS].revents) {
            samplers_attend(&session->samplers);
            session->rest_until = clock_now() + rest;
        }
    } while (state == SESSION_RUNNING && !watched[COMMAND].revents && clock_now() < deadline);
    return state;
}

void session_allow_long_steps(struct session *session)
{
    if (session->samplers.all[0]->bears_long_steps)
        session->step_time =
            CLAMP(PERIODS_IN_LONG_STEP * SECOND / session->options->sampling.frequency, STEP_TIME,
                  LONGEST_STEP);
}

struct error *session_step(struct session *session, enum session_state *state)
{
    const struct session_options *options = session->options;
    const uint64_t end = options->duration
                             ? session->samplers.start_time + options->delay + options->duration
                             : UINT64_MAX;
    const uint64_t now = clock_now();
    const uint64_t step_end =
        now + STEP_TIME_AT_MARK +
        MIN(excess(session->mark, now), session->step_time - STEP_TIME_AT_MARK);
    *state = SESSION_RUNNING;
    if (!session->start_sent)
        TRY(send_start(session));
    *state = wait_until(session, MIN(MIN(step_end, end), session->steering.resume_time));
    steering_check_command(&session->steering);
    steering_check_delay(&session->steering);
    if (!target_is_alive(&session->target))
        *state = SESSION_TARGET_ENDED;
    else if (*state == SESSION_RUNNING && clock_now() >= end)
        *state = SESSION_TIME_UP;
    if (*state != SESSION_RUNNING)
        return NULL;
    AUTO_VEC u32_vec newcomers = {0};
    target_find_newcomers(&session->target, &newcomers);
    if (newcomers.count)
        samplers_adopt(&session->samplers, &newcomers);
    return send_events(session, state);
}

void session_tidy(struct session *session)
{
    struct runtimes *runtimes = session->samplers.feed.runtimes;
    script_functions_tidy(runtimes_functions(runtimes), session->samplers.drained_until);
    if (binaries_size(session->binaries) <=
        2 * session->file_entries_after_sweep + SPARE_FILE_ENTRIES)
        return;
    binaries_sweep(session->binaries, &session->enricher.spaces);
    runtimes_sweep(runtimes);
    session->file_entries_after_sweep = binaries_size(session->binaries);
}

void session_set_mark(struct session *session, uint64_t time)
{
    session->mark = time;
    samplers_set_mark(&session->samplers, time);
}

uint64_t session_start_time(const struct session *session)
{
    return session->samplers.start_time;
}

static void wait_for_command(struct session *session, uint64_t deadline)
{
    while (session_command_runs(session) && clock_now() < deadline) {
        struct pollfd watched[] = {{.fd = session->steering.signal_fd, .events = POLLIN},
                                   {.fd = session->target.command.exit_fd, .events = POLLIN}};
        poll(watched, ARRAY_SIZE(watched), STEP_TIME / MILLISECOND);
        steering_take_signals(&session->steering);
        steering_check_command(&session->steering);
    }
}

static struct error *note_leftovers(struct session *session)
{
    if (!target_is_launched(&session->target) || session->steering.was_interrupted ||
        session_command_runs(session))
        return NULL;
    AUTO_VEC u32_vec pids = {0};
    IDMAP_FOR (entry, &session->enricher.spaces.by_pid) {
        const struct address_space *space = entry->pointer;
        if (space->threads.count)
            VEC_PUSH(&pids, (uint32_t)entry->key);
    }
    AUTO_FREE char *note = describe_leftovers(&pids);
    return note ? event_send_note(&session->enricher.sink, session->end_time, "%s", note) : NULL;
}

struct error *session_stop(struct session *session, bool send_rest)
{
    session->end_time = clock_now();
    steering_end(&session->steering);
    samplers_stop(&session->samplers);
    if (!send_rest)
        return NULL;
    if (!session->start_sent)
        TRY(send_start(session));
    session->mark = UINT64_MAX;
    if (session->steering.was_interrupted && session->target.jit_launch.lists_at_exit)
        wait_for_command(session, session->end_time + LONGEST_WAIT_FOR_NAMES);
    uint64_t until = UINT64_MAX;
    steering_take_marks(&session->steering);
    TRY(samplers_drain(&session->samplers, &until, &session->enricher.sink));
    samplers_conclude(&session->samplers);
    TRY(send_events(session, NULL));
    TRY(note_leftovers(session));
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
    return session->target.command.status;
}

pid_t session_command_pid(const struct session *session)
{
    const struct command *command = &session->target.command;
    return command->channel < 0 && !command->ended ? command->pid : 0;
}

int session_await_command(pid_t pid)
{
    const struct session_options options = {0};
    struct session *session = session_create(&options, NULL);
    target_adopt(&session->target, pid);
    error_destroy(signals_open(&session->steering.signal_fd));
    steering_end(&session->steering);
    const int status = session_command_status(session);
    session_destroy(session);
    return status;
}
