/* asyncio's tasks, in the main interpreter. A task that awaits others counts as their caller. */
#pragma once

#include "record/runtime/python/python_frames.h"

/* Adds the suspended ones that await no other to the walk's list. False if it may lack many. */
bool asyncio_list_tasks(struct python_walk *python);

/*
 * For a held thread whose frames have been read: names the task that it runs, and appends the
 * frames of those that await that, outermost first. Returns how many of the thread's are the
 * task's.
 */
size_t asyncio_add_awaiters(struct python_walk *python, uint64_t state);
