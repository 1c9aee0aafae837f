#include "record/steering.h"

#include "format/base/clock.h"
#include "record/target/signals.h"

void steering_init(struct steering *steering, const struct target *target,
                   struct samplers *samplers)
{
    *steering = (struct steering){.signal_fd = -1,
                                  .control.fd = -1,
                                  .resume_time = UINT64_MAX,
                                  .target = target,
                                  .samplers = samplers};
}

void steering_deinit(struct steering *steering)
{
    control_close(&steering->control);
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

/* It pauses first, since stopping with a thread held would freeze that thread too. */
static void suspend(struct steering *steering)
{
    const bool was_paused = steering->is_paused;
    set_paused(steering, true);
    if (steering->around_suspension)
        steering->around_suspension(true);
    signals_suspend();
    if (steering->around_suspension)
        steering->around_suspension(false);
    set_paused(steering, was_paused);
}

bool steering_take_signals(struct steering *steering)
{
    const struct command *command = &steering->target->command;
    const struct signal_news news = signals_read(
        steering->signal_fd, command->ended ? 0 : command->pid, steering->target->witness_fd);
    if (news.toggle)
        set_paused(steering, !steering->is_paused);
    if (news.suspend)
        suspend(steering);
    steering->was_interrupted |= news.stop;
    return news.stop;
}

bool steering_take_commands(struct steering *steering)
{
    bool stops = false;
    enum control_command command;
    for (const char *line; (line = control_next(&steering->control, &command));) {
        if (command == CONTROL_PAUSE || command == CONTROL_RESUME)
            set_paused(steering, command == CONTROL_PAUSE);
        else if (command == CONTROL_STOP)
            stops = true;
        else
            feed_note(&steering->samplers->feed, 0,
                      "'%.40s' was written to %s, which takes pause, resume and stop", line,
                      steering->control.path);
    }
    return stops;
}

void steering_check_delay(struct steering *steering)
{
    if (clock_now() < steering->resume_time)
        return;
    steering->resume_time = UINT64_MAX;
    set_paused(steering, false);
}
