/* One stretch of profiling: a target, its samplers, and the loop that passes their events on. */
#pragma once

#include "record/samplers.h"
#include "symbol/module/address_spaces.h"

struct session_options {
    struct scope scope;
    struct sampler_options sampling;
    enum sampler_choice sampler;
    uint64_t delay;           /* until a session that starts paused resumes; 0 for never */
    uint64_t duration;        /* from the end of the delay; 0 for no limit */
    const char *control_path; /* or NULL */
    bool has_caller;          /* see client/protocol.h */
    bool ignores_pauses;      /* of the program's own */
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

struct session;

/* The options and the sink must outlive the session. It takes over the process's signals. */
struct session *session_create(const struct session_options *options, struct event_sink *sink);
void session_destroy(struct session *session);

/* Attaches, or runs the command. No event is sent yet. */
MUST_CHECK struct error *session_start(struct session *session);

/* What the user should know about how the session started, a line each. */
const text_vec *session_notices(const struct session *session);

/* Once it has started: lets steps be longer where samples are few, since each has its cost. */
void session_allow_long_steps(struct session *session);

/* Waits for about 50 ms, and sends the events that have come. */
MUST_CHECK struct error *session_step(struct session *session, enum session_state *state);

/* Forgets what is no longer in use. Call it between steps, when the sink keeps no earlier event. */
void session_tidy(struct session *session);

/* Has a step end in SESSION_AT_MARK, with totals, when all up to then and no more is sent. */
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

/* The ID of a launched command that has not been reaped, or 0. It allocates nothing. */
pid_t session_command_pid(const struct session *session);

/* As session_command_status, for a child that this process had before it called exec. */
int session_await_command(pid_t pid);
