/* One stretch of profiling: a target, a sampler, and the signals and timers that end it. */
#pragma once

#include "record/capture/sampler.h"
#include "record/target/command.h"
#include "symbol/module/address_spaces.h"

enum sampler_choice {
    SAMPLER_AUTO,
    SAMPLER_PERF,
    SAMPLER_PTRACE,
};

struct session_options {
    struct sampler_options sampling;
    enum sampler_choice sampler;
    char *const *command; /* NULL to attach */
    enum command_streams command_streams;
    const char *user; /* to run the command as, or NULL */
    bool no_jit_flags;
    u32_vec pids, tids;
    uint64_t delay;           /* until a session that starts paused resumes; 0 for never */
    uint64_t duration;        /* from the end of the delay; 0 for no limit */
    const char *control_path; /* or NULL */
    void (*around_suspension)(bool begins); /* as by Ctrl-Z; may be NULL */
};

enum session_state {
    SESSION_RUNNING,
    SESSION_AT_MARK, /* and still running */
    SESSION_TARGET_ENDED,
    SESSION_TIME_UP,
    SESSION_INTERRUPTED,
    SESSION_SIZE_REACHED, /* for whoever stores the events to say */
};

/* The sources that the options ask for. Their rates are settled only when the session starts. */
struct source_list session_sources_wanted(const struct session_options *options);

struct session;

/* The options and the sink must outlive the session. It takes over the process's signals. */
struct session *session_create(const struct session_options *options, struct event_sink *sink);
void session_destroy(struct session *session);

/* Attaches, or runs the command. No event is sent yet. */
MUST_CHECK struct error *session_start(struct session *session);

/* What the user should know about how the session started, a line each. */
const text_vec *session_notices(const struct session *session);

/* Waits for about 50 ms, and sends the events that have come. */
MUST_CHECK struct error *session_step(struct session *session, enum session_state *state);

/* Has a step end in SESSION_AT_MARK, with totals, once all events up to this time and no others
 * have been sent. */
void session_set_mark(struct session *session, uint64_t time);

uint64_t session_start_time(const struct session *session);

/* Lets go of the target. With `send_rest`, sends the remaining events and the end. */
MUST_CHECK struct error *session_stop(struct session *session, bool send_rest);

/* The maps of each process, as of the event being sent. */
struct address_spaces *session_spaces(struct session *session);

struct binaries *session_binaries(struct session *session);

/* Whether a launched command is still running. */
bool session_command_runs(struct session *session);

/* Waits for the command, passing signals on, and returns its status. 0 if there is none. */
int session_command_status(struct session *session);
