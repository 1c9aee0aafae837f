/* Scheduling for the threads that must look at a target before it moves on. */
#pragma once

#include <stdbool.h>

/* Makes the calling thread take a CPU as soon as it wakes, as far as the kernel allows. */
bool schedule_promptly(void);

/* Does nothing if the calling thread may not use that CPU. */
void pin_to_cpu(unsigned cpu);
