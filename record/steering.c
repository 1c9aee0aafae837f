#include "record/steering.h"

#include <signal.h>

#include "format/base/clock.h"
#include "record/target/job_control.h"
#include "record/target/signals.h"

void steering_init(struct steering *steering, const struct target *target,
                   struct samplers *samplers)
{
    *steering = (struct steering){.signal_fd = -1,
                                  .control.fd = -1,
                                  .caller.fd = -1,
                                  .resume_time = UINT64_MAX,
                                  .target = target,
                                  .samplers = samplers};
}

void steering_deinit(struct steering *steering)
{
    control_close(&steering->control);
    region_port_close(&steering->regions);
}

void steering_begin(struct steering *steering, bool is_paused, uint64_t delay)
{
    steering->is_paused = is_paused;
    steering->paused_since = steering->samplers->start_time;
    if (delay)
        steering->resume_time = steering->samplers->start_time + delay;
}

void steering_end(struct steering *steering)
{
    steering->is_over = true;
}

uint64_t steering_time_paused(const struct steering *steering, uint64_t now)
{
    return steering->paused_time + (steering->is_paused ? excess(now, steering->paused_since) : 0);
}

static void set_paused(struct steering *steering, bool paused)
{
    if (paused == steering->is_paused || steering->is_over)
        return;
    const uint64_t now = clock_now();
    steering->paused_time = steering_time_paused(steering, now);
    steering->paused_since = now;
    steering->is_paused = paused;
    samplers_set_paused(steering->samplers, paused);
}

/* Once the program pauses by itself, all others do so in its way, and the last to speak decides. */
static void order_pause(struct steering *steering, bool paused)
{
    steering_take_marks(steering);
    if (steering->uses_gate)
        gate_set(&steering->samplers->gate, clock_now(), paused);
    else
        set_paused(steering, paused);
}

void steering_greet_program(struct steering *steering, size_t listener)
{
    const int connection = region_port_accept(&steering->regions, listener);
    if (connection < 0)
        return;
    if (!steering->uses_gate) {
        gate_set(&steering->samplers->gate, clock_now(), steering->is_paused);
        set_paused(steering, false);
    }
    steering->uses_gate = true;
    region_port_answer(&steering->regions, connection);
}

void steering_take_marks(struct steering *steering)
{
    const uint64_t now = steering->uses_gate ? clock_now() : 0;
    struct region_mark mark;
    for (size_t i = 0; i <= REGION_MARKS && region_port_next(&steering->regions, now, &mark); i++) {
        /* A time far ahead would hold back all that follow. */
        gate_set(&steering->samplers->gate, MIN(mark.time, now + SECOND), mark.pauses);
        if (mark.follows_loss && !steering->has_lost_marks)
            feed_note(&steering->samplers->feed, now,
                      "the program paused and resumed faster than sprof could follow, so some "
                      "samples are on the wrong side");
        steering->has_lost_marks |= mark.follows_loss;
    }
}

/* It pauses first, since stopping with a thread held would freeze that thread too. */
static void suspend(struct steering *steering)
{
    const bool was_paused = steering->is_paused;
    set_paused(steering, true);
    if (steering->around_suspension)
        steering->around_suspension(true);
    signals_suspend(SIGTSTP);
    if (steering->around_suspension)
        steering->around_suspension(false);
    set_paused(steering, was_paused);
}

/* If sprof has the terminal for itself, it is no stand-in for the command. */
static bool follows_stops(const struct steering *steering)
{
    return steering->target->scope->command_streams != STREAMS_OFF_TERMINAL;
}

void steering_check_command(struct steering *steering)
{
    const struct target *target = steering->target;
    const int number = follows_stops(steering) ? job_stop_to_follow(&target->command) : 0;
    if (!number)
        return;
    const bool was_paused = steering->is_paused;
    set_paused(steering, true);
    job_follow_stop(&target->command, target->witness_fd, number);
    set_paused(steering, was_paused);
}

bool steering_take_signals(struct steering *steering)
{
    const struct command *command = &steering->target->command;
    const struct signal_news news = signals_read(
        steering->signal_fd, command->ended ? 0 : command->pid, steering->target->witness_fd);
    if (news.toggle)
        order_pause(steering, !steering->is_paused && !gate_is_closed(&steering->samplers->gate));
    /* The command may ignore Ctrl-Z, or put the terminal in order first. So sprof waits for it. */
    if (news.suspend && !(news.suspends_command && follows_stops(steering)))
        suspend(steering);
    steering->was_interrupted |= news.stop;
    return news.stop;
}

bool steering_take_commands(struct steering *steering, struct control *control)
{
    bool stops = false;
    enum control_command command;
    for (const char *line; (line = control_next(control, &command));) {
        if (command == CONTROL_PAUSE || command == CONTROL_RESUME)
            order_pause(steering, command == CONTROL_PAUSE);
        else if (command == CONTROL_STOP)
            stops = true;
        else
            feed_note(&steering->samplers->feed, 0,
                      "'%.40s' was written to %s, which takes pause, resume and stop", line,
                      control->path);
    }
    return stops;
}

void steering_check_delay(struct steering *steering)
{
    if (clock_now() < steering->resume_time)
        return;
    steering->resume_time = UINT64_MAX;
    order_pause(steering, false);
}
