/* Pauses, resumes and ends a session as signals, commands, a delay and the program tell it to. */
#pragma once

#include "record/samplers.h"
#include "record/target/ports/control.h"
#include "record/target/ports/region_port.h"

struct steering {
    int signal_fd;                  /* -1 until it has taken the signals over */
    struct control control, caller; /* the FIFO; the program that has started sprof */
    struct region_port regions;
    uint64_t resume_time; /* when the delay ends; UINT64_MAX if there is none to wait for */
    bool was_interrupted;
    void (*around_suspension)(bool begins); /* as by Ctrl-Z; may be NULL */

    /* Private. */
    const struct target *target;
    struct samplers *samplers;
    bool is_paused, is_over;
    bool uses_gate; /* since the program first paused or resumed */
    bool has_lost_marks;
    uint64_t paused_since, paused_time;
};

void steering_init(struct steering *steering, const struct target *target,
                   struct samplers *samplers);
void steering_deinit(struct steering *steering);

/* Call it once the samplers are open. `delay` is 0 if a pause is to last until it is told. */
void steering_begin(struct steering *steering, bool is_paused, uint64_t delay);

/* From now on it leaves the samplers alone, and only passes signals on. */
void steering_end(struct steering *steering);

/* Call these when their descriptors are readable. They return whether the session is to end. */
bool steering_take_signals(struct steering *steering);
bool steering_take_commands(struct steering *steering, struct control *control);

/* Call it when that listener is readable. */
void steering_greet_program(struct steering *steering, size_t listener);

/* Takes the program's pauses in. Call it just before the samplers are drained. */
void steering_take_marks(struct steering *steering);

/* If the command has stopped, stops too, and returns when the job goes on. */
void steering_check_command(struct steering *steering);

/* Resumes if the delay is over. */
void steering_check_delay(struct steering *steering);

uint64_t steering_time_paused(const struct steering *steering, uint64_t now);
